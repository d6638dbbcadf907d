"""Reads WhatsApp's chat export from Android and iOS, with a row for each message."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import PurePath

from emotune.data.conversations.roles import SYSTEM_ROLE_VALUE
from emotune.data.conversations.whatsapp_notices import DIRECTION_MARKS, WHATSAPP, strip_app_text
from emotune.data.readers.decoding import TextFile
from emotune.data.table import SAMPLE_ROWS, Table, build_table_from_objects

# The phone's locale sets the separators, and words such as "klo" or "p. m." around the time.
_TIMESTAMP = (
    r"\d{1,4}[./-]\s?\d\d?[./-]\s?\d{1,4}[^\d\]:;|\t]{1,12}\d\d?[:.]\d\d(?:[:.]\d\d)?[^\d\]:,;|\t-]{0,14}?"
)
_MESSAGE_START = re.compile(
    rf"[\u200e\u200f]*(?:\[(?P<ios>{_TIMESTAMP})\]|(?P<android>{_TIMESTAMP})\s[-–])\s"
    r'(?:(?P<speaker>[^:"“]{1,100}):(?:\s|$))?(?P<text>.*)'
)


def is_whatsapp_export(file: TextFile) -> bool:
    """Return True if `file` starts with a message, and is no list of dated lines without speakers."""
    lines = islice(filter(str.strip, file.iter_lines()), SAMPLE_ROWS)
    if not (first := _MESSAGE_START.match(next(lines, ""))):
        return False
    messages = [first, *filter(None, map(_MESSAGE_START.match, lines))]
    speaker_count = sum(bool(message["speaker"]) for message in messages)
    return "WhatsApp" in first["text"] + file.name or 2 * speaker_count >= len(messages)


def read_whatsapp(file: TextFile) -> Table:
    table = build_table_from_objects(file.name, partial(_iter_rows, file))
    table.export_format = WHATSAPP
    return table


def _iter_rows(file: TextFile) -> Iterator[tuple[int, dict[str, str]]]:
    conversation_id = PurePath(file.name).stem
    for line_number, start, lines in _iter_messages(file):
        text = "\n".join(lines).rstrip()
        speaker = DIRECTION_MARKS.sub("", start["speaker"] or "").removeprefix("~").strip()
        row = {
            "conversation_id": conversation_id,
            "timestamp": start["ios"] or start["android"],
            "speaker": speaker,
            "role": "" if speaker and strip_app_text(text).strip() else SYSTEM_ROLE_VALUE,
            "text": text,
        }
        yield line_number, row


def _iter_messages(file: TextFile) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    message: tuple[int, re.Match[str], list[str]] | None = None
    for line_number, raw_line in enumerate(file.iter_lines(), 1):
        line = raw_line.rstrip()
        if start := _MESSAGE_START.match(line):
            if message:
                yield message
            message = (line_number, start, [start["text"]])
        elif message:
            message[2].append(line)
    if message:
        yield message
