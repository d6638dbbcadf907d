"""Scores the answers against gold labels, by the rules of `emotune evaluate`."""

import re
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import isnan, nan
from statistics import fmean
from typing import NamedTuple

from emotune.core.labels import PRESETS, LabelSet, load_preset
from emotune.core.records import CORRECTION, NO_TEXT, Row
from emotune.jobs.task import Answer
from emotune.metrics.classification import ConfusionCounts
from emotune.metrics.gold import GoldScorer, get_exclusion_reason

_EXAMPLE = "example"
_EXCLUSION_DESCRIPTIONS = {
    CORRECTION: "corrected by a person",  # the correction overwrote the model's answer
    _EXAMPLE: "that the model was given as examples",
    "context_only": "set aside or only context",
    "blank_label": "with no gold label",
    "blank_text": "with no text",
    "several_labels": "with several gold labels",
}
ALTERNATIVE_PATTERN = re.compile(r"(?:^|; )([^;]{1,200}) \(\d\.\d\d\)")
_BIN_COUNT = 10


class CalibrationBin(NamedTuple):
    start: float
    confidence: float
    correct_count: int
    row_count: int


@dataclass
class Scores:
    """`confusion` counts the rows that have one gold label, keyed by that label and the top prediction."""

    confusion_counts: ConfusionCounts
    calibration_error: float | None = None
    confusion: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    outcomes: list[tuple[float, bool]] = field(default_factory=list)
    exclusion_counts: Counter[str] = field(default_factory=Counter)
    unknown_label_count: int = 0  # rows whose gold label is outside the label set
    multi_label: bool = False
    is_plausible: bool = False  # False if the column seems to contain topics or sentiments
    example_count: int = 0
    unknown_labels: list[str] = field(default_factory=list)

    def build_confusion_matrix(
        self, max_labels: int
    ) -> tuple[list[str | None], dict[str, Counter[str | None]]]:
        """Return the matrix's columns and rows. Labels beyond the top `max_labels` share the column ""."""
        top_labels = [
            str(label)
            for label, _ in (self.confusion_counts.gold + self.confusion_counts.predicted).most_common(
                max_labels
            )
        ]
        top_labels.sort(key=lambda label: -self.confusion_counts.gold[label])
        rows: dict[str, Counter[str | None]] = {label: Counter() for label in top_labels}
        for (gold, answer), count in self.confusion.items():
            if gold in rows:
                rows[gold][answer if answer is None or answer in rows else ""] += count
        extra_columns = [column for column in ("", None) if any(row[column] for row in rows.values())]
        return [*top_labels, *extra_columns], {gold: row for gold, row in rows.items() if row}

    def compute_calibration_bins(self) -> list[CalibrationBin]:
        outcomes_by_bin = defaultdict(list)
        for confidence, is_correct in self.outcomes:
            outcomes_by_bin[min(int(confidence * _BIN_COUNT), _BIN_COUNT - 1)].append(
                (confidence, is_correct)
            )
        return [
            CalibrationBin(
                index / _BIN_COUNT,
                fmean(value for value, _ in outcomes),
                sum(is_correct for _, is_correct in outcomes),
                len(outcomes),
            )
            for index, outcomes in sorted(outcomes_by_bin.items())
        ]


class _RowKey(NamedTuple):
    """Everything that determines a row's score, except its confidence."""

    gold_labels: tuple[str, ...]
    predicted_labels: tuple[str, ...]
    has_text: bool
    is_excluded: bool
    exclusion: str  # CORRECTION, _EXAMPLE or ""


class ScoreCollector:
    """Buffers confidences by `_RowKey`, because the label set is known only after the last row."""

    def __init__(self) -> None:
        self._confidences: dict[_RowKey, array[float]] = defaultdict(lambda: array("d"))
        self._alternatives: set[str] = set()

    def add_row(self, row: Row, answer: Answer, is_excluded: bool, is_example: bool) -> None:
        exclusion = CORRECTION if answer.decided_by == CORRECTION else _EXAMPLE if is_example else ""
        flags = answer.review != NO_TEXT, is_excluded, exclusion
        confidence = nan if answer.confidence is None else answer.confidence
        self._confidences[_RowKey(row.labels, tuple(answer.labels), *flags)].append(confidence)
        if row.labels:
            self._alternatives.update(ALTERNATIVE_PATTERN.findall(answer.details[0] or ""))

    def compute_scores(self, labels: LabelSet | None, multi_label: bool) -> Scores:
        """Score the buffered rows. `labels` is the program's label set, or None to infer it."""
        predicted = list(dict.fromkeys(label for key in self._confidences for label in key.predicted_labels))
        labels = labels or infer_label_set([*predicted, *sorted(self._alternatives)])
        scorer = GoldScorer(labels, predicted)
        scores = Scores(
            scorer.confusion_counts, multi_label=multi_label, unknown_labels=scorer.unknown_labels
        )
        normalized_gold: dict[tuple[str, ...], list[str]] = {}
        for (gold_labels, answer, has_text, is_excluded, exclusion), confidences in self._confidences.items():
            row = Row("text" * has_text, gold_labels, aside="aside" * is_excluded)
            if gold_labels and has_text and not is_excluded:
                normalized_gold[gold_labels] = scorer.normalize_gold(row.labels)
            if reason := get_exclusion_reason(row, labels, multi_label) or exclusion:
                scores.exclusion_counts[_EXCLUSION_DESCRIPTIONS[reason]] += len(confidences)
                scores.example_count += len(confidences) * (reason == _EXAMPLE)
                continue
            gold = normalized_gold[gold_labels]
            for confidence in confidences:
                scorer.add_row(gold, answer, None if isnan(confidence) else confidence)
            if answer:
                scores.outcomes += [(value, answer[0] in gold) for value in confidences if not isnan(value)]
            if len(gold) == 1:
                scores.confusion[gold[0], answer[0] if answer else None] += len(confidences)
            scores.unknown_label_count += len(confidences) * all(
                labels.find_index(name) is None for name in gold
            )
        scores.calibration_error = scorer.calibration.error
        known_mask = [
            any(labels.find_index(name) is not None for name in gold) for gold in normalized_gold.values()
        ]
        row_count = scores.confusion_counts.row_count + scores.example_count
        scores.is_plausible = 2 * scores.unknown_label_count < row_count and 2 * sum(known_mask) >= len(
            known_mask
        )
        return scores


def infer_label_set(observed_labels: list[str]) -> LabelSet:
    """Return the smallest preset that contains `observed_labels`, which may be incomplete."""
    labels = LabelSet(observed_labels)
    if labels.keys() == load_preset("four").keys():
        return load_preset("four")
    matching_presets = (
        load_preset(name) for name in PRESETS if name != "four" and labels.keys() <= load_preset(name).keys()
    )
    return min(matching_presets, key=len, default=labels) if observed_labels else labels
