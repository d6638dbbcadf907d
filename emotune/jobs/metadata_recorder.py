"""Collects the metadata of a labelling job while its rows are written."""

import re
from array import array
from contextlib import suppress
from itertools import compress

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import FOUR_LABEL_ALIASES, load_preset
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.source import ReadOptions, Record, TableSource
from emotune.data.table import Table
from emotune.jobs.metadata import (
    LabelMetadata,
    compute_checksum,
    compute_row_checksum,
    compute_text_checksum,
    encode_checksums,
)
from emotune.jobs.task import Answer
from emotune.programs.recognizer import Recognizer

_MAX_LOOKUP_TEXTS, _MAX_LOOKUP_CHARACTERS = (
    4096,
    2_000_000,
)  # per request, since the examples may be in a store
_DIRECTORY_PREFIX = re.compile(r"(?:^|(?<=/))(?:[/\\~.]|[A-Za-z]:).*[/\\]|^/")


class MetadataRecorder:
    """`options.label_column` is the value of `--label-column`, which may name only the examples' column."""

    def __init__(self, program: Recognizer, source: TableSource, options: ReadOptions) -> None:
        self._program, self._source, self._options = program, source, options
        self._first_field = source.text_columns if options.join else source.text_columns[:1]
        self._row_checksums, self._example_checksums = array("I"), array("I")
        self._has_examples = not program.bank.is_starter and len(source.fields) == 1
        self._pending: list[tuple[str, int]] = []
        self._pending_characters = 0

    def add_record(self, record: Record, answers: list[Answer]) -> None:
        text_checksum, answer = compute_text_checksum(self._first_field, record.cells), answers[0]
        prediction = "; ".join(answer.labels)
        self._row_checksums.append(compute_row_checksum(text_checksum, answer.confidence, prediction))
        if self._has_examples and (text := record.rows[0].text):
            self._pending.append((text, text_checksum))
            self._pending_characters += len(text)
            if len(self._pending) >= _MAX_LOOKUP_TEXTS or self._pending_characters >= _MAX_LOOKUP_CHARACTERS:
                self._find_pending_examples()

    def build_metadata(self) -> LabelMetadata:
        self._find_pending_examples()
        program, source, options, bank = self._program, self._source, self._options, self._program.bank
        explicit_column = find_label_column(source.tables[0], options)
        label_column = explicit_column or source.label_column
        labels = bank.labels
        lm_name = str(program.language_model.model) if program.escalation.threshold else None
        return LabelMetadata(
            text_columns=tuple(column.get_reference(source.header) for column in source.text_columns),
            join=options.join,
            raw=options.raw,
            label_column=label_column.get_reference(source.header) if label_column else None,
            is_label_column_explicit=explicit_column is not None,
            conversation_column=options.conversation_column,
            speaker_column=options.speaker_column,
            private_rows=options.private_rows,
            labels=tuple(labels.names),
            is_preset_four=labels.keys() == set(FOUR_LABEL_ALIASES.values())
            and list(labels) == list(load_preset("four")),
            multi_label=bool(program.multi_label),
            program=type(program).__name__,
            program_fingerprint=program.compute_identity(),
            space=remove_directories(bank.space.name),
            lm=lm_name and remove_directories(lm_name),
            column_checksums=encode_checksums(list(map(compute_checksum, source.header))),
            row_checksums=encode_checksums(self._row_checksums),
            example_checksums=encode_checksums(self._example_checksums),
        )

    def _find_pending_examples(self) -> None:
        if self._pending:
            texts, checksums = zip(*self._pending, strict=True)
            self._example_checksums.extend(compress(checksums, self._program.bank.has_texts(list(texts))))
        self._pending, self._pending_characters = [], 0


def remove_directories(model_name: str) -> str:
    """Reduce a file system path in `model_name` to its last component."""
    return _DIRECTORY_PREFIX.sub("", model_name.rstrip("/\\"))


def find_label_column(table: Table, options: ReadOptions) -> Column | None:
    """Return the column that `--label-column` names, or None if `table` has no such column."""
    with suppress(InputError):
        if options.label_column is not None:
            return ColumnSelector(table).resolve_column(options.label_column, format_argument("label_column"))
    return None
