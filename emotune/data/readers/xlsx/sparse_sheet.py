"""Removes a sheet's empty area before it is parsed: the parser allocates the whole rectangle of its cells."""

import html
import io
import re
import shutil
import zipfile
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from emotune.core import limits
from emotune.data.readers.xlsx import workbook_xml
from emotune.data.readers.xlsx.workbook_xml import PREFIX, REFERENCE, SHARED_TYPE, parse_column

# A one-column sheet retains shorter runs of empty rows, because those rows are blank answers.
_MAX_EMPTY_RUN = 1000
_CONTENT = rb"[^<]*+(?:<(?!/?" + PREFIX + rb"c[\s>])[^<]*+)*+"
_CELL = re.compile(
    rb"(<%sc(?=\s)[^<>]{0,200}?%s)([^<>]{0,200}(?<!/)>%s</%sc>)" % (PREFIX, REFERENCE, _CONTENT, PREFIX)
)
_VALUE = re.compile(rb"<" + PREFIX + rb"[tv](?:\s[^<>]*+)?(?<!/)>([^<]*+)(<!)?")
_SHARED_TYPE = re.compile(SHARED_TYPE)


class CompactSheet(NamedTuple):
    """`row_numbers` has the original number of each remaining row."""

    row_numbers: list[int]
    last_column: int
    cell_count: int


def plan_compaction(name: str, archive: zipfile.ZipFile, part: str) -> CompactSheet:
    """Return the rows and columns that remain without long empty runs and outlying white space cells."""
    blank_strings = {
        b"%d" % index
        for index, xml in enumerate(workbook_xml.iter_shared_strings(name, archive))
        if _is_blank(xml)
    }
    rows, columns, cell_count = set(), set(), 0
    for start, column, row, rest in _iter_cells(name, archive, part):
        cell_count += 1
        is_shared = _SHARED_TYPE.search(start + rest.partition(b">")[0])
        value = _VALUE.search(rest)
        if value and not (value[1] in blank_strings if is_shared else _is_blank(rest)):
            rows.add(int(row))
            columns.add(parse_column(column))
    max_run = _MAX_EMPTY_RUN if len(columns) == 1 else 0
    row_numbers: list[int] = []
    for number in sorted(rows):
        previous = row_numbers[-1] if row_numbers else 0
        row_numbers += range(previous + 1, number + 1) if number - previous <= max_run else [number]
        if len(row_numbers) > limits.EXCEL_ROWS:
            raise IndexError(f"row {number} is outside a worksheet")
    return CompactSheet(row_numbers, max(columns, default=0), cell_count)


def write_compact_workbook(name: str, archive: zipfile.ZipFile, part: str, plan: CompactSheet) -> io.BytesIO:
    """Return a copy of the workbook in which the sheet `part` has only the rows and columns of `plan`."""
    new_numbers = {number: index for index, number in enumerate(plan.row_numbers, 1)}
    other_sheets = set(workbook_xml.read_sheet_parts(archive).values())
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for member in set(archive.namelist()) - other_sheets:
            if member.lower().endswith((".xml", ".rels")):
                with archive.open(member) as source, copy.open(member, "w") as target:
                    shutil.copyfileobj(source, target)
        with copy.open(part, "w") as target:
            target.write(b"<worksheet><sheetData>")
            for number, cells in groupby(_iter_cells(name, archive, part), lambda cell: int(cell[2])):
                if new_number := new_numbers.get(number):
                    xml = b"".join(
                        b"%s%d%s%s" % (start[: -len(row) - 1], new_number, start[-1:], rest)
                        for start, column, row, rest in cells
                        if parse_column(column) <= plan.last_column
                    )
                    target.write(b'<row r="%d">%s</row>' % (new_number, xml))
            target.write(b"</sheetData></worksheet>")
    content.seek(0)
    return content


def _iter_cells(
    name: str, archive: zipfile.ZipFile, part: str
) -> Iterator[tuple[bytes, bytes, bytes, bytes]]:
    """Yield each cell's XML to the end of its reference, its column, its row, and its remaining XML."""
    for xml in workbook_xml.iter_chunks(name, archive, part, b"row"):
        yield from _CELL.findall(xml)


def _is_blank(xml: bytes) -> bool:
    values = _VALUE.findall(xml)
    return not any(cdata or html.unescape(text.decode(errors="replace")).strip() for text, cdata in values)
