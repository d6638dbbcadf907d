"""A mutable in-memory store with exact search."""

from collections.abc import Iterator, Sequence

import numpy as np

from emotune.retrievers.stores.entries import Entry
from emotune.retrievers.stores.store import Store
from emotune.retrievers.vector_index import ExactIndex
from emotune.spaces.space import Space, normalize_vectors


class MemoryStore(Store):
    """A store with exact search, whose examples are lost when the process exits."""

    _header: str | None
    _cached_index: tuple[list[Entry], ExactIndex] | None  # reset by every change

    def __init__(self) -> None:
        self.drop()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(examples={len(self._entries)})"

    def nearest(
        self, vectors: np.ndarray, k: int, label: str | None = None, style: str | None = None
    ) -> list[list[int]]:
        if not self._entries:
            return [[] for _ in vectors]
        entries, index = self._cached_index = self._cached_index or self._build_index()
        return [[entries[row].key for row in rows] for rows in index.nearest(vectors, k, label, style)]

    def get(self, keys: Sequence[int]) -> list[Entry]:
        return [self._entries[key] for key in keys if key in self._entries]

    def scan(self) -> Iterator[Entry]:
        return iter(list(self._entries.values()))

    def put(self, entries: Sequence[Entry], space: Space) -> dict[int, str]:
        vectors = normalize_vectors(space.encode([entry.text for entry in entries]))
        for entry, vector in zip(entries, vectors, strict=True):
            self._entries[entry.key], self._vectors[entry.key] = entry, vector
        self._cached_index = None
        return {}

    def remove(self, keys: Sequence[int]) -> None:
        for key in keys:
            del self._entries[key], self._vectors[key]
        self._cached_index = None

    def read_header(self) -> str | None:
        return self._header

    def write_header(self, header: str) -> None:
        self._header = header

    def drop(self) -> None:
        self._header = None
        self._entries: dict[int, Entry] = {}
        self._vectors: dict[int, np.ndarray] = {}
        self._cached_index = None

    def _build_index(self) -> tuple[list[Entry], ExactIndex]:
        entries, matrix = list(self._entries.values()), np.array(list(self._vectors.values()))
        self._vectors = dict(zip(self._entries, matrix, strict=True))  # views of `matrix`, to avoid a copy
        return entries, ExactIndex(matrix, lambda: ((entry.label, entry.style) for entry in entries))
