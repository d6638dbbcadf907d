"""Scoring against gold labels, shared by `emotune evaluate` and the report."""

from collections.abc import Iterable, Sequence

from emotune.core.labels import LabelSet, normalize_label
from emotune.core.records import Row
from emotune.metrics.calibration import Calibration
from emotune.metrics.classification import ConfusionCounts


def get_exclusion_reason(row: Row, labels: LabelSet, multi_label: bool) -> str | None:
    gold = labels.map_gold_labels(row.labels)
    if row.aside or (row.labels and not gold):
        return "context_only"
    if not gold:
        return "blank_label"
    if not row.text.strip():
        return "blank_text"
    return "several_labels" if len(gold) > 1 and not multi_label else None


class GoldScorer:
    """Accumulates scores. A row with no prediction, or with a gold label outside `labels`, counts as wrong.

    Args:
        labels: The program's labels.
        preferred_spellings: Spellings that take precedence over those of `labels`.
    """

    def __init__(self, labels: LabelSet, preferred_spellings: Sequence[str] = ()) -> None:
        self.labels, self.confusion_counts, self.calibration = labels, ConfusionCounts(), Calibration()
        self.unknown_labels: list[str] = []
        self._spellings = {normalize_label(name): name for name in (*labels.names, *preferred_spellings)}

    def normalize_gold(self, gold_cells: Iterable[str]) -> list[str]:
        """Return a row's gold labels in the spelling that the scores use."""
        gold = self.labels.map_gold_labels(gold_cells)
        for name in gold:
            if normalize_label(name) not in self._spellings:
                self._spellings[normalize_label(name)] = name
                self.unknown_labels.append(name)
                LabelSet(self.unknown_labels)  # raises InputError for a column of texts or ids
        return [self._spellings[normalize_label(name)] for name in gold]

    def add_row(self, gold: Sequence[str], predicted: Sequence[str], confidence: float | None) -> None:
        """`gold` is the result of `normalize_gold`."""
        self.confusion_counts.add(gold, predicted)
        if predicted and confidence is not None:
            self.calibration.add(confidence, predicted[0] in gold)
