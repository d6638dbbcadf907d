"""The interface that each store implements. tests/retrievers/stores/test_contract.py verifies it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from emotune.core.errors import EmotuneError
from emotune.retrievers.stores.entries import Entry
from emotune.spaces.space import Space


class StoreError(EmotuneError):
    """A store is unreachable, or rejected a request."""


class Backend(ABC):
    """A call receives at most `batch_size` keys or entries. Reading an empty store must not modify it."""

    batch_size = 256

    @abstractmethod
    def nearest(
        self, vectors: np.ndarray, k: int, label: str | None = None, style: str | None = None
    ) -> list[list[int]]:
        """Return, for each vector, the keys of the entries with the highest cosine similarity, in order.

        Args:
            vectors: The queries, one in each row. They need not be normalized.
            k: The maximum number of keys for each query.
            label: Restricts the search to the entries with this gold label.
            style: Restricts the search to the entries with this style.
        """

    @abstractmethod
    def get(self, keys: Sequence[int]) -> list[Entry]:
        """Return the entries for those `keys` that exist, in any order."""

    @abstractmethod
    def scan(self) -> Iterator[Entry]:
        """Yield every entry once, without vectors. The caller may remove the entries already yielded."""

    @abstractmethod
    def put(self, entries: Sequence[Entry], space: Space) -> dict[int, str]:
        """Upsert `entries` with their texts' unit vectors in `space`. Return the errors by key."""

    @abstractmethod
    def remove(self, keys: Sequence[int]) -> None:
        """Remove the entries for `keys`, all of which exist."""

    @abstractmethod
    def read_header(self) -> str | None:
        """Return the last string passed to `write_header`, or None."""

    @abstractmethod
    def write_header(self, header: str) -> None:
        """Persist `header`. It is written before the first entry."""

    @abstractmethod
    def drop(self) -> None:
        """Remove the entries and the header."""

    def use_space(self, space: Space) -> None:  # noqa: B027
        """Prepare for writes and searches in `space`, or raise an error to reject it."""

    def has_foreign_documents(self) -> bool:
        """Return True if this store, which has no entries, holds data that emotune cannot read."""
        return False

    def close(self) -> None:  # noqa: B027
        """Close any connection. The next call reconnects."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # optimizers copy programs many times


def summarize_error(error: object, secrets: Iterable[str] = ()) -> str:
    """Return a library's `error` as one short line, with `secrets`, such as keys and texts, redacted."""
    message = str(error) or type(error).__name__
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        if len(secret) > 3:  # a shorter string would also match inside unrelated words
            message = message.replace(secret, "...").replace(repr(secret)[1:-1], "...")
    return " ".join(message.split())[:200].rstrip(".")
