"""Samples columns that are blank in the first rows of a table."""

from collections.abc import Sequence

from emotune.data.columns.contents import ColumnSample
from emotune.data.columns.paths import Column
from emotune.data.columns.text_candidates import NAMED_ROLES, TextCandidate
from emotune.data.table import SAMPLE_ROWS, Table

_MAX_VALUE_COUNT = 50
_MAX_VALUE_CHARACTERS = 300


def resample_blank_columns(
    table: Table, columns: Sequence[Column], candidates: Sequence[TextCandidate]
) -> list[TextCandidate]:
    """Return `candidates`, with later cells for each text or question whose sample is blank."""
    blank_columns = [
        columns[candidate.position]
        for candidate in candidates
        if candidate.role in NAMED_ROLES and not candidate.sample.values
    ]
    samples = _sample_non_blank_cells(table, blank_columns)
    return [
        candidate._replace(sample=samples.get(columns[candidate.position], candidate.sample))
        for candidate in candidates
    ]


def _sample_non_blank_cells(table: Table, columns: Sequence[Column]) -> dict[Column, ColumnSample]:
    """Return the first non-blank cells of each of `columns`, in at most one pass over `table`."""
    if not columns or table.row_count <= SAMPLE_ROWS:
        return {}
    values: dict[Column, list[str]] = {column: [] for column in columns}
    pending_columns = list(columns)
    for _, cells in table.iter_rows():
        for column in pending_columns:
            if isinstance(cell := column.get_value(cells), str) and cell.strip():
                values[column].append(cell[:_MAX_VALUE_CHARACTERS])
                if len(values[column]) == _MAX_VALUE_COUNT:
                    pending_columns = [other for other in pending_columns if other is not column]
        if not pending_columns:
            break
    return {column: ColumnSample(cells) for column, cells in values.items()}
