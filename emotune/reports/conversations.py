"""Aggregates conversation arcs by speaker role, and finds the largest drops in valence."""

import heapq
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from emotune.data.columns import names
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.conversations.formats import detect_conversation_format
from emotune.data.conversations.roles import AGENT, CUSTOMER
from emotune.data.conversations.speakers import RoundedIdError, SpeakerReader
from emotune.data.source import ReadOptions, Record, TableSource
from emotune.data.spool import SpooledBuffer, SpooledTexts
from emotune.data.table import Table
from emotune.jobs.arcs import MIN_VALENCE_CHANGE, Arc, LabelledTurn, compute_arcs, sort_turns

STAGES = ("first turn", "in between", "last turn")
_MAX_DROPS, _MAX_DISPLAYED_TURNS = 6, 24
_ROLE_TITLES = {CUSTOMER: "Customers", AGENT: "Agents"}


@dataclass
class RoleStatistics:
    """Emotion counts for the speakers of one role who have at least two labelled turns in a conversation."""

    stage_counts: list[Counter[str]] = field(default_factory=lambda: [Counter() for _ in STAGES])
    trend_counts: Counter[str] = field(default_factory=Counter)
    transition_counts: Counter[tuple[str, str]] = field(default_factory=Counter)


class ValenceDrop(NamedTuple):
    """The turn with a speaker's largest drop in valence, and the turns that surround it."""

    conversation: str
    previous_emotion: str
    turn: LabelledTurn
    turn_number: int
    turn_count: int
    surrounding_turns: list[LabelledTurn]
    text: str


class ConversationSummary(NamedTuple):
    conversation_count: int
    drop_count: int
    statistics_by_role: dict[str, RoleStatistics]
    drops: list[ValenceDrop]


class ConversationCollector:
    def __init__(self, source: TableSource, speakers: SpeakerReader, buffer: SpooledBuffer) -> None:
        self._source, self._speakers, self._texts = source, speakers, SpooledTexts(buffer)
        self._turns: dict[str, list[LabelledTurn]] = defaultdict(list)
        self._roles: list[str] = []

    @classmethod
    def create_for_source(
        cls,
        source: TableSource,
        table: Table,
        columns: ColumnSelector,
        options: ReadOptions,
        buffer: SpooledBuffer,
    ) -> Self | None:
        """Return None if the rows are independent texts, such as tickets that each have a unique id."""
        layout = detect_conversation_format(table, options)
        conversation_column = options.conversation_column or (
            None if layout else _get_column_name(columns.select_by_tiers(names.CONVERSATION_TIERS))
        )
        if len(source.fields) > 1 or not (conversation_column or layout):
            return None
        speaker_column = options.speaker_column or _get_column_name(
            columns.select_by_tiers(names.SPEAKER_TIERS)
        )
        speaker_options = replace(
            options, conversation_column=conversation_column, speaker_column=speaker_column, context=0
        )
        speakers, seen_ids = SpeakerReader(table, columns, speaker_options, layout, []), set()
        with suppress(RoundedIdError):  # rounded ids would merge conversations
            for conversation in filter(None, map(speakers.read_conversation_id, source.iter_cells())):
                if conversation in seen_ids or source.is_conversational:
                    return cls(source, speakers, buffer)
                seen_ids.add(conversation)
        return None

    def add_record(self, record: Record, emotion: str | None, is_note: bool) -> str:
        """Add `record` as a turn, unless it is an internal note. Return its conversation id."""
        [row], (speaker, role) = record.rows, self._speakers.read_speaker(record.cells)
        conversation = row.conversation or self._speakers.read_conversation_id(record.cells)
        if conversation and not is_note:
            turn = LabelledTurn(
                len(self._roles), record.number, sys.intern(row.speaker or speaker or role), emotion
            )
            self._turns[conversation].append(turn)
        self._roles.append(role)
        self._texts.append(row.text)
        return conversation

    def build_summary(self, valence: Mapping[str, float]) -> ConversationSummary:
        statistics_by_role: dict[str, RoleStatistics] = defaultdict(RoleStatistics)
        largest_drops: list[tuple[Arc, list[LabelledTurn]]] = []
        ids_by_first_index = {
            turns[0].record_index: name for name, turns in self._turns.items() if len(turns) > 1
        }
        default_title = "Other speakers" if _ROLE_TITLES.keys() & set(self._roles) else "Speakers"
        for turns in sort_turns(self._source, map(self._turns.__getitem__, ids_by_first_index.values())):
            arcs, emotions_by_speaker = compute_arcs(turns, valence), defaultdict(list)
            for turn in turns:
                if turn.emotion:
                    emotions_by_speaker[turn.speaker].append(turn.emotion)
            for speaker, emotions in emotions_by_speaker.items():
                if len(emotions) > 1:
                    role = self._roles[arcs[speaker].first_turn.record_index]
                    _update_statistics(
                        statistics_by_role[_ROLE_TITLES.get(role, default_title)], emotions, valence
                    )
            # An agent's apology is classified as negative, so agents' drops are ignored.
            dropping_arcs = [
                arc
                for arc in arcs.values()
                if arc.drop_turn_number and self._roles[arc.first_turn.record_index] != AGENT
            ]
            if dropping_arcs:
                largest_drops.append((max(dropping_arcs, key=lambda arc: arc.max_drop), turns))
        top_drops = heapq.nlargest(
            _MAX_DROPS, largest_drops, lambda pair: (pair[0].max_drop, -valence[pair[0].last_emotion])
        )
        drops = [
            self._build_drop(ids_by_first_index[min(turns).record_index], arc, turns)
            for arc, turns in top_drops
        ]
        ordered_statistics = {
            name: statistics_by_role[name]
            for name in (*_ROLE_TITLES.values(), default_title)
            if name in statistics_by_role
        }
        return ConversationSummary(len(ids_by_first_index), len(largest_drops), ordered_statistics, drops)

    def _build_drop(self, conversation: str, arc: Arc, turns: list[LabelledTurn]) -> ValenceDrop:
        turn_number = arc.drop_turn_number or 0
        turn = turns[turn_number - 1]
        previous_emotions = [
            previous.emotion
            for previous in turns[: turn_number - 1]
            if previous.speaker == turn.speaker and previous.emotion
        ]
        start = max(0, min(turn_number - _MAX_DISPLAYED_TURNS // 2, len(turns) - _MAX_DISPLAYED_TURNS))
        surrounding_turns = turns[start : start + _MAX_DISPLAYED_TURNS]
        return ValenceDrop(
            conversation,
            previous_emotions[-1],
            turn,
            turn_number,
            len(turns),
            surrounding_turns,
            self._texts[turn.record_index],
        )


def _update_statistics(statistics: RoleStatistics, emotions: list[str], valence: Mapping[str, float]) -> None:
    first, *middle, last = emotions
    statistics.stage_counts[0][first] += 1
    statistics.stage_counts[2][last] += 1
    for emotion in middle:
        statistics.stage_counts[1][emotion] += 1
    valence_change = valence[last] - valence[first]
    statistics.trend_counts[
        "better"
        if valence_change > MIN_VALENCE_CHANGE
        else "worse"
        if valence_change < -MIN_VALENCE_CHANGE
        else "same"
    ] += 1
    if first != last:
        statistics.transition_counts[first, last] += 1


def _get_column_name(column: Column | None) -> str | None:
    return column.name if column else None
