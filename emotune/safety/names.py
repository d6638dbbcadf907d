"""Finds people's names by their position in a text, and common given names anywhere."""

import re
from collections.abc import Iterator
from functools import cache

from emotune.safety.details import Detail
from emotune.safety.words import build_regex, get_word_set

_NOT_NAME = rf"(?!(?i:{build_regex('not_names', 'weekdays')}))"
_UPPER = "A-ZÀ-ÖØ-ÞĀ-ſА-Я"
_WORD_TAIL = r"[^\W\d_]{0,30}+(?:(?:-|'(?=[A-Z]))[^\W\d_]{1,30}+)?(?!\w)"
_CAPITAL = rf"{_NOT_NAME}[{_UPPER}]{_WORD_TAIL}"
_TITLE = r"(?i:mrs?|ms|miss|mx|dr|prof)\b\.? "
_NAME = rf"(?:{_TITLE})?{_CAPITAL}(?: (?:(?:van|von|de|der|da|al|bin) ){{0,2}}{_CAPITAL}){{0,2}}"
_COMMON_WORD = rf"(?i:{build_regex('openers', 'feelings', 'requests')})|\w{{2,30}}(?:ly|ing|ed)\b"
_ANY_CASE = rf"{_NOT_NAME}(?!{_COMMON_WORD})[^\W\d_]{_WORD_TAIL}"
_PAUSE = r"(?= ?(?:[,.!?:;–—]|- |$))"
_GREETING = r"\b(?i:hi|hello|hey|hiya|dear|howdy|greetings|good (?:morning|afternoon|evening))(?: there)?"
_COURTESY = r"\b(?i:thanks|thank you|sorry|apologies|welcome|congrats|congratulations|oh no|no problem)"
_START = r"(?:^|(?<=[.!?] ))"
_END = r"(?=[.!]?[ \t]{0,5}(?:$|https?://\S{1,500}$|\(?\d/\d\)?$))"
_CLOSING = (
    r"(?i:(?:best|kind|warm|warmest) (?:regards|wishes)|regards|(?:yours )?sincerely|all the best|best|cheers"
    r"|warmly|yours(?: truly| faithfully)?|take care|(?:many )?thanks(?=,?\n)|thank you(?=,?\n))"
)
_SIGNATURE_BLOCK = r"(?:(?:\n[^\n!?]{1,60}){1,4}\Z)?"  # the title and company below a signature
_RELATION = (
    r"(?:wife|husband|partner|son|daughter|mother|mom|mum|father|dad|brother|sister|friend|colleague|boss"
    r"|neighbou?r"
    r"|agent|rep|representative|driver|manager|technician|advisor|named|called|(?:spoke|talked|chatted|speak"
    r"|speaking|talking|dealt) (?:to|with)|ask for|attn)"
)
# Group 1 of each pattern is the detail. A signature or vocative can be removed; a name must be masked.
_POSITIONAL_PATTERNS = [
    ("signature", rf"((?<!\w)\^ ?[^\W\d_]{_WORD_TAIL}(?: [A-Z]\b)?)"),
    ("signature", rf"((?:(?<![^\s.!?])(?:[~*/]|--?|[–—])|(?<=[a-z])[~—]) ?{_NAME}){_END}"),
    ("signature", rf"(?:^|(?<=[.!?] )|(?<=[.!?]))((?:[~*/–—]|--?) ?{_ANY_CASE}){_END}"),
    (
        "signature",
        rf"{_START}({_CLOSING}(?:,\s{{1,4}}|[.!]?\n{{1,2}})(?:{_NAME}|{_ANY_CASE}){_END}\.?{_SIGNATURE_BLOCK})",
    ),
    (
        "signature",
        rf"(?:(?<=[.!?] )|(?<=\n))([A-Z]{{2,3}}(?<!OK)|{_NOT_NAME}(?=[A-Z]){_ANY_CASE}"
        rf"(?: {_CAPITAL})?)\Z",
    ),
    ("signature", rf"\b(?:https?://|www\.)\S{{1,500}}+( (?=[A-Z]){_ANY_CASE})\Z"),
    ("vocative", rf"{_GREETING}( {_NAME})"),
    ("vocative", rf"(?:{_GREETING}|{_COURTESY})(,?\s{{1,2}}(?:{_NAME}|{_ANY_CASE})){_PAUSE}"),
    ("vocative", rf"{_GREETING}( {_ANY_CASE} {_ANY_CASE}),"),
    ("vocative", rf"(?<=\w)(, {_NAME})(?= ?(?:[.!?–—]|, (?:and|but|we|I)\b|$))"),
    (
        "vocative",
        rf"{_START}(?:@\w{{1,50}} ){{0,5}}((?=[A-Z]){_ANY_CASE}(?: {_CAPITAL})?, )"
        r"(?=(?i:i|we|you|your|that|this|thank|thanks|sorry|so|please|can|could|it|let|our)\b)",
    ),
    (
        "name",
        rf"\b(?i:name(?: is|'s|:)|i go by) ({_NAME}|{_ANY_CASE}(?: {_ANY_CASE}(?={_PAUSE}| and\b))?)",
    ),
    ("name", rf"\b(?i:this is|i am|i'm|it's) ((?![A-Z]{{2}})(?={_ANY_CASE}){_NAME})"),
    (
        "name",
        rf"(?:{_START}|{_GREETING},? )(?i:this is |it'?s )?({_ANY_CASE}) "
        rf"(?:here[,.!]|from (?:the )?\w{{1,20}} (?:team|here)\b)",
    ),
    ("name", rf"\b(?i:{_RELATION}),? ((?![A-Z]{{2}}){_NAME})"),
    ("name", rf"\b({_TITLE}(?<!miss )(?:{_NAME}|{_ANY_CASE}))"),
]
_WORD = re.compile(r"(?<![\w@])[^\W\d_]++")
_SURNAME = re.compile(rf"(?: (?![A-Z]{{2}}){_CAPITAL}){{1,2}}")


def find_names(text: str, known_names: frozenset[str] = frozenset()) -> Iterator[Detail]:
    """Yield signatures, vocatives and other names, which may overlap. `known_names` match anywhere."""
    for kind, pattern in _compile_positional_patterns():
        for match in pattern.finditer(text):
            yield Detail(*match.span(1), kind)
    for match in _WORD.finditer(text):
        word = match[0].casefold()
        if word in get_word_set("names_and_words"):
            is_name = (
                word in known_names and match[0].istitle() and not is_sentence_start(text, match.start())
            )
        else:
            is_name = word in known_names or word in get_word_set("given")
        if is_name:
            surname = _SURNAME.match(text, match.end())
            yield Detail(match.start(), (surname or match).end(), "name")


def is_sentence_start(text: str, index: int) -> bool:
    prefix = text[max(index - 8, 0) : index].rstrip(" \t\"'“‘(")
    return not prefix or not (prefix[-1].isalnum() or prefix[-1] in ",;&")


@cache
def _compile_positional_patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Compile on first use, since it takes 0.1 s and labelling needs no names."""
    return [(kind, re.compile(pattern, re.MULTILINE)) for kind, pattern in _POSITIONAL_PATTERNS]
