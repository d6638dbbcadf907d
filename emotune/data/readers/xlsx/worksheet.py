"""Loads a workbook's sheets within the size limits, and returns their cells as displayed."""

import zipfile
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError

from emotune.core import limits
from emotune.core.errors import InputError, select_message
from emotune.data.readers.xlsx import sparse_sheet, workbook_xml
from emotune.data.readers.xlsx.number_formats import format_integer, read_zero_padded_formats
from emotune.data.table import NumberedRow, check_cells, check_repeated_size

_MIN_SPARSE_EMPTY_CELLS = 100_000
_REPETITION_FIX = "Delete the column that repeats them, or save the sheet as CSV."


@dataclass(frozen=True)
class Worksheet:
    file_name: str
    sheet: CalamineSheet
    row_numbers: Sequence[int]
    scan: workbook_xml.SheetScan
    formats: dict[int, list[str]]

    def iter_rows(self, fill_merged_after: int | None = None) -> Iterator[NumberedRow]:
        """Yield each row. Merged ranges that start below row `fill_merged_after` repeat their value."""
        if self.sheet.start is None:
            return iter(())
        first_column = self.sheet.start[1] + 1
        rows = self._iter_values(first_column)
        if fill_merged_after is None or not self.scan.merged_ranges:
            return rows
        return self._fill_merged_ranges(rows, first_column, fill_merged_after)

    def _iter_values(self, first_column: int) -> Iterator[NumberedRow]:
        rows: Iterator[list[Any]] = self.sheet.iter_rows(preserve_errors=True)
        for number, row in zip(self.row_numbers, rows, strict=False):
            cells = [cell if type(cell) is str else _convert_cell(cell) for cell in row]
            for column, styles in self.scan.styles.items():
                if number in styles and 0 <= (index := column - first_column) < len(cells):
                    value = cells[index]
                    if type(value) is int and value >= 0:
                        cells[index] = format_integer(value, self.formats[styles[number]])
            if self.scan.max_cell_bytes > limits.MAX_CELL_CHARACTERS:
                check_cells(self.file_name, number, cells)
            yield number, cells

    def _fill_merged_ranges(
        self, rows: Iterator[NumberedRow], first_column: int, header_number: int
    ) -> Iterator[NumberedRow]:
        """Fill only a range's first column, so that a banner is not copied into the text column."""
        open_ranges: dict[int, tuple[int, Any]] = {}  # by cell index: the last row and the value
        repeated_size = 0
        for number, row in rows:
            cells = list(row)
            open_ranges = {index: entry for index, entry in open_ranges.items() if entry[0] >= number}
            if any(cell != "" for cell in cells):  # a row with no value of its own only adds height
                for index, (_, value) in open_ranges.items():
                    if cells[index] == "":
                        cells[index] = value
                        repeated_size += len(str(value))
                check_repeated_size(self.file_name, repeated_size, _REPETITION_FIX)
            for column, last_row in self.scan.merged_ranges.get(number, ()) if number > header_number else ():
                if 0 <= (index := column - first_column) < len(cells):
                    open_ranges[index] = last_row, cells[index]
            yield number, cells


class WorksheetLoader:
    """Checks each sheet's expanded size first: the parser aborts the process when allocation fails."""

    def __init__(self, file_name: str, archive: zipfile.ZipFile, book: CalamineWorkbook) -> None:
        self._file_name, self._archive, self._book = file_name, archive, book
        self._parts = workbook_xml.read_sheet_parts(archive)
        self._formats = read_zero_padded_formats(archive)
        self._string_sizes = array("I", map(len, workbook_xml.iter_shared_strings(file_name, archive)))
        self.repeated_bytes = -sum(self._string_sizes)

    def load_worksheet(self, title: str) -> Worksheet:
        name, archive, part = self._file_name, self._archive, self._parts[title]
        scan = workbook_xml.scan_sheet(name, archive, part, self._string_sizes, self._formats)
        self.repeated_bytes += max(0, scan.shared_string_bytes - archive.getinfo(part).file_size)
        check_repeated_size(name, self.repeated_bytes, _REPETITION_FIX)
        is_sparse = scan.empty_cell_count > max(_MIN_SPARSE_EMPTY_CELLS, 3 * scan.cell_count)
        if is_sparse and not scan.has_implicit_references:
            plan = sparse_sheet.plan_compaction(name, archive, part)
            if plan.cell_count != scan.cell_count:
                raise KeyError(f"{part} has a cell element that is not closed")
            if (len(plan.row_numbers), plan.last_column) != (scan.last_row, scan.last_column):
                self._check_extent(title, len(plan.row_numbers), plan.last_column, scan.cell_count)
                content = sparse_sheet.write_compact_workbook(name, archive, part, plan)
                with CalamineWorkbook.from_filelike(content) as book:
                    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
                return Worksheet(name, sheet, plan.row_numbers, scan, self._formats)
        self._check_extent(title, scan.last_row, scan.last_column, scan.cell_count)
        sheet = self._book.get_sheet_by_name(title, load_merged_cells=False)
        return Worksheet(name, sheet, range(1, sheet.total_height + 2), scan, self._formats)

    def _check_extent(self, title: str, row_count: int, column_count: int, cell_count: int) -> None:
        if column_count > limits.MAX_COLUMNS:
            limit = f"{limits.MAX_COLUMNS:,} columns"
        elif row_count * column_count > limits.MAX_SHEET_CELLS:
            limit = f"{limits.MAX_SHEET_CELLS:,} cells"
        elif row_count * column_count - cell_count > limits.MAX_EMPTY_SHEET_CELLS:
            limit = f"{limits.MAX_EMPTY_SHEET_CELLS:,} empty cells"
        else:
            return
        fix = select_message(
            python="Delete stray cells, or save it as CSV.",
            command_line="Delete stray cells, save it as CSV, or choose another with --sheet.",
        )
        raise InputError(
            f"{self._file_name}, sheet {title!r} spans {row_count:,} rows and {column_count:,} columns: "
            f"more than {limit}, the limit. {fix}"
        )


def _convert_cell(cell: Any) -> Any:
    """Return an error such as #N/A as text, and an integral float as the integer that was entered."""
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e21:
        return int(cell) if abs(cell) < 2**53 else int(Decimal(repr(cell)))
    return cell.value if type(cell) is CellError else cell
