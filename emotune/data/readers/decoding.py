"""Decodes a file's bytes to text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import filterfalse, zip_longest
from typing import TextIO

from emotune.core import limits
from emotune.core.errors import InputError, format_argument, select_message
from emotune.data.readers.files import ByteSource
from emotune.data.table import create_row_size_error

_UNICODE_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LATIN_ENCODINGS = ["cp1252", "cp1250", "cp1254", "mac-roman"]
_NON_LATIN_ENCODINGS = ["cp1251", "cp1253", "cp1255", "cp932", "gb18030", "big5", "cp949"]
# Only a word in another script has this form. Without one, Italian "è" would be read as a Russian word.
_NON_LATIN_WORD = re.compile(rb"[\x80-\xff]{3}")
_WORD_SEPARATOR = re.compile(rb'[\s,;"]+')
# A few accents fit several code pages almost equally well, and Windows-1252 is the most common of them.
_CP1252_WEIGHT = 3
# What other code pages look like in Windows-1252: "didnÕt", "Ma³gorzata", "Micha³", "£ukasz", "Ayþe".
_RARE_IN_CP1252 = re.compile(
    r"[a-z][À-ÖØ-ÞŠŒŽŸ]|[a-z][¡-¬®-³µ¶¸-¿‚ƒ„†‡ˆ‰‹˜›]+[a-z]|[a-ln-z][³¹]|£[a-z]{4}|[ðþýÐÞÝ]"
)
_NON_ASCII_LETTER = re.compile(r"[À-ÖØ-öø-ž\ufffd]")
_TIE_RATIO = 0.9
_DECISIVE_CONFIDENCE = 0.5
_BLOCK_BYTES = 1 << 15


class TextFile:
    def __init__(self, byte_source: ByteSource, encoding: str | None) -> None:
        self.name, self.suffix, self._byte_source = byte_source.name, byte_source.suffix, byte_source
        self.encoding = encoding or _detect_encoding(byte_source)
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            argument = format_argument("encoding")
            raise InputError(f"{argument} {encoding} is unknown. Try utf-8, utf-16 or cp1252.") from None

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        try:
            with self._byte_source.open() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
                yield text
        except UnicodeError:
            fix = select_message(
                python="Save it as UTF-8.",
                command_line="Name its encoding with --encoding, or save it as UTF-8.",
            )
            raise InputError(f"{self.name} is not {self.encoding} text throughout. {fix}") from None

    def iter_lines(self) -> Iterator[str]:
        with self.open() as text:
            read_line = partial(text.readline, limits.MAX_ROW_CHARACTERS + 1)
            for line_number, line in enumerate(iter(read_line, ""), 1):
                if len(line) > limits.MAX_ROW_CHARACTERS:
                    raise create_row_size_error(self.name, line_number)
                yield line.removeprefix("\ufeff") if line_number == 1 else line


def _detect_encoding(byte_source: ByteSource) -> str:
    """Detect the encoding from the first block that is not ASCII, at any offset in `byte_source`."""
    with byte_source.open() as stream:
        blocks = iter(partial(stream.read, _BLOCK_BYTES), b"")
        sample = next((data for data in blocks if not data.isascii() or b"\0" in data), None)
        if sample is None:
            return "utf-8"
        sample += stream.read(_BLOCK_BYTES)
    import chardet

    is_wide = b"\0" in sample or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    evidence = sample if is_wide else _extract_non_ascii_words(sample)
    non_latin_encodings = _NON_LATIN_ENCODINGS if _NON_LATIN_WORD.search(sample) else []
    results = chardet.detect_all(
        evidence,
        ignore_threshold=True,
        include_encodings=_UNICODE_ENCODINGS + _LATIN_ENCODINGS + non_latin_encodings,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    confidences = {result["encoding"] or "utf-8": result["confidence"] for result in results}
    return _select_encoding(byte_source.name, evidence, confidences)


def _extract_non_ascii_words(sample: bytes) -> bytes:
    """Drop the ASCII words, which fit every code page and would outweigh the others."""
    *words, last_word = _WORD_SEPARATOR.split(sample)  # `last_word` can end inside a character
    return b" ".join([b"", *filterfalse(bytes.isascii, words), b"" if last_word.isascii() else last_word])


def _select_encoding(file_name: str, evidence: bytes, confidences: dict[str, float]) -> str:
    """Return the likeliest encoding, or raise an InputError if another ties and decodes differently."""
    texts = {name: evidence.decode(name, "replace") for name in confidences}
    best = max(confidences, key=confidences.__getitem__)
    cp1252_text = evidence.decode("cp1252", "replace")
    cp1252_confidence = max((confidences[name] for name in texts if texts[name] == cp1252_text), default=0)
    is_likely = _CP1252_WEIGHT * cp1252_confidence >= confidences[best]
    # Language models cannot score symbols, such as "€€€".
    has_only_symbols = confidences[best] < _DECISIVE_CONFIDENCE and not _NON_ASCII_LETTER.search(cp1252_text)
    if (is_likely or has_only_symbols) and _is_typical_cp1252(cp1252_text):
        return "cp1252"
    best = "cp1252" if "cp1252" in texts and texts[best] == cp1252_text else best
    for name, text in texts.items():
        if text != texts[best] and confidences[name] >= _TIE_RATIO * max(confidences.values()):
            first, second = next(pair for pair in zip_longest(texts[best], text) if pair[0] != pair[1])
            fix = select_message(
                python="Save it as UTF-8.",
                command_line=f"Pass --encoding {best} or --encoding {name}, or save it as UTF-8.",
            )
            raise InputError(
                f"{file_name} has an ambiguous encoding: {first!r} in {best} is {second!r} in {name}. {fix}"
            )
    return best


def _is_typical_cp1252(text: str) -> bool:
    words = text.strip(" ").split(" ")  # a no-break space is evidence too
    return 4 * sum(bool(_RARE_IN_CP1252.search(word)) for word in words) < len(words)
