"""Selects and reads the speaker and conversation id columns."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from emotune.core.errors import InputError, select_message
from emotune.data.cells import FALSE_VALUES, TRUE_VALUES, format_name
from emotune.data.columns import names
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.conversations.formats import ConversationFormat
from emotune.data.conversations.notes import NoteDetector
from emotune.data.conversations.roles import AGENT, BOT, CUSTOMER, NOTE, SYSTEM, parse_role
from emotune.data.options import ReadOptions
from emotune.data.table import Table

_SCIENTIFIC_NOTATION = re.compile(r"\d(?:[.,]\d+)?[eE]\+0?[1-9]\d")
_MAX_EXACT_FLOAT = 2**53


class RoundedIdError(InputError):
    """A conversation id lost digits, so distinct conversations can share it."""


class SpeakerReader:
    """Reads each row's conversation id, speaker and role.

    Columns are inferred only for a known format, or if `options` requests context or replies.
    """

    def __init__(
        self,
        table: Table,
        columns: ColumnSelector,
        options: ReadOptions,
        conversation_format: ConversationFormat | None,
        excluded_columns: list[Column],
    ) -> None:
        requested_id_column = options.conversation_column
        infers_id_column = bool(conversation_format or options.context or options.replies)
        self.id_columns: list[Column] = []
        if requested_id_column is not None:
            self.id_columns = [columns.resolve_column(requested_id_column, "--conversation-column")]
        elif conversation_format and conversation_format.conversation_columns:
            self.id_columns = [
                columns.resolve_column(name, "--conversation-column")
                for name in conversation_format.conversation_columns
            ]
        elif infers_id_column and (
            id_column := columns.select_by_tiers(
                names.CONVERSATION_TIERS, excluded_columns, "--conversation-column"
            )
        ):
            self.id_columns = [id_column]
        self.is_conversational = bool(self.id_columns or conversation_format)
        # An output that emotune wrote from a directory has the ids of several files.
        self._file_column = columns.select_by_tiers([{"source file"}]) if self.is_conversational else None
        self._default_id = PurePath(table.name).name if conversation_format and not self.id_columns else ""
        self._is_chat = conversation_format is not None and conversation_format.name == "chat"
        excluded_columns = [*excluded_columns, *self.id_columns]
        self.speaker_column: Column | None = None
        if options.speaker_column is not None:
            self.speaker_column = columns.resolve_column(options.speaker_column, "--speaker-column")
        elif options.context or options.replies or conversation_format:
            # An ambiguous speaker column is not an error in a list of tickets, which does not use it.
            option = "--speaker-column" if self.is_conversational or options.context else None
            self.speaker_column = columns.select_by_tiers(names.SPEAKER_TIERS, excluded_columns, option)
        elif table.is_in_memory:
            self.speaker_column = columns.select_by_tiers([{"speaker"}], excluded_columns)
        self._has_roles = bool(self.is_conversational or options.replies) and not (
            conversation_format and conversation_format.corpus
        )
        self._marker_columns = {
            marker: columns.find_by_names(column_names, excluded_columns) if self._has_roles else []
            for marker, column_names in names.ROLE_MARKERS.items()
        }
        self.notes = NoteDetector(
            table, columns, excluded_columns, self.is_conversational, options.private_rows
        )
        self._table = table
        self._validates_ids = bool(requested_id_column or options.context or options.replies)
        self.has_speaker_columns = bool(
            self.speaker_column or self._marker_columns["role"] or self._marker_columns["inbound"]
        )

    def read_conversation_id(self, cells: Sequence[Any]) -> str:
        parts = [format_name(column.get_value(cells)) for column in self.id_columns] or [self._default_id]
        if not any(parts):
            return ""
        if self._validates_ids:
            for column in self.id_columns:
                self._validate_id(column, column.get_value(cells))
        return "/".join(
            [format_name(self._file_column.get_value(cells)), *parts] if self._file_column else parts
        )

    def _validate_id(self, column: Column, value: object) -> None:
        if isinstance(value, str):
            is_rounded = "+" in value and bool(_SCIENTIFIC_NOTATION.fullmatch(value.strip()))
        else:
            is_float = isinstance(value, float) or self._table.is_from_workbook  # Excel has no integer type
            is_rounded = is_float and isinstance(value, int | float) and value >= _MAX_EXACT_FLOAT
        if is_rounded:
            alternative = select_message(
                python="", command_line=", or name another column with --conversation-column"
            )
            raise RoundedIdError(
                f"{self._table.name}: the ids in {column.name.strip()!r} were rounded, as a spreadsheet does "
                f"to long numbers: expected every digit, got {value}. Different conversations can now share "
                f"an id. Export the file again and import that column as text{alternative}."
            )

    def read_speaker(self, cells: Sequence[Any]) -> tuple[str, str]:
        """Return the speaker, and the role that the row states or ""."""
        speaker = format_name(self.speaker_column.get_value(cells)) if self.speaker_column else ""
        if self.notes.is_note(cells) or (self._has_roles and parse_role(speaker) == NOTE):
            return speaker, NOTE
        if not self._has_roles:
            return speaker, ""
        marker_values = {
            marker: [format_name(column.get_value(cells)).lower() for column in columns]
            for marker, columns in self._marker_columns.items()
        }
        stated_roles = [*map(parse_role, marker_values["role"]), parse_role(speaker)]
        if BOT in stated_roles:
            return speaker, BOT
        if self._is_chat and "developer" in marker_values["role"]:
            return speaker, SYSTEM
        stated_roles += map(_parse_inbound_role, marker_values["inbound"])
        return speaker, next(filter(None, stated_roles), "")


def _parse_inbound_role(value: str) -> str:
    return CUSTOMER if value in TRUE_VALUES else AGENT if value in FALSE_VALUES else parse_role(value)
