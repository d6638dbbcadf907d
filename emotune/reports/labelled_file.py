"""Reads the answers that `emotune label` added to a file."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import PurePath
from typing import Any

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import normalize_label
from emotune.core.limits import MAX_LABEL_CHARACTERS, MAX_LABELS
from emotune.core.records import NO_TEXT
from emotune.data.cells import format_cell, format_name, normalize_cell_text
from emotune.data.columns import names
from emotune.data.conversations.formats import detect_conversation_format
from emotune.data.conversations.roles import NOTE
from emotune.data.readers import corpora
from emotune.data.source import InputTables, ReadOptions, Record, TableSource
from emotune.data.table import NumberedRow, Table
from emotune.jobs.arcs import merge_tables
from emotune.jobs.metadata import compute_text_checksum, decode_checksums
from emotune.jobs.parts import PART_FILE_PATTERN
from emotune.jobs.task import Answer
from emotune.reports.gold_column import validate_single_gold_column
from emotune.reports.metadata_lookup import MetadataLookup, find_columns, find_first_field
from emotune.reports.result_columns import ResultColumns, find_result_columns, parse_confidence
from emotune.reports.text_column import TextColumnCandidates


class ReportInput(InputTables):
    """A file's tables and result columns. The read options depend on whether there are result columns."""

    def __init__(self, file: str, options: ReadOptions, stack: ExitStack) -> None:
        super().__init__(file, options, stack)
        if not self.tables[0].row_count:
            raise InputError(f"{self.name} has no rows, so there is nothing to report.")
        self.result_columns = find_result_columns(self.tables[0].header)
        if mismatched_tables := [
            table
            for table in self.tables
            if find_result_columns(table.header).keys() != self.result_columns.keys()
        ]:
            raise InputError(
                f"{self.tables[0].name} and {mismatched_tables[0].name} have different result columns. "
                "Keep the labelled files in a separate directory."
            )
        if self.result_columns and all(_is_part(table, self.tables[0]) for table in self.tables):
            self.tables = [_concatenate_parts(self.name, self.tables)]


class LabelledFile:
    """A labelled input, read with the options in its metadata. Explicit options take precedence.

    Attributes:
        options: The user's options, completed from the metadata.
        private_columns: Names of the columns that were labelled or, where that is unknown, may have been.
    """

    def __init__(self, tables: ReportInput, options: ReadOptions, needs_text: bool) -> None:
        self._input, self._lookup = tables, MetadataLookup(tables, options)
        self.metadata, self.notices = self._lookup.metadata, self._lookup.notices
        self.private_columns: list[str] = []
        self.has_gold_column = True
        self.options = options = self._apply_metadata(options)
        if "" not in tables.result_columns:
            prefixes = (re.sub(r"^column_(?=\d+$)", "", name) for name in tables.result_columns)
            options = replace(options, text_columns=options.text_columns or tuple(prefixes))
        elif not options.text_columns:
            options = replace(options, text_columns=self._choose_text_column(needs_text))
        self.private_columns += [
            *filter(None, tables.result_columns),
            *(self.metadata.text_columns if self.metadata else ()),
        ]
        self.source = tables.create_source(replace(options, raw=True))  # only the quoted texts need cleaning
        self.results = self._find_results(self.source)
        if not self.metadata and options.label_column is None and len(self.results) == 1:
            table = merge_tables(self.source)
            if not corpora.detect_corpus(table):
                validate_single_gold_column(table, self.results[0], self.source.text_columns)

    def create_example_filter(self) -> Callable[[Record], bool] | None:
        """Return a test of whether a record was an example, or None if there is no metadata."""
        if not self.metadata:
            return None
        checksums = set(decode_checksums(self.metadata.example_checksums).tolist())
        columns = find_first_field(merge_tables(self.source), self.metadata, self.options)
        return lambda record: bool(checksums) and compute_text_checksum(columns, record.cells) in checksums

    def _apply_metadata(self, options: ReadOptions) -> ReadOptions:
        if not (metadata := self.metadata):
            return options
        options = replace(
            options, raw=options.raw or metadata.raw, multi_label=options.multi_label or metadata.multi_label
        )
        options = replace(options, private_rows=options.private_rows or metadata.private_rows)
        if "" not in self._input.result_columns:
            return options
        if not options.text_columns:
            options = replace(options, text_columns=metadata.text_columns, join=metadata.join)
        recorded_columns: dict[str, Any] = {
            "label_column": metadata.label_column if metadata.is_label_column_explicit else None,
            "conversation_column": metadata.conversation_column,
            "speaker_column": metadata.speaker_column,
        }
        for option, name in recorded_columns.items():
            if name is None or getattr(options, option) is not None:
                continue
            if all(find_columns(table, [name]) for table in self._input.tables):
                options = replace(options, **{option: name})
                continue
            self.has_gold_column &= option != "label_column"
            flag = format_argument(option)
            self.notices.append(f"Column {name!r}, the {flag} of `emotune label`, is missing. Pass {flag}.")
        return options

    def _choose_text_column(self, needs_text: bool) -> tuple[str, ...]:
        """Return the only plausible text column, or () to let the reader choose for each table."""
        references = set()
        for table in self._input.tables:
            if corpora.detect_corpus(table) or detect_conversation_format(table, self.options):
                return ()
            result = find_result_columns(table.header)[""]
            candidates = TextColumnCandidates(table, result)
            columns = [
                column
                for column in candidates.plausible
                if not self._lookup.is_other_input_column(column, table)
            ]
            if len(columns) == 1:
                references.add(columns[0].get_reference(table.header))
            elif needs_text:
                column_list = ", ".join(repr(column.name[:60]) for column in columns[:15])
                problem = (
                    f"several plausible text columns: {column_list}"
                    if columns
                    else "no plausible text column"
                )
                raise InputError(
                    f"{table.name} has no matching metadata, and {problem}. "
                    f"Pass {format_argument('text_column')} as for `emotune label`, "
                    f"or {format_argument('no_text')}."
                )
            else:
                self.private_columns += [column.name.strip() for column in candidates.possible]
        if self.private_columns or not references:  # no text is shown, so any column can be read as the text
            return (self._input.tables[0].header[self._input.result_columns[""].emotion],)
        return tuple(references) if len(references) == 1 else ()

    @staticmethod
    def _find_results(source: TableSource) -> list[ResultColumns]:
        """Return the result columns of each text of `source`."""
        result_columns = find_result_columns(source.header, source.fields)
        if "" in result_columns and len(source.fields) == 1:
            return [result_columns[""]]
        results = [
            result_columns[name]
            for field in source.fields
            for name in result_columns
            if names.is_same_name(name, field)
        ]
        if len(results) != len(source.fields):
            description = (
                "one text a row" if "" in result_columns else " and ".join(map(repr, result_columns))
            )
            raise InputError(
                f"{source.name} has results for {description}. "
                f"Pass {format_argument('text_column')} and {format_argument('join')} as for `emotune label`."
            )
        return results


def _is_part(table: Table, first: Table) -> bool:
    return bool(PART_FILE_PATTERN.fullmatch(PurePath(table.name).name)) and table.header == first.header


def _concatenate_parts(name: str, parts: list[Table]) -> Table:
    """Concatenate the part files of one output, so that a conversation can span several of them."""

    def iter_rows() -> Iterator[NumberedRow]:
        row_offset = 0
        for part in parts:
            yield from ((row_offset + number, cells) for number, cells in part.iter_rows())
            row_offset += part.row_count

    return replace(parts[0], name=name, iter_rows=iter_rows, row_count=sum(part.row_count for part in parts))


def read_saved_answers(
    source: TableSource, result_columns: list[ResultColumns]
) -> Iterator[tuple[Record, list[Answer]]]:
    """Yield each record with its stored answers, in the form that `Runner` yields."""
    spellings: dict[str, str] = {}

    @cache
    def parse_label_cell(cell: str) -> list[str]:
        label_names = [name for name in normalize_cell_text(cell).split("; ") if name]
        if len(spellings) > MAX_LABELS or any(len(name) > MAX_LABEL_CHARACTERS for name in label_names):
            raise InputError(
                f"In {source.name}, the values of predicted_emotion are not labels. Label the file again."
            )
        return list(dict.fromkeys(spellings.setdefault(normalize_label(name), name) for name in label_names))

    def parse_answer(cells: Sequence[Any], columns: ResultColumns) -> Answer:
        emotion, confidence, alternatives, decided_by, review, error = [
            "" if index is None else cells[index] for index in columns
        ]
        if emotion == source.header[columns.emotion]:  # a repeated header row of concatenated files
            return Answer([], None, None, NO_TEXT, None, [None])
        label_names = parse_label_cell(format_name(emotion))
        error = (
            None if label_names else format_cell(error).strip() or None
        )  # a user may have labelled a failed row
        return Answer(
            label_names,
            parse_confidence(confidence),
            format_cell(decided_by),
            format_cell(review).strip(),
            error,
            [normalize_cell_text(format_cell(alternatives))],
        )

    for record in source:
        if record.rows[0].aside == NOTE:  # version 0.2.1 labelled internal notes
            yield record, [Answer([], None, None, NOTE, None, [None]) for _ in result_columns]
        else:
            yield record, [parse_answer(record.cells, columns) for columns in result_columns]
