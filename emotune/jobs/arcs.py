"""Computes conversation arcs: the change in each speaker's emotion from the first turn to the last."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from emotune.data.columns.selector import ColumnSelector
from emotune.data.conversations.formats import detect_conversation_format
from emotune.data.conversations.order import find_turn_order
from emotune.data.conversations.roles import NOTE
from emotune.data.source import ReadOptions, Record, TableSource, open_source
from emotune.data.table import Table
from emotune.data.writers.tables import get_output_suffix, write_table
from emotune.jobs.output import OutputFile
from emotune.jobs.task import Answer

if TYPE_CHECKING:
    from emotune.retrievers.bank import Bank

MIN_VALENCE_CHANGE = 0.3  # valence ranges from -1 to 1


class LabelledTurn(NamedTuple):
    """A turn, with its index among the source's records and its row number in its file."""

    record_index: int
    row_number: int
    speaker: str
    emotion: str | None


@dataclass(slots=True)
class Arc:
    first_turn: LabelledTurn
    emotion_counts: Counter[str] = field(default_factory=Counter)  # ordered by first occurrence
    last_emotion: str = ""
    max_drop: float = MIN_VALENCE_CHANGE
    drop_turn_number: int | None = None  # 1-based, within the conversation


def compute_arcs(turns: Sequence[LabelledTurn], valence: Mapping[str, float]) -> dict[str, Arc]:
    """Return the arc of each speaker in `turns`, which are one conversation."""
    arcs: dict[str, Arc] = {}
    for turn_number, turn in enumerate(turns, 1):
        if emotion := turn.emotion:
            arc = arcs.get(turn.speaker) or arcs.setdefault(turn.speaker, Arc(turn))
            drop = valence[arc.last_emotion or emotion] - valence[emotion]
            if drop > arc.max_drop and valence[emotion] < -MIN_VALENCE_CHANGE:
                arc.max_drop, arc.drop_turn_number = drop, turn_number
            arc.emotion_counts[emotion] += 1
            arc.last_emotion = emotion
    return arcs


def merge_tables(source: TableSource) -> Table:
    """Return all files of `source` as one table, whose header matches the cells of its records."""
    row_count = sum(table.row_count for table in source.tables)
    overrides = {"name": source.name, "header": source.header, "row_count": row_count}
    return replace(source.tables[0], **overrides, iter_rows=lambda: enumerate(source.iter_cells(), 1))  # type: ignore[arg-type]


def sort_turns(
    source: TableSource, conversations: Iterable[list[LabelledTurn]]
) -> Iterator[list[LabelledTurn]]:
    """Yield each conversation's turns in chronological order, which may differ from the file order."""
    table, turn_lists = merge_tables(source), list(conversations)
    order = find_turn_order(
        source.name, ColumnSelector(table), detect_conversation_format(table, ReadOptions())
    )
    if order is None:
        yield from turn_lists
        return
    turns_by_index = {
        turn.record_index: turn
        for conversation_turns in turn_lists
        if len(conversation_turns) > 1
        for turn in conversation_turns
    }
    for index, cells in enumerate(source.iter_cells()):
        order.add_row(cells if index in turns_by_index else None)
    yield from (conversation_turns for conversation_turns in turn_lists if len(conversation_turns) == 1)
    index_lists = [
        [turn.record_index for turn in conversation_turns]
        for conversation_turns in turn_lists
        if len(conversation_turns) > 1
    ]
    for sorted_indexes in order.sort_conversations(index_lists.__iter__):
        yield [turns_by_index[index] for index in sorted_indexes]


class ArcWriter:
    """Collects a job's answers, and then writes one row per conversation and speaker to `path`."""

    def __init__(self, bank: Bank, path: Path, inputs: Sequence[Path], force: bool) -> None:
        from emotune.spaces.valence import compute_valences

        self._suffix = get_output_suffix(path)
        self._output = OutputFile(path, inputs, "arcs", force, argument_name="arcs")
        self._output.validate_replaceable(())
        texts_by_label = defaultdict(list)
        for index, text in enumerate(bank.texts):
            texts_by_label[bank.get_gold_label(index)].append(text)
        self._valence = compute_valences(bank.labels, texts_by_label)
        self._turns: dict[str, list[LabelledTurn]] = defaultdict(list)
        self._record_count = 0

    def add_record(self, record: Record, answers: list[Answer]) -> None:
        [row], [answer] = record.rows, answers
        if row.conversation and row.aside != NOTE:
            emotion = answer.labels[0] if answer.labels else None
            self._turns[row.conversation].append(
                LabelledTurn(self._record_count, record.number, row.speaker, emotion)
            )
        self._record_count += 1

    def write(self, source: TableSource) -> None:
        conversation_by_index = {
            turn.record_index: name for name, turns in self._turns.items() for turn in turns
        }
        turn_lists = sort_turns(source, self._turns.values())
        arcs = [(arc, turns) for turns in turn_lists for arc in compute_arcs(turns, self._valence).values()]
        rows = [
            {
                "conversation": conversation_by_index[arc.first_turn.record_index],
                "speaker": arc.first_turn.speaker,
                "turns": arc.emotion_counts.total(),
                "first_emotion": arc.first_turn.emotion,
                "last_emotion": arc.last_emotion,
                "most_frequent": arc.emotion_counts.most_common(1)[0][0],
                "worse_at_turn": arc.drop_turn_number,
                "worse_at_row": arc.drop_turn_number and turns[arc.drop_turn_number - 1].row_number,
            }
            for arc, turns in sorted(arcs, key=lambda pair: pair[0].first_turn.record_index)
        ]
        with open_source(rows, ReadOptions(("speaker",))) as arc_source, tempfile.TemporaryFile() as file:
            write_table(file, self._suffix, arc_source, [], ((record, []) for record in arc_source), [])
            if not source.paths:
                self._output.restrict_to_owner()
            self._output.write_atomically(file)
