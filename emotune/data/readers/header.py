"""Finds the header row of a grid of cells. Only rows that cannot be data are skipped above it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from emotune.data.columns import names
from emotune.data.columns.contents import is_scalar
from emotune.data.options import ReadOptions
from emotune.data.readers.header_evidence import (
    COMPARED_COLUMN_COUNT,
    can_be_name,
    has_possible_answer,
    is_column_name,
    is_name_above_scalars,
    sample_column,
    score_header,
)
from emotune.data.readers.titles import is_worded_as_title

TextRow = tuple[int, list[str]]

_MAX_TITLE_ROWS = 30
_MAX_SINGLE_COLUMN_TITLE_ROWS = 5
_GENERATED_NAME = re.compile(r"column_\d+")


class Header(NamedTuple):
    """A header row.

    Attributes:
        number: The row number, or 0 if the grid has no header.
        cells: The column names.
        has_text_column: Whether a cell is a conventional text column name, or a requested name.
        is_certain: False if the row may be data, so that no message may quote it.
        ambiguous_column: The number that the user gave, if its column's first cell may be a name or a text.
        ambiguous_row: A later row of a single column that may be the header or an answer.
    """

    number: int
    cells: list[str]
    has_text_column: bool
    is_certain: bool = True
    ambiguous_column: int | None = None
    ambiguous_row: TextRow | None = None


def find_header(rows: list[TextRow], options: ReadOptions) -> Header:
    """Return the header among `rows`, the first non-empty rows of a grid with their row numbers."""
    if not rows:
        return Header(0, ["text"], False)
    grid = [[cell.strip() for cell in cells] for _, cells in rows]
    no_header = Header(0, [f"column_{index + 1}" for index in range(max(map(len, grid)))], False)
    requested_names = [name for name in options.text_columns if not name.isdecimal()]
    header_index = _find_named_row(grid, requested_names) if requested_names else _find_header_index(grid)
    if header_index is not None:
        return Header(*rows[header_index], bool(requested_names) or _has_text_name(grid[header_index]))
    if requested_names:
        if all(map(_GENERATED_NAME.fullmatch, requested_names)):
            return no_header
        # The name is a path into a cell or a mistake, and the error for a mistake lists the header.
        return find_header(rows, ReadOptions())._replace(has_text_column=False)
    if score_header(grid, 0) <= -2:
        return no_header
    if options.text_columns:
        column_numbers = (number for number in map(int, options.text_columns) if can_be_name(grid, number))
        return no_header._replace(ambiguous_column=next(column_numbers, None))
    typical_count = sorted(map(_count_non_blank, grid))[len(grid) // 2]
    number, cells = next(row for row in rows if 2 * _count_non_blank(row[1]) > typical_count)
    named_rows = (
        row for row in rows[1 : _MAX_SINGLE_COLUMN_TITLE_ROWS + 1] if names.is_bare_text_name("".join(row[1]))
    )
    ambiguous_row = next(named_rows, None) if len(no_header.cells) == 1 else None
    return Header(number, cells, False, is_certain=False, ambiguous_row=ambiguous_row)


def _find_named_row(grid: list[list[str]], requested_names: list[str]) -> int | None:
    """Return the index of the row that holds one of `requested_names`, below any title with that name."""
    indexes = [
        index
        for index, cells in enumerate(grid[:_MAX_TITLE_ROWS])
        if any(names.is_same_name(cell, name) for name in requested_names for cell in cells)
    ]
    if len(indexes) > 1 and _count_non_blank(grid[indexes[0]]) == 1 and _is_preamble(grid, indexes[1]):
        return indexes[1]
    return indexes[0] if indexes else None


def _find_header_index(grid: list[list[str]]) -> int | None:
    column_count = max(map(_count_non_blank, grid))
    scores: dict[int, int] = {}
    for index, cells in enumerate(grid[:_MAX_TITLE_ROWS]):
        non_blank_count = _count_non_blank(cells)
        if not _is_preamble(grid, index) or (non_blank_count == 1 and not is_column_name(max(cells))):
            continue
        score = score_header(grid, index)
        if score < (1 if _is_below_titles(grid, index) else 2):
            continue
        # A single cell can be a title too: "Comments" above "id,body" or "text", but not above "Content".
        scores[index] = score if non_blank_count > 1 else int(cells == ["text"] and index == 1)
        if non_blank_count == column_count > 1 and not any(map(is_scalar, cells)) and score > 2:
            break
    return max(scores, key=scores.__getitem__, default=None)


def _is_preamble(grid: list[list[str]], header_index: int) -> bool:
    """Return True if no row above `header_index` could be a row of the table below it."""
    header = grid[header_index]
    header_count = _count_non_blank(header)
    if header_count == 1 and header_index > _MAX_SINGLE_COLUMN_TITLE_ROWS:
        return False
    if header == ["text"] and header_index == 1:
        return True
    name_count = sum(names.is_header_name(cell) for cell in header[:COMPARED_COLUMN_COUNT])

    def is_title(cells: list[str]) -> bool:
        non_blank_count = _count_non_blank(cells)
        if non_blank_count < header_count:
            # A row that lacks only its first cell can be a header with an unnamed index column.
            return bool(cells[0]) or not non_blank_count == header_count - 1 > 1
        if is_worded_as_title(cells):
            return True
        return name_count > 1 and any(
            is_name_above_scalars(cell, sample_column(grid, header_index, position))
            for position, cell in enumerate(cells[:COMPARED_COLUMN_COUNT])
        )

    return all(map(is_title, grid[:header_index]))


def _is_below_titles(grid: list[list[str]], index: int) -> bool:
    """Return True if the rows above `index` are plainly titles. Skipping other rows takes more evidence."""
    is_table_header = _count_non_blank(grid[index]) > 1 and not has_possible_answer(grid, index)
    return all(
        is_worded_as_title(cells)
        or (is_table_header and _count_non_blank(cells) == 1 and len(max(cells).split()) < 3)
        for cells in grid[:index]
    )


def _has_text_name(cells: list[str]) -> bool:
    return any(map(names.is_text_name, cells))


def _count_non_blank(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
