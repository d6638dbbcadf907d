"""Inference of a label set from the examples' label cells."""

from collections.abc import Iterable

from emotune.core.errors import InputError, format_argument, select_message
from emotune.core.labels import LABEL_SEPARATOR, LabelSet


def infer_atomic_labels(cells: Iterable[str], explicit_labels: LabelSet | None) -> LabelSet:
    """Return the labels that a cell such as "angry; sad" may be split into.

    Without `explicit_labels`, these are the `cells` that contain one label, and the labels that are joined to
    one of those. A comma is not evidence of a join, since "Yes, but late" can be one label.
    """
    if explicit_labels:
        return explicit_labels
    parts_by_cell = {cell: LABEL_SEPARATOR.split(cell) for cell in dict.fromkeys(cells)}
    single_labels = LabelSet(cell for cell, parts in parts_by_cell.items() if len(parts) == 1)
    joined_labels = [
        part
        for cell, parts in parts_by_cell.items()
        if "," not in cell and any(single_labels.find_index(part) is not None for part in parts)
        for part in parts
    ]
    return LabelSet([*single_labels, *joined_labels])


def collect_example_labels(gold_labels: Iterable[str], explicit_labels: LabelSet | None) -> LabelSet:
    """Return the set of `gold_labels`, which must be a non-empty subset of any `explicit_labels`."""
    if not len(labels := LabelSet(gold_labels)):
        fix = select_message(python="name the column `label`", command_line="set --label-column")
        raise InputError(f"No example has both a text and a label. Fill in some labels, or {fix}.")
    if explicit_labels is None:
        return labels
    if unknown_names := [name for name in labels.names if explicit_labels.find_index(name) is None]:
        argument = format_argument("labels")
        raise InputError(
            f"The examples have labels that are not among those named: {', '.join(unknown_names[:8])}. "
            f"Add them to {argument}, or omit {argument} to use the examples' labels."
        )
    return labels
