"""Measures each hyperparameter's effect on its own, and reverts the changes that make no difference."""

from collections.abc import Callable
from typing import Any

from emotune.core.records import Row
from emotune.optimizers.budget import Budget
from emotune.optimizers.comparison import MIN_ROWS, estimate_gain, measure_configurations
from emotune.optimizers.objectives import Hyperparameters, Objective
from emotune.optimizers.search import Search, select_cheapest

type Effects = dict[str, dict[str, Any]]


def ablate_best_configuration(
    search: Search,
    rows: list[Row],
    budget_fraction: float,
    within: float | None,
    update_progress: Callable[[], object],
) -> tuple[Hyperparameters, Effects]:
    """Return the best configuration of `search` without its ineffective changes, and the effects.

    Changes are reverted one at a time, so that of two redundant changes one remains. A hyperparameter that
    the search did not change is compared with its best alternative.
    """
    objective, configuration = (
        search.objective,
        select_cheapest(search.finalists, within or 0).hyperparameters,
    )
    defaults = {name: values[0] for name, values in reversed(list(objective.search_space.items()))}
    alternatives = _find_alternatives(search, configuration, defaults)
    names = sorted(  # the comparisons that cost nothing, then those that decide a change, then the others
        alternatives, key=lambda name: (name in objective.prompt_names, configuration[name] == defaults[name])
    )
    changed_names = [name for name in names if configuration[name] != defaults[name]]
    effects: Effects = {}
    for index, name in enumerate(names):
        _allow_budget_share(search.budget, budget_fraction, len(names) - index)
        pair = [configuration | {name: value} for value in (defaults[name], alternatives[name])]
        measurements = measure_configurations(objective, pair, rows, search.budget, update_progress)
        is_useful = within is not None
        if measurements and (row_count := len(measurements[0].counts)) >= MIN_ROWS:
            before, after = measurements
            gain, interval = estimate_gain(objective, before, after, rows, search.seed)
            effect = {"gain": gain, "interval": interval, "rows": row_count}
            effects[name] = {"default": defaults[name], "value": alternatives[name], **effect}
            is_cheaper = (after.tokens, after.calls) < (before.tokens, before.calls)
            is_useful = _is_improvement(objective, name, effects[name]) or (is_useful and is_cheaper)
        if not is_useful:
            configuration = pair[0]

    # The holdout rows test a single change directly, so it needs no significant effect here.
    gains = {name: effects[name]["gain"] for name in changed_names if name in effects}
    if configuration == defaults and max(gains.values(), default=0) > 0:
        name = max(gains, key=gains.__getitem__)
        configuration = configuration | {name: alternatives[name]}
    return configuration, {name: effects[name] for name in objective.search_space if name in effects}


def _is_improvement(objective: Objective, name: str, effect: dict[str, Any]) -> bool:
    """Two prompts get different responses by chance alone, whereas post hoc values share their responses."""
    return bool((effect["interval"][0] if name in objective.prompt_names else effect["gain"]) > 1e-9)


def _find_alternatives(search: Search, best: Hyperparameters, defaults: Hyperparameters) -> Hyperparameters:
    """Return the best value other than the default, for each hyperparameter that has one."""
    measurements = sorted(
        (measurement for trial in search.trials for measurement in trial.stages[trial.row_count]),
        key=lambda measurement: (-len(measurement.counts), -measurement.score),
    )
    configurations = [best, *(measurement.hyperparameters for measurement in measurements)]
    alternatives = {}
    for name, default in defaults.items():
        values = [
            *(configuration[name] for configuration in configurations),
            *search.objective.search_space[name],
        ]
        if other_values := [value for value in values if value != default]:
            alternatives[name] = other_values[0]
    return alternatives


def _allow_budget_share(budget: Budget, budget_fraction: float, share_count: int) -> None:
    remaining_fraction = max(0, budget_fraction - budget.used_fraction)
    budget.set_allowed_fraction(budget.used_fraction + remaining_fraction / share_count)
