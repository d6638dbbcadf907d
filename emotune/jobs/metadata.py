"""The metadata of a labelled file, stored in a hidden JSON file beside it.

It identifies rows by checksum and not by path or position. So it still applies after the output is sorted,
filtered, corrected, renamed or saved in another format, and no longer applies after it is replaced.
"""

import base64
import io
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError, field_validator

from emotune.core.errors import InputError
from emotune.core.labels import LabelSet, load_preset
from emotune.data.cells import format_name
from emotune.data.columns.paths import Column
from emotune.jobs.output import OutputFile

METADATA_SUFFIX = ".emotune-metadata"


class LabelMetadata(BaseModel):
    """How `emotune label` produced a file. It contains no texts, keys or absolute paths.

    Attributes:
        text_columns: Column names, or positions from 1, as `--text-column` accepts them.
        is_label_column_explicit: True if `--label-column` chose `label_column`.
        is_preset_four: True for the preset `four`, which maps gold labels such as "joy" to its own.
        lm: None if the encoder decided every row.
        column_checksums: Of the input's column names.
        row_checksums: Of each row's text and result; see `compute_row_checksum`.
        example_checksums: Of the texts that were also examples; see `compute_text_checksum`.
    """

    kind: Literal["label metadata"] = "label metadata"
    format: Literal[1] = 1
    text_columns: tuple[str, ...]
    join: bool
    raw: bool
    label_column: str | None
    is_label_column_explicit: bool
    conversation_column: str | None
    speaker_column: str | None
    private_rows: Literal["skip", "read"] | None = None
    labels: tuple[str, ...]
    is_preset_four: bool
    multi_label: bool
    program: str
    program_fingerprint: str
    space: str
    lm: str | None
    column_checksums: str
    row_checksums: str
    example_checksums: str

    @field_validator("column_checksums", "row_checksums", "example_checksums")
    @classmethod
    def _validate_checksums(cls, encoded: str) -> str:
        decode_checksums(encoded)
        return encoded

    def get_label_set(self) -> LabelSet:
        return load_preset("four") if self.is_preset_four else LabelSet(self.labels)


def get_metadata_path(output_path: Path) -> Path:
    output_path = output_path.resolve()
    return output_path.with_name(f".{output_path.name}{METADATA_SUFFIX}")


def write_metadata(metadata: LabelMetadata, output_path: Path) -> None:
    """Write `metadata` atomically, with permissions no wider than those of `output_path`."""
    content = f"{metadata.model_dump_json(indent=1)}\n".encode()
    OutputFile(get_metadata_path(output_path), [output_path], "metadata", True).write_atomically(
        io.BytesIO(content)
    )


def read_metadata(metadata_path: Path) -> LabelMetadata:
    try:
        return LabelMetadata.model_validate_json(metadata_path.read_bytes())
    except OSError as error:
        raise InputError(f"{metadata_path.name} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        if versions := [issue["input"] for issue in error.errors() if issue["loc"] == ("format",)]:
            raise InputError(
                f"{metadata_path.name} has format {versions[0]!r:.20}, expected 1. Upgrade emotune to use it."
            ) from None
        raise InputError(f"{metadata_path.name} is not valid label metadata.") from None


def compute_checksum(text: str, start: int = 0) -> int:
    """Return a checksum that ignores what file formats change: white space and the CSV formula guard."""
    return zlib.crc32("".join(text.lstrip("'")[:30_000].split()).encode("utf-8", "replace"), start)


def compute_text_checksum(columns: Iterable[Column], cells: Sequence[Any]) -> int:
    checksum = 0
    for column in columns:
        checksum = compute_checksum(format_name(column.get_value(cells)), checksum)
    return checksum


def compute_row_checksum(text_checksum: int, confidence: float | None, prediction: str) -> int:
    """Combine a text with its result. `prediction`, which users edit, is used only without `confidence`."""
    return compute_checksum(prediction if confidence is None else f"{confidence:.4f}", text_checksum)


def encode_checksums(checksums: Sequence[int]) -> str:
    return base64.b64encode(np.unique(np.asarray(checksums, "<u4")).tobytes()).decode()


def decode_checksums(encoded: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(encoded, validate=True), "<u4")
