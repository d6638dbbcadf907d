"""Probabilities for the user's labels in a frozen space: a prior, corrected by a head fitted to examples."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from emotune.core.labels import LabelSet
from emotune.core.records import Row
from emotune.core.starter_rows import starter_rows
from emotune.spaces.heads.context_weighting import (
    DEFAULT_CONTEXT_WEIGHTS,
    apply_context,
    pack_context_parameters,
)
from emotune.spaces.heads.zero_shot import ZeroShotHead, has_descriptive_text
from emotune.spaces.space import Space, softmax

FittedArrays = Mapping[str, np.ndarray]  # its keys are persisted in the cache and in saved programs
CONTEXT_PARAMETERS_KEY = "carry"
DEFAULT_MULTI_LABEL_THRESHOLD = 0.3
_BATCH_SIZE = 1024
_KERNEL_GAMMA = 1.5


class Classifier:
    """Maps vectors to probabilities for `labels`. Without `fitted`, from `fit_head`, they are the prior."""

    def __init__(self, space: Space, labels: LabelSet, fitted: FittedArrays | None = None) -> None:
        self.space, self.labels, self.fitted = space, labels, fitted
        self.head = space.find_head(labels)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Compute in float64 and round to float32, since a product's last bit depends on the batch."""
        batches = [
            self._predict_batch(vectors[start : start + _BATCH_SIZE].astype(float)).astype(np.float32)
            for start in range(0, len(vectors), _BATCH_SIZE)
        ]
        return np.vstack(batches or [np.empty((0, len(self.labels)), np.float32)])

    def classify_rows(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's vector, and its probabilities given its earlier turns."""
        vectors = self.space.encode(texts := collect_distinct_texts(rows))
        text_probabilities = self(vectors)
        indexes_by_text = {text: index for index, text in enumerate(texts)}
        text_indexes = [indexes_by_text[row.text] for row in rows]
        probabilities = text_probabilities[text_indexes]
        if context_indexes := [index for index, row in enumerate(rows) if row.context]:
            probabilities[context_indexes] = apply_context(
                self.context_parameters,
                [rows[index] for index in context_indexes],
                dict(zip(texts, text_probabilities, strict=True)),
            )
        return vectors[text_indexes], probabilities

    def predict_multi_label(self, vectors: np.ndarray) -> np.ndarray:
        """Return a boolean array of shape (texts, labels): whether each label exceeds its threshold."""
        if self.fitted:
            return self(vectors) > self.fitted["thresholds"]
        if self.head and self.head.thresholds is not None:
            return self.head.compute_multi_label_probabilities(vectors) > self.head.thresholds
        return self(vectors) > DEFAULT_MULTI_LABEL_THRESHOLD

    @property
    def is_calibrated(self) -> bool:
        return bool(self.fitted["held_out"]) if self.fitted else self.head is not None

    @cached_property
    def context_parameters(self) -> np.ndarray:
        if self.fitted and CONTEXT_PARAMETERS_KEY in self.fitted:
            return self.fitted[CONTEXT_PARAMETERS_KEY]
        if not self.fitted and self.head and self.head.carry is not None:
            return self.head.carry
        texts = [row.text for name in ("goemotions", "filler") for row in starter_rows(name)[::3]]
        means = self(self.space.encode_constants(texts)).mean(axis=0)
        return pack_context_parameters(DEFAULT_CONTEXT_WEIGHTS, np.zeros(len(self.labels)), means)

    def _predict_batch(self, vectors: np.ndarray) -> np.ndarray:
        if not self.fitted:
            return self._predict_prior(vectors)
        landmarks, weights = self._regression_arrays
        estimates = compute_kernel(self.space.compute_features(vectors), landmarks) @ weights
        features = compute_stacking_features(self._predict_prior(vectors), estimates)
        return softmax(np.tensordot(self.fitted["mix"], features, 1) + self.fitted["bias"])

    def _predict_prior(self, vectors: np.ndarray) -> np.ndarray:
        if self.head:
            return self.head(vectors)
        if self._zero_shot_head:
            return self._zero_shot_head(vectors, self.space.compute_features(vectors))
        return np.full((len(vectors), len(self.labels)), 1 / len(self.labels), np.float32)

    @cached_property
    def _regression_arrays(self) -> list[np.ndarray]:
        assert self.fitted
        return [self.fitted[name].astype(float) for name in ("landmarks", "weights")]

    @cached_property
    def _zero_shot_head(self) -> ZeroShotHead | None:
        return ZeroShotHead(self.space, self.labels) if any(map(has_descriptive_text, self.labels)) else None


def compute_kernel(features: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return the RBF kernel matrix of two sets of unit vectors."""
    return np.exp(_KERNEL_GAMMA * (features @ landmarks.T - 1))


def compute_stacking_features(prior: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """Return the features that a fitted head combines, with shape (features, texts, labels).

    `estimates` concatenates two regressions on the examples: of their gold labels, and of their prior.
    The residual of the second is the part of `prior` that the examples do not explain.
    """
    label_estimates, prior_estimates = np.hsplit(estimates, 2)
    residual = prior - prior_estimates
    combined = (label_estimates + residual / 2).clip(0)
    return np.array([label_estimates, residual, np.log(prior + 0.01), np.log(combined + 0.03)])


def collect_distinct_texts(rows: Sequence[Row]) -> list[str]:
    """Return the distinct texts of `rows` and of their earlier turns."""
    context_texts = [turn.text for row in rows for turn in row.context]
    return list(dict.fromkeys([row.text for row in rows] + context_texts))
