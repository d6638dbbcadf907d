"""Finds the metadata that describes a labelled file's rows."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from emotune.core.errors import InputError, format_argument
from emotune.data.cells import format_name
from emotune.data.columns.names import is_same_name
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.source import InputTables, ReadOptions
from emotune.data.table import SAMPLE_ROWS, Table
from emotune.jobs.metadata import (
    METADATA_SUFFIX,
    LabelMetadata,
    compute_checksum,
    compute_row_checksum,
    compute_text_checksum,
    decode_checksums,
    encode_checksums,
    get_metadata_path,
    read_metadata,
)
from emotune.jobs.parts import PART_FILE_PATTERN
from emotune.reports.result_columns import find_result_columns, parse_confidence

_PER_FILE_FIELDS = {"program_fingerprint", "column_checksums", "row_checksums", "example_checksums"}


class MetadataLookup:
    """Searches the metadata files beside the input, so a renamed or converted output is still matched.

    Attributes:
        metadata: None unless every table matches metadata with the same settings.
        notices: The reasons that the input's metadata file was ignored.
    """

    def __init__(self, tables: InputTables, options: ReadOptions) -> None:
        self._options = options
        outputs = [path.resolve() for path in tables.paths]
        outputs += [path.parent for path in outputs if PART_FILE_PATTERN.fullmatch(path.name)]
        self._expected_paths = list(dict.fromkeys(get_metadata_path(path) for path in outputs if path.name))
        self._unmatched: list[LabelMetadata] = []
        self.notices: list[str] = []
        self.metadata = self._match_tables(tables.tables)

    def is_other_input_column(self, column: Column, table: Table) -> bool:
        """Return True if `table` lacks the labelled column and `column` was another input column."""
        return any(
            not find_columns(table, metadata.text_columns)
            and compute_checksum(table.header[column.position]) in decode_checksums(metadata.column_checksums)
            for metadata in self._unmatched
        )

    def _match_tables(self, tables: list[Table]) -> LabelMetadata | None:
        matches: list[LabelMetadata] = []
        for path in self._list_metadata_paths():
            try:
                metadata = read_metadata(path)
            except InputError as error:
                self.notices += [f"The metadata is ignored: {error}"] * (path in self._expected_paths)
                continue
            remaining = [table for table in tables if not self._is_match(metadata, table)]
            if len(remaining) < len(tables):
                matches.append(metadata)
            elif path in self._expected_paths:
                self._unmatched.append(metadata)
                self.notices.append(f"The metadata is ignored: {path.name} describes other rows.")
            if not (tables := remaining):
                break
        if tables or len({match.model_dump_json(exclude=_PER_FILE_FIELDS) for match in matches}) > 1:
            return None
        self.notices.clear()
        examples = np.concatenate([decode_checksums(match.example_checksums) for match in matches])
        return matches[0].model_copy(update={"example_checksums": encode_checksums(examples.tolist())})

    def _list_metadata_paths(self) -> Iterator[Path]:
        yield from filter(Path.is_file, self._expected_paths)
        for directory in dict.fromkeys(path.parent for path in self._expected_paths):
            paths = sorted(filter(Path.is_file, directory.glob(f".*{METADATA_SUFFIX}")))
            yield from (path for path in paths if path not in self._expected_paths)

    def _is_match(self, metadata: LabelMetadata, table: Table) -> bool:
        """Return True if most of the first labelled rows of `table` are among those that were recorded."""
        columns, results = find_first_field(table, metadata, self._options), find_result_columns(table.header)
        prefixes = [prefix for prefix in results if columns and is_same_name(prefix, columns[0].name)]
        result = results[(prefixes or list(results))[0]]
        labelled_rows = (cells for _, cells in table.iter_rows() if format_name(cells[result.emotion]))
        checksums = [
            compute_row_checksum(
                compute_text_checksum(columns, cells),
                None if result.confidence is None else parse_confidence(cells[result.confidence]),
                format_name(cells[result.emotion]),
            )
            for cells in islice(labelled_rows, SAMPLE_ROWS if columns else 0)
        ]
        return bool(2 * np.isin(checksums, decode_checksums(metadata.row_checksums)).sum() > len(checksums))


def find_first_field(table: Table, metadata: LabelMetadata, options: ReadOptions) -> list[Column]:
    """Return the columns of the first labelled text: as recorded or, if renamed, as `options` names them."""
    columns = find_columns(table, metadata.text_columns) or find_columns(table, options.text_columns)
    return columns if metadata.join else columns[:1]


def find_columns(table: Table, column_names: Sequence[str]) -> list[Column]:
    """Return the named columns, or an empty list if any is missing."""
    columns = ColumnSelector(table)
    try:
        return [columns.resolve_column(name, format_argument("text_column")) for name in column_names]
    except InputError:
        return []
