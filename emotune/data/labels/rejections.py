"""Finds the column in which a reviewer rejected labels, in a table from no known annotation tool."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from emotune.data.cells import TRUE_VALUES, format_name
from emotune.data.columns import names
from emotune.data.columns.paths import Column
from emotune.data.table import Table

_STATUS_COLUMN = re.compile(
    r"((review(er)?|annotat(ion|or)|label(l?ing)?|qa|approval|validation) )?"
    r"(status|state|decision|verdict|result)|qa|approval"
)
_FLAG_COLUMN = re.compile(r"(is )?(rejected|discarded)")
_REJECTED_VALUES = frozenset({"reject", "rejected", "ignore", "ignored", "skip", "skipped"})
# Beside these, "rejected" is the outcome of the customer's request and not of the label.
_REQUEST_STATUSES = {"open", "closed", "solved", "resolved", "paid", "refunded", "shipped", "delivered"}


def find_rejection_filter(
    table: Table, label_column: Column | None
) -> tuple[str, Callable[[Sequence[Any]], bool]] | None:
    """Return the quoted names of the columns that reject labels and the test of a row, or None."""
    rejected_values: dict[int, frozenset[str]] = {}
    for index, name in enumerate(map(names.normalize_name, table.header)):
        if label_column and index == label_column.position:
            continue
        if _FLAG_COLUMN.fullmatch(name):
            rejected_values[index] = TRUE_VALUES
        elif _STATUS_COLUMN.fullmatch(name) and _REQUEST_STATUSES.isdisjoint(
            format_name(cells[index]).lower() for cells in table.sample_rows()
        ):
            rejected_values[index] = _REJECTED_VALUES

    def is_rejected(cells: Sequence[Any]) -> bool:
        return any(format_name(cells[index]).lower() in values for index, values in rejected_values.items())

    column_names = " or ".join(repr(table.header[index].strip()) for index in rejected_values)
    return (column_names, is_rejected) if rejected_values else None
