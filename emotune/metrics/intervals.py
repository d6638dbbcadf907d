"""Estimates with 95% confidence intervals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from emotune.metrics.classification import compute_wilson_interval

_RESAMPLE_COUNT = 200


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    signed: bool = False

    def __str__(self) -> str:
        format_spec = "+.3f" if self.signed else ".3f"
        return f"{self.value:{format_spec}} ({self.low:{format_spec}} to {self.high:{format_spec}})"


def estimate_proportion(successes: Sequence[bool] | np.ndarray) -> Estimate:
    return Estimate(
        float(np.mean(successes)), *compute_wilson_interval(int(np.sum(successes)), len(successes))
    )


def estimate_mean(values: Sequence[float] | np.ndarray) -> Estimate:
    """Estimate the mean of non-negative `values`. The lower bound is clipped at 0."""
    return _create_estimate(float(np.mean(values)), _compute_standard_error(values), signed=False)


def estimate_paired_difference(
    values: Sequence[float] | np.ndarray, baseline_values: Sequence[float] | np.ndarray
) -> Estimate:
    """Estimate the mean of `values - baseline_values`, which are paired by row.

    The standard error includes pseudo-observations of +1 and -1, so that few rows give a wide interval.
    """
    difference = np.subtract(values, baseline_values, dtype=float)
    return _create_estimate(
        float(difference.mean()), _compute_standard_error(np.append(difference, [1, -1])), signed=True
    )


def estimate_by_bootstrap(
    score: Callable[[Sequence[int]], float], row_count: int, signed: bool = False
) -> Estimate:
    """Estimate `score`, a function of row indices, using its bootstrap standard error.

    Percentile intervals would be biased: a resample omits rare labels, which shifts macro-F1.
    """
    resamples = np.random.default_rng(0).integers(row_count, size=(_RESAMPLE_COUNT, row_count)).tolist()
    return _create_estimate(score(range(row_count)), float(np.std(list(map(score, resamples)))), signed)


def estimate_by_grouped_bootstrap(
    compute_differences: Callable[[Sequence[int]], Sequence[float]], group_sizes: Sequence[int]
) -> list[Estimate]:
    """Estimate signed values that depend only on the size of each group of identical rows.

    The time grows with the number of groups, not with the number of rows.
    """
    row_count = sum(group_sizes)
    resamples = np.random.default_rng(0).multinomial(
        row_count, np.divide(group_sizes, row_count), _RESAMPLE_COUNT
    )
    standard_errors = np.std([compute_differences(sizes.tolist()) for sizes in resamples], axis=0).tolist()
    estimates = zip(compute_differences(group_sizes), standard_errors, strict=True)
    return [_create_estimate(value, standard_error, signed=True) for value, standard_error in estimates]


def _compute_standard_error(values: Sequence[float] | np.ndarray) -> float:
    return float(np.std(values, ddof=len(values) > 1) / len(values) ** 0.5)


def _create_estimate(value: float, standard_error: float, signed: bool) -> Estimate:
    low = value - 1.96 * standard_error
    return Estimate(value, low if signed else max(0.0, low), value + 1.96 * standard_error, signed)
