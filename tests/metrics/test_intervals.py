import numpy as np
import pytest
from scipy import stats

from emotune.metrics import intervals


def test_paired_difference_matches_t_test_and_bootstrap():
    rng = np.random.default_rng(0)
    baseline = rng.random(500) < 0.5
    values = baseline | (rng.random(500) < 0.2)
    expected = stats.ttest_rel(values * 1.0, baseline * 1.0).confidence_interval()
    assert intervals.estimate_paired_difference(values, baseline)[1:3] == pytest.approx(
        tuple(expected), abs=2e-3
    )
    bootstrapped = intervals.estimate_by_bootstrap(
        lambda indices: values[indices].mean() - baseline[indices].mean(), 500, signed=True
    )
    assert bootstrapped[1:3] == pytest.approx(tuple(expected), abs=5e-3)


def test_estimate_formatting_and_small_sample_bounds():
    assert str(intervals.estimate_paired_difference([1, 1], [0, 0])) == "+1.000 (+0.020 to +1.980)"
    assert intervals.estimate_paired_difference([1] * 4 + [0] * 56, [0] * 60).low < 0
    assert str(intervals.estimate_mean([0, 0, 0, 2])) == "0.500 (0.000 to 1.480)"
