"""Persists corrections, in one owner-only directory per label set."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from emotune.core.errors import InputError
from emotune.core.storage import (
    build_directory,
    compute_fingerprint,
    get_data_directory,
    read_manifest,
    write_manifest,
)
from emotune.data.cells import normalize_cell_text
from emotune.data.source import ReadOptions, read_rows
from emotune.programs.recognizer import Recognizer
from emotune.web.corrected_program import CorrectedProgram
from emotune.web.residual_model import Correction, ResidualModel

_MANIFEST_KIND, _FILE_NAME = "corrections", "corrections.json"


class CorrectionStore:
    """Holds `corrections`, oldest first, and `program`, which applies them. Paper mode applies none.

    Args:
        base_program: The program without corrections.
        root_directory: The parent of each label set's directory. The default is in the user's data directory.
        raw: Do not clean submitted texts, as with --raw.
    """

    def __init__(
        self, base_program: Recognizer, root_directory: Path | None = None, raw: bool = False
    ) -> None:
        self._base_program, self._labels, self._raw = base_program, base_program.bank.labels, raw
        root_directory = (
            root_directory.expanduser() if root_directory else get_data_directory() / "corrections"
        )
        self.directory = root_directory / compute_fingerprint(sorted(self._labels.keys()))
        self._lock = threading.Lock()
        self.program = CorrectedProgram(base_program, ResidualModel(base_program, []))
        self._apply_corrections([] if base_program.paper else self._load_corrections())

    def set_label(self, text: str, label: str | None) -> None:
        """Correct `text` to `label`, or delete its correction if `label` is None."""
        [row] = read_rows([text], ReadOptions(raw=self._raw))
        if not row.text:
            raise InputError("`text` is blank, so it cannot be corrected. Send the text that was labelled.")
        variants = normalize_cell_text(text), row.text
        added = [] if label is None else [Correction(*variants, self._resolve_label(label))]

        def replace_correction(corrections: list[Correction]) -> list[Correction]:
            return [old for old in corrections if {old.text, old.cleaned}.isdisjoint(variants)] + added

        self._update_corrections(replace_correction)

    def clear(self) -> None:
        self._update_corrections(lambda _: [])

    def export_examples(self) -> Iterator[dict[str, Any]]:
        """Yield rows for --examples: the corrections, the user's examples, and one row per missing label."""
        bank, exported_labels = self._base_program.bank, {correction.label for correction in self.corrections}
        for correction in self.corrections:
            yield {"text": correction.cleaned, "label": correction.label, "source": "correction"}
        if bank.is_stored:  # the other examples are in the store, and may not fit in memory
            return
        for row in bank.get_labelled_rows():
            is_corrected = row.text.strip() in self.program.residual_model.label_by_text
            if is_corrected or (bank.is_starter and row.labels[0] in exported_labels):
                continue
            exported_labels.update(row.labels)
            context = {"speaker": row.speaker, "context": list(row.context)} if row.context else {}
            source = "model-written" if bank.is_starter else "example"
            yield from ({"text": row.text, "label": name, "source": source, **context} for name in row.labels)
        for label in self._labels:
            if label.name not in exported_labels:
                yield {"text": label.description or label.name, "label": label.name, "source": "label"}

    def _resolve_label(self, label: str) -> str:
        """Return the label set's spelling of `label`."""
        names = self._labels.names
        if (index := self._labels.find_index(label)) is None:
            raise InputError(f"`label` must be one of: {', '.join(names[:50])}{', ...' * (len(names) > 50)}.")
        return names[index]

    def _update_corrections(self, transform: Callable[[list[Correction]], list[Correction]]) -> None:
        if self._base_program.paper:
            raise InputError(
                "Paper mode and the baselines do not support corrections. "
                "Start the server without --paper, and with --method eicl or aer."
            )
        self.directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Another server process may share the directory, so reload it under a file lock.
        with self._lock, FileLock(self.directory.with_name(f".{self.directory.name}.lock"), mode=0o600):
            corrections = transform(self._load_corrections())
            self._save_corrections(corrections)
            self._apply_corrections(corrections)

    def _apply_corrections(self, corrections: list[Correction]) -> None:
        self.corrections = corrections
        residual_model = ResidualModel(self._base_program, corrections, self.program.residual_model)
        self.program = CorrectedProgram(self._base_program, residual_model)

    def _load_corrections(self) -> list[Correction]:
        if not self.directory.exists():
            return []
        read_manifest(self.directory, _MANIFEST_KIND)
        try:
            records = json.loads((self.directory / _FILE_NAME).read_bytes())
            return [
                Correction(
                    normalize_cell_text(text), normalize_cell_text(cleaned), self._resolve_label(label)
                )
                for text, cleaned, label in (Correction(**record) for record in records)
            ]
        except OSError, ValueError, TypeError, AttributeError:
            raise InputError(
                f"The corrections in {self.directory} are corrupt. Restore that directory, or delete it."
            ) from None

    def _save_corrections(self, corrections: list[Correction]) -> None:
        def write_atomically(directory: Path) -> None:
            temporary_path = directory / f".{_FILE_NAME}.draft"
            with open(temporary_path, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(
                    json.dumps([correction._asdict() for correction in corrections], indent=1).encode()
                )
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(directory / _FILE_NAME)

        def initialize_directory(directory: Path) -> None:
            write_manifest(directory, _MANIFEST_KIND, {"labels": self._labels.names})
            write_atomically(directory)

        if self.directory.exists():
            write_atomically(self.directory)
        else:
            build_directory(self.directory, initialize_directory)
