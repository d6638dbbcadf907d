"""Calibrated label probabilities from one pass of the embedded LM: its label scores and its hidden state."""

from collections.abc import Mapping

import numpy as np

from emotune.core.labels import LabelSet
from emotune.core.records import Row
from emotune.spaces.heads.classifier import compute_kernel
from emotune.spaces.space import normalize_vectors, softmax

# The weights and the penalty were chosen on the dev rows of the evaluation suite.
_SCORE_WEIGHT = 0.21  # an inverse temperature, since the LM's own scores are far too confident
_STACKING_PRIOR_MEAN = np.array([8.5, 0.09])  # the weights of the regression and of the log scores
_STACKING_PRIOR_DEVIATION = np.array([1.5, 0.02])
_RIDGE_PENALTY = 3.0
_POOLING_FACTOR = 1.35  # a geometric mean of two calibrated distributions would be underconfident
_PRIOR_EXAMPLE_COUNT = 4  # with fewer examples a label, the log scores get about their unfitted weight


class HiddenStateHead:
    """An output is the LM's score for each label, followed by its hidden state.

    With `example_outputs`, kernel ridge regression on the hidden states is stacked with the scores, and the
    weights of the two are fitted to the regression's leave-one-out estimates.
    """

    def __init__(
        self, labels: LabelSet, example_outputs: Mapping[Row, np.ndarray] | None = None, identity: str = ""
    ) -> None:
        self.identity, self._label_count = identity, len(labels)
        self._is_fitted = len({row.labels for row in example_outputs or ()}) > 1
        if example_outputs and self._is_fitted:
            targets = np.array([[name in row.labels for name in labels.names] for row in example_outputs])
            self._fit(
                np.array(list(example_outputs.values()), float), targets / targets.sum(1, keepdims=True)
            )

    def __call__(self, output: np.ndarray) -> list[float]:
        log_scores, hidden_states = self._split_outputs(output[None].astype(float))
        logits = _SCORE_WEIGHT * log_scores
        if self._is_fitted:
            estimates = compute_kernel(self._standardize(hidden_states), self._landmarks) @ self._weights
            logits = np.tensordot(self._stacking_weights, [estimates, log_scores], 1)
        return list(softmax(_POOLING_FACTOR * logits)[0].tolist())

    def _fit(self, outputs: np.ndarray, targets: np.ndarray) -> None:
        from emotune.spaces.heads.fitting import fit_feature_weights  # imports scipy

        log_scores, hidden_states = self._split_outputs(outputs)
        self._mean, self._deviation = hidden_states.mean(axis=0), hidden_states.std(axis=0) + 1e-6
        self._landmarks = self._standardize(hidden_states)
        # A label with no examples gets an estimate of 0, which is the mean of the others.
        has_examples = targets.any(axis=0)
        centred_targets = targets - has_examples / has_examples.sum()
        kernel = compute_kernel(self._landmarks, self._landmarks)
        inverse = np.linalg.inv(kernel + _RIDGE_PENALTY * np.eye(len(kernel)))
        self._weights = inverse @ centred_targets
        holdout_estimates = centred_targets - self._weights / np.diag(inverse)[:, None]
        prior_mean = _STACKING_PRIOR_MEAN.copy()
        shrinkage = 1 / (1 + (len(targets) / self._label_count / _PRIOR_EXAMPLE_COUNT) ** 2)
        prior_mean[1] += shrinkage * (_SCORE_WEIGHT - prior_mean[1])
        self._stacking_weights = fit_feature_weights(
            np.array([holdout_estimates, log_scores]), targets, prior_mean, _STACKING_PRIOR_DEVIATION
        )

    def _split_outputs(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, hidden_states = np.hsplit(outputs, [self._label_count])
        return np.log(scores.clip(1e-12)), hidden_states

    def _standardize(self, hidden_states: np.ndarray) -> np.ndarray:
        return normalize_vectors((hidden_states - self._mean) / self._deviation)
