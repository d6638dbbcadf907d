"""Adjustment of a turn's label probabilities by the earlier turns, since emotions persist in a conversation.

Each turn is encoded once, independently. The probabilities of the speaker's earlier turns and those of the
other speakers are averaged separately, with exponential decay. Each average contributes its log ratio to the
labels' mean probabilities.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from emotune.core.records import Row
from emotune.spaces.space import softmax

# The weights of the current turn, the same speaker's earlier turns and other speakers' turns, unless fitted.
DEFAULT_CONTEXT_WEIGHTS = np.array([1.0, 0.6, 0.15])
DEFAULT_CONTEXT_TURNS = 10
_DECAY = 0.8


def pack_context_parameters(weights: np.ndarray, bias: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return a row for each label: the three `weights`, its bias and its mean probability."""
    return np.column_stack([np.tile(weights, (len(means), 1)), bias, means]).astype(np.float32)


def apply_context(
    parameters: np.ndarray, rows: Sequence[Row], probabilities_by_text: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Return the probabilities of `rows` in context, from those of each text in isolation."""
    *weights, bias, means = parameters.T
    features = compute_context_features(rows, probabilities_by_text, means)
    return softmax((np.array(weights)[:, None] * features).sum(axis=0) + bias)


def compute_context_features(
    rows: Sequence[Row], probabilities_by_text: Mapping[str, np.ndarray], means: np.ndarray
) -> np.ndarray:
    """Return the log probabilities that the three weights multiply, with shape (3, rows, labels)."""
    features = np.empty((3, len(rows), len(means)))
    features[1:] = means  # a pseudo-count of one turn, so that one earlier turn has less effect than several
    for row_index, row in enumerate(rows):
        features[0, row_index] = probabilities_by_text[row.text]
        for distance, turn in enumerate(reversed(row.context)):
            feature_index = 1 if turn.speaker and turn.speaker == row.speaker else 2
            features[feature_index, row_index] += _DECAY**distance * probabilities_by_text[turn.text]
    features[1:] /= features[1:].sum(axis=2, keepdims=True) * means.clip(1e-9)
    return np.log(features.clip(1e-9))
