"""Parses turns in the forms that programs and chat APIs use: strings, pairs and dicts."""

from collections.abc import Mapping
from typing import Any

from emotune.core.records import Turn
from emotune.data.cells import format_cell, normalize_cell_text
from emotune.data.conversations.notes import is_note_message
from emotune.data.conversations.roles import SYSTEM, parse_role

TEXT_KEYS = ("text", "content", "body", "message", "utterance", "value")
_SPEAKER_KEYS = ("speaker", "role", "author", "sender", "from")


def extract_content_text(content: Any) -> str:
    """Return the text of `content`, which can be a list of parts. Images and tool calls have none."""
    if isinstance(content, Mapping):
        return extract_content_text(content.get("text", content.get("parts")))
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, map(extract_content_text, content)))
    return format_cell(content)


def parse_turn(item: Any) -> Turn | None:
    """Parse an `item` of a `context` field, or return None. Notes and system messages get a blank text."""
    if isinstance(item, list | tuple):
        item = dict(zip(("speaker", "text"), item, strict=True)) if len(item) == 2 else {}
    if not hasattr(item, "items"):
        return Turn("", normalize_cell_text(format_cell(item)))
    fields = dict(item.items())
    text_key = next((key for key in TEXT_KEYS if key in fields), None)
    if text_key is None:
        return None
    speaker = next(
        (normalize_cell_text(format_cell(fields[key])) for key in _SPEAKER_KEYS if fields.get(key)), ""
    )
    is_excluded = is_note_message(fields) or parse_role(format_cell(fields.get("role"))) == SYSTEM
    return Turn(speaker, "" if is_excluded else normalize_cell_text(extract_content_text(fields[text_key])))
