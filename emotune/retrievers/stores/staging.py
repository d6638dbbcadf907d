"""Conversion of a user's examples to entries, spooled to disk so that they need not fit in memory.

All examples are read and validated before the store is changed.
"""

import json
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import batched, chain, groupby
from typing import NamedTuple

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import LabelSet
from emotune.core.records import Row, RowSource
from emotune.data.source import ReadOptions, open_source, read_rows
from emotune.retrievers.label_inference import collect_example_labels, infer_atomic_labels
from emotune.retrievers.pool import is_reply_pair, normalize_wording, parse_style, validate_pair_count
from emotune.retrievers.stores.entries import (
    Entry,
    compute_key,
    compute_reply_keys,
    compute_text_keys,
    hash_origin,
    mask_stored_pair,
    mask_stored_text,
)
from emotune.retrievers.stores.sources import apply_votes, compute_source_tag, get_source_tags

_READ_BATCH_SIZE = 10_000
_NO_LABELS = LabelSet([])


class StagedExamples(NamedTuple):
    """`atomic_labels` splits a cell into `labels`. Both are empty for replies."""

    spool: _EntrySpool
    labels: LabelSet = _NO_LABELS
    atomic_labels: LabelSet = _NO_LABELS

    def iterate_entries(self) -> Iterator[tuple[int, Entry]]:
        """Yield each distinct example with the number of its first row. A reply may have no style yet."""
        if len(self.labels):
            return self._merge_labelled_texts()
        return ((row_number, _merge_replies(duplicates)) for row_number, duplicates in self.spool)

    def _merge_labelled_texts(self) -> Iterator[tuple[int, Entry]]:
        for row_number, duplicates in self.spool:
            votes: Counter[tuple[str, str]] = Counter()
            for entry in duplicates:
                [tag] = get_source_tags(entry)
                indexes = map(self.labels.find_index, self.atomic_labels.map_gold_labels(entry.labels))
                votes.update((tag, self.labels.names[index]) for index in indexes if index is not None)
            if votes:
                entry = apply_votes(entry, ((tag, label, count) for (tag, label), count in votes.items()))
                yield row_number, entry if any(tag for tag, _ in votes) else entry._replace(sources=())


class ExampleReference(NamedTuple):
    """Identifies an example to delete. Without a `tag` or a `row`, it refers to the whole entry."""

    key: int
    tag: str = ""
    row: Row | None = None


def _merge_replies(duplicates: Iterator[Entry]) -> Entry:
    """Return the first of `duplicates` with the last explicit style, as `Pool` does."""
    merged = next(duplicates)
    for duplicate in duplicates:
        merged = merged._replace(style=duplicate.style or merged.style)
    return merged


class _EntrySpool:
    """A temporary database of entries. Iteration groups them by key."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("")
        self._connection.execute("CREATE TABLE rows (key TEXT, number INT, entry TEXT, unmasked INT)")
        self._connection.execute(
            "CREATE TABLE legacy_keys (key TEXT, legacy_key TEXT, PRIMARY KEY (key, legacy_key))"
        )

    def close(self) -> None:
        self._connection.close()

    def add_entry(self, row_number: int, entry: Entry, keys: set[int], unmasked_text: str = "") -> None:
        """`keys` are all the keys that the example may have in a store."""
        values = str(entry.key), row_number, json.dumps([entry.key, entry.fields()]), hash(unmasked_text)
        self._connection.execute("INSERT INTO rows VALUES (?, ?, ?, ?)", values)
        for key in keys - {entry.key}:
            self._connection.execute(
                "INSERT OR IGNORE INTO legacy_keys VALUES (?, ?)", (str(entry.key), str(key))
            )

    def get_legacy_keys(self, key: int) -> list[int]:
        rows = self._connection.execute("SELECT legacy_key FROM legacy_keys WHERE key = ?", (str(key),))
        return [int(legacy_key) for (legacy_key,) in rows]

    def count_merged_texts(self) -> int:
        """Return the number of distinct texts that became duplicates through masking."""
        return self._connection.execute("SELECT COUNT(DISTINCT unmasked) FROM rows").fetchone()[0] - len(self)

    def __len__(self) -> int:
        return int(self._connection.execute("SELECT COUNT(DISTINCT key) FROM rows").fetchone()[0])

    def __iter__(self) -> Iterator[tuple[int, Iterator[Entry]]]:
        query = "SELECT MIN(number) OVER (PARTITION BY key) AS first, entry FROM rows ORDER BY first, number"
        for row_number, duplicates in groupby(self._connection.execute(query), lambda row: row[0]):
            yield row_number, (Entry.of(*json.loads(entry)) for _, entry in duplicates)


@contextmanager
def stage_labelled_texts(
    examples: RowSource, explicit_labels: LabelSet | None, stored_labels: LabelSet
) -> Iterator[StagedExamples]:
    """The resulting labels are `explicit_labels`, or else `stored_labels` and the examples' labels."""
    with closing(_EntrySpool()) as spool:
        cells: dict[str, None] = {}
        skipped_count = 0
        options = ReadOptions(label_names=tuple((explicit_labels or stored_labels).names))
        for row_number, row in enumerate(_stream_rows(examples, options, need_labels=True), 1):
            if row.labels and not row.aside and (text := mask_stored_text(row.text)):
                source = compute_source_tag(row.text, text), "", 0  # its votes are counted after staging
                entry = Entry(compute_key(text), text, row.labels, sources=(source,))
                spool.add_entry(row_number, entry, compute_text_keys(row.text, text), row.text.strip())
                cells |= dict.fromkeys(row.labels)
            else:
                skipped_count += 1
        atomic_labels = infer_atomic_labels([*stored_labels.names, *cells], explicit_labels)
        labels = collect_example_labels(atomic_labels.map_gold_labels(cells), explicit_labels)
        is_disjoint = len(stored_labels) and len(labels) > 1 and not labels.keys() & stored_labels.keys()
        if explicit_labels is None and is_disjoint:
            raise InputError(
                f"The examples share no label with the store ({', '.join(stored_labels.names[:8])}). "
                f"Use another collection, or list both sets in {format_argument('labels')} to merge them."
            )
        merged_count = spool.count_merged_texts()
        for count, message in (
            (skipped_count, "Rows with no label or no text are left out"),
            (merged_count, "Texts that differ from another only in contact details count as its copies"),
        ):
            if count:
                print(f"{message}: {count:,}.", file=sys.stderr)
        yield StagedExamples(spool, explicit_labels or LabelSet([*stored_labels, *labels]), atomic_labels)


@contextmanager
def stage_replies(examples: RowSource) -> Iterator[StagedExamples]:
    with closing(_EntrySpool()) as spool:
        for row_number, row in enumerate(_stream_rows(examples, ReadOptions(replies="pairs")), 1):
            if is_reply_pair(row) and (pair := mask_stored_pair(row))[1]:
                text, reply, style = *pair, parse_style(row) or ""
                entry = Entry(compute_key(normalize_wording(reply)), text, (), reply, style, hash_origin(row))
                spool.add_entry(row_number, entry, compute_reply_keys(row, reply))
        validate_pair_count(len(spool))
        yield StagedExamples(spool)


def create_references(examples: RowSource, are_replies: bool) -> Iterator[ExampleReference]:
    if are_replies:
        for row in _stream_rows(examples, ReadOptions(replies="pairs")):
            yield from (
                ExampleReference(key, row=row) for key in compute_reply_keys(row, mask_stored_pair(row)[1])
            )
        return
    # Cleaning is not idempotent, so a text from `Store.entries` must also be matched verbatim.
    items = examples if isinstance(examples, list | tuple) else ()
    verbatim_rows = [Row(item) for item in items if isinstance(item, str)]
    for row in chain(_stream_rows(examples, ReadOptions()), verbatim_rows):
        masked_text = mask_stored_text(row.text)
        tag = compute_source_tag(row.text, masked_text)
        yield from (ExampleReference(key, tag, row) for key in compute_text_keys(row.text, masked_text))


def _stream_rows(examples: RowSource, options: ReadOptions, need_labels: bool = False) -> Iterator[Row]:
    """Yield the rows of `examples`. A file or an iterator is read incrementally."""
    if isinstance(examples, str | os.PathLike):
        with open_source(examples, options, need_labels=need_labels) as source:
            yield from (record.rows[0] for record in source)
    elif isinstance(examples, Iterator):
        for batch in batched(examples, _READ_BATCH_SIZE, strict=False):
            yield from read_rows(batch, options, need_labels=need_labels)
    else:
        yield from read_rows(examples, options, need_labels=need_labels)
