"""Writes the input cells and the result columns, in the format that a suffix specifies."""

import csv
import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, cast

from emotune.core.errors import InputError
from emotune.data.cells import MISSING, encode_json, format_cell, is_formula
from emotune.data.columns import names
from emotune.data.source import Record, TableSource

_TEXT_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_SUFFIXES = (*_TEXT_SUFFIXES, *(f"{suffix}.gz" for suffix in _TEXT_SUFFIXES), ".xlsx", ".parquet")


def get_output_suffix(path: Path | str | None) -> str:
    """Return the format suffix of `path`, such as ".csv.gz". None means standard output, which is CSV."""
    if path is None:
        return ".csv"
    for suffix in _SUFFIXES:
        if str(path).lower().endswith(suffix):
            return suffix
    raise InputError(
        f"The format of {path} is unknown. End its name with .csv, .tsv, .xlsx, .json, .jsonl or .parquet; "
        "a text format may have .gz after it."
    )


def check_output(path: Path | None, source: TableSource) -> list[str]:
    """Raise InputError if the format of `path` cannot hold `source`. Return notices for the user."""
    suffix = get_output_suffix(path)
    notices = []
    if suffix == ".xlsx":
        from emotune.data.writers.xlsx import check_excel_limits

        notices += check_excel_limits(source)
    elif not suffix.startswith((".csv", ".tsv")) and _build_unique_keys(source.header) != source.header:
        notices.append("This format cannot repeat a column's name, so the repeats are numbered.")
    return notices


def build_result_column_names(source: TableSource, result_names: Sequence[str]) -> list[str]:
    """Return the result column names for each field, numbered if they collide with an input column."""
    if len(source.fields) > 1:
        result_names = [f"{field}_{name}" for field in source.fields for name in result_names]
    return names.deduplicate_names(result_names, existing_names=source.header)


def write_table(
    stream: BinaryIO,
    suffix: str,
    source: TableSource,
    result_columns: list[str],
    rows: Iterable[tuple[Record, Sequence[object]]],
    types: Sequence[type],
) -> int:
    """Write each record's cells and result values to `stream`, which is left open.

    Returns the number of cells that the formula guard changed.
    """
    suffix = get_output_suffix(suffix)
    if suffix.endswith(".gz"):
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream, mtime=0) as compressed_stream:
            inner_stream, inner_suffix = cast(BinaryIO, compressed_stream), suffix.removesuffix(".gz")
            return write_table(inner_stream, inner_suffix, source, result_columns, rows, types)
    header = [*source.header, *result_columns]
    cells = ([*record.cells, *values] for record, values in rows)
    if suffix == ".xlsx":
        from emotune.data.writers.xlsx import write_xlsx

        write_xlsx(stream, header, cells, source)
    elif suffix == ".parquet":
        from emotune.data.writers.parquet import write_parquet

        write_parquet(stream, _build_unique_keys(header), source, types, cells)
    elif suffix in (".csv", ".tsv"):
        return _write_delimited(_UTF8Writer(stream), "," if suffix == ".csv" else "\t", header, cells)
    else:
        _write_json(_UTF8Writer(stream).write, suffix == ".json", _build_unique_keys(header), cells)
    return 0


class _UTF8Writer:
    """Unlike io.TextIOWrapper, this never closes the caller's stream."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, text: str) -> None:
        self._stream.write(text.encode("utf-8", "backslashreplace"))


def _build_unique_keys(header: list[str]) -> list[str]:
    return header if len(set(header)) == len(header) else names.deduplicate_names(header)


def _write_delimited(
    output: _UTF8Writer, separator: str, header: list[str], rows: Iterator[list[Any]]
) -> int:
    guarded_cell_count = 0

    def escape_cell(cell: object) -> str:
        nonlocal guarded_cell_count
        text = cell if isinstance(cell, str) else "" if cell is None else format_cell(cell)
        if not text or text[0].isalnum() or not is_formula(text):
            return text
        guarded_cell_count += 1
        return f"'{text}"

    output.write("\ufeff")
    writer = csv.writer(output, delimiter=separator)
    writer.writerow(map(escape_cell, header))
    writer.writerows(map(escape_cell, cells) for cells in rows)
    return guarded_cell_count


def _write_json(
    write: Callable[[str], None], is_array: bool, keys: list[str], rows: Iterator[list[Any]]
) -> None:
    objects = (
        encode_json({key: cell for key, cell in zip(keys, cells, strict=True) if cell is not MISSING})
        for cells in rows
    )
    if is_array:
        write("[")
        for index, item in enumerate(objects):
            write(f",\n{item}" if index else f"\n{item}")
        write("\n]\n")
    else:
        for item in objects:
            write(f"{item}\n")
