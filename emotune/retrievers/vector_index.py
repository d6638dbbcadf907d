"""The interface of nearest-neighbour search, and its default exact implementation."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from emotune.core.labels import normalize_label

_QUERY_BATCH_SIZE = 128


class VectorIndex(Protocol):
    def nearest(
        self, vectors: np.ndarray, k: int, label: str | None = None, style: str | None = None
    ) -> list[list[int]]:
        """Return, for each vector, the keys of the `k` most similar examples with `label` or `style`."""


class ExactIndex:
    """Brute-force cosine search. A key is a row index in `unit_vectors`, and ties favour the lower key.

    `get_tags` returns each row's label and style. It is called only for a filtered search.
    """

    def __init__(self, unit_vectors: np.ndarray, get_tags: Callable[[], Iterable[tuple[str, str]]]) -> None:
        self._unit_vectors, self._get_tags = unit_vectors, get_tags
        self._keys_by_filter: dict[tuple[str | None, str | None], np.ndarray] = {}

    def nearest(
        self, vectors: np.ndarray, k: int, label: str | None = None, style: str | None = None
    ) -> list[list[int]]:
        keys = self._filter_keys(label, style) if build_filter(label, style) else None
        results = []
        for start in range(0, len(vectors), _QUERY_BATCH_SIZE):
            for scores in vectors[start : start + _QUERY_BATCH_SIZE] @ self._unit_vectors.T:
                top_keys = _select_top_k(scores, k) if keys is None else keys[_select_top_k(scores[keys], k)]
                results.append(top_keys.tolist())
        return results

    def _filter_keys(self, label: str | None, style: str | None) -> np.ndarray:
        if (label, style) not in self._keys_by_filter:
            conditions, row_tags = build_filter(label, style).items(), list(self._get_tags())
            matching_tags = {tags for tags in set(row_tags) if conditions <= build_filter(*tags).items()}
            self._keys_by_filter[label, style] = np.flatnonzero([tags in matching_tags for tags in row_tags])
        return self._keys_by_filter[label, style]


def build_filter(label: str | None, style: str | None) -> dict[str, str]:
    """Return the normalized field values that an example must have to match `label` and `style`."""
    fields = {"label": label, "style": style}
    return {name: normalize_label(value) for name, value in fields.items() if value not in (None, "")}


def _select_top_k(scores: np.ndarray, k: int) -> np.ndarray:
    if k >= len(scores):
        return np.argsort(-scores, kind="stable")
    indexes = np.argpartition(-scores, k - 1)[:k]
    return indexes[np.lexsort((indexes, -scores[indexes]))]
