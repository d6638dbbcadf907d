"""Compares the initial and the best configuration on rows held out from the search."""

from collections.abc import Callable

from emotune.core.records import Row
from emotune.optimizers.budget import Budget
from emotune.optimizers.comparison import MIN_ROWS, estimate_gain, measure_configurations
from emotune.optimizers.objectives import Objective
from emotune.optimizers.report import TuningReport

_MAX_ROWS = 2000
_UNCHANGED_MESSAGE, _CHANGED_MESSAGE = "The starting settings are kept", "The settings found are used"


def evaluate_holdout(
    objective: Objective,
    report: TuningReport,
    rows: list[Row],
    budget: Budget,
    seed: int,
    update_progress: Callable[[], object],
) -> None:
    """Evaluate both configurations on as many `rows` as `budget` allows, and update `report`."""
    configurations = [report.start, report.found]
    if encoder_values := objective.get_encoder_only_hyperparameters():
        configurations.append(report.found | encoder_values)
    budget.set_allowed_fraction(1)
    measurements = measure_configurations(
        objective, configurations, rows[:_MAX_ROWS], budget, update_progress
    )
    if not measurements:
        return
    before, after = measurements[:2]
    report.before, report.after, report.checked = before.score, after.score, len(before.counts)
    report.gain, report.interval = estimate_gain(objective, before, after, rows, seed)
    report.calls_a_row, report.tokens_a_row = [before.calls, after.calls], [before.tokens, after.tokens]
    report.encoder_only = measurements[2].score if encoder_values else None


def decide_outcome(report: TuningReport, holdout_row_count: int, within: float | None) -> tuple[bool, str]:
    """Return whether the initial configuration is retained, and the reason."""
    if not report.start:
        return True, "There is nothing to tune: with no LM, the encoder decides every row."
    if holdout_row_count < MIN_ROWS:
        return True, f"{_UNCHANGED_MESSAGE}: there are too few dev rows to tell whether others are better."
    if not report.trials or report.checked < MIN_ROWS:
        return True, f"{_UNCHANGED_MESSAGE}: the budget is too small to try others and check them."
    if report.found == report.start:
        return True, f"{_UNCHANGED_MESSAGE}: the search found none better."
    assert report.interval and report.gain is not None and report.tokens_a_row and report.calls_a_row
    if report.interval[0] > 0:
        return False, f"{_CHANGED_MESSAGE}: the gain holds on unseen rows."
    initial_cost, best_cost = zip(report.tokens_a_row, report.calls_a_row, strict=True)
    if within is not None and best_cost < initial_cost and report.gain >= -within - 1e-9:
        return False, f"{_CHANGED_MESSAGE}: they cost less, and lose no more than {within:g}."
    return True, f"{_UNCHANGED_MESSAGE}: no clear gain shows on unseen rows."
