"""Lists the columns that may have been labelled, for a file that has no metadata."""

import re

from emotune.data.cells import format_name
from emotune.data.columns import names
from emotune.data.columns.name_roles import NameRole, classify_name, is_first_person
from emotune.data.columns.selector import ColumnSelector
from emotune.data.dates import resolve_date, split_date
from emotune.data.table import Table
from emotune.reports.result_columns import ResultColumns, list_result_indexes, parse_confidence

_QUESTION_NAME = re.compile(r"q\d|.*\?", re.IGNORECASE)
_ATTRIBUTE_NAME = re.compile(
    r"(?:\w+ )?(?:tags?|address|url|link|name)|(?:product|item|app|listing|course|job)(?: title)?|user agent"
)


class TextColumnCandidates:
    """Classifies each input column by its name and by its cells in the first labelled rows.

    Attributes:
        plausible: The columns that look like the labelled text.
        possible: Every column that the results do not rule out, including ids and names.
    """

    def __init__(self, table: Table, result: ResultColumns) -> None:
        columns, result_indexes = ColumnSelector(table), list_result_indexes(table.header)
        sample = table.sample_rows()
        sample = [cells for cells in sample if format_name(cells[result.emotion])] or sample
        confidences = [
            None if result.confidence is None else parse_confidence(cells[result.confidence])
            for cells in sample
        ]
        prose = columns.find_prose_columns()
        values = {
            column: [format_name(column.get_value(cells)) for cells in sample]
            for column in columns.list_fields()
            if column.position not in result_indexes
        }
        values = {column: cells for column, cells in values.items() if _has_words(cells)}
        self.plausible = [
            column
            for column in values
            if column in prose or names.is_text_name(column.path[-1] if column.path else column.name)
        ]
        distinct_counts = {column: len(set(cells)) for column, cells in values.items()}
        # Equal texts get equal results, so equal cells with different confidences count against a column.
        consistent = {
            column
            for column, cells in values.items()
            if len(set(zip(cells, confidences, strict=True))) == distinct_counts[column]
        }
        # Context also changes a turn's confidence, so that evidence rules out only a subject.
        self.plausible = [
            column
            for column in self.plausible
            if not _is_attribute(column.name, values[column])
            and (column in consistent or classify_name(column.name) is not NameRole.TITLE)
        ] or self.plausible
        min_distinct_count = min((distinct_counts[column] for column in self.plausible), default=0)
        self.possible = [column for column in values if column in self.plausible or column in consistent]
        # Short answers are not prose. Detect them by a question as the column name, or by having as many
        # distinct values as the results.
        self.plausible = [
            column
            for column in self.possible
            if column in self.plausible
            or _QUESTION_NAME.match(column.name.strip())
            or 1 < distinct_counts[column] == len(set(confidences)) < min_distinct_count
        ]


def _is_attribute(name: str, cells: list[str]) -> bool:
    """Return True if both `name` and `cells` indicate tags, names or addresses rather than sentences."""
    sentence_count = sum(cell.endswith((".", "!", "?")) or is_first_person(cell) for cell in cells)
    return bool(_ATTRIBUTE_NAME.fullmatch(names.normalize_name(name))) and 5 * sentence_count < len(cells)


def _has_words(cells: list[str]) -> bool:
    """Return True if at least half of `cells` are filled, and some non-date cell has letters or emoji."""
    nonempty_cells = list(filter(None, cells))
    text_cells = (cell for cell in nonempty_cells if not cell.isascii() or any(map(str.isalpha, cell)))
    return 2 * len(nonempty_cells) >= len(cells) and not all(map(_is_date, text_cells))


def _is_date(text: str) -> bool:
    parts = split_date(text)
    return bool(parts and (resolve_date(parts, "dmy") or resolve_date(parts, "mdy")))
