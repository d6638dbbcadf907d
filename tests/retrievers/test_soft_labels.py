import pytest

from emotune.retrievers.soft_labels import compute_soft_label

PROBABILITIES = {"sad": 0.1, "angry": 0.6, "afraid": 0.3}


@pytest.mark.parametrize(
    ("gold_label", "k1", "expected"),
    [
        ("angry", 2, {"angry": 0.94, "afraid": 0.06}),
        ("sad", 2, {"sad": 0.82, "angry": 0.12, "afraid": 0.06}),
        ("afraid", 9, {"afraid": 0.86, "angry": 0.12, "sad": 0.02}),
        ("sad", 0, {"sad": 1}),
    ],
)
def test_gold_label_comes_first_with_remaining_weight(gold_label, k1, expected):
    soft_label = compute_soft_label(PROBABILITIES, gold_label, k1, alpha=0.2)
    assert soft_label == pytest.approx(expected) and list(soft_label) == list(expected)


def test_tied_labels_keep_label_order():
    soft_label = compute_soft_label({"a": 0.4, "b": 0.4, "c": 0.2}, "c", k1=1, alpha=0.5)
    assert soft_label == {"c": 0.8, "a": 0.2}
