"""The normalization of the shipped encoders' input, in both training and inference.

Weights depend on the normalization that they were trained with, so a released version never changes. A
space's manifest selects one by its key in `NORMALIZERS`.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

import regex

DEFAULT_NORMALIZATION = 1  # for a manifest with no `normalization` field

_EMOJI = re.compile("([\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff])\\1*")
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Enclosing_Mark}\p{Emoji_Modifier}]"
_SYMBOL_RUN = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}\u2600-\u27bf])(\X)(?:\1(?!\u200d))*"
_EMOTICONS = {
    "winking face": r";-?\)+",
    "smiling face": r"[:=]-?[)\]]+|\(-?:|\^_*\^",
    "laughing face": r"[:=]-?D+",
    "face with tongue": r"[:;]-?[Pp]",
    "crying face": r":'-?\(+|T_T|;_;",
    "angry face": r">:-?\(+",
    "sad face": r"[:=]-?[(\[]+",
    "unamused face": r":-?[/\\|]|-_+-",
    "broken heart": r"</3+",
    "red heart": r"<3+(?! (?:second|minute|hour|day|week|month|year|star))",
}
# An emoticon is delimited, unlike a part of a URL, a path or a time. Only :) and :( may follow a letter.
_EMOTICON = re.compile(
    r"(?=[:;=(^<>T-])(?:(?<![\w:/])|(?<=[^\W\d])(?=:-?[()]))"
    rf"(?:{'|'.join(f'({pattern})' for pattern in _EMOTICONS.values())})"
    r"(?=[.,!?]*(?:\s|$))"
)


def normalize_text(text: str) -> str:
    """Collapse whitespace, straighten quotes, and replace emoji, which MiniLM lacks, with their names."""
    if not text.isascii():
        text = text.replace("😡", "😠")  # the Unicode name of the red emoji is "pouting face"
        text = _EMOJI.sub(lambda match: f" ({unicodedata.name(match[1], 'emoji').lower()}) ", text)
        text = text.translate(_QUOTES)
    return " ".join(text.split())


def normalize_text_v2(text: str) -> str:
    """Decode HTML entities, apply NFKC, delete invisible characters, and name emoji and emoticons."""
    if "&" in text and ";" in text:
        from ftfy.fixes import unescape_html

        text = unescape_html(text)
    if not text.isascii():
        text = text.replace("´", "'")  # typed as an apostrophe; NFKC would split the word there
        text = regex.sub(_SYMBOL_RUN, _describe_symbol_run, text)
        text = unicodedata.normalize("NFKC", regex.sub(_INVISIBLE, "", text)).translate(_QUOTES)
    return " ".join(_EMOTICON.sub(_describe_emoticon, text).split())


NORMALIZERS: dict[int, Callable[[str], str]] = {1: normalize_text, 2: normalize_text_v2}


def _describe_emoticon(match: re.Match[str]) -> str:
    assert match.lastindex
    return f" ({list(_EMOTICONS)[match.lastindex - 1]}) "


def _describe_symbol_run(match: regex.Match[str]) -> str:
    """A repeated symbol keeps its count, since a run of stars is a rating."""
    count, name = len(match[0]) // len(match[1]), _get_symbol_name(match[1])
    return f" ({count} {name}) " if count > 1 else f" ({name}) "


@lru_cache(maxsize=4096)
def _get_symbol_name(symbol: str) -> str:
    """Return the CLDR name of an emoji without its skin tone, or the Unicode name of any other symbol."""
    from emoji import EMOJI_DATA

    entry = EMOJI_DATA.get(regex.sub(r"\p{Emoji_Modifier}", "", symbol)) or EMOJI_DATA.get(symbol[0])
    name = entry["en"].strip(":").replace("_", " ") if entry else unicodedata.name(symbol[0], "emoji")
    return name.lower()
