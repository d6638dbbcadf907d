"""Detects and parses the public corpora by the contents of their files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from emotune.core.errors import InputError
from emotune.core.labels import load_preset
from emotune.core.records import Row, Turn
from emotune.data.cells import format_cell
from emotune.data.corpus import Corpus
from emotune.data.readers.grid import build_table_from_grid
from emotune.data.readers.header import Header
from emotune.data.table import NumberedRow, Table

RowParser = Callable[[Sequence[Any]], Row]

# The last field is a Reddit comment id of the months that the corpus covers.
_GOEMOTIONS = re.compile(r"[^\t]*\t(?:1?\d|2[0-7])(?:,(?:1?\d|2[0-7]))*\t([d-f][a-z0-9]{6})")
_INTENTS = re.compile(r"([1-3]?\d|40) <SEP>(?: (.*))?")
_UPSTREAM_DIALOGUES = "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags"
_DIALOGUE_ID = re.compile(r"hit:\d+_conv:\d+")
_EDOS_LABEL = "Agreed emotion (2/3 vote)"
_DIALOGUE_LABEL_COUNT = 32
_MAX_CONTEXT_TURNS = 20


class CorpusMatch(NamedTuple):
    corpus: Corpus
    text_column: str
    label_column: str | None
    # A parser can retain earlier turns, so each pass over the table creates a new one.
    create_parser: Callable[[], RowParser]


def _load_label_names(name: str) -> tuple[str, ...]:
    return tuple(load_preset(name).names)


def read_corpus_table(
    name: str,
    first_lines: list[str],
    split_rows: Callable[[str, bool], Iterator[NumberedRow]],
    iter_lines: Callable[[], Iterator[NumberedRow]],
) -> Table | None:
    """Return the table of a corpus that is not ordinary CSV, with label names added, or None."""
    first_lines = [line for line in first_lines if line.strip()]
    if not first_lines:
        return None
    if first_lines[0] == _UPSTREAM_DIALOGUES and all(map(_DIALOGUE_ID.match, first_lines[1:2])):
        # This file has no quoting, and some rows end with a list of candidate replies.
        header = Header(1, [*_UPSTREAM_DIALOGUES.split(","), "candidates"], True)
        return build_table_from_grid(
            name,
            lambda: (
                (row_number, _merge_extra_cells(cells, 8)) for row_number, cells in split_rows(",", False)
            ),
            header,
        )
    if _has_majority_match(map(_INTENTS.fullmatch, first_lines), first_lines):
        corpus_name, columns = "EmpatheticIntents", ["label_id", "text", "label"]
        iter_grid = partial(_iter_intents_rows, name, iter_lines)
    elif _is_goemotions(first_lines):
        corpus_name, columns = "GoEmotions", ["text", "label_ids", "id", "label"]
        iter_grid = partial(_iter_goemotions_rows, name, partial(split_rows, "\t", True))
    else:
        return None
    table = build_table_from_grid(name, iter_grid, Header(0, columns, True))
    table.headerless_format = corpus_name
    return table


def _has_majority_match(matches: Iterable[object], lines: list[str]) -> bool:
    """Return True if most `lines` match. A malformed line is rejected later, with its row number."""
    return sum(map(bool, matches)) * 2 > len(lines)


def _merge_extra_cells(cells: Sequence[str], width: int) -> Sequence[str]:
    return [*cells[:width], ",".join(cells[width:])] if len(cells) > width else cells


def _is_goemotions(first_lines: list[str]) -> bool:
    matches = [_GOEMOTIONS.fullmatch(line) for line in first_lines]
    # A user's ids would be decimal or hexadecimal.
    return _has_majority_match(matches, first_lines) and any(
        re.search("[g-z]", line[1]) for line in matches if line
    )


def _iter_intents_rows(name: str, iter_lines: Callable[[], Iterator[NumberedRow]]) -> Iterator[NumberedRow]:
    labels = _load_label_names("empathetic")
    for row_number, (line,) in iter_lines():
        if not (match := _INTENTS.fullmatch(line)):
            raise InputError(
                f"{name}, row {row_number} is not `ID <SEP> text` with an id from 0 to 40. Correct it."
            )
        yield row_number, [match[1], match[2] or "", labels[int(match[1])]]


def _iter_goemotions_rows(
    name: str, split_rows: Callable[[], Iterator[NumberedRow]]
) -> Iterator[NumberedRow]:
    labels = {str(label_id): label for label_id, label in enumerate(_load_label_names("goemotions"))}
    for row_number, cells in split_rows():
        if not "".join(cells).strip():
            continue
        if len(cells) != 3 or not set(cells[1].split(",")) <= labels.keys():
            raise InputError(
                f"{name}, row {row_number} is not a text, label ids from 0 to 27 and an id. Correct it."
            )
        yield row_number, [*cells, ",".join(labels[label_id] for label_id in cells[1].split(","))]


def detect_corpus(table: Table) -> CorpusMatch | None:
    indices = {name: position for position, name in enumerate(table.header)}
    if table.headerless_format == "EmpatheticIntents":
        corpus = Corpus(table.headerless_format, _load_label_names("empathetic"), "empathetic")
        return CorpusMatch(corpus, "text", "label", lambda: lambda cells: Row(cells[1].strip(), (cells[2],)))
    if (
        table.headerless_format == "GoEmotions"
        or {"text", "rater_id", "example_very_unclear"} <= indices.keys()
    ):
        return _match_goemotions(table, indices)
    if {"DialogID", "Dialog", _EDOS_LABEL} <= indices.keys():
        corpus = Corpus("EDOS", _load_label_names("empathetic"), "empathetic")
        return CorpusMatch(corpus, "Dialog", _EDOS_LABEL, lambda: partial(_parse_edos_row, indices))
    if {"conv_id", "utterance_idx", "context", "utterance"} <= indices.keys() and all(
        _DIALOGUE_ID.fullmatch(format_cell(cells[indices["conv_id"]])) for cells in table.sample_rows(1)
    ):
        corpus = Corpus(
            "EmpatheticDialogues", _load_label_names("empathetic")[:_DIALOGUE_LABEL_COUNT], "empathetic"
        )
        return CorpusMatch(corpus, "utterance", "context", partial(_create_dialogue_parser, indices))
    return None


def _match_goemotions(table: Table, indices: dict[str, int]) -> CorpusMatch | None:
    corpus = Corpus("GoEmotions", _load_label_names("goemotions"), "goemotions", multi_label=True)

    def parse_id_row(cells: Sequence[Any]) -> Row:
        return Row(cells[0].strip(), tuple(cells[3].split(",")))

    def parse_flag_row(cells: Sequence[Any]) -> Row:
        labels = (label for label in corpus.labels if format_cell(cells[indices[label]]) == "1")
        return Row(format_cell(cells[indices["text"]]).strip(), tuple(labels))

    if table.headerless_format == "GoEmotions":
        return CorpusMatch(corpus, "text", "label", lambda: parse_id_row)
    return (
        CorpusMatch(corpus, "text", None, lambda: parse_flag_row)
        if set(corpus.labels) <= indices.keys()
        else None
    )


def _parse_edos_row(indices: dict[str, int], cells: Sequence[Any]) -> Row:
    turns = [turn.strip() for turn in format_cell(cells[indices["Dialog"]]).splitlines() if turn.strip()] or [
        ""
    ]
    label = format_cell(cells[indices[_EDOS_LABEL]]).strip().lower()
    has_agreed_label = label not in ("", "-") and not label.endswith("(other)")
    return Row(turns[-1], (label,) if has_agreed_label else (), tuple(Turn("", turn) for turn in turns[:-1]))


def _create_dialogue_parser(indices: dict[str, int]) -> RowParser:
    dialogue_id = None
    turns: list[Turn] = []

    def parse_row(cells: Sequence[Any]) -> Row:
        nonlocal dialogue_id
        is_first_turn = format_cell(cells[indices["utterance_idx"]]) == "1"
        if is_first_turn or cells[indices["conv_id"]] != dialogue_id:
            dialogue_id = cells[indices["conv_id"]]
            turns.clear()
        text = format_cell(cells[indices["utterance"]]).replace("_comma_", ",").strip()
        label = format_cell(cells[indices["context"]]).strip().lower()
        row = Row(text, (label,) if is_first_turn and label else (), tuple(turns[-_MAX_CONTEXT_TURNS:]))
        turns.append(Turn("", text))
        return row

    return parse_row
