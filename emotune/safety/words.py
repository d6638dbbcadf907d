"""The model-written word lists in words.yaml, and the tokenization that the safety checks share."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from emotune.core.yaml_files import read_yaml

_LISTS = read_yaml(Path(__file__).with_name("words.yaml"))
_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"(?<=[.!?…])(?<!\b[ap]\.m\.)(?<!\be\.g\.)(?<!\b[MD][rs]\.)\s+|\n")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))


@cache
def get_word_set(*names: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for name in names for word in _LISTS[name].split())


def build_regex(*names: str) -> str:
    """Return a pattern that matches one whole word or phrase from the lists `names`."""
    longest_first = sorted(get_word_set(*names), key=lambda word: (-len(word), word))
    return rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b"


def normalize_unicode(text: str) -> str:
    """Apply NFKC, remove invisible characters, and replace curly apostrophes."""
    return unicodedata.normalize("NFKC", text).translate(_INVISIBLE).replace("’", "'")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def split_sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]
