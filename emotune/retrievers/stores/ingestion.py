"""Batched upserts of examples, which write only the entries that are new or changed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import batched, chain
from typing import NamedTuple

from emotune.core.errors import InputError, format_argument, select_message
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.labels import LabelSource, parse_labels
from emotune.core.progress import show_progress
from emotune.core.records import RowSource
from emotune.retrievers.reply_features import predict_style_probabilities
from emotune.retrievers.stores.backend import StoreError
from emotune.retrievers.stores.deletion import remove_entries
from emotune.retrievers.stores.entries import Entry
from emotune.retrievers.stores.header import LABELLED_KIND, REPLIES_KIND, StoreHeader
from emotune.retrievers.stores.sources import merge_sources
from emotune.retrievers.stores.staging import StagedExamples, stage_labelled_texts, stage_replies
from emotune.retrievers.stores.versioned_backend import VersionedBackend
from emotune.signatures.reply import STYLES
from emotune.spaces.loading import SpaceName, load_space
from emotune.spaces.space import Space
from emotune.text.sentences import extract_opening_sentence


class AddCounts(NamedTuple):
    new: int
    updated: int
    unchanged: int


def ingest_labelled_texts(
    store: VersionedBackend,
    examples: RowSource,
    labels: LabelSource | None,
    space: SpaceName | None,
    exclusive: bool = False,
) -> AddCounts:
    """Upsert `examples`. If `exclusive`, the store's existing entries must be a subset of them."""
    space = load_space(space or store.get_default_space(allow_semantic=True))
    header = _prepare_header(store, LABELLED_KIND, space)
    stored_labels = header.label_set
    explicit_labels = stored_labels if header.has_explicit_labels else None
    if labels is not None:
        explicit_labels = parse_labels(labels)
    if explicit_labels is not None and not stored_labels.keys() <= explicit_labels.keys():
        store.get_statistics().validate_labels(explicit_labels)
    with stage_labelled_texts(examples, explicit_labels, stored_labels) as staged:
        label_fields = list(map(asdict, staged.labels))
        header = replace(header, labels=label_fields, has_explicit_labels=explicit_labels is not None)
        header = StoreHeader.from_json(header.to_json())  # tuples become lists, as in the stored header
        return _upsert_examples(store, staged, header, space, exclusive)


def ingest_replies(store: VersionedBackend, examples: RowSource, exclusive: bool = False) -> AddCounts:
    header = _prepare_header(store, REPLIES_KIND, space := load_space(SEMANTIC_MODEL))
    with stage_replies(examples) as staged:
        return _upsert_examples(store, staged, header, space, exclusive)


def _prepare_header(store: VersionedBackend, kind: str, space: Space) -> StoreHeader:
    header = store.get_header() or StoreHeader.create(kind, space)
    header.validate_kind(kind)
    store.bind_space(space)
    return header


def _upsert_examples(
    store: VersionedBackend, staged: StagedExamples, header: StoreHeader, space: Space, exclusive: bool
) -> AddCounts:
    if exclusive:
        _validate_store_is_subset(store, staged)
    counts: Counter[str] = Counter()
    with (
        store.track_changes(header) as begin_write,
        show_progress("Filling the store", len(staged.spool)) as advance,
    ):
        for batch in _join_stored_entries(store, staged):
            for _, new, old in batch:
                is_unchanged = [entry.content for entry in old] == [new.content]
                counts["unchanged" if is_unchanged else "updated" if old else "new"] += 1
            if changed_entries := {row_number: new for row_number, new, old in batch if old != [new]}:
                begin_write()
                _write_batch(store, changed_entries, space)
                # Legacy entries are removed after their replacements are written, so a failure loses nothing.
                stored = {entry.key: entry for _, _, old in batch for entry in old}
                remove_entries(
                    store, [stored[key] for key in stored.keys() - {new.key for _, new, _ in batch}]
                )
            advance(len(batch))
    return AddCounts(*(counts[outcome] for outcome in AddCounts._fields))


def _validate_store_is_subset(store: VersionedBackend, staged: StagedExamples) -> None:
    if not (total_count := store.get_statistics().total_count):
        return
    match_count = sum(
        _is_same_example(stored, entry)
        for batch in _join_stored_entries(store, staged)
        for _, entry, stored_entries in batch
        for stored in stored_entries
    )
    if match_count < total_count:
        argument = format_argument("examples")
        add_call = select_message(python="store.add or store.add_replies", command_line="`emotune store add`")
        raise InputError(
            f"The store holds {total_count - match_count:,} examples that are not in {argument}, or differ. "
            f"To use the store's, omit {argument}. To use both, add these first with {add_call}. "
            "To use only these, name another collection."
        )


def _join_stored_entries(
    store: VersionedBackend, staged: StagedExamples
) -> Iterator[list[tuple[int, Entry, list[Entry]]]]:
    """Yield batches of each example's row number, entry, and stored entries under current or legacy keys.

    A reply without a style keeps its stored style, or else gets the encoder's prediction.
    A labelled text keeps the votes of the other texts that share its entry.
    """
    for batch in batched(staged.iterate_entries(), store.batch_size, strict=False):
        keys = {entry.key: [entry.key, *staged.spool.get_legacy_keys(entry.key)] for _, entry in batch}
        fetched = {entry.key: entry for entry in store.fetch_entries(chain.from_iterable(keys.values()))}
        stored = {key: [fetched[alias] for alias in keys[key] if alias in fetched] for key in keys}
        unstyled = [entry for _, entry in batch if entry.reply and not entry.style]
        styles = {entry.key: stored[entry.key][0].style for entry in unstyled if stored[entry.key]}
        if openings := {
            entry.key: extract_opening_sentence(entry.reply) for entry in unstyled if not stored[entry.key]
        }:
            predictions = predict_style_probabilities(list(openings.values())).argmax(axis=1)
            styles |= {key: STYLES[index] for key, index in zip(openings, predictions, strict=True)}
        joined = []
        for row_number, entry in batch:
            entry = entry._replace(style=styles.get(entry.key, entry.style))
            merged = merge_sources(entry, fetched.get(entry.key, Entry(entry.key, "")))
            joined.append((row_number, merged, stored[entry.key]))
        yield joined


def _is_same_example(stored: Entry, entry: Entry) -> bool:
    """Ignore the texts, which depend on the masking rules. Stricter rules may merge several texts' labels."""
    has_same_labels = (
        stored.labels == entry.labels if stored.key == entry.key else set(stored.labels) <= set(entry.labels)
    )
    return has_same_labels and (stored.style, stored.origin) == (entry.style, entry.origin)


def _write_batch(store: VersionedBackend, entries_by_row: dict[int, Entry], space: Space) -> None:
    if errors := store.put(list(entries_by_row.values()), space):
        first_row = min(row_number for row_number, entry in entries_by_row.items() if entry.key in errors)
        raise StoreError(
            f"The store refused {len(errors):,} of a batch of {len(entries_by_row):,}, "
            f"first example {first_row:,}: {errors[entries_by_row[first_row].key]}. "
            "The accepted examples are saved, so fix the cause and add the examples again."
        )
