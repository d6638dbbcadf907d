"""Adds a tuner's `trainset` to a program's examples."""

from dataclasses import replace
from typing import Any

from emotune.core.errors import InputError
from emotune.core.records import Row, RowSource
from emotune.data.source import ReadOptions
from emotune.optimizers.splits import read_rows_with_fields
from emotune.retrievers.bank import Bank
from emotune.retrievers.examples import open_bank

STORE_TRAINSET_ERROR = "The program's examples are in a store. Add the rows to it, and pass trainset=[]."


def extend_bank(bank: Bank, rows: list[Row]) -> Bank:
    """Return `bank` with `rows` added.

    The labels come from the examples, unless those of `bank` were set explicitly or include all of them.
    """
    if not rows:
        return bank
    names = (name for row in rows for name in bank.labels.split_joined_labels(row.labels))
    has_all_labels = all(bank.labels.find_index(name) is not None for name in names)
    existing_rows = [] if bank.is_starter else bank.get_labelled_rows()
    existing_keys = {(row.text, row.labels) for row in existing_rows}
    new_rows = [
        row for row in rows if (row.text, normalize_row_labels(row, bank).labels) not in existing_keys
    ]
    if not new_rows:
        return bank
    if bank.is_stored:
        raise InputError(STORE_TRAINSET_ERROR)
    extended_bank = open_bank(
        existing_rows + new_rows,
        bank.labels if bank.has_explicit_labels or has_all_labels else None,
        bank.space,
    )
    extended_bank.has_explicit_labels = bank.has_explicit_labels
    return extended_bank


def normalize_row_labels(row: Row, bank: Bank) -> Row:
    """Return `row` with its labels in the spelling of `bank`, or with no labels if any is unknown."""
    indices = [bank.labels.find_index(name) for name in bank.labels.map_gold_labels(row.labels)]
    names = () if None in indices else (bank.labels.names[index] for index in indices if index is not None)
    return replace(row, labels=tuple(dict.fromkeys(names)))


def read_messages(source: RowSource | None) -> dict[Row, Any]:
    """Return the fields of each row of `source`. The rows include their replies, if `source` has any."""
    try:
        user_fields = read_rows_with_fields(source, ReadOptions(replies="pairs"))
    except InputError:
        user_fields = read_rows_with_fields(source, ReadOptions(replies="open"))
    return {row: fields for row, fields in user_fields if row.text.strip() and not row.aside}
