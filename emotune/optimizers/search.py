"""Successive halving: Optuna proposes configurations, and the best third advance to three times the rows."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import optuna

from emotune.core.errors import BudgetSpent
from emotune.core.records import Row
from emotune.optimizers.budget import Budget
from emotune.optimizers.objectives import Hyperparameters, Measurement, Objective

_MIN_ROWS, _MAX_ROWS = 8, 360
_PASS_COUNT = 4.5  # the approximate cost of a whole search, in passes over its rows
_GOLD_PROBABILITY_WEIGHT = 0.5


@dataclass
class Trial:
    """One prompt configuration. `stages` maps a row count to the measurements on that many rows."""

    number: int
    hyperparameters: Hyperparameters
    stages: dict[int, list[Measurement]] = field(default_factory=dict)

    @property
    def row_count(self) -> int:
        return max(self.stages)

    def get_best_measurement(self, row_count: int | None = None) -> Measurement:
        return select_cheapest(self.stages[row_count or self.row_count], within=0)

    @property
    def priority(self) -> float:
        return (
            self.get_best_measurement().score
            + _GOLD_PROBABILITY_WEIGHT * self.get_best_measurement().gold_probability
        )


def select_cheapest(measurements: list[Measurement], within: float) -> Measurement:
    """Return the cheapest measurement whose score is at most `within` below the best.

    Ties are broken by the higher score, and then by order.
    """
    min_score = max(measurement.score for measurement in measurements) - within - 1e-9
    eligible = (measurement for measurement in measurements if measurement.score >= min_score)
    return min(eligible, key=lambda measurement: (measurement.tokens, measurement.calls, -measurement.score))


class Search:
    """A search limited to `budget_fraction` of `budget`. `finalists` is valid whenever it stops."""

    def __init__(
        self,
        objective: Objective,
        budget: Budget,
        budget_fraction: float,
        seed: int,
        on_trial: Callable[[Trial], object],
    ) -> None:
        self.objective, self.budget, self.budget_fraction, self.seed, self.on_trial = (
            objective,
            budget,
            budget_fraction,
            seed,
            on_trial,
        )
        self.trials: list[Trial] = []
        self.rows: list[Row] = []

    @property
    def finalists(self) -> list[Measurement]:
        max_row_count = max((trial.row_count for trial in self.trials), default=0)
        return [measurement for trial in self.trials for measurement in trial.stages.get(max_row_count, ())]

    def run_trials(
        self, rows: list[Row], initial_configurations: list[Hyperparameters], max_trials: int
    ) -> None:
        """Search on `rows`, evaluating `initial_configurations` before any other."""
        self.budget.set_allowed_fraction(self.budget_fraction)
        with suppress(BudgetSpent):
            self.rows = rows[:_MIN_ROWS]
            self.rows = self.objective.sort_by_informativeness(
                rows[: self._estimate_affordable_rows(initial_configurations[0])]
            )
            stage_sizes = [len(self.rows)]
            while len(stage_sizes) < 3 and stage_sizes[0] >= 2 * _MIN_ROWS:
                stage_sizes.insert(0, max(_MIN_ROWS, stage_sizes[0] // 3))
            candidates: Iterable[Trial] = self._propose_trials(initial_configurations, max_trials)
            for stage, row_count in enumerate(stage_sizes):
                budget_limit = self.budget.used_fraction + (
                    self.budget_fraction - self.budget.used_fraction
                ) / (len(stage_sizes) - stage)
                ranked_trials = sorted(
                    self._run_stage(candidates, row_count, budget_limit), key=lambda trial: -trial.priority
                )
                candidates = ranked_trials[: max(2, math.ceil(len(ranked_trials) / 3))]

    def _estimate_affordable_rows(self, hyperparameters: Hyperparameters) -> int:
        """Extrapolate from the cheaper of two batches, since one may also load a model or retry a row."""
        batch_size, used_fractions = _MIN_ROWS // 2, [self.budget.used_fraction]
        for row_count in (batch_size, 2 * batch_size):
            self.objective.evaluate(hyperparameters, self.rows[:row_count])
            used_fractions.append(self.budget.used_fraction)
        cost_per_row = (
            min(used_fractions[1] - used_fractions[0], used_fractions[2] - used_fractions[1]) / batch_size
        )
        affordable_count = (
            ((self.budget_fraction - used_fractions[2]) / cost_per_row + batch_size) / _PASS_COUNT
            if cost_per_row
            else _MAX_ROWS
        )
        return max(_MIN_ROWS, min(int(affordable_count), _MAX_ROWS))

    def _run_stage(self, candidates: Iterable[Trial], row_count: int, budget_limit: float) -> Iterator[Trial]:
        for trial in candidates:
            self.budget.meter.check_time()
            used_before = self.budget.used_fraction
            trial.stages[row_count] = self.objective.evaluate(trial.hyperparameters, self.rows[:row_count])
            if len(trial.stages) == 1:
                self.trials.append(trial)
            self.on_trial(trial)
            yield trial
            if 2 * self.budget.used_fraction - used_before > budget_limit:  # no budget for a similar trial
                return

    def _propose_trials(
        self, initial_configurations: list[Hyperparameters], max_trials: int
    ) -> Iterator[Trial]:
        """Yield trials, each of which the caller must evaluate before requesting the next.

        Optuna samples the index of each value in sorted order.
        """
        search_space = {
            name: sorted(self.objective.search_space[name]) for name in self.objective.prompt_names
        }
        study = _create_study(self.seed)
        if math.prod(map(len, search_space.values())) <= max_trials:
            grid = [
                dict(zip(search_space, combination, strict=True))
                for combination in product(*search_space.values())
            ]
            initial_configurations, max_trials = (
                initial_configurations + random.Random(self.seed).sample(grid, len(grid)),
                len(grid),
            )
        for hyperparameters in initial_configurations:
            study.enqueue_trial(
                {name: search_space[name].index(hyperparameters[name]) for name in search_space}
            )
        trials_by_key: dict[tuple[Any, ...], Trial] = {}
        for _ in range(len(initial_configurations) + 5 * max_trials):  # duplicates cost nothing
            optuna_trial = study.ask()
            hyperparameters = {
                name: values[optuna_trial.suggest_int(name, 0, len(values) - 1)]
                for name, values in search_space.items()
            }
            if (key := tuple(hyperparameters.values())) not in trials_by_key:
                trials_by_key[key] = Trial(len(trials_by_key) + 1, hyperparameters)
                yield trials_by_key[key]
            study.tell(optuna_trial, trials_by_key[key].priority)
            if len(trials_by_key) == max_trials:
                return


def _create_study(seed: int) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        sampler = optuna.samplers.TPESampler(n_startup_trials=8, seed=seed % 2**32)
        return optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)
