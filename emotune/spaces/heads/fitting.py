"""Fitting of a head to examples: kernel ridge regression, stacked with the prior.

Ridge regression has closed-form leave-one-out estimates. Every other parameter is fitted to those, so no
example is scored by a model that was trained on it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg, optimize

from emotune.core.records import Row
from emotune.spaces.heads.classifier import (
    DEFAULT_MULTI_LABEL_THRESHOLD,
    Classifier,
    FittedArrays,
    compute_kernel,
    compute_stacking_features,
)
from emotune.spaces.heads.context_weighting import (
    DEFAULT_CONTEXT_WEIGHTS,
    compute_context_features,
    pack_context_parameters,
)
from emotune.spaces.space import softmax

MIN_CONTEXT_ROWS = 200  # with fewer, the default context weights are used
_MAX_LANDMARKS = 3000  # with more examples, the regression uses the Nystrom approximation
_MAX_HOLDOUT_ROWS = 4000
_BATCH_SIZE = 1024
_RIDGE_PENALTY = 1.0
_STACKING_PRIOR_MEAN = np.array([4.0, 2.0, 0.3, 0.7])  # dominates if there are few held-out rows
_STACKING_PRIOR_DEVIATION = np.array([2.0, 1.5, 0.25, 0.4])
_CONTEXT_PRIOR_DEVIATION = np.array([0.05, 0.3, 0.2])
_RARE_LABEL_BIAS_SCALE = 0.25
_EXTRA_BIAS_SCALES = (0.0, 0.1, 0.2, 0.3, 0.4)


def fit_head(
    prior: Classifier, vectors: np.ndarray, targets: np.ndarray
) -> tuple[FittedArrays, dict[int, np.ndarray]]:
    """Return the head's arrays, and the leave-one-out probabilities by example index.

    `targets` has a row for each distinct text: a distribution over its gold labels.
    """
    features, prior_probabilities = prior.space.compute_features(vectors), prior(vectors)
    order = np.random.default_rng(0).permutation(len(targets))
    landmarks = features[_sample_landmarks(targets, order)]
    # A label's only example is not held out, since no example of that label would remain.
    holdout = order[targets[order] @ ((targets > 0).sum(axis=0) > 1) > 0][:_MAX_HOLDOUT_ROWS]
    weights, estimates = _fit_kernel_ridge(
        features, landmarks, np.hstack([targets, prior_probabilities]), holdout
    )

    stacking_features = compute_stacking_features(prior_probabilities[holdout], estimates)
    stacking_weights = fit_feature_weights(
        stacking_features, targets[holdout], _STACKING_PRIOR_MEAN, _STACKING_PRIOR_DEVIATION
    )
    bias = -_RARE_LABEL_BIAS_SCALE * np.log(targets.sum(axis=0) + 1)
    logits = np.tensordot(stacking_weights, stacking_features, 1) + bias
    inverse_temperature = fit_inverse_temperature(logits, targets[holdout])
    holdout_probabilities = softmax(inverse_temperature * logits)
    fitted = {
        "landmarks": landmarks,
        "weights": np.ascontiguousarray(weights, np.float32),
        "mix": (inverse_temperature * stacking_weights).astype(np.float32),
        "bias": (inverse_temperature * bias).astype(np.float32),
        "thresholds": fit_thresholds(holdout_probabilities, targets[holdout] > 0),
        "held_out": np.array(len(holdout)),
    }
    return fitted, dict(zip(holdout.tolist(), holdout_probabilities, strict=True))


def fit_context_parameters(
    rows: Sequence[Row], probabilities_by_text: Mapping[str, np.ndarray], targets: np.ndarray
) -> np.ndarray:
    """Fit the weights of earlier turns. `probabilities_by_text` must be out-of-sample predictions."""
    means = np.mean(list(probabilities_by_text.values()), axis=0)
    features = compute_context_features(rows, probabilities_by_text, means)
    weights = fit_feature_weights(features, targets, DEFAULT_CONTEXT_WEIGHTS, _CONTEXT_PRIOR_DEVIATION)
    logits = np.tensordot(weights, features, 1)
    bias = fit_rare_label_bias(logits, targets)
    inverse_temperature = fit_inverse_temperature(logits + bias, targets)
    return pack_context_parameters(inverse_temperature * weights, inverse_temperature * bias, means)


def fit_rare_label_bias(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return a bias towards rare labels. Its scale is penalized, so that only a clear gain selects one."""
    rarity = -np.log(softmax(logits).sum(axis=0) + 1)

    def score_scale(scale: float) -> float:
        return _sum_accuracy_and_macro_f1(logits + scale * rarity, targets) - scale / len(logits) ** 0.5

    return max(_EXTRA_BIAS_SCALES, key=score_scale) * rarity


def _sum_accuracy_and_macro_f1(logits: np.ndarray, targets: np.ndarray) -> float:
    predictions = np.eye(logits.shape[1])[logits.argmax(axis=1)]
    true_positives = (predictions * targets).sum(axis=0)
    f1 = 2 * true_positives / (predictions + targets).sum(axis=0).clip(1)
    return float(true_positives.sum() / len(logits) + f1.mean())


def fit_inverse_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """Return the factor on `logits` that calibrates the top label's probability."""
    is_correct = targets[np.arange(len(logits)), logits.argmax(axis=1)] > 0

    def compute_loss(log_factor: float) -> float:
        confidence = softmax(np.exp(log_factor) * logits.astype(float)).max(axis=1).clip(1e-6, 1 - 1e-6)
        return float(-np.log(np.where(is_correct, confidence, 1 - confidence)).sum() + 4 * log_factor**2)

    return float(np.exp(optimize.minimize_scalar(compute_loss, bounds=(-2, 2), method="bounded").x))


def fit_thresholds(probabilities: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Return each label's F1-optimal threshold, shrunk towards a shared one if it has few positive rows."""
    if not len(gold):
        return np.full(gold.shape[1], DEFAULT_MULTI_LABEL_THRESHOLD)
    grid, support = np.arange(0.05, 0.7, 0.01), gold.sum(axis=0)
    masks = (probabilities > threshold for threshold in grid)
    f1 = np.array([2 * (mask & gold).sum(axis=0) / (mask.sum(axis=0) + support).clip(1) for mask in masks])
    smoothed_f1 = softmax(-((grid[:, None] - grid) ** 2) / (2 * 0.04**2)) @ f1
    label_thresholds = grid[smoothed_f1.argmax(axis=0)]
    shared_threshold = grid[smoothed_f1.mean(axis=1).argmax()]
    label_weight = support / (support + 20)
    return label_weight * label_thresholds + (1 - label_weight) * shared_threshold


def _sample_landmarks(targets: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return example indexes, round-robin by label, so that all examples of a rare label are included."""
    labels = targets[order].argmax(axis=1)
    ranks = np.empty(len(order))
    for label in np.unique(labels):
        ranks[labels == label] = np.arange((labels == label).sum())
    return order[np.argsort(ranks, kind="stable")[:_MAX_LANDMARKS]]


def _fit_kernel_ridge(
    features: np.ndarray, landmarks: np.ndarray, values: np.ndarray, holdout: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights of `landmarks`, and the leave-one-out estimates of `values[holdout]`."""
    gram = _RIDGE_PENALTY * compute_kernel(landmarks, landmarks).astype(float) + 1e-3 * np.eye(len(landmarks))
    moments = np.zeros((len(landmarks), values.shape[1]))
    for start in range(0, len(features), _BATCH_SIZE):
        kernel = compute_kernel(features[start : start + _BATCH_SIZE], landmarks).astype(float)
        gram = linalg.blas.dsyrk(1.0, kernel.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
        moments += kernel.T @ values[start : start + _BATCH_SIZE]
    factor = linalg.cholesky(gram, lower=True, overwrite_a=True)
    weights = linalg.cho_solve((factor, True), moments)
    estimates = np.empty((len(holdout), values.shape[1]))
    for start in range(0, len(holdout), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        kernel = compute_kernel(features[holdout[batch]], landmarks).astype(float)
        leverage = (linalg.solve_triangular(factor, kernel.T, lower=True) ** 2).sum(axis=0)[:, None]
        estimates[batch] = (kernel @ weights - leverage * values[holdout[batch]]) / (1 - leverage)
    return weights, estimates


def fit_feature_weights(
    features: np.ndarray, targets: np.ndarray, prior_mean: np.ndarray, prior_deviation: np.ndarray
) -> np.ndarray:
    """Return the non-negative MAP weight of each of `features`, under a Gaussian prior."""

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(np.tensordot(weights, features, 1))
        z_scores = (weights - prior_mean) / prior_deviation
        loss = -(targets * np.log(probabilities + 1e-12)).sum() + z_scores @ z_scores / 2
        return loss, np.tensordot(features, probabilities - targets, 2) + z_scores / prior_deviation

    bounds = [(0, None)] * len(prior_mean)
    result = optimize.minimize(
        compute_loss_and_gradient, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds
    )
    return np.asarray(result.x)
