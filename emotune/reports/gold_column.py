"""Checks that the gold column is unambiguous, for a file that has no metadata."""

from collections.abc import Collection

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import LabelSet, normalize_label
from emotune.core.limits import MAX_LABEL_CHARACTERS, MAX_LABELS
from emotune.data.cells import format_name
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.table import Table
from emotune.reports.result_columns import ResultColumns, list_result_indexes
from emotune.reports.scores import ALTERNATIVE_PATTERN, infer_label_set


def validate_single_gold_column(
    table: Table, result: ResultColumns, text_columns: Collection[Column]
) -> None:
    """Raise InputError if most filled cells of several input columns are among the predicted labels."""
    sample, result_indexes = table.sample_rows(), list_result_indexes(table.header)
    observed = {name for cells in sample for name in format_name(cells[result.emotion]).split("; ") if name}
    if (index := result.alternatives) is not None:
        observed.update(*(ALTERNATIVE_PATTERN.findall(format_name(cells[index])) for cells in sample))
    if not 0 < len(observed) <= MAX_LABELS or max(map(len, observed)) > MAX_LABEL_CHARACTERS:
        return
    labels = infer_label_set(list({normalize_label(name): name for name in sorted(observed)}.values()))
    columns = [
        column
        for column in ColumnSelector(table).list_fields()
        if column.position not in result_indexes
        and column not in text_columns
        and _are_mostly_labels([format_name(column.get_value(cells)) for cells in sample], labels)
    ]
    if len(columns) > 1:
        listing = ", ".join(repr(column.name[:60]) for column in columns[:15])
        raise InputError(
            f"{table.name} has no matching metadata, and several plausible gold columns: {listing}. "
            f"Pass {format_argument('label_column')}."
        )


def _are_mostly_labels(cells: list[str], labels: LabelSet) -> bool:
    matches = [
        len(cell) <= MAX_LABEL_CHARACTERS
        and bool(names := labels.map_gold_labels([cell]))
        and all(labels.find_index(name) is not None for name in names)
        for cell in cells
        if cell
    ]
    return 2 * sum(matches) > len(matches)
