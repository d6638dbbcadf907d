"""The columns that the commands add to a file, and `predict_dataframe` adds to a data frame."""

from typing import Any

import dspy

from emotune.core.errors import InputError
from emotune.data.columns.names import deduplicate_names

_ALTERNATIVE_COUNT = 3
_MAX_DEMO_CHARACTERS = 300

type Columns = LabelColumns | ReplyColumns


class LabelColumns:
    """`types` has each column's name and type, in order."""

    def __init__(self, explain: bool, has_votes: bool) -> None:
        self._explain, self._has_votes = explain, explain and has_votes
        names = ["alternatives", "decided_by", "review", "error"]
        names += ["candidates", "examples"] * explain + ["votes"] * self._has_votes
        self.types: dict[str, type] = {"predicted_emotion": str, "confidence": float} | dict.fromkeys(
            names, str
        )

    def format_cells(self, result: dspy.Prediction) -> list[Any]:
        emotions, probabilities, confidence = (
            result["emotions"],
            result["probabilities"],
            result["confidence"],
        )
        ranking = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
        others = [name for name in ranking[: _ALTERNATIVE_COUNT + len(emotions)] if name not in emotions]
        alternatives = [f"{name} ({probabilities[name]:.2f})" for name in others[:_ALTERNATIVE_COUNT]]
        cells = [
            format_list_cell(emotions),
            confidence and round(confidence, 4),
            format_list_cell(alternatives),
        ]
        cells += [result["decided_by"], result["review"], result["error"]]
        if self._explain:
            demos = (
                f"[{demo.label}] {' '.join(demo.text.split())[:_MAX_DEMO_CHARACTERS]}"
                for demo in result["demos"]
            )
            cells += [format_list_cell(result["candidates"]), "\n".join(demos) or None]
        if self._has_votes:
            cells.append(format_list_cell([f"{name} ({count})" for name, count in result["votes"].items()]))
        return cells


class ReplyColumns:
    """`types` has each column's name and type, in order."""

    def __init__(self, explain: bool) -> None:
        self._explain = explain
        names = ["draft_reply", "review", "error"] + [
            "draft_style",
            "customer_emotions",
            "examples",
        ] * explain
        self.types: dict[str, type] = dict.fromkeys(names, str)

    def format_cells(self, result: dspy.Prediction) -> list[Any]:
        cells = [result.reply or None, result.review, result.error]
        if self._explain:
            emotions = [f"{name} ({weight:.2f})" for name, weight in result.emotions.items()]
            demos = (
                " ".join(f"{demo.text[:_MAX_DEMO_CHARACTERS]} -> {demo.reply[:_MAX_DEMO_CHARACTERS]}".split())
                for demo in result.demos
            )
            cells += [result.style, format_list_cell(emotions), "\n".join(demos) or None]
        return cells


def format_list_cell(items: list[str]) -> str | None:
    return "; ".join(items) or None


def collect_dataframe(dataframe: Any) -> Any:
    """Return `dataframe`, evaluated if it is a Polars LazyFrame. Raise InputError if it is no data frame."""
    if hasattr(dataframe, "with_columns"):
        return dataframe.lazy().collect()
    if hasattr(dataframe, "assign"):
        return dataframe
    raise InputError(
        f"dataframe must be a pandas or Polars DataFrame, but got {type(dataframe).__name__}. "
        "Use predict_many for other inputs."
    )


def validate_row_count(dataframe: Any, text_count: int) -> None:
    if text_count != len(dataframe):
        raise InputError(
            f"Expected one text in each of the dataframe's {len(dataframe):,} rows, but read {text_count:,} "
            "texts. Name a column of plain texts in text_column, or use predict_many."
        )


def append_columns(dataframe: Any, columns: Columns, results: list[dspy.Prediction]) -> Any:
    """Return a copy of `dataframe` with `columns`. A name that is already in use gets a numeric suffix."""
    names = deduplicate_names(columns.types, map(str, dataframe.columns))
    cell_rows = list(map(columns.format_cells, results))
    new_columns = [
        (name, [cells[index] for cells in cell_rows], column_type)
        for index, (name, column_type) in enumerate(zip(names, columns.types.values(), strict=True))
    ]
    if hasattr(dataframe, "with_columns"):
        import polars

        return dataframe.with_columns([polars.Series(*column) for column in new_columns])
    import pandas

    # Arrays are assigned by position, where a Series would be aligned with an index that may have duplicates.
    return dataframe.assign(
        **{
            name: pandas.Series(values, dtype=float if column_type is float else None).array
            for name, values, column_type in new_columns
        }
    )
