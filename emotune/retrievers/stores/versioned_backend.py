"""The state that every backend shares: its header, revision, statistics and space."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched
from typing import Self
from uuid import uuid4

from emotune.core.errors import InputError, select_message
from emotune.core.hub import SEMANTIC_MODEL
from emotune.retrievers.sqlite_cache import SQLiteCache
from emotune.retrievers.stores.backend import Backend
from emotune.retrievers.stores.entries import Entry
from emotune.retrievers.stores.header import LABELLED_KIND, REPLIES_KIND, StoreHeader
from emotune.retrievers.stores.statistics import StoreStatistics, compute_statistics
from emotune.spaces.loading import SpaceName
from emotune.spaces.space import Space

FOREIGN_DOCUMENTS_MESSAGE = (
    "The store's collection holds documents, but none that emotune has recorded as an example."
)


class VersionedBackend(Backend):
    change_count = 0  # counts only the changes made through this object
    space: Space | None = None  # set by `bind_space`
    _cached_statistics: tuple[str, StoreStatistics] | None = None  # with their revision

    def fetch_entries(self, keys: Iterable[int]) -> Iterator[Entry]:
        """Yield the entries for those `keys` that exist, in the same order."""
        for batch in batched(keys, self.batch_size, strict=False):
            entries = {entry.key: entry for entry in self.get(list(set(batch)))}
            yield from (entries[key] for key in dict.fromkeys(batch) if key in entries)

    def get_header(self) -> StoreHeader | None:
        return StoreHeader.from_json(serialized) if (serialized := self.read_header()) else None

    def get_statistics(self) -> StoreStatistics:
        """A large store is scanned once per revision. The cached statistics contain no text."""
        if (header := self.get_header()) is None:
            return compute_statistics([])
        revision = header.revision
        if not (revision and self._cached_statistics and self._cached_statistics[0] == revision):
            cache = SQLiteCache("the counts and samples of large stores", None)
            cached = revision and cache.get(revision)
            statistics = StoreStatistics(*cached) if cached else compute_statistics(self.scan())
            if not cached and statistics.is_sampled and revision and header == self.get_header():
                cache.put(revision, statistics)
            self._cached_statistics = revision, statistics
        return self._cached_statistics[1]

    def load_metadata(self, kind: str) -> tuple[StoreHeader, StoreStatistics]:
        """Return the header and statistics, or raise `InputError` unless the store has examples of `kind`."""
        header, statistics = self.get_header(), self.get_statistics()
        if header is None or not statistics.total_count:
            method, option = ("add_replies", " --replies") if kind == REPLIES_KIND else ("add", "")
            fix = select_message(
                python=f"store.{method}(examples)", command_line=f"`emotune store add{option} FILE`"
            )
            if self.has_foreign_documents():
                raise InputError(f"{FOREIGN_DOCUMENTS_MESSAGE} Export them, and add them with {fix}.")
            raise InputError(f"The store is empty. Check its collection's name, or fill it with {fix}.")
        header.validate_kind(kind)
        if kind == LABELLED_KIND and statistics.is_sampled:
            print(
                f"All {statistics.total_count:,} examples in the store are searched. "
                f"The head is fitted to a random sample of {len(statistics.sample_keys):,}.",
                file=sys.stderr,
            )
        return header, statistics

    def bind_space(self, space: Space) -> Self:
        """Select `space`. Every call validates it, since another process may refill the store."""
        if header := self.get_header():
            header.validate_space(space)
        if space is not self.space:
            self.use_space(space)
            self.space = space
        return self

    def get_default_space(self, allow_semantic: bool = False) -> SpaceName:
        """Return the store's space, or else `mini`. The semantic space is unsuitable for labelling."""
        header = self.get_header()
        space = self.space or (header.space if header and header.has_trusted_space else None)
        return (
            space if space and (allow_semantic or getattr(space, "name", space) != SEMANTIC_MODEL) else "mini"
        )

    @contextmanager
    def track_changes(self, header: StoreHeader) -> Iterator[Callable[[], None]]:
        """Yield a function to call before each write. An interrupted change leaves the revision empty."""
        has_written = False

        def begin_write() -> None:
            nonlocal has_written
            if not has_written:
                self.write_header(replace(header, revision="").to_json())
                has_written = True

        try:
            yield begin_write
            if has_written or not header.revision or header != self.get_header():
                self.write_header(replace(header, revision=uuid4().hex).to_json())
                has_written = True
        finally:
            self.change_count += has_written
