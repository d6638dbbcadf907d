"""Detects internal notes: messages that a support team wrote for itself, which no model may read.

An explicit marker, such as the type "internal note", counts in any table. A privacy flag, such as
`public=false`, marks a note among a help desk's comments, but in a survey it is consent to publish.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from emotune.core.errors import InputError, select_message
from emotune.data.cells import FALSE_VALUES, TRUE_VALUES, format_name
from emotune.data.columns import names
from emotune.data.columns.contents import is_scalar
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.conversations.roles import NOTE, parse_role
from emotune.data.conversations.table_kinds import ID_COLUMNS, SPEAKER_COLUMNS, TableKind, classify_table
from emotune.data.table import Table

type Predicate = Callable[[str], bool]
type Marker = tuple[Column, Predicate]

_NOTE_FLAGS = {"internal", "is internal", "internal note", "is internal note", "private note", "is note"}
_CUSTOMER_VISIBLE_FLAGS = {"jsd public", "visible to customer", "customer visible", "is visible to customer"}
_PUBLISHED_FLAGS = {"is published", "published"}
_CASE_COMMENT_COLUMNS = {"comment body", "case comments", "case id", "case number"}  # Salesforce
_PRIVATE_FLAGS = {"private", "is private"}
_PUBLIC_FLAGS = {"public", "is public", "comment public", "public comment", "visibility"}
_TYPE_COLUMNS = {"type", "kind"} | {
    f"{noun} type" for noun in ("message", "part", "comment", "note", "entry", "event", "activity", "thread")
}
_KNOWN_COLUMNS = {"channel", "element", "source", "audience"}.union(
    _NOTE_FLAGS, _CUSTOMER_VISIBLE_FLAGS, _PRIVATE_FLAGS, _PUBLIC_FLAGS, _TYPE_COLUMNS, SPEAKER_COLUMNS
)
_CUSTOMER_KINDS = (TableKind.SURVEY, TableKind.TICKETS)  # a customer wrote every row
_NOTE_KEYWORD = re.compile("note|internal|private")
_SEPARATORS = ("", " ", "_", "-")
_EXPLICIT_NOTES = frozenset(
    "".join(parts)
    for prefixes, suffixes in [
        (("internal", "private", "work", "agent", "staff"), ("note", "notes", "comment", "comments")),
        (("agent", "agents", "staff", "internal"), ("only",)),
    ]
    for parts in product(prefixes, _SEPARATORS, suffixes)
)
_MAX_CATEGORY_COUNT = 20


class NoteDetector:
    """Evaluates the columns of `table` that can mark a row as an internal note.

    Args:
        table: The table.
        columns: Its columns.
        excluded_columns: Columns that have another purpose, such as the text column.
        is_conversational: Whether the rows are read as turns of conversations.
        private_rows: "skip" or "read" to override the inferred meaning of a privacy flag.
    """

    def __init__(
        self,
        table: Table,
        columns: ColumnSelector,
        excluded_columns: Collection[Column],
        is_conversational: bool,
        private_rows: str | None,
    ) -> None:
        known_columns = columns.find_by_names(_KNOWN_COLUMNS, excluded_columns)
        self._markers = [(column, _get_explicit_predicate(column.name)) for column in known_columns]
        self._other_positions = _find_marker_positions(table, columns, [*excluded_columns, *known_columns])
        if columns.find_by_names(_CASE_COMMENT_COLUMNS):
            published_flags = columns.find_by_names(_PUBLISHED_FLAGS)
            self._markers += [(column, FALSE_VALUES.__contains__) for column in published_flags]
        flags = [(column, test) for column in known_columns if (test := _get_flag_predicate(column.name))]
        types = [(column, test) for column in known_columns if (test := _get_type_predicate(column.name))]
        kind = classify_table(table, columns, excluded_columns) if flags or types else TableKind.UNKNOWN
        if is_conversational and (table.export_format or kind not in _CUSTOMER_KINDS):
            kind = TableKind.CONVERSATIONS
        if kind is TableKind.CONVERSATIONS:
            self._markers += types
        elif kind not in (TableKind.SURVEY, TableKind.UNKNOWN):  # "internal" is a ticket from an employee
            self._markers += [(column, _is_note_type) for column, _ in types]
        # Python callers often pass one comment at a time, so its ticket's id cannot repeat.
        has_comments = kind is TableKind.CONVERSATIONS or (
            kind is TableKind.TICKET_TEXTS and table.is_in_memory
        )
        if private_rows == "skip" or (private_rows is None and has_comments):
            self._markers += flags
        elif private_rows is None and flags and kind not in _CUSTOMER_KINDS and not table.is_in_memory:
            self._reject_ambiguous_flags(table, flags)
        self.has_markers = bool(self._markers or self._other_positions)

    def is_note(self, cells: Sequence[Any]) -> bool:
        for position in self._other_positions:
            if isinstance(value := cells[position], str) and value.strip().lower() in _EXPLICIT_NOTES:
                return True
        return _find_marked_column(self._markers, cells) is not None

    def _reject_ambiguous_flags(self, table: Table, flags: list[Marker]) -> None:
        for row_number, cells in table.iter_rows():
            if (column := _find_marked_column(flags, cells)) and not self.is_note(cells):
                fix = select_message(
                    python="Remove those rows if they are notes, or else remove the column.",
                    command_line="Pass --private-rows skip if they are notes, or else --private-rows read.",
                )
                raise InputError(
                    f"{table.name}: {column.name.strip()!r} marks rows as private, first row {row_number}. "
                    f"Are they your team's internal notes, or customers' texts? {fix}"
                )


def is_note_message(fields: Mapping[Any, Any], is_turn: bool = True) -> bool:
    """Return True if `fields` mark a note. A privacy flag requires `is_turn` or a ticket's id."""
    is_turn = is_turn or any(names.normalize_name(str(name)) in ID_COLUMNS for name in fields)
    getters = (_get_explicit_predicate, *((_get_flag_predicate, _get_type_predicate) if is_turn else ()))
    return any(
        predicate(format_name(value).lower())
        for name, value in fields.items()
        if names.normalize_name(str(name)) in _KNOWN_COLUMNS
        for get_predicate in getters
        if (predicate := get_predicate(str(name)))
    )


def _find_marked_column(markers: list[Marker], cells: Sequence[Any]) -> Column | None:
    for column, predicate in markers:
        value = column.get_value(cells)
        if predicate((value.strip() if isinstance(value, str) else format_name(value)).lower()):
            return column
    return None


def _find_marker_positions(table: Table, columns: ColumnSelector, excluded: Collection[Column]) -> list[int]:
    """Return each column whose sample names a note, or is categorical, so that a later row could."""
    candidates = [column.position for column in columns.top_level if column not in excluded]
    sample = table.sample_rows() if candidates else []
    positions = []
    for position in candidates:
        values = {cell.strip().lower() for cells in sample if isinstance(cell := cells[position], str)}
        is_categorical = len(values) <= _MAX_CATEGORY_COUNT and not any(map(is_scalar, values))
        if (is_categorical and table.row_count > len(sample)) or not values.isdisjoint(_EXPLICIT_NOTES):
            positions.append(position)
    return positions


@lru_cache(maxsize=1024)
def _get_explicit_predicate(column_name: str) -> Predicate:
    """Return the test of a lower-case value of `column_name` that holds in any table."""
    name = names.normalize_name(column_name)
    if name in _NOTE_FLAGS:
        return lambda value: value in TRUE_VALUES or value == "internal" or _is_explicit_note(value)
    if name in _CUSTOMER_VISIBLE_FLAGS:
        return FALSE_VALUES.__contains__
    if name in _PUBLIC_FLAGS:
        return lambda value: value != "private" and _is_note_role(value)
    return _is_explicit_note


def _get_flag_predicate(column_name: str) -> Predicate | None:
    name = names.normalize_name(column_name)
    if name in _PRIVATE_FLAGS:
        return (TRUE_VALUES | {"private"}).__contains__
    return (FALSE_VALUES | {"private"}).__contains__ if name in _PUBLIC_FLAGS else None


def _get_type_predicate(column_name: str) -> Predicate | None:
    """Return the test of a type or speaker value that holds in a conversation."""
    name = names.normalize_name(column_name)
    if name in _TYPE_COLUMNS:
        return lambda value: value != "private" and _is_note_role(value)  # "private" is a direct message
    return _is_note_role if name in SPEAKER_COLUMNS else None


def _is_explicit_note(value: str) -> bool:
    return value in _EXPLICIT_NOTES


def _is_note_type(value: str) -> bool:
    return value not in ("private", "internal") and _is_note_role(value)


def _is_note_role(value: str) -> bool:
    if _is_explicit_note(value):
        return True
    return bool(_NOTE_KEYWORD.search(value)) and (value.startswith("note_and_") or parse_role(value) == NOTE)
