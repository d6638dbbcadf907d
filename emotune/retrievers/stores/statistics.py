"""A store's counts, content digest and random sample, computed in one pass with bounded memory."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import LabelSet, normalize_label
from emotune.core.storage import compute_fingerprint
from emotune.retrievers.stores.entries import Entry

SAMPLE_SIZE = 10_000
MIN_SAMPLE_SIZE_PER_LABEL = 20


class StoreStatistics(NamedTuple):
    """The cache stores these fields by position."""

    total_count: int
    counts: dict[str, int]  # by normalized gold label or style
    voted_labels: list[str]  # the normalized labels that have at least one vote
    digest: str
    sample_keys: list[int]

    @property
    def is_sampled(self) -> bool:
        return self.total_count > len(self.sample_keys)

    def has_label(self, label: str) -> bool:
        return normalize_label(label) in self.voted_labels

    def validate_labels(self, labels: LabelSet) -> None:
        if unknown_names := [name for name in self.voted_labels if labels.find_index(name) is None]:
            argument = format_argument("labels")
            raise InputError(
                f"The store has labels that are not among those named: {', '.join(unknown_names[:8])}. "
                f"Add them to {argument}, omit {argument}, or use another collection."
            )


def compute_statistics(entries: Iterable[Entry]) -> StoreStatistics:
    """Keys are hashes, so the highest keys are a random sample that is independent of the order of `entries`.

    The sample preserves the labels' proportions, except that each gets `MIN_SAMPLE_SIZE_PER_LABEL` entries.
    """
    counts: Counter[str] = Counter()
    voted_labels: set[str] = set()
    overall_heap: list[int] = []
    label_heaps: dict[str, list[int]] = defaultdict(list)
    digest = 0
    for entry in entries:
        counts[group := normalize_label(entry.label or entry.style)] += 1
        voted_labels.update(map(normalize_label, entry.labels))
        digest ^= int(compute_fingerprint(entry.content), 16)
        for heap, capacity in ((overall_heap, SAMPLE_SIZE), (label_heaps[group], MIN_SAMPLE_SIZE_PER_LABEL)):
            (heapq.heappush if len(heap) < capacity else heapq.heappushpop)(heap, entry.key)
    sample_keys = sorted(set(overall_heap).union(*label_heaps.values()))
    return StoreStatistics(counts.total(), dict(counts), sorted(voted_labels), f"{digest:024x}", sample_keys)
