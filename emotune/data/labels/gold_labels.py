"""Selects a table's label column, and reads each row's gold labels from it."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from emotune.core import limits
from emotune.core.errors import InputError, select_message
from emotune.core.labels import PRESETS, load_preset, normalize_label
from emotune.data.cells import format_name
from emotune.data.columns import names
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.labels.annotation_tools import Question, detect_annotation_export
from emotune.data.labels.label_cells import AMBIGUOUS_SEPARATOR, iter_label_values
from emotune.data.labels.rejections import find_rejection_filter
from emotune.data.options import ReadOptions
from emotune.data.table import Table

_PLACEHOLDER = re.compile(r"[-–—?]+|#?n/?a|nan|null", re.IGNORECASE)  # "none" can be a label
_QUESTION_AFFIX = re.compile(r"^responses\.|\.responses$")


class GoldLabelReader:
    """Reads no labels until `select_column` or `use_column` has been called.

    With `is_required`, a missing, ambiguous or malformed label column is an error.
    """

    def __init__(self, table: Table, options: ReadOptions, is_required: bool) -> None:
        self._table, self._options, self._is_required = table, options, is_required
        self._export = detect_annotation_export(table)
        self._question: Question | None = None
        self._parsed_cells: dict[str, tuple[str, ...]] = {}

    @property
    def column(self) -> Column | None:
        return self._question.column if self._question else None

    def use_column(self, column: Column | None) -> None:
        self._question = Question(column, column.get_value) if column else None

    def select_column(self, columns: ColumnSelector, text_columns: list[Column]) -> None:
        """Select the column that `options.label_column` names, or else the table's only plausible one."""
        # Label Studio writes one choice as a string and several as {"choices": [...]}.
        nested = [
            parent
            for parent in columns.top_level
            if columns.find_by_names({f"{names.normalize_name(parent.name)} choices"})
        ]
        questions = [*(self._export.questions if self._export else ())]
        questions += [Question(column, column.get_value) for column in nested]
        if (requested_name := self._options.label_column) is not None:
            tiers: Sequence[set[str]] = [{names.normalize_name(_QUESTION_AFFIX.sub("", requested_name))}]
        else:
            any_name = set(map(_get_question_name, questions)) if self._export or self._is_required else set()
            tiers = [*names.LABEL_TIERS, any_name]
        for tier in tiers if questions else ():
            matches = [question for question in questions if _get_question_name(question) in tier]
            if len(matches) > 1 and self._is_required:
                listing = ", ".join(repr(question.column.name) for question in matches)
                fix = select_message(
                    python="Pass rows with the `text` and the `label` of one question.",
                    command_line="Choose one with --label-column.",
                )
                raise InputError(
                    f"{self._table.name} has labels for {len(matches)} questions: {listing}. {fix}"
                )
            if matches:
                self._question = matches[0] if len(matches) == 1 else None
                return
            if not self._export and columns.find_by_names(tier, text_columns):
                break
        self.use_column(columns.select_label_column(self._options, text_columns, self._is_required))

    def read_labels(self, row_number: int, cells: Sequence[Any]) -> tuple[str, ...]:
        if self._question is None or (self._rejections and self._rejections[1](cells)):
            return ()
        answer = self._question.get_answer(cells)
        if isinstance(answer, str) and answer in self._parsed_cells:
            return self._parsed_cells[answer]
        class_names = self._table.class_names.get(self._question.column.name)
        values = iter_label_values(answer, self._options.multi_label)
        parsed = (self._parse_label(row_number, value, class_names) for value in values)
        labels = tuple(dict.fromkeys(part for label in parsed if label for part in self._split_label(label)))
        if isinstance(answer, str) and len(self._parsed_cells) < limits.MAX_LABELS:
            self._parsed_cells[answer] = labels
        return labels

    def describe_rejections(self) -> str:
        """Return a clause that counts the rows that annotators rejected, or "" if there are none."""
        if not (self._question and self._rejections):
            return ""
        origin, is_rejected = self._rejections
        row_count = sum(is_rejected(cells) for _, cells in self._table.iter_rows())
        return f"rows rejected or skipped in {origin}: {row_count:,}" if row_count else ""

    @cached_property
    def _rejections(self) -> tuple[str, Callable[[Sequence[Any]], bool]] | None:
        """The tool or column that rejects rows, and its test of a row."""
        if self._export:
            return self._export.tool, self._export.is_rejected
        return find_rejection_filter(self._table, self.column)

    def _split_label(self, label: str) -> list[str]:
        """Split a `label` such as "angry/sad" if one part is a label and the rest are labels or emotions."""
        parts = [part.strip() for part in AMBIGUOUS_SEPARATOR.split(label)]
        if len(parts) == 1 or not all(any(map(str.isalpha, part)) for part in parts):  # "4/5" is a rating
            return [label]
        known_keys = set(map(normalize_label, self._options.label_names))
        part_keys = set(map(normalize_label, parts))
        other_keys = part_keys - known_keys - self._column_labels.keys()
        if normalize_label(label) in known_keys or other_keys == part_keys:
            return [label]
        is_joined = not other_keys or other_keys <= set().union(
            *(load_preset(name).keys() for name in PRESETS)
        )
        return parts if is_joined else [label]

    def _parse_label(self, row_number: int, value: object, class_names: Sequence[str] | None) -> str:
        if class_names and isinstance(value, int | float) and value.is_integer():
            return class_names[int(value)] if 0 <= value < len(class_names) else ""
        label = format_name(value)
        if self._is_required and isinstance(value, Mapping):
            fix = select_message(
                python="Put the label's name in a `label` column.",
                command_line="Name the field that holds the label with --label-column, such as label.name.",
            )
            raise InputError(
                f"{self._table.name}, row {row_number}: expected a label or a list of labels, "
                f"got an object. {fix}"
            )
        if self._is_required and len(label) > limits.MAX_LABEL_CHARACTERS:
            fix = select_message(
                python="Check that the `label` column holds the labels.", command_line="Check --label-column."
            )
            raise InputError(
                f"{self._table.name}, row {row_number}: a label is longer than {limits.MAX_LABEL_CHARACTERS} "
                f"characters, the limit. {fix}"
            )
        if _PLACEHOLDER.fullmatch(label) and label not in self._options.label_names:
            return label if not label.strip("-–—") and self._has_plus_label else ""
        return label

    @cached_property
    def _has_plus_label(self) -> bool:
        """Whether the column holds `+` or `++`, beside which `-` means negative and not missing."""
        return any(label and not label.strip("+") for label in self._column_labels.values())

    @cached_property
    def _column_labels(self) -> dict[str, str]:
        """The labels that the column lists, by normalized name, up to `limits.MAX_LABELS`."""
        assert self._question
        labels: dict[str, str] = {}
        for _, cells in self._table.iter_rows():
            for value in iter_label_values(self._question.get_answer(cells), split_joined=True):
                label = format_name(value)
                labels[normalize_label(label)] = label
            if len(labels) > limits.MAX_LABELS:
                break
        return labels


def _get_question_name(question: Question) -> str:
    return names.normalize_name(_QUESTION_AFFIX.sub("", question.column.name))
