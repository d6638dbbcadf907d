"""Reads a grid of cells, as a CSV file or a sheet holds it, into a table."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

from emotune.core.errors import InputError, format_argument
from emotune.data.cells import format_cell
from emotune.data.readers.header import Header
from emotune.data.table import SAMPLE_ROWS, NumberedRow, Table, check_width, limit_sample_size


class RaggedRowError(InputError):
    """A row has more cells than the header."""


def is_empty_row(cells: Sequence[Any]) -> bool:
    return not any(format_cell(cell).strip() for cell in cells)


def sample_text_rows(rows: Iterator[NumberedRow]) -> list[tuple[int, list[str]]]:
    non_empty_rows = (
        (number, list(map(format_cell, cells))) for number, cells in rows if not is_empty_row(cells)
    )
    return [(number, list(cells)) for number, cells in limit_sample_size(islice(non_empty_rows, SAMPLE_ROWS))]


def build_table_from_grid(name: str, iter_grid: Callable[[], Iterator[NumberedRow]], header: Header) -> Table:
    """Return the table below `header`. The whole grid is read once, so that errors precede any work."""
    width = len(header.cells)
    check_width(name, width)
    if column_number := header.ambiguous_column:
        argument = format_argument("text_column")
        raise InputError(
            f"{name}: the first row could be a header or data. If it is a header, give {argument} the "
            f"name of column {column_number}. If it is data, pass {argument} column_{column_number}."
        )
    if header.ambiguous_row:
        row_number, (column_name, *_) = header.ambiguous_row
        argument = format_argument("text_column")
        raise InputError(
            f"{name}: row {row_number} could be a header or data. If it is the header, pass {argument} "
            f"{column_name.strip()!r}, which skips the rows above it. Otherwise pass {argument} column_1."
        )
    preamble = takewhile(lambda row: row[0] < header.number, iter_grid())
    skipped_rows = [number for number, cells in preamble if not is_empty_row(cells)]

    def iter_rows() -> Iterator[NumberedRow]:
        for number, cells in iter_grid():
            if number <= header.number:
                continue
            # In a table of one column, a quoted empty cell is a blank answer and not an empty row.
            if (
                (not cells or not format_cell(cells[0]).strip())
                and is_empty_row(cells)
                and not width == len(cells) == 1
            ):
                continue
            if len(cells) == width:
                yield number, cells
            elif is_empty_row(cells[width:]):
                yield number, [*cells[:width], *[""] * (width - len(cells))]
            else:
                check_width(name, len(cells))
                raise RaggedRowError(
                    f"{name}, row {number} has {len(cells)} cells, but the header has {width}. "
                    "Put quotes around a cell that holds the separator, or name every column."
                )

    return Table(
        name,
        header.cells,
        iter_rows,
        row_count=sum(1 for _ in iter_rows()),
        is_header_certain=header.is_certain,
        skipped_rows=skipped_rows,
        headerless_format=None if header.number else "numbered",
    )
