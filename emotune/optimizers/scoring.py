"""Metrics as per-row counts that can be summed, so that stored results are cheap to combine and resample."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dspy
import numpy as np

from emotune.core.errors import InputError
from emotune.core.records import Row

LABEL_METRICS = ("accuracy", "macro_f1", "weighted_f1")
_RESAMPLE_COUNT = 2000
_CACHE_KEY_FIELDS = (
    "emotion",
    "confidence",
    "decided_by",
    "reply",
    "review",
    "error",
    "lm_calls",
    "prompt_tokens",
)


class Scorer:
    """Scores accuracy. A row's counts are its score and 1, so their sums give the mean."""

    def __init__(self, name: str) -> None:
        self.name = name

    def compute_counts(self, row: Row, result: dspy.Prediction) -> Sequence[float]:
        return set(row.labels) == set(result.emotions), 1

    def compute_score(self, sums: np.ndarray) -> np.ndarray:
        return sums[..., 0] / sums[..., 1]

    def estimate_gain_interval(
        self, before: np.ndarray, after: np.ndarray, units: Sequence[str], seed: int
    ) -> list[float]:
        """Return the 95% paired bootstrap interval of the gain. Rows of one unit are resampled together."""
        unique_units, unit_indices = np.unique(np.array(units, object), return_inverse=True)
        uniform_probabilities = np.full(len(unique_units), 1 / len(unique_units))
        weights = np.random.default_rng(seed).multinomial(
            len(unique_units), uniform_probabilities, _RESAMPLE_COUNT
        )[:, unit_indices]
        gains = self.compute_score(weights @ after) - self.compute_score(weights @ before)
        return np.percentile(gains, [2.5, 97.5]).tolist()


class F1Scorer(Scorer):
    """Scores F1. A row's counts are its gold, predicted and true positive indicators for each label."""

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        self.name, self.labels = name, labels

    def compute_counts(self, row: Row, result: dspy.Prediction) -> Sequence[float]:
        gold, predicted = set(row.labels), set(result.emotions)
        return [label in group for group in (gold, predicted, gold & predicted) for label in self.labels]

    def compute_score(self, sums: np.ndarray) -> np.ndarray:
        gold, predicted, true_positives = np.split(sums, 3, axis=-1)
        weights = gold if self.name == "weighted_f1" else gold + predicted > 0
        return np.average(2 * true_positives / (gold + predicted).clip(1), axis=-1, weights=weights)


class FunctionScorer(Scorer):
    """Calls a DSPy metric. Each example also has the row's `user_fields`, if it was given as a mapping."""

    def __init__(self, metric: Callable[..., Any], user_fields: Mapping[Row, Any]) -> None:
        self.name, self.metric, self.user_fields = (
            getattr(metric, "__name__", type(metric).__name__),
            metric,
            user_fields,
        )
        required = [
            parameter
            for parameter in inspect.signature(metric).parameters.values()
            if parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        ]
        self._extra_arguments = [None] * (len(required) - 2)  # `trace`, and GEPA's two arguments
        self._scores: dict[tuple[Any, ...], float] = {}

    def compute_counts(self, row: Row, result: dspy.Prediction) -> Sequence[float]:
        key = (row, *result.emotions, *map(result.get, _CACHE_KEY_FIELDS))
        if key not in self._scores:
            self._scores[key] = self.call_metric(self._create_example(row), result)
        return self._scores[key], 1

    def call_metric(self, example: dspy.Example, prediction: Any) -> float:
        return self._parse_score(self.metric(example, prediction, *self._extra_arguments))

    def _create_example(self, row: Row) -> dspy.Example:
        if row.reply or not row.labels:
            fields: dict[str, Any] = {"message": row.text, "text": row.text, "reply": row.reply}
        else:
            fields = {"text": row.text, "label": row.labels[0], "emotion": row.labels[0]}
            fields |= {"emotions": list(row.labels), "speaker": row.speaker}
        row_fields = self.user_fields.get(row, {})
        return dspy.Example({"context": list(map(str, row.context)), **dict(row_fields.items()), **fields})

    def _parse_score(self, score: Any) -> float:
        try:
            number = float(score["score"] if isinstance(score, Mapping) else score)
        except TypeError, ValueError, KeyError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(
                f"The metric {self.name} must return a finite number or a bool, got {type(score).__name__}."
            )
        return number


def create_scorer(metric: Any, labels: Sequence[str], user_fields: Mapping[Row, Any]) -> Scorer:
    if callable(metric):
        return FunctionScorer(metric, user_fields)
    return Scorer(metric) if metric == "accuracy" else F1Scorer(metric, labels)
