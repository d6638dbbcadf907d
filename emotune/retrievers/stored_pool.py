"""A pool whose replies stay in a store, so that they need not fit in memory."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.records import Row, RowSource
from emotune.core.storage import compute_fingerprint
from emotune.retrievers.pool import Pool, PoolEntry, Styles
from emotune.retrievers.stores.entries import Entry, hash_origin
from emotune.retrievers.stores.header import REPLIES_KIND
from emotune.retrievers.stores.ingestion import ingest_replies
from emotune.retrievers.stores.store import Store
from emotune.retrievers.vector_index import VectorIndex
from emotune.spaces.loading import load_space
from emotune.text.sentences import extract_opening_sentence

_SAMPLE_SIZE = 2_000
_SEARCH_LIMITS = (32, 256, 2048, 10_000)


class StoredPool(Pool):
    """`rows` is a sample, for estimating the replies' lengths. Keys are the store's.

    The store contains only masked pairs, so `rows` are masked too.
    """

    is_stored = True

    def __init__(self, store: Store) -> None:
        self._change_count = store.change_count
        _, self.statistics = store.load_metadata(REPLIES_KIND)
        sample = store.fetch_entries(self.statistics.sample_keys[-_SAMPLE_SIZE:])
        super().__init__([entry.mask_again().to_row() for entry in sample])
        self.store, self.total_count, self.search_limits = store, self.statistics.total_count, _SEARCH_LIMITS
        self._reloaded: StoredPool | None = None
        self.get_index(())  # raises now if the store's space is a different one

    @classmethod
    def open(cls, store: Store, examples: RowSource | None) -> StoredPool:
        if examples is not None:
            ingest_replies(store, examples, exclusive=True)
        return cls(store)

    def reload_if_changed(self) -> Pool:
        if self._change_count == self.store.change_count:
            return self
        if self._reloaded is None or self._reloaded._change_count != self.store.change_count:
            self._reloaded = StoredPool(self.store)
        return self._reloaded

    @cached_property
    def identity(self) -> str:
        return compute_fingerprint("store", self.statistics.digest)

    def get_index(self, styles: Styles) -> VectorIndex:
        return self.store.bind_space(load_space(SEMANTIC_MODEL))

    def get_entries(self, keys: Iterable[int], styles: Styles) -> Iterator[PoolEntry]:
        for entry in map(Entry.mask_again, self.store.fetch_entries(keys)):
            masked_pair, opening = (entry.text, entry.reply), extract_opening_sentence(entry.reply)
            yield PoolEntry(entry.key, entry.to_row(), masked_pair, opening, entry.style, entry.origin)

    def get_origin(self, row: Row) -> tuple[str, str]:
        return hash_origin(row)
