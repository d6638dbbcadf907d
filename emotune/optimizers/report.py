"""The result of tuning, and the files that it is written to."""

import csv
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from emotune.optimizers.objectives import Hyperparameters, Measurement, format_hyperparameter_value

FORMAT = 2


@dataclass
class TuningReport:
    """The result of `Tuner.compile`. `print(report)` summarizes it.

    Args:
        metric: The name of the metric.
        start: The initial hyperparameters.
        found: The best hyperparameters on the search rows.
        kept: Whether the returned program has `start` rather than `found`.
        why: The reason for `kept`.
        before: The score of `start` on the holdout rows, which the search did not use.
        after: The score of `found` on the holdout rows.
        gain: `after` minus `before`.
        interval: The 95% interval of `gain`.
        encoder_only: The score on the holdout rows if the encoder decides every row.
        effects: For each hyperparameter, the `gain` of `value` over `default` with the others fixed, its 95%
            `interval`, and the number of search `rows` that measured it.
        lm: The name of the LM, or None if there is none.
        calls_a_row: The mean LM calls per holdout row, for `start` and `found`.
        tokens_a_row: The mean prompt tokens per holdout row, for `start` and `found`.
        searched: The number of rows in the last stage of the search.
        checked: The number of holdout rows.
        in_both: The number of examples excluded during tuning because they are also dev rows.
        lm_calls: The number of LM calls that this run made.
        recalled_calls: The number of calls served from the responses of earlier runs.
        cost: The cost of this run, in dollars, or None if it is unknown.
        seconds: The duration of this run.
        trials: A record for each stage of each trial.
        finalists: The records of the last stage, for every `threshold` and `blend`.
    """

    metric: str
    start: Hyperparameters
    found: Hyperparameters
    kept: bool = True
    why: str = ""
    before: float | None = None
    after: float | None = None
    gain: float | None = None
    interval: list[float] | None = None
    encoder_only: float | None = None
    effects: dict[str, dict[str, Any]] = field(default_factory=dict)
    lm: str | None = None
    calls_a_row: list[float] | None = None
    tokens_a_row: list[float] | None = None
    searched: int = 0
    checked: int = 0
    in_both: int = 0
    lm_calls: int = 0
    recalled_calls: int = 0
    cost: float | None = None
    seconds: float = 0.0
    trials: list[dict[str, Any]] = field(default_factory=list)
    finalists: list[dict[str, Any]] = field(default_factory=list)

    @property
    def knobs(self) -> Hyperparameters:
        """The hyperparameters of the returned program."""
        return self.start if self.kept else self.found

    def __repr__(self) -> str:
        gain = None if self.gain is None else round(self.gain, 3)
        return f"TuningReport(metric={self.metric!r}, kept={self.kept}, gain={gain}, knobs={self.knobs})"

    def __str__(self) -> str:
        trial_count = len({trial["trial"] for trial in self.trials})
        cache_note = f" and {self.recalled_calls:,} stored answers" if self.recalled_calls else ""
        lm_note = f" to {self.lm}" if self.lm else ""
        lines = [
            f"Tried {trial_count} settings on up to {self.searched:,} rows, "
            f"with {self.lm_calls:,} LM calls{lm_note}{cache_note}, in {self.seconds:.0f} s.",
            f"Start: {format_hyperparameters(self.start)}",
            f"Found: {format_hyperparameters(self.found) if self.found != self.start else 'the same'}",
        ][: 3 * bool(self.start)]
        if self.effects:
            lines.append("Effects on the search rows, one hyperparameter at a time:")
        lines += [
            f"  {format_comparison(name, effect)}: {_format_gain(effect['gain'], effect['interval'])}"
            for name, effect in self.effects.items()
        ]
        holdout_description = f"{self.metric} on {self.checked:,} rows that the search did not see"
        if self.found == self.start and self.checked:
            lines.append(f"{holdout_description}: {self.before:.3f}.")
        elif self.gain is not None and self.interval and self.calls_a_row:
            lines.append(
                f"{holdout_description}: {self.before:.3f} to {self.after:.3f}, "
                f"a gain of {_format_gain(self.gain, self.interval)}."
            )
            lines.append("LM calls a row: {:.2f} to {:.2f}.".format(*self.calls_a_row))
        if self.lm and self.encoder_only is not None:
            lines.append(f"The encoder alone scores {self.encoder_only:.3f} on those rows.")
        return "\n".join([*lines, self.why])

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write report.json and, if any trial ran, trials.csv, knobs.png and cost.png.

        Args:
            folder: The output directory, which is created if it is missing.
        """
        from emotune.optimizers import plots  # imports matplotlib

        (path := Path(folder)).mkdir(parents=True, exist_ok=True)
        summary = {name: value for name, value in asdict(self).items() if name not in ("trials", "finalists")}
        (path / "report.json").write_text(
            json.dumps({"format": FORMAT, **summary}, indent=1), encoding="utf-8"
        )
        if not self.trials:
            return
        with (path / "trials.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(self.trials[0]))
            writer.writeheader()
            writer.writerows(
                {name: format_hyperparameter_value(name, value) for name, value in row.items()}
                for row in self.trials
            )
        effects = {format_comparison(name, effect): effect for name, effect in self.effects.items()}
        figure = plots.plot_effects(effects, self.metric)
        figure.savefig(path / "knobs.png")
        figure = plots.plot_cost(self.trials, self.finalists, self._create_holdout_records(), self.metric)
        figure.savefig(path / "cost.png")

    def _create_holdout_records(self) -> list[dict[str, Any]]:
        results = zip(
            (self.before, self.after), self.calls_a_row or (), self.tokens_a_row or (), strict=False
        )
        return [
            {"rows": self.checked, "score": score, "calls_a_row": calls, "tokens_a_row": tokens}
            for score, calls, tokens in results
        ]


def create_trial_record(measurement: Measurement) -> dict[str, Any]:
    statistics = {
        "score": measurement.score,
        "calls_a_row": measurement.calls,
        "tokens_a_row": measurement.tokens,
    }
    return {
        "rows": len(measurement.counts),
        **measurement.hyperparameters,
        **{name: round(value, 4) for name, value in statistics.items()},
    }


def format_comparison(name: str, effect: dict[str, Any]) -> str:
    value, default = (format_hyperparameter_value(name, effect[key]) for key in ("value", "default"))
    return f"{name} {value} against {default}, {effect['rows']:,} rows"


def _format_gain(gain: float, interval: list[float]) -> str:
    return f"{gain:+.3f} (95% interval {interval[0]:+.3f} to {interval[1]:+.3f})"


def format_hyperparameters(hyperparameters: Hyperparameters) -> str:
    return ", ".join(
        f"{name} {format_hyperparameter_value(name, value)}" for name, value in hyperparameters.items()
    )
