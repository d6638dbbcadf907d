"""Batched deletion of examples, with the data that this machine has derived from them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched

from emotune.retrievers.example_caches import delete_derived_data
from emotune.retrievers.stores.backend import StoreError
from emotune.retrievers.stores.entries import Entry, hash_origin
from emotune.retrievers.stores.header import StoreHeader
from emotune.retrievers.stores.sources import get_source_tags, remove_sources
from emotune.retrievers.stores.staging import ExampleReference
from emotune.retrievers.stores.versioned_backend import VersionedBackend
from emotune.spaces.loading import SpaceName, load_space


def delete_examples(
    store: VersionedBackend,
    header: StoreHeader,
    references: Iterable[ExampleReference],
    space: SpaceName | None,
) -> int:
    """Delete the examples that `references` identify, and return their count."""
    deleted_count = 0
    with store.track_changes(header) as begin_write:
        for batch in batched(references, store.batch_size, strict=False):
            removed: list[Entry] = []
            updated: list[Entry] = []
            originals: list[tuple[str, Sequence[str]]] = []
            for entry, matches in _match_entries(store, batch).items():
                tags = {reference.tag for reference in matches}
                is_whole_entry = "" in tags or not entry.sources
                if is_whole_entry or tags == get_source_tags(entry):
                    removed.append(entry)
                else:
                    updated.append(remove_sources(entry, tags))
                deleted_count += 1 if is_whole_entry else len(tags)
                originals += [(row.text.strip(), entry.labels) for _, _, row in matches if row]
            delete_derived_data(originals)  # a program without a store caches them under the unmasked text
            if removed or updated:
                begin_write()
                remove_entries(store, removed)
                _update_entries(store, updated, space)
    return deleted_count


def remove_entries(store: VersionedBackend, entries: Sequence[Entry]) -> None:
    """Derived data is deleted first, so that repeating an interrupted call still finds it."""
    delete_entry_derived_data(entries)
    for batch in batched(entries, store.batch_size, strict=False):
        store.remove([entry.key for entry in batch])


def delete_entry_derived_data(entries: Iterable[Entry]) -> None:
    examples = (
        (text, entry.labels)
        for entry in entries
        for text in {entry.text, entry.mask_again().text}
        if entry.labels
    )
    delete_derived_data(examples)


def _update_entries(store: VersionedBackend, entries: list[Entry], space: SpaceName | None) -> None:
    if not entries:
        return
    store.bind_space(space := load_space(space or store.get_default_space(allow_semantic=True)))
    if errors := store.put(entries, space):
        raise StoreError(
            f"The store refused to update {len(errors):,} examples: {next(iter(errors.values()))}. "
            "Fix the cause, and delete the examples again."
        )


def _match_entries(
    store: VersionedBackend, references: Sequence[ExampleReference]
) -> dict[Entry, list[ExampleReference]]:
    entries = {entry.key: entry for entry in store.fetch_entries(reference.key for reference in references)}
    tags_by_key = {key: get_source_tags(entry) for key, entry in entries.items()}
    matches: dict[Entry, list[ExampleReference]] = defaultdict(list)
    for reference in references:
        if (entry := entries.get(reference.key)) is None:
            continue
        if entry.reply and (row := reference.row):  # a reply's key does not depend on its message
            is_match = row.text == entry.text or hash_origin(row)[0] == entry.origin[0]
        else:
            is_match = not (reference.tag and entry.sources) or reference.tag in tags_by_key[entry.key]
        if is_match:
            matches[entry].append(reference)
    return matches
