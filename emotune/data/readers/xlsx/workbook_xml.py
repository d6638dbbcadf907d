"""Reads from a workbook's XML what the parser does not expose, or exposes only after allocating a sheet."""

import re
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from xml.etree import ElementTree

from emotune.core import limits
from emotune.core.errors import InputError
from emotune.data.readers.files import CHUNK_BYTES

# Regular expressions scan the XML several times faster than a parser that calls back for each element.
PREFIX = rb"(?:\w{1,20}:)?"
REFERENCE = rb"""\sr\s*=\s*["']([A-Za-z]{1,7})(\d{1,10})["']"""
SHARED_TYPE = rb"""\st\s*=\s*["']s["']"""
_END_OF_START_TAG = rb"[^<>]{0,200}(?<!/)>"  # a self-closing cell has a style but no value
_CELL = re.compile(rb"<" + PREFIX + rb"c(?=[\s>])(?:[^<>]{0,200}?" + REFERENCE + rb")?" + _END_OF_START_TAG)
_ROW = re.compile(rb"<" + PREFIX + rb"""row(?=[\s/>])(?:[^<>]{0,500}?\sr\s*=\s*["'](\d{1,10}))?""")
_ROW_END = re.compile(rb"</" + PREFIX + rb"row>")
_SHARED_INDEX = re.compile(SHARED_TYPE + _END_OF_START_TAG + rb"(?:\s*<" + PREFIX + rb"v>(\d{1,10})<)?")
_SHARED_STRING = re.compile(rb"<" + PREFIX + rb"si(?=[\s/>])")
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")


@dataclass
class SheetScan:
    """Row and column numbers start at 1."""

    last_row: int = 0
    last_column: int = 0
    cell_count: int = 0
    has_implicit_references: bool = False
    # An upper bound on the length of any cell.
    max_cell_bytes: int = 0
    # The bytes that the parser allocates when it copies a shared string into each cell that uses it.
    shared_string_bytes: int = 0
    # By first row: the first column and last row of each merged range.
    merged_ranges: dict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    # By column, then row: the style index of each cell that has one of the requested styles.
    styles: dict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def empty_cell_count(self) -> int:
        return self.last_row * self.last_column - self.cell_count


def check_workbook_size(name: str, archive: zipfile.ZipFile) -> None:
    parts = [part for part in archive.infolist() if part.filename.lower().endswith((".xml", ".rels"))]
    if sum(part.file_size for part in parts) > limits.MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{name} unpacks to more than {limits.MAX_WORKBOOK_BYTES / 1024**3:g} GiB, the limit for a "
            "workbook. Save the sheet as CSV."
        )


def read_sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the archive member that holds each sheet, by title."""
    members = {member.lower(): member for member in archive.namelist()}
    targets = {
        link.get("Id"): "xl/" + link.get("Target", "").lower().removeprefix("/").removeprefix("xl/")
        for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    }
    return {
        sheet.get("name", ""): members[targets[value]]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and targets.get(value) in members
    }


def find_part(archive: zipfile.ZipFile, lowercase_name: str) -> str | None:
    return next((part for part in archive.namelist() if part.lower() == lowercase_name), None)


@lru_cache(limits.MAX_COLUMNS)
def parse_column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def iter_chunks(name: str, archive: zipfile.ZipFile, part: str, tag: bytes) -> Iterator[bytes]:
    """Yield the XML of `part` in chunks that split no tag and no element named `tag`."""
    last_tag = re.compile(rb"(?s:.*)(<(/?)" + PREFIX + tag + rb"(?=[\s/>])([^<>]{0,500}/>)?)")
    pending = b""
    with archive.open(part) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            pending += chunk
            match = last_tag.match(pending)
            end = match.start(1) if match and not (match[2] or match[3]) else max(pending.rfind(b"<"), 0)
            yield pending[:end]
            pending = pending[end:]
            if len(pending) > limits.MAX_ROW_CHARACTERS:
                raise InputError(
                    f"{name} has a row of more than {limits.MAX_ROW_CHARACTERS:,} characters, the limit. "
                    "Shorten it or remove it."
                )
    yield pending


def iter_shared_strings(name: str, archive: zipfile.ZipFile) -> Iterator[bytes]:
    """Yield each shared string's XML, starting after the name of its `si` tag."""
    if part := find_part(archive, "xl/sharedstrings.xml"):
        for xml in iter_chunks(name, archive, part, b"si"):
            yield from _SHARED_STRING.split(xml)[1:]


def scan_sheet(
    name: str, archive: zipfile.ZipFile, part: str, string_sizes: array[int], styles: Mapping[int, object]
) -> SheetScan:
    """Scan `part` for its extent, its merged ranges and the cells whose style index is in `styles`."""
    max_string_size = max(string_sizes, default=0)
    scan, row_number = SheetScan(max_cell_bytes=max_string_size), 0
    style_indices = b"|".join(b"%d" % index for index in styles)
    styled_cell = re.compile(
        rb"""<%sc(?=[^<>]{0,200}?\ss=["'](%s)["'])[^<>]{0,200}?%s%s"""
        % (PREFIX, style_indices, REFERENCE, _END_OF_START_TAG)
    )
    for xml in iter_chunks(name, archive, part, b"row"):
        if references := _CELL.findall(xml):
            scan.cell_count += len(references)
            columns, rows = map(set, zip(*references, strict=True))
            scan.last_row = max([scan.last_row, *map(int, rows - {b""})])
            scan.last_column = max(scan.last_column, *map(parse_column, columns))
            if b"" in rows:  # a cell without a reference follows the previous cell of its row
                scan.has_implicit_references = True
                pieces = _ROW.split(xml)
                for number, row_xml in zip(pieces[1::2], pieces[2::2], strict=True):
                    row_number = int(number) if number else row_number + 1
                    if cell_count := len(_CELL.findall(row_xml)):
                        scan.last_row = max(scan.last_row, row_number)
                        scan.last_column = max(scan.last_column, cell_count)
        scan.max_cell_bytes = max(scan.max_cell_bytes, *map(len, _ROW_END.split(xml)))
        if string_sizes:
            indices = _SHARED_INDEX.findall(xml)
            scan.shared_string_bytes += indices.count(b"") * max_string_size
            scan.shared_string_bytes += sum(map(string_sizes.__getitem__, map(int, filter(None, indices))))
        for column, first_row, last_row in _MERGE.findall(xml):
            scan.merged_ranges[int(first_row)].append((parse_column(column), int(last_row)))
        for style, column, row in styled_cell.findall(xml) if styles else ():
            scan.styles[parse_column(column)][int(row)] = int(style)
    return scan
