"""Fitting of a bank's head and context weights, on the examples that its space was not trained on."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from emotune.core.records import Row
from emotune.spaces.heads.classifier import (
    CONTEXT_PARAMETERS_KEY,
    Classifier,
    FittedArrays,
    collect_distinct_texts,
)
from emotune.spaces.space import compute_checksums, compute_pair_checksums

type LabelledRows = list[tuple[Row, list[int]]]  # each row, with the indexes of its labels


def fit_bank_head(
    prior: Classifier,
    texts: list[str],
    targets: np.ndarray,
    get_vectors: Callable[[], np.ndarray],
    labelled_rows: LabelledRows,
) -> FittedArrays:
    """Return the head's arrays. If no example is new, they are empty and `get_vectors` is not called."""
    from emotune.spaces.heads.fitting import fit_head  # imports scipy

    is_new = np.ones(len(texts), bool)
    if prior.head:
        # A head is overconfident on its training examples, so they are excluded unless the user has
        # relabelled any of them.
        training_checksums = prior.space.training_checksums
        is_trained = np.isin(compute_checksums(texts), training_checksums)
        pair_checksums = compute_pair_checksums(texts, prior.labels.names, targets * is_trained[:, None])
        if np.isin(pair_checksums, training_checksums).all():
            is_new = ~is_trained
    if not is_new.any():
        return {}
    fitted, holdout_by_index = fit_head(prior, get_vectors()[is_new], targets[is_new])
    new_texts = list(compress(texts, is_new))
    holdout_by_text = {new_texts[index]: probabilities for index, probabilities in holdout_by_index.items()}
    classifier = Classifier(prior.space, prior.labels, fitted)
    return {**fitted, **_fit_context_arrays(classifier, labelled_rows, holdout_by_text)}


def _fit_context_arrays(
    classifier: Classifier, labelled_rows: LabelledRows, holdout_by_text: dict[str, np.ndarray]
) -> FittedArrays:
    from emotune.spaces.heads.fitting import MIN_CONTEXT_ROWS, fit_context_parameters  # imports scipy

    turns = [(row, gold) for row, gold in labelled_rows if row.context and row.text in holdout_by_text]
    if len(turns) < MIN_CONTEXT_ROWS:
        return {}
    rows = [row for row, _ in turns]
    texts = [text for text in collect_distinct_texts(rows) if text not in holdout_by_text]
    probabilities = classifier(classifier.space.encode(texts))
    probabilities_by_text = holdout_by_text | dict(zip(texts, probabilities, strict=True))
    targets = np.array([np.eye(len(classifier.labels))[gold].mean(axis=0) for _, gold in turns])
    return {CONTEXT_PARAMETERS_KEY: fit_context_parameters(rows, probabilities_by_text, targets)}
