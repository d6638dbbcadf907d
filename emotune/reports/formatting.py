"""Masks, truncates and formats values. Every user value on the page passes through this module."""

import re
from collections import Counter
from collections.abc import Iterable

from emotune.data.cells import normalize_cell_text
from emotune.safety.details import find_details, merge_overlapping
from emotune.safety.masking import mask_contacts

MAX_TEXT_CHARACTERS = 280
_MAX_NAME_CHARACTERS = 60
# Far above the display limit, so truncation cannot split a visible detail before masking.
_MAX_SCANNED_CHARACTERS = 5_000
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def format_text(text: str) -> str:
    masked = _mask_details(text, ("address", "handle", "link"))
    return truncate_text(re.sub(r"(\[handle\] )\1+", r"\1", masked), MAX_TEXT_CHARACTERS)


def format_name(name: str) -> str:
    """Format a label, group, speaker, id or column name. Links are not masked: users group by site."""
    return truncate_text(_mask_details(name, ("address", "handle")), _MAX_NAME_CHARACTERS)


def disambiguate_names(names: Iterable[str]) -> list[str]:
    """Format `names`, and number those that become identical: [email] 1, [email] 2."""
    display_names = [format_name(name) for name in names]
    total_counts, seen_counts, numbered = Counter(display_names), Counter[str](), []
    for name in display_names:
        seen_counts[name] += 1
        numbered.append(f"{name} {seen_counts[name]}" if total_counts[name] > 1 else name)
    return numbered


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1].rstrip()}…"


def format_percent(share: float) -> str:
    """Format `share` as a percentage that is 0% or 100% only if that is exact."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _mask_details(text: str, kinds: tuple[str, ...]) -> str:
    text = mask_contacts(
        " ".join(_CONTROL_CHARACTERS.sub("", normalize_cell_text(text[:_MAX_SCANNED_CHARACTERS])).split())
    )
    for start, end, kind in reversed(
        merge_overlapping([detail for detail in find_details(text) if detail.kind in kinds])
    ):
        text = f"{text[:start]}[{kind}]{text[end:]}"
    return text
