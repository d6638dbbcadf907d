"""Accuracy and F1, accumulated per row so that memory does not grow with the file."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import Any


class ConfusionCounts:
    """Accumulates gold and predicted labels. A row with no prediction counts as incorrect."""

    def __init__(self, pairs: Iterable[tuple[Collection[Hashable], Collection[Hashable]]] = ()) -> None:
        self.row_count = self.correct_count = 0
        self.gold: Counter[Hashable] = Counter()
        self.predicted: Counter[Hashable] = Counter()
        self.true_positives: Counter[Hashable] = Counter()
        for gold, predicted in pairs:
            self.add(gold, predicted)

    def add(self, gold: Collection[Hashable], predicted: Collection[Hashable], row_count: int = 1) -> None:
        gold, predicted = set(gold), set(predicted)
        self.row_count += row_count
        self.correct_count += row_count * (gold == predicted)
        for label in gold:
            self.gold[label] += row_count
        for label in predicted:
            self.predicted[label] += row_count
        for label in gold & predicted:
            self.true_positives[label] += row_count

    @property
    def accuracy(self) -> float:
        return self.correct_count / self.row_count

    def compute_f1(self, label: Hashable) -> float:
        return 2 * self.true_positives[label] / (self.gold[label] + self.predicted[label])

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that are gold or predicted at least once, as in scikit-learn."""
        labels = self.gold.keys() | self.predicted.keys()
        return math.fsum(map(self.compute_f1, labels)) / len(labels)

    @property
    def weighted_f1(self) -> float:
        return (
            math.fsum(self.compute_f1(label) * count for label, count in self.gold.items())
            / self.gold.total()
        )

    def summarize_labels(self) -> dict[Hashable, dict[str, Any]]:
        return {
            label: {"f1": self.compute_f1(label), "n": self.gold[label], "predicted": self.predicted[label]}
            for label in self.gold + self.predicted
        }


def compute_wilson_interval(correct_count: int, row_count: int, z: float = 1.96) -> tuple[float, float]:
    """Return the Wilson score interval of `correct_count / row_count`, at 95% by default."""
    centre = (correct_count + z * z / 2) / (row_count + z * z)
    margin = (
        z
        * math.sqrt(correct_count * (row_count - correct_count) / row_count + z * z / 4)
        / (row_count + z * z)
    )
    return max(0.0, centre - margin), min(1.0, centre + margin)
