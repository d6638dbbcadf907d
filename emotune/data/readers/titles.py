"""Recognizes the lines above a header that cannot be a customer's answer."""

import re

from emotune.data.columns import names
from emotune.data.columns.contents import is_first_person, is_scalar

_PERIOD = (
    r"(q[1-4]|week|spring|summer|autumn|fall|winter|\d+|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?"
    r"|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_DOCUMENT = r"(report|export|survey|results|responses|tickets|feedback|comments|reviews)"
_QUALIFIER = (
    rf"({_PERIOD}|{_DOCUMENT}|customer|client|guest|support|satisfaction|nps|csat|data|all|open"
    r"|daily|weekly|monthly|quarterly|annual)"
)
# Matched against the normalized line: "monthly survey results", "acme report for may 2024", "spring 2025".
_HEADING = re.compile(
    rf"({_QUALIFIER} )+{_DOCUMENT}|(\w+ )*{_DOCUMENT}( for)?( {_PERIOD})+|({_PERIOD} )+20\d\d|confidential"
)
_PROPER_HEADING = re.compile(r"([A-Z]\S* )+(Report|Export|Survey)")
_EXPORT_METADATA = re.compile(
    r"#\s|(\w+ )?(exported|generated|downloaded|printed|prepared)(:| (on|at|by|from|\d))"
    r"|(\w+ )?(report|survey|title|source|date|period|range|filters?):",
    re.IGNORECASE,
)
CODE_FENCE = re.compile(r"```\w*")


def is_worded_as_title(cells: list[str]) -> bool:
    """Return True for a heading or an export's metadata, unlike an answer such as "Cheaper tickets"."""
    values = list(filter(None, cells))
    line = " ".join(values)
    if len(values) > 3 or is_scalar(cells[0]) or len(line) > 120 or is_first_person(line):
        return False
    return bool(
        names.is_bare_text_name(line)
        or (len(values) > 1 and values[0].endswith(":"))
        or _HEADING.fullmatch(names.normalize_name(line))
        or _PROPER_HEADING.fullmatch(line)
        or _EXPORT_METADATA.match(line)
        or CODE_FENCE.fullmatch(line)
    )
