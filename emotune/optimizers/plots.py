"""A tuning report's plots: each hyperparameter's effect, and the score against the cost."""

from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any

from matplotlib.figure import Figure

type TrialRecords = list[dict[str, Any]]

_COST_TITLES = {"calls_a_row": "LM calls a row", "tokens_a_row": "prompt tokens a row"}


def plot_effects(effects: dict[str, dict[str, Any]], metric: str) -> Figure:
    """Plot each gain with its interval. `effects` maps an axis label to a value of `TuningReport.effects`."""
    figure = Figure((8, 1.2 + 0.45 * max(1, len(effects))), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="grey", linewidth=1)
    for index, effect in enumerate(effects.values()):
        axes.plot(effect["interval"], [index, index], "|-", effect["gain"], index, "o", color="C0")
    axes.set_yticks(range(len(effects)), list(effects))
    axes.set(xlabel=f"gain in {metric}, with its 95% interval", ylim=(max(1, len(effects)) - 0.5, -0.5))
    return figure


def plot_cost(
    trials: TrialRecords, finalists: TrialRecords, holdout_records: TrialRecords, metric: str
) -> Figure:
    """Plot the score against LM calls and prompt tokens.

    `holdout_records` is empty, or has the holdout results of the initial and the best configuration.
    """
    figure = Figure((10, 4), layout="constrained")
    early_records = [record for record in trials if record["rows"] < finalists[0]["rows"]]
    for axes, (unit, title) in zip(figure.subplots(1, 2, sharey=True), _COST_TITLES.items(), strict=True):
        for row_count, records in groupby(early_records + finalists, key=itemgetter("rows")):
            costs, scores = zip(*sorted(map(itemgetter(unit, "score"), records)), strict=True)
            [dots] = axes.plot(costs, scores, ".", alpha=0.5, label=f"settings on {row_count} rows")
        best_scores = list(accumulate(scores, max))
        axes.step(
            costs, best_scores, where="post", color=dots.get_color(), label="the best of those at a cost"
        )
        for record, name, marker in zip(holdout_records, ("start", "found"), "s*", strict=False):
            label = f"{name}, on {record['rows']} unseen rows"
            axes.plot(record[unit], record["score"], marker, markersize=11, label=label)
        axes.set(xlabel=title, ylabel=metric)
    axes.legend(fontsize="small")
    return figure
