"""The paired difference between two programs' scores on the same rows."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from emotune.metrics.classification import ConfusionCounts
from emotune.metrics.intervals import estimate_by_grouped_bootstrap, estimate_paired_difference

type LabelPair = tuple[frozenset[str], frozenset[str]]  # the gold and the predicted labels


def compare_predictions(
    pairs: Mapping[Hashable, LabelPair], baseline_pairs: Mapping[Hashable, LabelPair]
) -> dict[str, Any] | None:
    """Return each score minus the baseline's, with its 95% interval, on the rows that both mappings have."""
    rows = [(pair, baseline_pairs[key]) for key, pair in pairs.items() if key in baseline_pairs]
    if not rows:
        return None
    is_correct = np.array([[gold == predicted for gold, predicted in row] for row in rows])
    groups = Counter(rows)

    def compute_f1_differences(group_sizes: Iterable[int]) -> list[float]:
        counts, baseline_counts = ConfusionCounts(), ConfusionCounts()
        for (pair, baseline_pair), size in zip(groups, group_sizes, strict=True):
            if size:
                counts.add(*pair, size)
                baseline_counts.add(*baseline_pair, size)
        return [counts.macro_f1 - baseline_counts.macro_f1, counts.weighted_f1 - baseline_counts.weighted_f1]

    accuracy = estimate_paired_difference(is_correct[:, 0], is_correct[:, 1])
    macro_f1, weighted_f1 = estimate_by_grouped_bootstrap(compute_f1_differences, list(groups.values()))
    difference: dict[str, Any] = {"n": len(rows)}
    for name, estimate in (("accuracy", accuracy), ("macro_f1", macro_f1), ("weighted_f1", weighted_f1)):
        interval = [max(-1.0, estimate.low), min(1.0, estimate.high)]
        difference |= {name: estimate.value, f"{name}_interval": interval}
    return difference
