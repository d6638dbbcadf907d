"""The search's objectives: a program's score and cost on some rows, for one configuration."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from emotune.core.records import Row
from emotune.lm.execution import run_sync
from emotune.optimizers.scoring import FunctionScorer, Scorer
from emotune.programs.escalation import EVERY_ROW, Escalation
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer

Hyperparameters = dict[str, Any]
SearchSpace = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Measurement:
    """The result of one configuration on some rows.

    `calls` and `tokens` are means per row. `gold_probability` breaks ties between close scores.
    """

    hyperparameters: Hyperparameters
    counts: np.ndarray
    score: float
    calls: float
    tokens: float
    gold_probability: float = 0.0


class Objective:
    """Evaluates configurations of `program`.

    Each configuration of `prompt_names` costs LM calls. The values of `post_hoc_names` are then applied to
    the same responses at no cost.
    """

    post_hoc_names: tuple[str, ...] = ()

    def __init__(
        self,
        program: Any,
        scorer: Scorer,
        search_space: SearchSpace,
        initial_hyperparameters: Hyperparameters,
    ) -> None:
        self.program, self.scorer, self.search_space, self.initial_hyperparameters = (
            program,
            scorer,
            search_space,
            initial_hyperparameters,
        )
        self.prompt_names = [name for name in search_space if name not in self.post_hoc_names]

    @property
    def programs(self) -> Mapping[str, Program]:
        """The programs that are tuned, by the prefix of their hyperparameters' names."""
        return {"": self.program}

    def get_lm_name(self) -> str | None:
        """Return the names of the programs' LMs, or None if no configuration calls one."""
        names = {
            program.lm_name
            for prefix, program in self.programs.items()
            if not isinstance(program, Recognizer)
            or program.escalation.threshold
            or f"{prefix}threshold" in self.search_space
        }
        return ", ".join(sorted(names)) or None

    def get_encoder_only_hyperparameters(self) -> Hyperparameters:
        """Return the values under which the encoder decides every row, or {} if it has no prediction."""
        return {
            f"{prefix}threshold": 0.0
            for prefix, program in self.programs.items()
            if isinstance(program, Recognizer) and program.uses_encoder
        }

    def create_variant(self, hyperparameters: Hyperparameters) -> Any:
        return copy.copy(self.program).set_hyperparameters(hyperparameters)

    def evaluate(self, hyperparameters: Hyperparameters, rows: list[Row]) -> list[Measurement]:
        """Return a measurement for each combination of the post hoc values not set in `hyperparameters`."""
        results = self.create_variant(hyperparameters).predict_many(rows)
        costs = np.array([(result.lm_calls, result.prompt_tokens) for result in results])
        return [self._create_measurement(hyperparameters, self._compute_counts(rows, results), costs)]

    def sort_by_informativeness(self, rows: list[Row]) -> list[Row]:
        return rows

    def reset_unused_hyperparameters(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        """Return an equivalent configuration in which values with no effect are the initial ones."""
        return hyperparameters

    def _compute_counts(self, rows: list[Row], results: Sequence[Any]) -> np.ndarray:
        return np.array(list(map(self.scorer.compute_counts, rows, results, strict=True)), float)

    def _create_measurement(
        self,
        hyperparameters: Hyperparameters,
        counts: np.ndarray,
        costs: np.ndarray,
        gold_probability: float = 0.0,
    ) -> Measurement:
        calls, tokens = costs.mean(axis=0).tolist()
        return Measurement(
            hyperparameters,
            counts,
            float(self.scorer.compute_score(counts.sum(axis=0))),
            calls,
            tokens,
            gold_probability,
        )


class LabellingObjective(Objective):
    """Calls the LM once per row, then recomputes the prediction for each `threshold` and `blend`."""

    post_hoc_names = ("threshold", "blend")
    program: Recognizer

    def evaluate(self, hyperparameters: Hyperparameters, rows: list[Row]) -> list[Measurement]:
        program: Recognizer = self.create_variant(hyperparameters)
        thresholds, blends = (
            [hyperparameters[name]]
            if name in hyperparameters
            else self.search_space.get(name, [getattr(program.escalation, name)])
            for name in self.post_hoc_names
        )
        keys, escalation = list(map(program.get_deduplication_key, rows)), Escalation(max(thresholds), 0)
        batch = run_sync(program.recognize(keys, escalation, explain=False, on_result=lambda *_: None))
        outcomes = batch.outcomes
        costs = np.zeros((len(rows), 2))
        for index, outcome in outcomes.items():
            costs[index] = outcome.calls, outcome.prompt_tokens

        encoder_results: list[Any] = []
        batch.emit_encoder_results((), lambda _, result: encoder_results.append(result))
        counts = {None: self._compute_counts(rows, encoder_results)}
        for blend in blends:
            results = encoder_results.copy()
            for index in outcomes:
                results[index] = batch.build_lm_result(index, Escalation(1, blend))
            counts[blend] = self._compute_counts(rows, results)

        gold_probability, measurements = self._compute_gold_probability(rows, outcomes), []
        for threshold, blend in product(thresholds, blends):
            escalation_mask = Escalation(threshold, blend).compute_mask(batch.probabilities)[:, None]
            post_hoc_values = {"threshold": threshold, "blend": blend}
            configuration = hyperparameters | {
                name: value for name, value in post_hoc_values.items() if name in self.search_space
            }
            combined_counts = np.where(escalation_mask, counts[blend], counts[None])
            measurements.append(
                self._create_measurement(
                    configuration, combined_counts, costs * escalation_mask, gold_probability
                )
            )
        return measurements

    def sort_by_informativeness(self, rows: list[Row]) -> list[Row]:
        """Sort `rows` by the encoder's margin for the gold label. Prompts differ most where it is small."""
        probabilities = self.program.encode(
            list(map(self.program.get_deduplication_key, rows))
        ).probabilities.clip(1e-9)
        gold = np.array([[name in row.labels for name in self.program.labels] for row in rows])
        margins = np.log((probabilities * gold).max(axis=1) / (probabilities * ~gold).max(axis=1).clip(1e-9))
        return [rows[index] for index in np.argsort(np.abs(margins), kind="stable")]

    def reset_unused_hyperparameters(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        if hyperparameters.get("threshold") != 0:
            return hyperparameters
        return self.initial_hyperparameters | {
            name: hyperparameters[name] for name in ("threshold", "context") if name in hyperparameters
        }

    def _compute_gold_probability(self, rows: list[Row], outcomes: Mapping[int, Any]) -> float:
        """Return the LM's mean gold-label probability, which on few rows varies less than accuracy."""
        if isinstance(self.scorer, FunctionScorer):  # a custom metric may not reward the gold label
            return 0.0
        choices = {index: outcome.value for index, outcome in sorted(outcomes.items()) if outcome.value}
        probabilities = (
            (choice.scores or {choice.label: 1}).get(label, 0)
            for index, choice in choices.items()
            for label in rows[index].labels
        )
        return sum(probabilities) / len(rows)


def format_hyperparameter_value(name: str, value: Any) -> Any:
    return "all" if name.endswith("threshold") and value == EVERY_ROW else value
