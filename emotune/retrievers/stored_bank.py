"""A bank whose examples stay in a store, so that they need not fit in memory."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import batched, chain

import numpy as np

from emotune.core.errors import InputError
from emotune.core.labels import LabelSet
from emotune.core.records import Row
from emotune.core.storage import compute_fingerprint
from emotune.retrievers.array_cache import METHOD_VERSION, encode_examples
from emotune.retrievers.bank import Bank, LabelledTexts
from emotune.retrievers.stores.entries import compute_text_keys, mask_stored_text
from emotune.retrievers.stores.header import LABELLED_KIND
from emotune.retrievers.stores.statistics import StoreStatistics
from emotune.retrievers.stores.store import Store
from emotune.retrievers.vector_index import VectorIndex
from emotune.spaces.space import Space


class StoredBank(Bank):
    """`rows` is a sample, for fitting the head and for `sample_keys`. A search covers the whole store.

    A key is either an index in the sample or a key in the store, which is always greater than any index.
    """

    is_stored = True

    def __init__(
        self,
        rows: list[Row],
        labels: LabelSet,
        space: Space,
        has_explicit_labels: bool,
        store: Store,
        statistics: StoreStatistics,
    ) -> None:
        super().__init__(rows, labels, space, has_explicit_labels=has_explicit_labels)
        self.store, self.statistics, self.total_count = store, statistics, statistics.total_count
        self._requested_labels: LabelSet | None = None  # the argument of `open`
        self._change_count = store.change_count
        self._reloaded: StoredBank | None = None

    @classmethod
    def open(cls, store: Store, requested_labels: LabelSet | None, space: Space) -> StoredBank:
        header, statistics = store.load_metadata(LABELLED_KIND)
        stored_labels = LabelSet(
            label
            for label in header.label_set
            if header.has_explicit_labels or statistics.has_label(label.name)
        )
        labels = stored_labels if requested_labels is None else requested_labels
        statistics.validate_labels(labels)
        rows = [entry.mask_again().to_row() for entry in store.fetch_entries(statistics.sample_keys)]
        has_explicit_labels = header.has_explicit_labels or requested_labels is not None
        bank = cls(rows, labels, space, has_explicit_labels, store, statistics)
        bank._requested_labels = requested_labels
        return bank

    def reload_if_changed(self) -> Bank:
        if self._change_count == self.store.change_count:
            return self
        if self._reloaded is None or self._reloaded._change_count != self.store.change_count:
            self._reloaded = self.open(self.store, self._requested_labels, self.space)
        return self._reloaded

    def _copy_to_space(self, space: Space) -> Bank:
        bank = StoredBank(
            self.rows, self.labels, space, self.has_explicit_labels, self.store, self.statistics
        )
        bank._requested_labels, bank._change_count = self._requested_labels, self._change_count
        return bank

    @cached_property
    def identity(self) -> str:
        return compute_fingerprint(
            self._content_fingerprint, self.space.identity, METHOD_VERSION, self.statistics.digest
        )

    @cached_property
    def vectors(self) -> np.ndarray:
        """These are not cached on disk, where they would outlive a deleted example."""
        return encode_examples(self.texts, self.space)

    def get_index(self) -> VectorIndex:
        return self.store.bind_space(self.space)

    def find_keys(self, text: str) -> set[int]:
        return compute_text_keys(text, mask_stored_text(text))

    def has_texts(self, texts: list[str]) -> list[bool]:
        """Case and white space are ignored within the sample. Beyond it, a text must match exactly."""
        masked_texts = list(map(mask_stored_text, texts))
        key_sets = list(map(compute_text_keys, texts, masked_texts, strict=True))
        stored_keys = {entry.key for entry in self.store.fetch_entries(chain.from_iterable(key_sets))}
        return [
            is_in_sample or not stored_keys.isdisjoint(keys)
            for is_in_sample, keys in zip(super().has_texts(masked_texts), key_sets, strict=True)
        ]

    def iterate_key_batches(self) -> Iterator[Sequence[int]]:
        return batched((entry.key for entry in self.store.scan()), self.store.batch_size, strict=False)

    def sample_keys(self, label_indexes: Iterable[int], text: str) -> list[int]:
        return super().sample_keys(label_indexes, mask_stored_text(text))

    def get_labelled_texts(self, keys: list[int]) -> LabelledTexts:
        """Keys that another process has deleted since the search are omitted."""
        labelled_texts = super().get_labelled_texts([key for key in keys if key < len(self)])
        for entry in self.store.fetch_entries(key for key in keys if key >= len(self)):
            if (gold := self.labels.find_index(entry.label)) is None:
                raise InputError(
                    f"The store has gained the label {entry.label} since it was opened. Open it again."
                )
            labelled_texts[entry.key] = entry.mask_again().text, gold
        return labelled_texts

    def get_vectors(self, labelled_texts: LabelledTexts) -> np.ndarray:
        return self.space.encode([text for text, _ in labelled_texts.values()])
