"""Converts a table's cells to the rows that models read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from emotune.core.errors import InputError, select_message
from emotune.core.records import Row, Turn
from emotune.data.cells import MISSING, format_cell, format_name, normalize_cell_text
from emotune.data.columns import names
from emotune.data.columns.paths import Column
from emotune.data.conversations.formats import TWITTER
from emotune.data.conversations.messages import extract_content_text, parse_turn
from emotune.data.conversations.order import TurnOrder, find_turn_order
from emotune.data.conversations.roles import BOT, NOTE, SYSTEM, parse_role
from emotune.data.conversations.threads import TurnLinker
from emotune.data.options import ReadOptions
from emotune.data.plain_texts import clean_message
from emotune.data.schema import TableSchema
from emotune.data.spool import SpooledBuffer
from emotune.data.table import Table


class RowReader:
    """Yields the row number, the cells and the `Row` objects of each record of `table`.

    With `is_one_of_several`, conversation ids are prefixed with the table's name to keep them distinct.
    """

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        need_labels: bool,
        buffer: SpooledBuffer,
        is_one_of_several: bool = False,
    ) -> None:
        self.table, self._options = table, options
        self.schema = schema = TableSchema(table, options, need_labels)
        speakers, is_twitter = schema.speakers, table.export_format == TWITTER
        self._has_turns = bool(
            speakers.is_conversational or speakers.speaker_column or schema.reply_column or options.replies
        )
        self._conversation_prefix = f"{table.name}/" if is_one_of_several and not is_twitter else ""
        self._column_indices = {names.normalize_name(name): index for index, name in enumerate(table.header)}
        if options.replies:
            requires_links = not is_twitter and not (options.replies == "pairs" and schema.reply_column)
        else:
            requires_links = bool(options.context) and not schema.corpus_match
        self.order: TurnOrder | None = None
        self.linkers: list[TurnLinker] = []
        if requires_links and speakers.is_conversational:
            self._link_turns(buffer)

    def __iter__(self) -> Iterator[tuple[int, Sequence[Any], tuple[Row, ...]]]:
        records = self._iter_unlinked_records(include_texts=not self.linkers)
        for index, (row_number, cells, rows, _) in enumerate(records):
            if self.linkers and row_number not in self.table.prebuilt_rows:
                pairs = zip(self.linkers, rows, strict=True)
                rows = tuple([linker.complete_row(index, row) for linker, row in pairs])
            yield row_number, cells, rows

    def _link_turns(self, buffer: SpooledBuffer) -> None:
        """Link the turns in a separate pass, since a row's context or reply can be anywhere in the file."""
        self.order = find_turn_order(self.table.name, self.schema.columns, self.schema.conversation_format)
        self.linkers = [TurnLinker(self.table.name, self._options, buffer) for _ in self.schema.fields]
        for _, cells, rows, role in self._iter_unlinked_records(include_texts=True):
            if self.order:
                self.order.add_row(cells if rows[0].conversation else None)
            for linker, row in zip(self.linkers, rows, strict=True):
                linker.add_row(row, role)
        for linker in self.linkers:
            linker.link_turns(self.order)

    def _iter_unlinked_records(
        self, include_texts: bool
    ) -> Iterator[tuple[int, Sequence[Any], tuple[Row, ...], str]]:
        """Yield each record with its speaker's role. Without `include_texts`, skip the costly cleaning."""
        table, schema = self.table, self.schema
        notes, read_labels = schema.speakers.notes, schema.gold_labels.read_labels
        extra_header_count = schema.columns.extra_header_count
        repeatable_header = table.header if len(table.header) > 1 and not table.is_in_memory else None
        parse_corpus_row = schema.corpus_match.create_parser() if schema.corpus_match else None
        for index, (number, cells) in enumerate(table.iter_rows()):
            role = ""
            if index < extra_header_count or cells == repeatable_header:
                rows = (Row(""),) * len(schema.fields)
            elif number in table.prebuilt_rows:
                rows = (table.prebuilt_rows[number],) * len(schema.fields)
            else:
                if parse_corpus_row:
                    row = parse_corpus_row(cells)
                    if schema.has_custom_labels or self._options.replies:
                        row = replace(row, labels=read_labels(number, cells))
                    rows = (row,)
                else:
                    texts = [
                        self._read_text(number, column, cells) if include_texts else ""
                        for column in schema.text_columns
                    ]
                    if self._options.join:
                        texts = ["\n".join(filter(None, texts))]
                    labels, context = read_labels(number, cells), self._read_context(number, cells)
                    rows = tuple([Row(text, labels, context) for text in texts])
                if self._has_turns:
                    speaker, role = schema.speakers.read_speaker(cells)
                    rows = tuple([self._build_turn_row(row, number, cells, speaker, role) for row in rows])
                elif notes.has_markers and notes.is_note(cells):
                    rows = tuple([replace(row, aside=NOTE) for row in rows])
            yield number, cells, rows, role

    def _build_turn_row(
        self, row: Row, row_number: int, cells: Sequence[Any], speaker: str, role: str
    ) -> Row:
        schema = self.schema
        conversation_id = schema.speakers.read_conversation_id(cells)
        aside = role if role in (NOTE, SYSTEM) else ""
        if self._options.replies and (aside or role == BOT):
            row = Row("", speaker=speaker, conversation=conversation_id, aside=aside or "automatic reply")
        else:
            reply = self._read_text(row_number, schema.reply_column, cells) if schema.reply_column else ""
            row = Row(row.text, row.labels, row.context, speaker, conversation_id, reply, aside)
        if conversation_format := schema.conversation_format:
            row = conversation_format.postprocess(
                row, lambda name: format_name(cells[self._column_indices[name]])
            )
        if self._conversation_prefix and conversation_id:
            return replace(row, conversation=self._conversation_prefix + row.conversation)
        return row

    def _read_text(self, row_number: int, column: Column, cells: Sequence[Any]) -> str:
        value, conversation_format = column.get_value(cells), self.schema.conversation_format
        if not isinstance(value, str):
            if conversation_format:
                value = extract_content_text(value)
            elif isinstance(value, dict | list | tuple) or (
                value is MISSING and self.table.is_in_memory and column != self.schema.reply_column
            ):
                fix = select_message(
                    python="Give every row a string in that field.",
                    command_line="Name a field that is with --text-column, such as source.body.",
                )
                raise InputError(f"{self.table.name}, row {row_number}: {column.name!r} is not a text. {fix}")
            value = value.decode(errors="replace") if isinstance(value, bytes) else format_cell(value)
        text = normalize_cell_text(conversation_format.preprocess(value) if conversation_format else value)
        if conversation_format and conversation_format.is_verbatim:
            return text
        return clean_message(text, self._options.raw)

    def _read_context(self, row_number: int, cells: Sequence[Any]) -> tuple[Turn, ...]:
        column = self.schema.context_column
        value = column.get_value(cells) if column else None
        if self.table.is_in_memory and isinstance(value, str | dict | Turn):
            value = [value]
        if not isinstance(value, list | tuple):
            return ()
        turns = list(map(parse_turn, value))
        if None in turns and self.table.is_in_memory:
            raise InputError(
                f"{self.table.name}, row {row_number}: a turn of the context is not a text, "
                'a (speaker, text) pair or a dict such as {"speaker": ..., "text": ...}. Convert it.'
            )
        non_blank_turns = [turn for turn in turns if turn and turn.text]
        if not self._options.replies:
            return tuple(non_blank_turns)
        role_turns = [Turn(parse_role(speaker) or speaker, text) for speaker, text in non_blank_turns]
        return tuple(turn for turn in role_turns if turn.speaker not in (BOT, SYSTEM))
