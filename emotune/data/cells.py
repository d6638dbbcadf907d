"""Converts cell values to text."""

import base64
import datetime
import json
import math
import re
import unicodedata
from decimal import Decimal
from enum import Enum
from typing import Any

_FORMULA = re.compile(r"\s*[=+@-]\s*\S")
_NUMBER = re.compile(r"\s*[+-][.,]?\d[\d.,]*([eE][+-]?\d+)?%?\s*")
# Excel writes a boolean in the user's language, and pandas as a float where its column has gaps.
TRUE_VALUES = frozenset({"true", "yes", "y", "t", "1", "1.0", "wahr", "vrai", "verdadero", "vero", "waar"})
FALSE_VALUES = frozenset({"false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso", "onwaar"})


class _Sentinel(Enum):
    MISSING = "a key that this row does not have"


MISSING = _Sentinel.MISSING


def is_blank(cell: object) -> bool:
    return cell is None or cell is MISSING or (isinstance(cell, float) and math.isnan(cell))


def format_cell(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if is_blank(cell):
        return ""
    if isinstance(cell, dict | list | tuple):
        return encode_json(cell)
    if isinstance(cell, bytes):
        return base64.b64encode(cell).decode()
    if isinstance(cell, datetime.timedelta) and cell >= datetime.timedelta(0):
        minutes, seconds = divmod(cell.days * 86_400 + cell.seconds, 60)
        fraction = f".{cell.microseconds:06}" if cell.microseconds else ""
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction}"
    return str(cell)


def format_name(cell: object) -> str:
    """Format a label, speaker or id. A data frame column with missing values stores 7 as 7.0."""
    return normalize_cell_text(
        format_cell(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    )


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON can represent and UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_formula(text: str) -> bool:
    """Return True if a spreadsheet would evaluate the CSV cell `text`, so that the writer must guard it."""
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def normalize_cell_text(text: str) -> str:
    """Normalize accents, spaces and line endings, and remove the formula guard's leading apostrophe."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", replace_surrogates(text)).replace("\xa0", " ")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\0", "").strip()
    return text[1:].lstrip() if text.startswith("'") and is_formula(text[1:]) else text


def _encode_unsupported(value: object) -> str:
    if isinstance(value, Decimal):
        raise ValueError("a Decimal requires the fallback in encode_json")
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else format_cell(value)


_encode_value = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_encode_unsupported).encode


def encode_json(value: Any) -> str:
    """Return `value` as strict JSON, with every digit of a Decimal and with null for NaN."""
    try:
        return _encode_value(value)
    except ValueError, TypeError:
        if isinstance(value, dict):
            members = (
                f"{_encode_value(format_cell(key))}: {encode_json(item)}" for key, item in value.items()
            )
            return "{" + ", ".join(members) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(map(encode_json, value)) + "]"
        if isinstance(value, Decimal) and value.is_finite():
            return str(value)
        return "null" if math.isnan(value) else _encode_value(str(value))
