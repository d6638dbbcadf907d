"""E-ICL's dynamic soft labels (equations 4 to 6 of the paper).

With `p` the encoder's probabilities for an example:

    p'[label] = alpha * p[label]           for each of the top `k1` labels, except the gold label
    p'[gold]  = 1 - sum(the other p')

Equation 5 as printed subtracts `alpha * p` of all the top `k1` labels, so its weights sum to less than 1 when
the gold label is among them. Here the gold label is always present, and the weights always sum to 1.
"""

from collections.abc import Mapping


def compute_soft_label(p: Mapping[str, float], gold_label: str, k1: int, alpha: float) -> dict[str, float]:
    """Return a weight for each label: `gold_label` first, then the others in descending order."""
    top_labels = sorted(p, key=p.__getitem__, reverse=True)[:k1]  # equation 4
    other_weights = {label: alpha * p[label] for label in top_labels if label != gold_label}  # equation 5
    gold_weight = 1 - sum(other_weights.values())
    return {gold_label: gold_weight, **other_weights}  # equation 6
