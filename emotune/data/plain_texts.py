"""Cleans a text for the models, and reads a list of texts without the table readers."""

import re

from emotune.core import limits
from emotune.core.records import Row
from emotune.data.cells import normalize_cell_text
from emotune.data.emails import extract_newest_message

_NON_ANSWER = re.compile(r"[-–—_.\s\u200b\ufeff]*|#?n[/.\\]?a\.?|none\.?|null|nan|nil|not applicable", re.I)


def clean_message(text: str, raw: bool = False) -> str:
    """Return the newest message in the normalized `text`, or all of it if `raw`. A non-answer gives ""."""
    if not raw:
        text = extract_newest_message(text)
    return "" if _NON_ANSWER.fullmatch(text) else text


def read_plain_texts(source: object) -> list[Row] | None:
    """Return what `read_rows` would for a list or tuple of strings, and None for any other `source`."""
    if isinstance(source, list | tuple) and all(
        type(text) is str and len(text) <= limits.MAX_CELL_CHARACTERS for text in source
    ):
        return [Row(clean_message(normalize_cell_text(text))) for text in source]
    return None
