import random

import pytest
from sklearn.metrics import accuracy_score, f1_score

from emotune.metrics.calibration import Calibration
from emotune.metrics.classification import ConfusionCounts, compute_wilson_interval


def test_scores_match_scikit_learn():
    rng = random.Random(0)
    gold, predicted = rng.choices("aaabbcd", k=200), rng.choices("abce", k=200)
    confusion_counts = ConfusionCounts(zip(gold, predicted, strict=True))
    assert confusion_counts.accuracy == pytest.approx(accuracy_score(gold, predicted))
    assert confusion_counts.macro_f1 == pytest.approx(f1_score(gold, predicted, average="macro"))
    assert confusion_counts.weighted_f1 == pytest.approx(f1_score(gold, predicted, average="weighted"))


def test_missing_prediction_is_incorrect_and_adds_no_label():
    confusion_counts = ConfusionCounts([("a", "a"), ("a", ""), ("ab", "ba")])
    assert (confusion_counts.accuracy, confusion_counts.macro_f1) == pytest.approx((2 / 3, (0.8 + 1) / 2))


def test_wilson_interval():
    assert compute_wilson_interval(50, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_calibration_error():
    assert Calibration([(0.75, True)] * 3 + [(0.75, False)]).error == pytest.approx(0)
    assert Calibration([(1.0, False), (0.5, True)]).error == pytest.approx(0.75)
    assert Calibration().error is None
