"""The masking of version 0.2.1. It only computes the keys of the store entries that that version wrote."""

import re

from emotune.safety.details import Detail, find_numbers, merge_overlapping
from emotune.safety.masking import mask_details, mask_pair

_EMAIL = re.compile(
    r"(?<![\w.%+-])[\w.%+-]++(?:'[\w.%+-]{1,40}+)?(?:[@＠]|%40| ?[\[(]at[\])] ?)"
    r"[\w-]{1,63}+(?:(?:\.| ?[\[(]dot[\])] ?)[^\W\d][\w-]{0,62}+){1,8}"
    r"|(?<![\w.])[\w.]{1,40}+ at \w{1,40}+ dot (?:com|org|net|edu|co)\b",
    re.IGNORECASE,
)


def mask_legacy_text(text: str) -> str:
    return mask_details(text, _find_contacts(text))


def mask_legacy_reply(message: str, reply: str) -> str:
    return mask_pair(message, reply, _find_contacts)[1]


def _find_contacts(text: str) -> list[Detail]:
    emails = (Detail(*match.span(), "email") for match in _EMAIL.finditer(text))
    return merge_overlapping([*emails, *find_numbers(text)])
