"""Exact search in this process, for queries to which a store's approximate index returns too few results."""

from collections import defaultdict
from itertools import batched, chain

import numpy as np

from emotune.core.labels import normalize_label
from emotune.retrievers.stores.versioned_backend import VersionedBackend
from emotune.retrievers.vector_index import ExactIndex
from emotune.spaces.loading import load_space
from emotune.spaces.space import normalize_vectors


class ExactSearch:
    """Scans `store` once, and encodes a label's entries when a query first needs them.

    It is valid while the store's statistics have the same `digest`.
    """

    def __init__(self, store: VersionedBackend, digest: str) -> None:
        self._store, self.digest = store, digest
        self._keys_by_group: dict[str, list[int]] = defaultdict(list)
        for entry in store.scan():
            self._keys_by_group[normalize_label(entry.label or entry.style)].append(entry.key)
        self._indexes: dict[str | None, tuple[list[int], ExactIndex]] = {}

    def find_nearest(self, vector: np.ndarray, k: int, group: str | None) -> list[int]:
        """Return the keys of the `k` nearest entries in `group`, a normalized label or style, or in all."""
        if group not in self._indexes:
            self._indexes[group] = self._build_index(group, len(vector))
        keys, index = self._indexes[group]
        return [keys[row] for row in index.nearest(vector[None], k)[0]]

    def _build_index(self, group: str | None, width: int) -> tuple[list[int], ExactIndex]:
        store, groups = self._store, self._keys_by_group
        space = store.space or load_space(store.get_default_space(allow_semantic=True))
        entries = store.fetch_entries(groups.get(group, ()) if group else chain(*groups.values()))
        keys, blocks = [], [np.empty((0, width), np.float32)]
        for batch in batched(entries, store.batch_size, strict=False):
            keys += [entry.key for entry in batch]
            blocks.append(normalize_vectors(space.encode([entry.text for entry in batch])))
        return keys, ExactIndex(np.concatenate(blocks), get_tags=tuple)
