"""The entry point for reading: opens any supported input as records that can be iterated repeatedly."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple, Self

from emotune.core.errors import InputError, format_argument
from emotune.core.records import Row
from emotune.data.cells import MISSING
from emotune.data.columns import names
from emotune.data.conversations.chat_apps import merge_chat_files
from emotune.data.conversations.exports import flatten_conversations
from emotune.data.options import ReadOptions
from emotune.data.readers.objects import read_object
from emotune.data.readers.pagination import describe_incompleteness, warn_if_incomplete
from emotune.data.row_reader import RowReader
from emotune.data.spool import SpooledBuffer
from emotune.data.summary import summarize_reader
from emotune.data.table import Table, check_repeated_size, check_width

__all__ = ["InputTables", "ReadOptions", "Record", "TableSource", "open_source", "read_rows"]

_DEFAULT_OPTIONS = ReadOptions()


class Record(NamedTuple):
    """One input row: its `number` in its file, its original `cells`, and a `Row` for each text field."""

    number: int
    cells: Sequence[object]
    rows: tuple[Row, ...]


class TableSource:
    """The records of one or more tables. Several tables are merged by column name, with `source_file`."""

    def __init__(
        self,
        name: str,
        readers: list[RowReader],
        paths: Sequence[Path] = (),
        skipped_names: Sequence[str] = (),
    ) -> None:
        self.name, self.paths = name, list(paths)
        self.tables = [reader.table for reader in readers]
        schemas = [reader.schema for reader in readers]
        self.fields = schemas[0].fields
        self.text_columns, self.label_column = schemas[0].text_columns, schemas[0].label_column
        self.corpus = schemas[0].corpus if len({schema.corpus for schema in schemas}) == 1 else None
        self.is_conversational = any(schema.speakers.is_conversational for schema in schemas)
        self._readers, self._skipped_names = readers, skipped_names
        self.exit_stack = ExitStack()  # the resources that `close` releases
        self.header = self.tables[0].header
        if len(readers) > 1:
            self.header, self._column_indices = _merge_headers(self.tables)
            self.header += names.deduplicate_names(["source_file"], self.header)
            check_width(name, len(self.header))

    def __iter__(self) -> Iterator[Record]:
        if len(self._readers) == 1:
            yield from map(Record._make, self._readers[0])
            return
        for table_index, reader in enumerate(self._readers):
            for number, cells, rows in reader:
                yield Record(number, self._align_cells(table_index, cells), rows)

    def iter_cells(self) -> Iterator[Sequence[object]]:
        """Yield each record's cells, without the cost of cleaning its texts."""
        for table_index, table in enumerate(self.tables):
            for _, cells in table.iter_rows():
                yield cells if len(self.tables) == 1 else self._align_cells(table_index, cells)

    def _align_cells(self, table_index: int, cells: Sequence[object]) -> list[object]:
        aligned_cells: list[object] = [MISSING] * len(self.header)
        for column_index, cell in zip(self._column_indices[table_index], cells, strict=True):
            aligned_cells[column_index] = cell
        aligned_cells[-1] = self.tables[table_index].name.removeprefix(f"{self.name}/")
        return aligned_cells

    @property
    def row_count(self) -> int:
        return sum(table.row_count for table in self.tables)

    def format_summary(self) -> str:
        files = f" ({len(self.tables)} files)" if len(self.tables) > 1 else ""
        summaries = "; ".join(dict.fromkeys(map(summarize_reader, self._readers)))
        skipped_names = ", ".join(self._skipped_names[:5]) + (", ..." if len(self._skipped_names) > 5 else "")
        summary = f"{self.name}{files}: {summaries}" + (
            f"; not read: {skipped_names}" if skipped_names else ""
        )
        return f"{summary}\n{describe_incompleteness(self.tables)}".rstrip()

    def close(self) -> None:
        self.exit_stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _merge_headers(tables: list[Table]) -> tuple[list[str], list[list[int]]]:
    """Return the union of the headers, and the indices of each table's columns in it."""
    header: list[str] = []
    indices_by_name: dict[tuple[str, int], int] = {}
    column_indices: list[list[int]] = []
    for table in tables:
        name_counts: Counter[str] = Counter()
        column_indices.append([])
        for name in table.header:
            key = name.strip().casefold()
            name_counts[key] += 1
            column_indices[-1].append(indices_by_name.setdefault((key, name_counts[key]), len(header)))
            if len(indices_by_name) > len(header):
                header.append(name)
    return header, column_indices


class InputTables:
    """The tables under `path`, before column selection. They are readable until `stack` is closed."""

    def __init__(self, path: str, options: ReadOptions, stack: ExitStack) -> None:
        # Imported here, so that in-memory input does not load the file readers.
        from emotune.data.readers.files import InputFiles
        from emotune.data.readers.formats import is_empty_file, read_byte_source

        self._buffer = stack.enter_context(closing(SpooledBuffer()))
        files = InputFiles(path, stack)
        byte_sources = [byte_source for byte_source in files.byte_sources if not is_empty_file(byte_source)]
        # JSON Lines has no header, so an empty file is its form for zero rows.
        if not byte_sources and not options.text_columns:
            byte_sources = [
                byte_source for byte_source in files.byte_sources if byte_source.suffix == ".jsonl"
            ]
        if not byte_sources:
            raise InputError(f"{files.name} is empty: expected a table or lines of text. Check the export.")
        tables, repeated_bytes = [], 0
        for byte_source in byte_sources:
            table = read_byte_source(byte_source, options)
            repeated_bytes += table.repeated_bytes  # every workbook's sheet stays in memory
            check_repeated_size(files.name, repeated_bytes, "Read fewer workbooks, or save them as CSV.")
            tables.append(flatten_conversations(table, options))
        if options.sheet is not None and all(table.sheet is None for table in tables):
            argument = format_argument("sheet")
            raise InputError(f"{files.name} has no sheet {options.sheet!r}. Leave out {argument}.")
        self.tables = (
            merge_chat_files([table for table in tables if table.row_count], files.name) or tables[:1]
        )
        self.name, self._skipped_names = files.name, files.skipped_names
        self.paths = [*files.paths, Path(path)] if Path(path).is_dir() else files.paths

    def create_source(self, options: ReadOptions, need_labels: bool = False) -> TableSource:
        is_one_of_several = len(self.tables) > 1
        readers = [
            RowReader(table, options, need_labels, self._buffer, is_one_of_several) for table in self.tables
        ]
        if len({len(reader.schema.fields) for reader in readers}) > 1:
            argument = format_argument("text_column")
            raise InputError(f"A {argument} is given twice for some files in {self.name}. Give each once.")
        return TableSource(self.name, readers, self.paths, self._skipped_names)


def open_source(
    source: Any, options: ReadOptions = _DEFAULT_OPTIONS, *, need_labels: bool = False
) -> TableSource:
    """Open a file, a directory, "-", a data frame, a Series, a dataset, or an iterable of texts or rows.

    A file is validated to its end here, so that an error in its last row is raised before any work.
    """
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            table_source = InputTables(os.fspath(source), options, stack).create_source(options, need_labels)
        else:
            table = flatten_conversations(read_object(source), options)
            buffer = stack.enter_context(closing(SpooledBuffer()))
            table_source = TableSource(table.name, [RowReader(table, options, need_labels, buffer)])
        warn_if_incomplete(table_source.tables)
        table_source.exit_stack = stack.pop_all()
        return table_source


def read_rows(
    source: Any, options: ReadOptions = _DEFAULT_OPTIONS, *, need_labels: bool = False
) -> list[Row]:
    """Return the `Row` of each record's first text field, in order, including blank rows."""
    if isinstance(source, list | tuple) and all(isinstance(item, Row) for item in source):
        return list(source)
    with open_source(source, options, need_labels=need_labels) as table_source:
        return [record.rows[0] for record in table_source]
