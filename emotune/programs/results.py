"""A program's result for a row, and the batch from which a labelling program builds its results."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import dspy
import numpy as np

from emotune.core.records import LM_FAILED, Row
from emotune.lm.client.labels import LabelPrediction
from emotune.lm.client.outcome import Outcome
from emotune.lm.rehearsal import NOT_SENT
from emotune.programs.escalation import Escalation

NOT_ENGLISH = "not English"
UNSURE = "unsure"
_REPR_FIELDS = ("emotion", "reply", "confidence", "decided_by", "style", "review", "error")

type Demos = list[dspy.Example]
type OnResult = Callable[[int, dspy.Prediction], object]


@Mapping.register  # pandas and Polars then read a list of results as rows, and not as lists of field names
class RowResult(dspy.Prediction):
    """A `dspy.Prediction` whose repr shows only the main fields. `toDict()` returns them all."""

    def __repr__(self) -> str:
        values = {name: self[name] for name in _REPR_FIELDS if self.get(name) is not None}
        if "confidence" in values:
            values["confidence"] = round(values["confidence"], 3)
        return f"RowResult({', '.join(f'{name}={value!r}' for name, value in values.items())})"


def build_label_result(**fields: Any) -> dspy.Prediction:
    """Return a labelling result with `fields`, and an empty value for each other field."""
    return RowResult(
        {
            "emotion": None,
            "emotions": [],
            "confidence": None,
            "probabilities": {},
            "candidates": [],
            "demos": [],
            "votes": {},
            "decided_by": None,
            "overruled": None,
            "review": None,
            "error": None,
            "lm_calls": 0,
            "prompt_tokens": 0,
            **fields,
        }
    )


def build_reply_result(**fields: Any) -> dspy.Prediction:
    """Return a reply result with `fields`, and an empty value for each other field."""
    defaults: dict[str, Any] = {"reply": "", "emotions": {}, "demos": [], "lm_calls": 0, "prompt_tokens": 0}
    return RowResult({**defaults, "style": None, "review": None, "error": None, **fields})


def copy_result(result: dspy.Prediction) -> dspy.Prediction:
    """Return the result for a duplicate row, which cost nothing."""
    return RowResult({name: copy(value) for name, value in result.items()}, lm_calls=0, prompt_tokens=0)


@dataclass
class EncodedBatch:
    """The encoder's output for `rows`. The method's later steps fill in the other fields, by row index."""

    rows: list[Row]
    vectors: np.ndarray
    probabilities: np.ndarray
    present: list[Any]  # for each row, a mask of its labels under `multi_label`, or else None
    label_names: list[str]
    min_confidence: float
    uses_encoder: bool  # whether `probabilities` affect the rows that an LM sees
    has_encoder_fallback: bool = False  # whether a row that the LM fails keeps the encoder's result

    candidates: list[list[str]] = field(init=False, default_factory=list)
    demos: dict[int, Demos] = field(init=False, default_factory=dict)
    votes: dict[int, dict[str, int]] = field(init=False, default_factory=dict)
    outcomes: dict[int, Outcome[LabelPrediction]] = field(init=False, default_factory=dict)
    foreign_indices: set[int] = field(init=False, default_factory=set)  # rows that the encoder cannot read

    def select_rows(self, indices: list[int]) -> EncodedBatch:
        return replace(
            self,
            rows=[self.rows[index] for index in indices],
            vectors=self.vectors[indices],
            probabilities=self.probabilities[indices],
            present=[self.present[index] for index in indices],
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, indices: slice) -> EncodedBatch:
        return self.select_rows(list(range(len(self))[indices]))

    @staticmethod
    def concatenate(batches: list[EncodedBatch]) -> EncodedBatch:
        """Join the fields that `select_rows` splits."""
        return replace(
            batches[0],
            rows=[row for batch in batches for row in batch.rows],
            vectors=np.concatenate([batch.vectors for batch in batches]),
            probabilities=np.concatenate([batch.probabilities for batch in batches]),
            present=[mask for batch in batches for mask in batch.present],
        )

    def find_top_labels(self, count: int) -> list[list[str]]:
        rankings = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :count].tolist()
        return [[self.label_names[label] for label in ranking] for ranking in rankings]

    def emit_encoder_results(self, escalated: Collection[int], on_result: OnResult) -> None:
        """Call `on_result` with the encoder's result for each row that is not in `escalated`."""
        escalated = set(escalated)
        for index, label in enumerate(self.probabilities.argmax(axis=1).tolist()):
            if index not in escalated:
                fields = {"decided_by": "encoder", **self._get_explanation(index)}
                on_result(index, self._build_result(index, self.probabilities[index], label, fields))

    def build_lm_result(self, index: int, escalation: Escalation) -> dspy.Prediction:
        outcome = self.outcomes[index]
        fields = self._get_explanation(index)
        fields |= {"lm_calls": outcome.calls, "prompt_tokens": outcome.prompt_tokens}
        if (prediction := outcome.value) is None:
            return self._build_failure_result(index, str(outcome.error), fields)
        scores, uses_encoder = prediction.scores, self.uses_encoder and index not in self.foreign_indices
        probabilities, label = escalation.blend_prediction(
            self.probabilities[index] if uses_encoder else None,
            np.array([scores[name] for name in self.label_names]) if scores else None,
            self.label_names.index(prediction.label),
        )
        fields |= {"votes": self.votes.get(index, {}), "decided_by": "lm"}
        if uses_encoder and label != (encoder_label := int(self.probabilities[index].argmax())):
            fields["overruled"] = self.label_names[encoder_label]
        return self._build_result(index, probabilities, label, fields)

    def _build_failure_result(self, index: int, error: str, fields: dict[str, Any]) -> dspy.Prediction:
        if not self.has_encoder_fallback or error == NOT_SENT or index in self.foreign_indices:
            return build_label_result(error=error, **fields)
        probabilities, fields = self.probabilities[index], fields | {"decided_by": "encoder"}
        result = self._build_result(index, probabilities, int(probabilities.argmax()), fields)
        reasons = f"{LM_FAILED}: {error.removeprefix('LM: ')}", result["review"]
        result["review"] = "; ".join(filter(None, reasons))
        return result

    def _get_explanation(self, index: int) -> dict[str, Any]:
        if index in self.foreign_indices:
            return {}
        return {"candidates": self.candidates[index], "demos": self.demos.get(index, [])}

    def _build_result(
        self, index: int, probabilities: np.ndarray | None, label: int, fields: dict[str, Any]
    ) -> dspy.Prediction:
        """`probabilities` is None if neither the encoder nor the LM measured any."""
        names = self.label_names
        emotions, confidence = [names[label]], 0.0
        if probabilities is not None:
            values = probabilities.tolist()
            fields["confidence"] = confidence = values[label]
            fields["probabilities"] = dict(zip(names, values, strict=True))
            if (label_mask := self.present[index]) is not None and index not in self.foreign_indices:
                ranking = sorted(np.flatnonzero(label_mask).tolist(), key=values.__getitem__, reverse=True)
                emotions += [names[other] for other in ranking if other != label]
        if confidence >= self.min_confidence:
            return build_label_result(emotion=emotions[0], emotions=emotions, **fields)
        if probabilities is None:
            return build_label_result(review=f"{UNSURE}: the LM gives no confidence", **fields)
        return build_label_result(review=f"{UNSURE}: confidence is under {self.min_confidence:g}", **fields)
