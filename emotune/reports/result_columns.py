"""Locates the columns that `emotune label` added to a file."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from emotune.data.cells import format_cell
from emotune.data.columns import names

_PREDICTION_NAME = re.compile(r"(?:(.+)[_ ])?predicted[_ -]?emotion(?:[_ ]?\d+)?", re.DOTALL | re.IGNORECASE)
_RESULT_NAME = re.compile(
    r"(.* )?(predicted emotion|confidence|alternatives|decided by|review|error|candidates|examples|votes"
    r"|flags|topics?)( ?\d+)?"
)


class ResultColumns(NamedTuple):
    """The indexes of one text's result columns. Any column but `emotion` may have been deleted."""

    emotion: int
    confidence: int | None
    alternatives: int | None
    decided_by: int | None
    review: int | None
    error: int | None


def find_result_columns(
    header: Sequence[str], text_columns: Collection[str] = ()
) -> dict[str, ResultColumns]:
    """Return the newest result columns, keyed by their text column prefix, or by "" for a single text.

    Names match in any spelling, such as "Predicted Emotion". Columns in `text_columns` are never results.
    """
    results, normalized_header = (
        {},
        ["" if name.strip() in text_columns else names.normalize_name(name) for name in header],
    )
    for index, name in enumerate(header):
        if match := _PREDICTION_NAME.fullmatch(name.strip()):
            prefix = match[1] or ""
            column_names = (
                names.normalize_name(f"{prefix} {column}") for column in ResultColumns._fields[1:]
            )
            columns = ResultColumns(
                index, *(_find_column_index(normalized_header, index, column) for column in column_names)
            )
            if not prefix:
                results = {"": columns}
            elif columns.confidence is not None:
                results.pop("", None)
                results[prefix] = columns
    return results


def _find_column_index(header: Sequence[str], emotion_index: int, name: str) -> int | None:
    indexes = [
        index for index, other in enumerate(header) if re.fullmatch(rf"{re.escape(name)}( ?\d+)?", other)
    ]
    # Left of the emotion column, `review` and `error` are probably input columns.
    fallback_indexes = [] if name.endswith(("review", "error")) else indexes[-1:]
    return next(iter([index for index in indexes if index > emotion_index] or fallback_indexes), None)


def list_result_indexes(header: Sequence[str]) -> set[int]:
    """Return the indexes of the result columns, including those of earlier runs and of `--explain`."""
    first_index = next(index for index, name in enumerate(header) if _PREDICTION_NAME.fullmatch(name.strip()))
    indexes = {
        index for result in find_result_columns(header).values() for index in result[:4] if index is not None
    }
    later_indexes = range(first_index, len(header))
    return indexes | {
        index for index in later_indexes if _RESULT_NAME.fullmatch(names.normalize_name(header[index]))
    }


def parse_confidence(cell: Any) -> float | None:
    number, percent, _ = format_cell(cell).replace(",", ".").partition("%")
    try:
        value = float(number) / (100 if percent else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None
