"""Joins caption cues into turns, since captions break where the screen is full."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

SENTENCE_END = re.compile(r"""[.!?…。！？؟।\])♪]["'”’»]*\Z""")
_MAX_GAP_SECONDS = 1.5
# Automatic captions can have no punctuation at all, so a turn also ends at this length.
_MAX_TURN_CHARACTERS = 300


class Segment(NamedTuple):
    """One voice within a cue. `speaker` is None where nothing marks a change of speaker."""

    start: str
    end: str
    speaker: str | None
    text: str


def count_repeated_lines(previous_lines: list[str], lines: list[str]) -> int:
    """Return how many leading `lines` repeat the end of `previous_lines`, as rolling captions do."""
    counts = range(min(len(previous_lines), len(lines), 4), 0, -1)
    return next((count for count in counts if previous_lines[-count:] == lines[:count]), 0)


def merge_segments(segments: Iterable[Segment], capital_starts_turn: bool) -> Iterator[Segment]:
    """Yield `segments`, with the parts of each sentence joined.

    `capital_starts_turn` suits a file without punctuation, where only case marks a new sentence.
    """
    turn: Segment | None = None
    for segment in segments:
        if (
            turn
            and _is_continuation(turn, segment)
            and not (capital_starts_turn and segment.text[0].isupper())
        ):
            turn = turn._replace(end=segment.end, text=f"{turn.text} {segment.text}")
            continue
        if turn:
            yield turn
        turn = segment
    if turn:
        yield turn


def _is_continuation(turn: Segment, segment: Segment) -> bool:
    return (
        (segment.speaker is None or (segment.speaker != "" and segment.speaker == turn.speaker))
        and bool(turn.text and segment.text)
        and not SENTENCE_END.search(turn.text)
        and not segment.text.startswith(("[", "♪"))
        and len(turn.text) < _MAX_TURN_CHARACTERS
        and _parse_seconds(segment.start) - _parse_seconds(turn.end) <= _MAX_GAP_SECONDS
    )


def _parse_seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**power for power, part in enumerate(parts)))
