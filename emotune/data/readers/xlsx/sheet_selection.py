"""Selects the sheet of a workbook that holds the customers' words, by its names and its cells."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple, Protocol

from emotune.core.errors import InputError, select_message
from emotune.data.columns import names
from emotune.data.columns.contents import ColumnSample
from emotune.data.columns.name_roles import NameRole, classify_name
from emotune.data.columns.text_candidates import NAMED_ROLES, TextCandidate, select_text_candidates
from emotune.data.options import ReadOptions
from emotune.data.readers.grid import sample_text_rows
from emotune.data.readers.header import Header
from emotune.data.table import NumberedRow

_DOCUMENTATION_TITLE = re.compile(
    r"code ?book|(data )?dictionary|read ?me|instructions|legend|key|about|glossary|definitions|metadata"
)
_DEFINED_TERM = re.compile(r"(field|variable|column|term|code)( name)?")
_DEFINITION = re.compile(r"description|definition|meaning|(variable )?label|question( text)?")
_MAX_LISTED_SHEETS = 30


class Sheet(Protocol):
    @property
    def title(self) -> str: ...
    @property
    def header(self) -> Header: ...
    @property
    def iter_rows(self) -> Callable[[], Iterator[NumberedRow]]: ...


class _Rank(IntEnum):
    EMPTY = 0
    CODEBOOK = 1
    NO_TEXT = 2
    NOTES = 3
    SHORT_TEXT = 4
    TEXT = 5
    NAMED_TEXT = 6


class _Evidence(NamedTuple):
    rank: _Rank
    word_count: int = 0
    is_customer_text: bool = False
    layout: tuple[int, str] | None = None  # the column count and the first column's name

    def is_alternative_to(self, selected: _Evidence) -> bool:
        if self.rank is selected.rank:
            return True
        return self.rank >= _Rank.SHORT_TEXT and (
            self.is_customer_text
            or self.layout == selected.layout
            or (self.rank is _Rank.TEXT and self.word_count > selected.word_count)
        )


def select_sheet[T: Sheet](
    workbook_name: str, sheets: Iterable[T], options: ReadOptions
) -> tuple[T, list[str]]:
    """Return the unambiguous input sheet, and the titles of the other non-empty `sheets`.

    Only the highest-ranked sheet is retained in memory.
    """
    evidence: dict[str, _Evidence] = {}

    def rank_sheet(sheet: T) -> _Rank:
        evidence[sheet.title] = _collect_evidence(sheet, options)
        return evidence[sheet.title].rank

    selected = max(sheets, key=rank_sheet)
    selected_evidence = evidence[selected.title]
    if selected_evidence.rank is _Rank.EMPTY:
        raise InputError(f"{workbook_name} is empty: sheet {selected.title!r} has no cells. Check the file.")
    titles = [title for title, other in evidence.items() if other.is_alternative_to(selected_evidence)]
    if len(titles) > 1:
        listing = format_sheet_titles(titles)
        fix = select_message(
            python="Load one with pandas.read_excel(path, sheet_name=...), and pass the data frame.",
            command_line="Choose with --sheet.",
        )
        raise InputError(f"{workbook_name} has more than one likely sheet: {listing}. {fix}")
    del evidence[selected.title]
    return selected, [title for title, other in evidence.items() if other.rank is not _Rank.EMPTY]


def format_sheet_titles(titles: list[str]) -> str:
    return ", ".join(map(repr, titles[:_MAX_LISTED_SHEETS]))


def _collect_evidence(sheet: Sheet, options: ReadOptions) -> _Evidence:
    header, rows = sheet.header, sample_text_rows(sheet.iter_rows())
    if not rows:
        return _Evidence(_Rank.EMPTY)
    if not all(map(str.isdecimal, options.text_columns)):
        return _Evidence(_Rank.NAMED_TEXT if header.has_text_column else _Rank.NO_TEXT)
    body = [cells for number, cells in rows if number > header.number]
    columns = [
        TextCandidate(
            position,
            name,
            classify_name(name) if header.is_certain else NameRole.UNKNOWN,
            ColumnSample(cells[position] for cells in body if position < len(cells)),
        )
        for position, name in enumerate(header.cells)
    ]
    if _is_documentation(sheet):
        return _Evidence(_Rank.CODEBOOK)
    candidates = select_text_candidates(columns)
    text_columns = candidates or [column for column in columns if column.may_hold_answers]
    if not text_columns:
        return _Evidence(_Rank.NOTES if header.has_text_column else _Rank.NO_TEXT)
    is_customer_text = any(column.is_customer_text for column in text_columns)
    # A few lines without a header are notes about the workbook.
    if not (header.number and header.is_certain) and len(body) < 10:
        return _Evidence(_Rank.NOTES)
    if any(column.role in NAMED_ROLES for column in candidates):
        rank = _Rank.NAMED_TEXT
    else:
        rank = _Rank.TEXT if candidates else _Rank.SHORT_TEXT
    word_count = max(column.sample.word_count for column in text_columns)
    return _Evidence(rank, word_count, is_customer_text, (len(header.cells), header.cells[0]))


def _is_documentation(sheet: Sheet) -> bool:
    column_names = [names.normalize_name(name) for name in sheet.header.cells if name.strip()]
    return _DOCUMENTATION_TITLE.fullmatch(names.normalize_name(sheet.title)) is not None or (
        any(map(_DEFINED_TERM.fullmatch, column_names[:1])) and any(map(_DEFINITION.fullmatch, column_names))
    )
