"""Reads one sheet of an XLSX workbook."""

import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from emotune.core.errors import InputError, format_argument
from emotune.data.columns import names
from emotune.data.options import ReadOptions
from emotune.data.readers.files import ByteSource
from emotune.data.readers.grid import build_table_from_grid, sample_text_rows
from emotune.data.readers.header import Header, find_header
from emotune.data.readers.xlsx import workbook_xml
from emotune.data.readers.xlsx.sheet_selection import format_sheet_titles, select_sheet
from emotune.data.readers.xlsx.worksheet import WorksheetLoader
from emotune.data.table import NumberedRow, Table


class _LoadedWorksheet(NamedTuple):
    title: str
    iter_rows: Callable[..., Iterator[NumberedRow]]
    header: Header


def read_workbook(byte_source: ByteSource, options: ReadOptions) -> Table:
    with (
        byte_source.open() as stream,
        zipfile.ZipFile(stream) as archive,
        byte_source.open() as workbook_stream,
    ):
        workbook_xml.check_workbook_size(byte_source.name, archive)
        try:
            with CalamineWorkbook.from_filelike(workbook_stream) as book:
                loader = WorksheetLoader(byte_source.name, archive, book)

                def load_sheet(title: str) -> _LoadedWorksheet:
                    iter_rows = loader.load_worksheet(title).iter_rows
                    return _LoadedWorksheet(
                        title, iter_rows, find_header(sample_text_rows(iter_rows()), options)
                    )

                sheet, unread_titles = select_sheet(
                    byte_source.name,
                    map(load_sheet, _select_titles(byte_source.name, book, options.sheet)),
                    options,
                )
        except CalamineError, ParseError, LookupError:
            raise InputError(f"{byte_source.name} is damaged. Open it in Excel, and save it again.") from None
    iter_rows = partial(sheet.iter_rows, fill_merged_after=sheet.header.number)
    table = build_table_from_grid(byte_source.name, iter_rows, sheet.header)
    table.sheet, table.is_from_workbook = sheet.title, True
    table.unread_sheets, table.repeated_bytes = unread_titles, max(0, loader.repeated_bytes)
    return table


def _select_titles(name: str, book: CalamineWorkbook, requested_sheet: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    if requested_sheet is None:
        selected_titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        selected_titles = (
            [title for title in titles if title == requested_sheet]
            or [title for title in titles if names.is_same_name(title, requested_sheet)]
            or [title for position, title in enumerate(titles, 1) if str(position) == requested_sheet]
        )
    if not selected_titles:
        argument = format_argument("sheet")
        raise InputError(f"{name} has no such sheet. Give {argument} one of: {format_sheet_titles(titles)}.")
    return selected_titles
