"""Aggregates the answers for one text column into counts and a few representative quotes."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from emotune.core.records import CORRECTION, NO_TEXT
from emotune.jobs.task import Answer
from emotune.reports.formatting import MAX_TEXT_CHARACTERS
from emotune.reports.grouping import Grouping

_MAX_TYPICAL_QUOTES, _MAX_LOW_CONFIDENCE_QUOTES = 8, 20
_MIN_SENTENCE_CHARACTERS = 25
_DIGITS_PATTERN = re.compile(r"\d+")  # texts that differ only in digits are duplicates


class Quote(NamedTuple):
    location: str
    text: str
    answer: Answer


class _TopQuotes:
    """The `max_size` highest-scoring quotes with distinct keys. On a tie, the earlier quote is retained."""

    def __init__(self, max_size: int) -> None:
        self.min_score = float("-inf")
        self._max_size = max_size
        self._entries: dict[str, tuple[float, Quote]] = {}

    def add_quote(self, score: float, key: str, quote: Quote) -> None:
        if key not in self._entries or score > self._entries[key][0]:
            self._entries[key] = score, quote
        if len(self._entries) > self._max_size:
            lowest_key = min(reversed(self._entries), key=lambda key: self._entries[key][0])
            self.min_score = self._entries.pop(lowest_key)[0]

    def get_quotes(self) -> list[Quote]:
        return [quote for _, quote in sorted(self._entries.values(), key=lambda entry: -entry[0])]


class ColumnStatistics:
    """Counts for one text column. An unlabelled row is counted by its cause, never as an emotion."""

    def __init__(self, field: str) -> None:
        self.field = field
        self.top_labels: list[str | None] = []  # each row's most probable label
        self.label_counts: Counter[str] = Counter()
        self.multi_label_count = self.blank_count = self.failed_count = self.lm_decision_count = (
            self.corrected_count
        ) = 0
        self.review_counts: Counter[str] = Counter()
        self.exclusion_counts: Counter[str] = Counter()  # by reason
        self.first_failed_locations: list[str] = []
        self.typical_quotes: dict[str, _TopQuotes] = defaultdict(lambda: _TopQuotes(_MAX_TYPICAL_QUOTES))
        self.low_confidence_quotes = _TopQuotes(_MAX_LOW_CONFIDENCE_QUOTES)

    def add_excluded_row(self, reason: str) -> None:
        """Count a row such as an internal note. Its text and any label that it has are never used."""
        self.top_labels.append(None)
        self.exclusion_counts[reason] += 1

    def add_row(self, location: str, text: str, answer: Answer) -> None:
        labels, confidence = answer.labels, answer.confidence
        self.top_labels.append(labels[0] if labels else None)
        if labels:
            for label in labels:
                self.label_counts[label] += 1
            self.multi_label_count += len(labels) > 1
            self.lm_decision_count += answer.decided_by == "lm"
            if answer.decided_by == CORRECTION:  # its confidence of 1 is not the model's
                self.corrected_count += 1
                return
            # Prefer a full sentence to "Thanks!", unless its confidence is much lower.
            score = (confidence or 0) + 0.15 * (_MIN_SENTENCE_CHARACTERS <= len(text) <= MAX_TEXT_CHARACTERS)
            if text and score > (typical := self.typical_quotes[labels[0]]).min_score:
                typical.add_quote(
                    score,
                    _DIGITS_PATTERN.sub("", text[:MAX_TEXT_CHARACTERS]).casefold(),
                    Quote(location, text, answer),
                )
        elif answer.error:
            self.failed_count += 1
            self.first_failed_locations = [*self.first_failed_locations, location][:5]
        elif answer.review == NO_TEXT or not (answer.review or text):
            self.blank_count += 1
        else:
            self.review_counts[(answer.review or "no emotion given").partition(":")[0]] += 1
        if confidence is not None and not answer.error and -confidence > self.low_confidence_quotes.min_score:
            self.low_confidence_quotes.add_quote(
                -confidence, text.casefold() or location, Quote(location, text, answer)
            )

    @property
    def labelled_count(self) -> int:
        return (
            len(self.top_labels)
            - self.blank_count
            - self.failed_count
            - self.review_counts.total()
            - self.exclusion_counts.total()
        )

    def count_by_group(self, grouping: Grouping) -> list[Counter[str]]:
        """Return the counts of top labels in each group of `grouping`."""
        group_counts: list[Counter[str]] = [Counter() for _ in grouping.names]
        for (group_index, label), count in Counter(
            zip(grouping.group_indexes, self.top_labels, strict=True)
        ).items():
            if group_index is not None and label is not None:
                group_counts[group_index][label] = count
        return group_counts
