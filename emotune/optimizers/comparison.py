"""Paired comparisons: several configurations on the same rows, for as many rows as the budget allows."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import dspy
import numpy as np

from emotune.core.errors import BudgetSpent
from emotune.core.records import Row
from emotune.optimizers.budget import Budget
from emotune.optimizers.objectives import Hyperparameters, Measurement, Objective
from emotune.optimizers.splits import get_resampling_units

MIN_ROWS = 5  # with fewer, even an improvement on every row is not significant


def measure_configurations(
    objective: Objective,
    configurations: list[Hyperparameters],
    rows: list[Row],
    budget: Budget,
    update_progress: Callable[[], object],
) -> list[Measurement]:
    """Return a measurement of each configuration on one prefix of `rows`, or [] if no batch is affordable."""
    batch_results, batch_size = [], dspy.settings.num_threads
    with suppress(BudgetSpent):
        for batch in (rows[start : start + batch_size] for start in range(0, len(rows), batch_size)):
            budget.meter.check_time()
            batch_results.append([objective.evaluate(values, batch)[0] for values in configurations])
            update_progress()
    return [_concatenate_measurements(objective, group) for group in zip(*batch_results, strict=True)]


def estimate_gain(
    objective: Objective, before: Measurement, after: Measurement, rows: list[Row], seed: int
) -> tuple[float, list[float]]:
    """Return the gain from `before` to `after`, which cover a prefix of `rows`, and its 95% interval."""
    units = get_resampling_units(rows[: len(before.counts)])
    interval = objective.scorer.estimate_gain_interval(before.counts, after.counts, units, seed)
    return after.score - before.score, interval


def _concatenate_measurements(objective: Objective, measurements: Sequence[Measurement]) -> Measurement:
    counts = np.vstack([measurement.counts for measurement in measurements])
    calls, tokens = np.average(
        [(measurement.calls, measurement.tokens) for measurement in measurements],
        axis=0,
        weights=[len(measurement.counts) for measurement in measurements],
    ).tolist()
    score = float(objective.scorer.compute_score(counts.sum(axis=0)))
    return Measurement(measurements[0].hyperparameters, counts, score, calls, tokens)
