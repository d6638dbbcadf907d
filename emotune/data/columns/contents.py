"""Classifies a column by a sample of its cells."""

import html
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

_SCALAR = re.compile(
    r"[-+#$£€]?\d[\d.,:/ TZ+%-]*(?:[AP]M)?(?: ?[A-Z]{3,4}[-+\d:]*)?"  # a number, a date or a time
    r"|[A-Z]{1,5}[-_]?\d{3,}|[^\s@]+@[^\s@]+\.\w+|https?://\S+"  # an identifier, an address or a link
    r"|Mozilla/\d\.\d \(.*"  # a browser's user agent
)
_WORD = re.compile(r"(?<![\w/@.])[^\W\d_]+(?:['’][^\W\d_]+)?(?![\w/@])")
# Thai, Japanese and Chinese have no spaces between words. Two characters count as one word.
_UNSPACED_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{2}")
_FIRST_PERSON = re.compile(
    # A lowercase "i" alone is a word in Italian, Polish and Swedish.
    r"\b((?-i:I)|i(?=['’]| (am|was|have|had|want|need|love|hate)\b)|my|me)\b(?![./-]\w)",
    re.IGNORECASE,
)
_STAFF_WORDING = re.compile(
    r"\b(sorry (to hear|for|about|that)|apologi[sz]e|we(['’]re| are) (\w+ )?(sorry|glad|happy|pleased)"
    r"|thank(s| you) for (your|contacting|getting in touch|reaching|letting|taking)"
    r"|we(['’](ll|ve)| will| have) .*\byour?|let (us|me) know|customer(?! (service|support|care)))\b",
    re.IGNORECASE,
)
_OPTION_SEPARATOR = re.compile(r"[,;|] ?")
_MAX_OPTION_COUNT = 20
_MAX_OPTION_WORDS = 5
_HTML_TAG = re.compile(r"</?[a-z][^<>]*>")
_MAX_INSPECTED_CHARACTERS = 300


def is_scalar(cell: str) -> bool:
    """Return True if `cell` is a number, date, identifier, email address, URL or user agent."""
    return len(cell) < _MAX_INSPECTED_CHARACTERS and _SCALAR.fullmatch(cell) is not None


def is_first_person(cell: str) -> bool:
    return _FIRST_PERSON.search(cell, 0, _MAX_INSPECTED_CHARACTERS) is not None


def count_phrase_words(cell: str) -> int:
    """Return the number of words at the start of `cell`, or 1 for a proper name such as "Mary Jane Smith"."""
    start = cell[:_MAX_INSPECTED_CHARACTERS]
    words = _WORD.findall(start)
    if words and all(map(str.istitle, words)) and not start.endswith((".", "!", "?")):
        return 1
    return max(len(words), len(_UNSPACED_WORD.findall(start)))


class ColumnSample:
    """The non-blank cells of one column in the first rows of a table."""

    def __init__(self, cells: Iterable[object]) -> None:
        self.values = [value for cell in cells if isinstance(cell, str) and (value := cell.strip())]

    @cached_property
    def _word_counts(self) -> list[int]:
        return [0 if is_scalar(value) else count_phrase_words(value) for value in set(self.values)]

    @property
    def word_count(self) -> int:
        """The total number of words in the distinct values."""
        return sum(self._word_counts)

    @property
    def has_words(self) -> bool:
        return any(any(map(str.isalpha, value)) for value in self.values)

    @property
    def has_phrases(self) -> bool:
        return any(word_count > 1 for word_count in self._word_counts)

    @property
    def is_scalar(self) -> bool:
        return 3 * sum(map(is_scalar, self.values)) >= 2 * len(self.values) > 0

    @property
    def is_categorical(self) -> bool:
        """Whether the values come from a small fixed set, such as a rating scale."""
        return 0 < len(self._word_counts) <= min(7, len(self.values) // 3) or self._is_multiple_choice

    @cached_property
    def _is_multiple_choice(self) -> bool:
        """Whether the values are combinations of a few short options, as a checkbox question gives."""
        if any(len(value) > _MAX_INSPECTED_CHARACTERS or value[-1] in ".!?" for value in self.values):
            return False
        counts = Counter(part for value in set(self.values) for part in set(_OPTION_SEPARATOR.split(value)))
        option_counts = [
            count for part, count in counts.items() if count > 1 and len(part.split()) <= _MAX_OPTION_WORDS
        ]
        has_few_options = 1 < len(option_counts) <= _MAX_OPTION_COUNT
        return has_few_options and 5 * sum(option_counts) >= 4 * counts.total() and not self.is_first_person

    def is_html_copy(self, other: ColumnSample) -> bool:
        """Return True if each value is that of `other` with HTML markup, and no quotation depends on it."""
        return (
            len(self.values) == len(other.values)
            and any(map(_HTML_TAG.search, self.values))
            and not any(map(_HTML_TAG.search, other.values))
            and all(
                "<blockquote" not in value
                and "".join(html.unescape(_HTML_TAG.sub("", value)).split()) == "".join(text.split())
                for value, text in zip(self.values, other.values, strict=True)
            )
        )

    @cached_property
    def is_repetitive(self) -> bool:
        """Whether most of the text is repetition. Weighting by length discounts a frequent "No"."""
        return 0 < 3 * sum(map(len, set(self.values))) <= sum(map(len, self.values))

    @cached_property
    def is_staff_text(self) -> bool:
        """Whether at least half of the values are worded as a reply to a customer or a note about one."""
        matches = (_STAFF_WORDING.search(value, 0, _MAX_INSPECTED_CHARACTERS) for value in self.values)
        return 2 * sum(map(bool, matches)) >= len(self.values) > 0

    @cached_property
    def is_first_person(self) -> bool:
        """Whether at least a tenth of the distinct values say "I", "my" or "me", and staff wrote few."""
        values = set(self.values)
        return 10 * sum(map(is_first_person, values)) >= len(values) > 0 and not self.is_staff_text

    @property
    def is_mostly_distinct(self) -> bool:
        return 2 * len(self._word_counts) > len(self.values)

    @property
    def has_sentences(self) -> bool:
        """Whether the values are mostly distinct, and longer than a category or a product's name."""
        return self.is_mostly_distinct and self.word_count > 6 * len(self._word_counts)

    @property
    def is_free_text(self) -> bool:
        """Whether the values are phrases that seldom repeat."""
        # A rating scale has a few values of two words, and many answers to an open question are "No".
        long_phrase_count = sum(word_count > 2 for word_count in self._word_counts)
        phrase_count = sum(word_count > 1 for word_count in self._word_counts)
        return not self._is_multiple_choice and (
            3 * long_phrase_count > len(self.values)
            or (phrase_count > 7 and 2 * phrase_count > len(self.values))
            or (long_phrase_count > 2 and 8 * long_phrase_count > len(self.values))
            or (
                long_phrase_count > 1
                and not self.is_categorical
                and self.word_count > 6 * len(self._word_counts)
            )
        )
