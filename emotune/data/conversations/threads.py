"""Links each turn to those before it, and a customer's message to its reply."""

import sys
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from emotune.core.errors import InputError, select_message
from emotune.core.records import Row, Turn
from emotune.data.conversations.customers import CustomerResolver, Participants
from emotune.data.conversations.order import TurnOrder
from emotune.data.conversations.roles import AGENT, CUSTOMER, NOTE, SYSTEM
from emotune.data.options import ReadOptions
from emotune.data.spool import SpooledBuffer, SpooledTexts

_NO_INDEX = -1
_NOT_LAST = "not the customer's last turn"
_ANSWERED = "already answered"
_UNANSWERED = "no reply from a person"
_JOINED = "read with the customer's next turn"
_NOT_CUSTOMER = "not a customer's message"
_MAX_LISTED_SPEAKERS = 8


class TurnLinker:
    """Links a table's turns by row index. Texts are stored in `buffer`, so memory per row is constant."""

    def __init__(self, table_name: str, options: ReadOptions, buffer: SpooledBuffer) -> None:
        self._table_name, self._named_agents = table_name, options.agents
        self._max_context_turns, self._reply_mode = options.context, options.replies
        self._texts = SpooledTexts(buffer)
        self._speakers: list[str] = []
        self._roles: list[str] = []
        self._asides: list[str] = []
        self._labels: list[tuple[str, ...]] = []
        self._is_context = bytearray()
        self._first_indices: dict[str, int] = {}
        self._conversation_keys = array("q")

    def add_row(self, row: Row, role: str) -> None:
        index = len(self._conversation_keys)
        self._conversation_keys.append(
            self._first_indices.setdefault(row.conversation, index) if row.conversation else index
        )
        self._texts.append(row.text)
        self._speakers.append(sys.intern(row.speaker))
        self._roles.append(role)
        self._asides.append(row.aside)
        self._labels.append(row.labels if self._reply_mode else ())
        self._is_context.append(bool(row.text) and role not in (NOTE, SYSTEM))

    def link_turns(self, order: TurnOrder | None) -> None:
        self._first_indices.clear()
        positions = array(
            "q", sorted(range(len(self._conversation_keys)), key=self._conversation_keys.__getitem__)
        )
        self._previous_indices = array("q", [_NO_INDEX]) * len(positions)
        self._reply_indices = array("q", [_NO_INDEX]) * len(positions)

        def iter_conversations() -> Iterator[list[int]]:
            return (
                list(row_indices)
                for _, row_indices in groupby(positions, self._conversation_keys.__getitem__)
            )

        conversations = []
        for row_indices in order.sort_conversations(iter_conversations) if order else iter_conversations():
            previous_index = _NO_INDEX
            for index in row_indices:
                self._previous_indices[index] = previous_index
                previous_index = index if self._is_context[index] else previous_index
            if self._reply_mode:
                conversations.append(array("q", [index for index in row_indices if self._is_context[index]]))
        if self._reply_mode:
            resolver = self._create_resolver(conversations)
            for turns in map(list, conversations):
                if self._assign_roles(turns, resolver):
                    (self._pair_replies if self._reply_mode == "pairs" else self._mark_open_turn)(turns)

    def _get_participants(self, turns: Iterable[int]) -> Participants:
        participants: dict[str, str] = {}
        for index in turns:
            if participants.get(speaker := self._speakers[index]) != CUSTOMER:
                participants[speaker] = self._roles[index] or participants.get(speaker, "")
        return participants

    def _create_resolver(self, conversations: Iterable[Iterable[int]]) -> CustomerResolver:
        note_authors = (name for name, role in zip(self._speakers, self._roles, strict=True) if role == NOTE)
        participants = map(self._get_participants, conversations)
        resolver = CustomerResolver(participants, self._named_agents, note_authors)
        if speakers := resolver.unresolved_speakers:
            listing = ", ".join(repr(name[:40]) for name in speakers[:_MAX_LISTED_SPEAKERS])
            fix = select_message(python="Add", command_line="Name each agent with --agents NAME, or add")
            raise InputError(
                f"{self._table_name}: no role says who the customer is. The speakers include {listing}. "
                f"{fix} a `role` column of customer and agent."
            )
        return resolver

    def _assign_roles(self, turns: list[int], resolver: CustomerResolver) -> bool:
        """Replace the speakers of `turns` with roles. Return False, and set them aside, if that fails."""
        customers = resolver.find_customers(self._get_participants(turns))
        for index in turns:
            if customers is None:
                self._asides[index] = select_message(
                    python="the customer is unknown: add a `role` column",
                    command_line="the customer is unknown: name the agents with --agents",
                )
            else:
                role = self._roles[index] or (CUSTOMER if self._speakers[index] in customers else AGENT)
                self._roles[index] = self._speakers[index] = role
        return customers is not None

    def _pair_replies(self, turns: list[int]) -> None:
        for index, next_index in zip(turns, [*turns[1:], _NO_INDEX], strict=False):
            if self._roles[index] != CUSTOMER:
                self._asides[index] = _NOT_CUSTOMER
            elif next_index == _NO_INDEX:
                self._asides[index] = _UNANSWERED
            elif self._roles[next_index] == CUSTOMER:
                self._asides[index] = _JOINED
            else:
                self._reply_indices[index] = next_index

    def _mark_open_turn(self, turns: list[int]) -> None:
        last_customer_indices = [index for index in turns if self._roles[index] == CUSTOMER][-1:]
        for index in turns:
            if index not in last_customer_indices:
                self._asides[index] = _NOT_LAST
            elif index != turns[-1]:
                self._asides[index] = _ANSWERED

    def complete_row(self, index: int, row: Row) -> Row:
        """Return `row` with its text, context and reply."""
        text, labels, reply = self._texts[index], row.labels, ""
        previous_index = self._previous_indices[index]
        if (reply_index := self._reply_indices[index]) != _NO_INDEX:
            parts = [text]
            while previous_index != _NO_INDEX and self._roles[previous_index] == CUSTOMER:
                parts.append(self._texts[previous_index])
                previous_index = self._previous_indices[previous_index]
            text, reply = "\n".join(reversed(parts)), self._texts[reply_index]
            labels = self._labels[reply_index] or labels
        context: list[Turn] = []
        while previous_index != _NO_INDEX and len(context) < self._max_context_turns:
            context.append(Turn(self._speakers[previous_index], self._texts[previous_index]))
            previous_index = self._previous_indices[previous_index]
        return replace(
            row,
            text=text,
            labels=labels,
            context=row.context or tuple(reversed(context)),
            speaker=self._speakers[index],
            reply=reply or row.reply,
            aside=self._asides[index],
        )
