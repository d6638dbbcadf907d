"""Reads WebVTT and SRT, with a row for each voice in a cue or each sentence that spans cues."""

import html
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from emotune.core.errors import InputError
from emotune.data.readers.cue_merging import SENTENCE_END, Segment, count_repeated_lines, merge_segments
from emotune.data.readers.decoding import TextFile
from emotune.data.table import Table, build_table_from_objects

SUFFIXES = {".vtt", ".srt"}
_TIME = r"((?:\d+:)?\d\d?:\d\d?(?:[.,]\d{1,3})?)"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_VOICE = re.compile(r"<v(?:\.[\w.-]+)?[ \t]([^<>]{1,200})>")
_TAG = re.compile(r"</?(?:[biuvc]|font|lang|ruby|rt)\b[^<>]{0,200}>|<[\d:.]{5,15}>|\{\\[^{}]{0,50}\}")
_NEW_SPEAKER = re.compile(r"\A(?:-|>>)\s*(?=[^\d\s-])")
_SPEAKER_PREFIX = re.compile(r"(?:\[([^\]]{1,60})\]|([^:!?\[]{1,60})):\s+(.*)")
_PARTICLES = {"de", "del", "der", "van", "von", "da", "di", "la", "le", "bin", "al"}


class _CaptionStyle(NamedTuple):
    is_rolling: bool
    is_punctuated: bool


def is_transcript_file(file: TextFile) -> bool:
    first_lines = list(islice(filter(None, map(str.strip, file.iter_lines())), 2))
    return len(first_lines) == 2 and bool(
        re.fullmatch(r"WEBVTT(\s.*)?", first_lines[0])
        or (first_lines[0].isdecimal() and _TIMING.fullmatch(first_lines[1]))
    )


def read_transcript(file: TextFile) -> Table:
    speakers, style = _detect_speakers(file), _detect_style(file)
    table = build_table_from_objects(file.name, lambda: enumerate(_iter_turns(file, speakers, style), 1))
    if not table.row_count and any(
        line.strip() and not line.startswith("WEBVTT") for line in file.iter_lines()
    ):
        raise InputError(
            f"{file.name} has no cue with times such as 00:01.000 --> 00:04.000. Export it again."
        )
    table.export_format = "transcript"
    return table


def _detect_speakers(file: TextFile) -> set[str]:
    """Return the colon prefixes that are names. If few cues have one, "Look: it broke" is a sentence."""
    name_counts: Counter[str] = Counter()
    cue_count = 0
    for _, _, lines in _iter_cues(file):
        cue_count += 1
        name_counts.update(
            match[2]
            for line in lines
            if (match := _SPEAKER_PREFIX.fullmatch(_strip_speaker_dash(line))) and match[2]
        )
    is_prefix_common = name_counts.total() * 2 >= cue_count
    return {
        name for name, count in name_counts.items() if is_prefix_common + (count > 1) + _is_name(name) >= 2
    }


def _detect_style(file: TextFile) -> _CaptionStyle:
    """Rolling captions show the previous line again above each new one."""
    cue_count = repeat_count = punctuated_count = 0
    has_scrolled = False
    previous_lines: list[str] = []
    for _, _, raw_lines in _iter_cues(file):
        lines = list(map(_strip_markup, raw_lines))
        repeated_line_count = count_repeated_lines(previous_lines, lines)
        cue_count += bool(lines)
        repeat_count += repeated_line_count > 0
        has_scrolled |= 0 < repeated_line_count < max(len(lines), len(previous_lines))
        punctuated_count += bool(lines and SENTENCE_END.search(lines[-1]))
        previous_lines = lines
    return _CaptionStyle(has_scrolled and 3 * repeat_count >= cue_count, 4 * punctuated_count >= cue_count)


def _iter_turns(file: TextFile, speakers: Collection[str], style: _CaptionStyle) -> Iterator[dict[str, str]]:
    conversation_id = PurePath(file.name).stem
    for turn in merge_segments(_iter_segments(file, speakers, style.is_rolling), not any(style)):
        yield {"conversation_id": conversation_id, **turn._asdict(), "speaker": turn.speaker or ""}


def _iter_segments(file: TextFile, speakers: Collection[str], is_rolling: bool) -> Iterator[Segment]:
    previous_lines: list[str] = []
    for start, end, lines in _iter_cues(file):
        if is_rolling:
            plain_lines = list(map(_strip_markup, lines))
            lines, previous_lines = lines[count_repeated_lines(previous_lines, plain_lines) :], plain_lines
        if lines or not is_rolling:
            yield from (Segment(start, end, *voice) for voice in _split_voices(lines, speakers))


def _iter_cues(file: TextFile) -> Iterator[tuple[str, str, list[str]]]:
    timing: re.Match[str] | None = None
    blocks: list[list[str]] = [[]]

    def collect_later_lines() -> list[str]:
        return [line for block in blocks[1:] if block and block[0].split()[0] != "NOTE" for line in block]

    for line_number, line in enumerate(map(str.strip, file.iter_lines()), 1):
        if next_timing := _TIMING.fullmatch(line):
            if blocks[-1] and (len(blocks) > 1 or blocks[-1][-1].isdecimal()):
                blocks[-1].pop()  # the next cue's number or name
            if timing:
                yield timing[1], timing[2], blocks[0] + collect_later_lines()
            timing, blocks = next_timing, [[]]
        elif "-->" in line and re.match(r"\d+:\d", line):
            raise InputError(
                f"{file.name}, line {line_number} is not two times, as in 00:01.000 --> 00:04.000. "
                "Correct it."
            )
        elif line:
            blocks[-1].append(line)
        else:
            blocks.append([])
    if timing:
        yield timing[1], timing[2], blocks[0] + collect_later_lines()


def _split_voices(lines: list[str], speakers: Collection[str]) -> list[tuple[str | None, str]]:
    """Split `lines` into (speaker, text) pairs at each voice tag, leading dash or "Name:" prefix."""
    voice_parts = _VOICE.split(" ".join(lines))
    if len(voice_parts) > 1:
        voices = zip(["", *voice_parts[1::2]], voice_parts[::2], strict=True)
        return [
            (_strip_markup(speaker), _strip_markup(text))
            for speaker, text in voices
            if speaker or _strip_markup(text)
        ]
    turns: list[tuple[str | None, list[str]]] = []
    for raw_line in lines:
        line = _strip_speaker_dash(raw_line)
        match = _SPEAKER_PREFIX.fullmatch(line)
        if match and (match[1] or match[2] in speakers):
            turns.append(((match[1] or match[2]).strip(), [match[3]]))
        elif line != _strip_markup(raw_line) or not turns:
            turns.append(("" if line != _strip_markup(raw_line) else None, [line]))
        else:
            turns[-1][1].append(line)
    return [(speaker, " ".join(parts)) for speaker, parts in turns] or [("", "")]


def _is_name(words: str) -> bool:
    """Return True if `words` resembles "Ana de Souza (she/her)" or "agent", unlike "Here is the thing"."""
    parts = re.sub(r"\(.*\)", "", words).split()
    return len(parts) == 1 or (
        0 < len(parts) <= 5 and all(part in _PARTICLES or not part.islower() for part in parts)
    )


def _strip_speaker_dash(line: str) -> str:
    return _NEW_SPEAKER.sub("", _strip_markup(line))


def _strip_markup(text: str) -> str:
    return html.unescape(_TAG.sub("", text)).strip()
