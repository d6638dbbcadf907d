"""Streams one sheet of XLSX.

Spreadsheet libraries either hold every row in memory or spool the texts to a named temporary file, which a
killed job leaves behind. They also take about as much time per row as the encoder.
"""

import datetime
import math
import re
import zipfile
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import BinaryIO

from emotune.core.errors import InputError
from emotune.core.limits import EXCEL_ROWS
from emotune.data.cells import format_cell, is_blank, replace_surrogates
from emotune.data.source import TableSource

EXCEL_CELL_CHARACTERS = 32_767
_MAX_EXACT_INTEGER = 10**15
_EPOCH = datetime.datetime(1899, 12, 30)
_DAY = datetime.timedelta(days=1)
_HEADING, _DATE, _DATE_AND_TIME, _TIME, _DURATION = range(1, 6)
_UNSAFE_CHARACTER = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN_NAMESPACE = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_RELATIONS = f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
_SHEET = "xl/worksheets/sheet1.xml"
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="xml" ContentType="application/xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/{_SHEET}" ContentType="{_TYPE}.worksheet+xml"/>'
    f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>',
    "_rels/.rels": f'{_RELATIONS}<Relationship Id="rId1" Type="{_RELATION}/officeDocument" '
    'Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook {_MAIN_NAMESPACE} xmlns:r="{_RELATION}">'
    '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f'{_RELATIONS}<Relationship Id="rId1" Type="{_RELATION}/worksheet" '
    f'Target="worksheets/sheet1.xml"/><Relationship Id="rId2" Type="{_RELATION}/styles" Target="styles.xml"/>'
    "</Relationships>",
    "xl/styles.xml": f'<styleSheet {_MAIN_NAMESPACE}><numFmts count="2">'
    '<numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>'
    '<numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/></numFmts><fonts count="2">'
    '<font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font>'
    '</fonts><fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="6">'
    + "".join(
        f'<xf numFmtId="{format_id}" fontId="{font_id}" fillId="0" borderId="0" xfId="0" '
        'applyNumberFormat="1"/>'
        for format_id, font_id in [(0, 0), (0, 1), (164, 0), (165, 0), (21, 0), (46, 0)]
    )
    + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>",
}


def check_excel_limits(source: TableSource) -> list[str]:
    if source.row_count >= EXCEL_ROWS:
        raise InputError(f"{source.name} has more rows than Excel holds ({EXCEL_ROWS - 1:,}). Write CSV.")
    has_nested_cells = False
    for table in source.tables:
        for number, cells in chain([(1, table.header)], table.iter_rows()):
            for text in map(format_cell, cells):
                # Excel counts an emoji as two characters.
                if len(text) * 2 > EXCEL_CELL_CHARACTERS and _count_utf16_units(text) > EXCEL_CELL_CHARACTERS:
                    raise InputError(
                        f"{table.name}, row {number}: a cell is longer than the {EXCEL_CELL_CHARACTERS:,} "
                        "characters that Excel holds. Write CSV, JSONL or Parquet."
                    )
            has_nested_cells = has_nested_cells or any(isinstance(cell, dict | list) for cell in cells)
    notices = ["Nested fields are written to XLSX as JSON text."] if has_nested_cells else []
    if any(table.is_from_workbook for table in source.tables):
        notices.append(
            "The XLSX output holds this sheet's values. It does not carry over other sheets, titles above "
            "the header, formulas, formatting, comments, links or charts."
        )
    return notices


def _count_utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def write_xlsx(
    stream: BinaryIO, header: list[str], rows: Iterable[Sequence[object]], source: TableSource
) -> None:
    letters = [_format_column_letters(index) for index in range(len(header))]
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, xml in _PARTS.items():
            with archive.open(name, "w") as part:
                part.write((_XML + xml).encode())
        with archive.open(_SHEET, "w", force_zip64=_is_zip64_required(source, len(header))) as sheet:
            headings = "".join(
                _format_string_cell(f"{column}1", name, _HEADING)
                for column, name in zip(letters, header, strict=True)
            )
            sheet.write(
                f"{_XML}<worksheet {_MAIN_NAMESPACE}>"
                '<sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/>'
                f'<sheetData><row r="1">{headings}</row>'.encode()
            )
            for number, cells in enumerate(rows, 2):
                xml = "".join(
                    [
                        _format_cell_xml(f"{column}{number}", cell)
                        for column, cell in zip(letters, cells, strict=True)
                    ]
                )
                sheet.write(f'<row r="{number}">{xml}</row>'.encode())
            sheet.write(b"</sheetData></worksheet>")


def _is_zip64_required(source: TableSource, column_count: int) -> bool:
    """Return True if the sheet can exceed 2 GiB. Zip64 is avoided otherwise, as some programs reject it."""
    character_count = sum(len(format_cell(cell)) for cells in source.iter_cells() for cell in cells)
    return 5 * character_count + 150 * column_count * source.row_count > zipfile.ZIP64_LIMIT


def _format_column_letters(index: int) -> str:
    return (_format_column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _escape_character(match: re.Match[str]) -> str:
    return _ESCAPES.get(match[0]) or f"_x{ord(match[0]):04X}_"


def _format_string_cell(reference: str, text: str, style: int = 0) -> str:
    escaped = _UNSAFE_CHARACTER.sub(_escape_character, replace_surrogates(text))
    return f'<c r="{reference}" s="{style}" t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is></c>'


def _format_cell_xml(reference: str, value: object) -> str:
    if isinstance(value, str):
        return _format_string_cell(reference, value) if value else ""
    if is_blank(value):
        return ""
    if isinstance(value, bool):
        return f'<c r="{reference}" t="b"><v>{value:d}</v></c>'
    if number := _convert_to_number(value):
        return f'<c r="{reference}" s="{number[1]}"><v>{number[0]}</v></c>'
    return _format_string_cell(reference, format_cell(value))


def _convert_to_number(value: object) -> tuple[object, int] | None:
    """Return the Excel number and style index of `value`, or None if Excel would alter it."""
    if isinstance(value, float):
        return (float(value), 0) if math.isfinite(value) else None
    if isinstance(value, int):
        return (value, 0) if abs(value) < _MAX_EXACT_INTEGER else None
    if isinstance(value, Decimal):
        is_exact = value.is_finite() and len(value.as_tuple().digits) <= 15 and abs(value.adjusted()) < 300
        return (value, 0) if is_exact else None
    if isinstance(value, datetime.timedelta):
        return (value / _DAY, _DURATION) if value.days >= 0 else None
    if getattr(value, "tzinfo", None) or getattr(value, "microsecond", 0) % 1000:
        return None
    if isinstance(value, datetime.time):
        return (datetime.datetime.combine(_EPOCH, value) - _EPOCH) / _DAY, _TIME
    if not isinstance(value, datetime.date) or value.year <= 1900:
        return None
    if isinstance(value, datetime.datetime):
        return (value - _EPOCH) / _DAY, _DATE_AND_TIME
    return (value - _EPOCH.date()).days, _DATE
