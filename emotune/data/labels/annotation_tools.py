"""Recognizes the exports of Prodigy, Label Studio and Argilla, where a label is more than one cell."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from emotune.data.cells import format_name
from emotune.data.columns.paths import Column
from emotune.data.labels.label_cells import decode_container, is_submitted, select_majority
from emotune.data.table import Table

type Cells = Sequence[Any]

_PRODIGY_ANSWERS = {"accept", "reject", "ignore"}


class Question(NamedTuple):
    """A set of labels in an export. `get_answer` returns a row's labels, in any shape that a cell can."""

    column: Column
    get_answer: Callable[[Cells], Any]


class AnnotationExport(NamedTuple):
    """With no `questions`, the labels are in an ordinary column."""

    tool: str
    is_rejected: Callable[[Cells], bool]
    questions: Sequence[Question] = ()


def detect_annotation_export(table: Table) -> AnnotationExport | None:
    indices = {name: index for index, name in enumerate(table.header)}
    detectors = (_detect_prodigy, _detect_label_studio, _detect_argilla)
    return next(filter(None, (detect(table, indices) for detect in detectors)), None)


def _get_list(cell: Any) -> list[Any]:
    cell = decode_container(cell)
    return cell if isinstance(cell, list) else []


def _get_mappings(cell: Any) -> list[Mapping[str, Any]]:
    return [item for item in _get_list(cell) if isinstance(item, Mapping)]


def _detect_prodigy(table: Table, indices: Mapping[str, int]) -> AnnotationExport | None:
    if (answer_index := indices.get("answer")) is None:
        return None
    answers = {format_name(cells[answer_index]).lower() for cells in table.sample_rows()} - {""}
    if not answers or not answers <= _PRODIGY_ANSWERS:
        return None

    def is_rejected(cells: Cells) -> bool:
        return format_name(cells[answer_index]).lower() in ("reject", "ignore")

    def get_choices(cells: Cells) -> Any:
        if not isinstance(chosen_ids := decode_container(cells[indices["accept"]]), list):
            return cells[indices["label"]] if "label" in indices else None  # a row of the binary interface
        options = _get_mappings(cells[indices["options"]]) if "options" in indices else []
        texts = {option["id"]: option.get("text") for option in options if isinstance(option.get("id"), int)}
        return [(isinstance(value, int) and texts.get(value)) or value for value in chosen_ids]

    questions = [Question(Column("accept", indices["accept"]), get_choices)] if "accept" in indices else []
    return AnnotationExport("Prodigy", is_rejected, questions)


def _detect_label_studio(table: Table, indices: Mapping[str, int]) -> AnnotationExport | None:
    index = indices.get("annotations", indices.get("completions"))
    if index is None or "data" not in indices:
        return None

    def get_results(cells: Cells) -> list[list[Mapping[str, Any]]]:
        """Return the results of each annotation that its annotator did not skip."""
        return [
            _get_mappings(annotation.get("result"))
            for annotation in _get_mappings(cells[index])
            if not (annotation.get("was_cancelled") or annotation.get("skipped"))
        ]

    def get_answer(name: str, cells: Cells) -> Any:
        results = (result for annotation in get_results(cells) for result in annotation)
        return select_majority(result.get("value") for result in results if result.get("from_name") == name)

    question_names = dict.fromkeys(
        format_name(result.get("from_name"))
        for _, cells in table.iter_rows()
        for annotation in get_results(cells)
        for result in annotation
        if result.get("type") in ("choices", "taxonomy")
    )
    if not question_names:
        return None
    questions = [Question(Column(name, index), partial(get_answer, name)) for name in question_names]
    return AnnotationExport(
        "Label Studio", lambda cells: bool(_get_list(cells[index])) and not get_results(cells), questions
    )


def _detect_argilla(table: Table, indices: Mapping[str, int]) -> AnnotationExport | None:
    def get_statuses(name: str, cells: Cells) -> list[Any]:
        return _get_list(cells[indices[f"{name}.status"]]) if f"{name}.status" in indices else []

    def get_flat_answer(name: str, cells: Cells) -> Any:
        responses = zip_longest(_get_list(cells[indices[name]]), get_statuses(name, cells))
        return select_majority(value for value, status in responses if is_submitted(status))

    def is_discarded(cells: Cells) -> bool:
        statuses = [status for name in flat_names for status in get_statuses(name, cells)]
        statuses = statuses or [cells[indices["status"]]] if "status" in indices else statuses
        return bool(statuses) and not any(map(is_submitted, statuses))

    flat_names = [name for name in indices if name.endswith(".responses")]
    questions = [Question(Column(name, indices[name]), partial(get_flat_answer, name)) for name in flat_names]
    columns = []
    if indices.keys() >= {"fields", "responses"}:
        responses = (cells[indices["responses"]] for _, cells in table.iter_rows())
        keys = dict.fromkeys(key for response in responses if isinstance(response, dict) for key in response)
        columns = [Column(f"responses.{key}", indices["responses"], (key,)) for key in keys]
    elif indices.keys() >= {"annotation", "annotation_agent"}:  # version 1
        columns = [Column("annotation", indices["annotation"])]
    questions += [Question(column, column.get_value) for column in columns]
    return AnnotationExport("Argilla", is_discarded, questions) if questions else None
