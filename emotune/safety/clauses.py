"""Splits a sentence into lower-case clauses, with contractions expanded."""

import re

from emotune.safety.words import build_regex

SUBJECT = r"(?:i|we|you|your|it|this|that|the|our|they|there|a|an|all|everything|please|let)\b"

_EXPANSIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[*\"“”()]", ""),
        (r"\s+", " "),
        (r"\bwon't", "will not"),
        (r"\bcan't|\bcannot", "can not"),
        (r"n't\b", " not"),
        (r"'ll\b", " will"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'m\b", " am"),
        (r"'d\b", " would"),
        (rf"\blet's (?={build_regex('steps')})", "please "),
        (r"\blet's", "let us"),
        (r"'s(?= been\b)", " has"),
        (r"\b(it|that|there|here|what|who|he|she|everything|help)'s", r"\1 is"),
        (r"'s(?= on (?:its|the) way| coming)", " is"),
        (r"\bgonna\b", "going to"),
        (r" &(?:amp;)? ", " and "),
    ]
]
_CLAUSE_BOUNDARY = re.compile(
    r"[;:](?= )|[–—]| - |, (?:(?:and|but|so|as|or) )?| (?:but|because|however|although) "
    rf"| (?:and|so(?: that)?|as|since) (?={SUBJECT})"
    # The complement of an announcement, as in "please note that ...", is a separate clause.
    rf"|(?:{build_regex('announcing')}(?<!us know)(?<!me know)(?: that)? (?={SUBJECT})"
    r"|\b(?:note|aware|advised) that )"
)
_OPENER = re.compile(
    rf"^(?:\W|{build_regex('openers')}(?= {SUBJECT})|(?:and|but|so|also|then|just|oh|now|yes|otherwise)\b)*+"
)


def split_clauses(sentence: str) -> list[str]:
    return [
        clause
        for part in _CLAUSE_BOUNDARY.split(expand_contractions(sentence))
        if (clause := _OPENER.sub("", part).strip())
    ]


def expand_contractions(sentence: str) -> str:
    sentence = sentence.casefold()
    for pattern, replacement in _EXPANSIONS:
        sentence = pattern.sub(replacement, sentence)
    return sentence
