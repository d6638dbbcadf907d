"""Segmentation of a message into greeting, closing, sentences and encoder windows."""

import re
from collections.abc import Iterable

WINDOW_CHARACTERS = 480  # about the 128 tokens that the encoders were trained on

_NAME = r"(?-i:[A-Z][a-z]+\.?(?: [A-Z][a-z]*\.?){0,2})"
_ADDRESSEE = (
    r"(?:there|all|every(?:one|body)|folks|guys|sirs?(?: or madam|/madam)?|madam|@\w+"
    rf"|(?:{_NAME} )?(?:(?:customer )?(?:support|service|care|help ?desk)(?: team)?|team)|{_NAME})"
)
_HELLO = r"(?:hi|hiya|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day))"
_GREETING = re.compile(
    rf"(?:@\w+\s+)*(?:(?:(?:{_HELLO}(?: {_ADDRESSEE})?|to whom it may concern) ?(?:[,.!:\n]+|- )\s*)+"
    r"(?:(?:I )?hope (?:you(?:['’]re| are)(?: all)?(?: doing)? well|all is well"
    r"|this (?:e?mail |message )?finds you well)[.!,]\s*)?)?",
    re.IGNORECASE,
)
_THANKS = (
    r"(?:(?:many |kind )?thanks|thank (?:you|u)|thx|cheers|much appreciated"
    r"|(?:I |we )?(?:really )?appreciate (?:it|(?:your|any|the) (?:help|time)))"
    r"(?: (?:so|very) much| a lot| again| kindly)?(?: in advance)?"
    r"(?: for (?:your|any|the|all your) (?:kind |quick |prompt )?"
    r"(?:help|time|assistance|support|attention|understanding|patience)"
    r"(?: and \w+| (?:with|on|in|to) this(?: matter)?)?| for (?:reading|listening|looking into (?:it|this)))?"
)
_FAREWELL = (
    r"(?:(?:best|kind|warm) (?:regards|wishes)|regards|(?:yours )?sincerely"
    r"|have a (?:nice|good|great) (?:day|one|weekend))"
)
_COURTESY = rf"(?:{_THANKS}|{_FAREWELL})"
_CLOSING = re.compile(
    rf"(?<!\bno)\s+{_COURTESY}(?:[\s,.!&]+(?:and )?{_COURTESY}){{0,2}}(?:[\s,.!-]+{_NAME})?[\s,.!:)]*$",
    re.IGNORECASE,
)
_CLOSING_WORD = re.compile(r"th(?:ank|x)|cheers|appreciate|regards|wishes|sincerely|have a ")
_NON_NAME = re.compile(
    rf"@\w+|\b(?:{_HELLO}|{_COURTESY}|hope|to whom|sirs?|madam|customer|support|service|team)\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?…])\s+|(?<=[。！？])|\n\s*\n")
_MAX_COURTESY_CHARACTERS = 160


def strip_greeting(text: str) -> str:
    """Return `text` without its greeting, or unchanged if it consists only of a greeting."""
    match = _GREETING.match(text, 0, _MAX_COURTESY_CHARACTERS)
    return (text[match.end() :].strip() if match else "") or text


def strip_closing(text: str) -> str:
    start = max(0, len(text) - _MAX_COURTESY_CHARACTERS)
    match = _CLOSING_WORD.search(text[start:].lower()) and _CLOSING.search(text, start)
    return (text[: match.start()].strip() if match else "") or text


def extract_name(courtesy: str) -> str:
    """Return the words in the position of a name in `courtesy`, a greeting or a closing."""
    return " ".join(re.findall(_NAME, _NON_NAME.sub(" ", courtesy)))


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text`. One that exceeds `WINDOW_CHARACTERS` is split between words."""
    sentences: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        sentences += [sentence] if len(sentence) <= WINDOW_CHARACTERS else pack_windows(sentence.split())
    return [sentence for sentence in sentences if sentence.strip()] or [text]


def pack_windows(parts: Iterable[str]) -> list[str]:
    """Join consecutive `parts` into the fewest windows of at most `WINDOW_CHARACTERS`."""
    windows: list[str] = []
    for part in parts:
        if windows and len(windows[-1]) + len(part) < WINDOW_CHARACTERS:
            windows[-1] += f" {part}"
        else:
            windows.append(part)
    return windows
