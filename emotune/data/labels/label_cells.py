"""Parses the gold labels in one cell: a name, a list, or an annotation tool's nested answer."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from emotune.core.labels import LABEL_SEPARATOR

_ANSWER_KEYS = ("choices", "taxonomy", "value")
_UNSUBMITTED_STATUSES = {"discarded", "draft"}
_PYTHON_CHOICES = re.compile(r"\{\s*'choices'\s*:\s*(\[.*\])\s*\}", re.DOTALL)
# NumPy prints an array with no commas.
_PYTHON_LIST_SEPARATOR = re.compile(r",|'\s+'")
# Its items are quoted, unlike the label "(Other)". R prints a vector as c("a", "b").
_TUPLE = re.compile(r"""c?\((\s*(?:['"].*['"]\s*,?\s*)?)\)""", re.DOTALL)
# These marks also occur within one label, such as "billing/payments".
AMBIGUOUS_SEPARATOR = re.compile(r"[/+&]| and ")


def iter_label_values(cell: Any, split_joined: bool = False) -> Iterator[Any]:
    """Yield the scalar values in `cell`. With `split_joined`, "joy; pride" gives two.

    A mapping of an unknown shape is yielded whole.
    """
    cell = decode_container(cell)
    if isinstance(cell, str):
        yield from LABEL_SEPARATOR.split(cell) if split_joined else [cell]
    elif isinstance(cell, list | tuple):
        if cell and all(isinstance(item, Mapping) and "user_id" in item for item in cell):
            cell = select_majority(item.get("value") for item in cell if is_submitted(item.get("status")))
        for item in cell:
            yield from iter_label_values(item) if isinstance(item, list | tuple | Mapping) else [item]
    elif isinstance(cell, Mapping) and (key := next((key for key in _ANSWER_KEYS if key in cell), None)):
        answer = [path[-1:] for path in cell[key] or ()] if key == "taxonomy" else cell[key]
        yield from iter_label_values([answer])
    else:
        yield cell


def decode_container(cell: Any) -> Any:
    """Return the list or mapping that a string `cell` holds as JSON, a literal or a Postgres array."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if text == "{}":
        return []
    if items := _TUPLE.fullmatch(text):
        text = f"[{items[1].strip().removesuffix(',')}]"
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if choices := _PYTHON_CHOICES.fullmatch(text):
        text = choices[1]
    if text.startswith("{") and ":" in text:
        return cell
    return [item.strip(" '\"") for item in _PYTHON_LIST_SEPARATOR.split(text[1:-1])]


def is_submitted(status: object) -> bool:
    return str(status).lower() not in _UNSUBMITTED_STATUSES


def select_majority(answers: Iterable[Any]) -> list[Any]:
    """Return the most frequent of several annotators' `answers`: more than one if they tie."""
    answers = [answer for answer in answers if answer not in (None, "", [])]
    counts = Counter(map(repr, answers))
    highest_count = max(counts.values(), default=0)
    return [answer for answer in answers if counts[repr(answer)] == highest_count]
