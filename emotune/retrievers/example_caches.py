"""The caches of what LMs derive from examples, and the deletion of all that is cached for an example."""

from collections.abc import Iterable, Sequence
from itertools import batched

from emotune.core.limits import MAX_ROUNDS
from emotune.retrievers.array_cache import delete_arrays
from emotune.retrievers.sqlite_cache import SQLiteCache

type ParaphraseKey = tuple[str, str, int]  # an example's text and label, and the paraphrase's index

_PARAPHRASES = "paraphrases of examples, by "
_HIDDEN_STATES = "the embedded LM's hidden states of examples"
_BATCH_SIZE = 1000


def open_paraphrase_cache(model: str, identity: object) -> SQLiteCache:
    return SQLiteCache(f"{_PARAPHRASES}{model}", identity)


def open_hidden_state_cache() -> SQLiteCache:
    return SQLiteCache(_HIDDEN_STATES, None)


def delete_derived_data(examples: Iterable[tuple[str, Sequence[str]]]) -> None:
    """Delete the paraphrases, hidden states, vectors and heads of `examples`, each a text and its labels."""
    caches = SQLiteCache.find_existing(_PARAPHRASES) + SQLiteCache.find_existing(_HIDDEN_STATES)
    for batch in batched(examples, _BATCH_SIZE, strict=False):
        delete_arrays(text.strip() for text, _ in batch)
        legacy_keys = [  # version 0.2.1 recorded no groups
            (text, label, index)
            for text, labels in batch
            for label in set(labels)
            for index in range(MAX_ROUNDS)
        ]
        for cache in caches:
            cache.delete_groups(text for text, _ in batch)
            cache.delete(legacy_keys)
