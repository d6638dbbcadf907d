"""Builds the data of the report from a source and its answers."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import LabelSet
from emotune.data.cells import format_name
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.conversations.roles import NOTE, SYSTEM
from emotune.data.source import ReadOptions, Record, TableSource
from emotune.data.spool import SpooledBuffer
from emotune.jobs.arcs import merge_tables
from emotune.jobs.metadata import LabelMetadata
from emotune.jobs.task import Answer
from emotune.reports.aggregation import ColumnStatistics
from emotune.reports.conversations import ConversationCollector, ConversationSummary
from emotune.reports.grouping import Grouping, group_by_period, group_by_value
from emotune.reports.public_values import select_public_values
from emotune.reports.result_columns import find_result_columns, list_result_indexes
from emotune.reports.scores import ScoreCollector, Scores

_EXCLUSION_REASONS = (NOTE, SYSTEM, "context only")


@dataclass(frozen=True)
class ReportOptions:
    by: Sequence[str] = ()
    date_column: str | None = None
    date_order: str | None = None
    no_text: bool = False


class Report:
    """The report's data. Columns are validated on construction, before any row is labelled.

    `notices` describe what the page omits. `private_columns` may contain the labelled text, so `no_text`
    applies to them too.
    """

    def __init__(
        self,
        source: TableSource,
        read_options: ReadOptions,
        report_options: ReportOptions,
        stack: ExitStack,
        private_columns: Collection[str] = (),
    ) -> None:
        self.source, self.options, self._read_options = source, report_options, read_options
        self.column_statistics = [ColumnStatistics(field) for field in source.fields]
        self.groups: list[Grouping] = []
        self.scores: Scores | None = None
        self.metadata: LabelMetadata | None = None
        self.are_examples_known = False
        self.conversation_summary: ConversationSummary | None = None
        self.notices: list[str] = []
        table = merge_tables(source)
        columns = ColumnSelector(table)
        group_columns = list(
            dict.fromkeys(columns.resolve_column(name, format_argument("by")) for name in report_options.by)
        )
        date_columns = (
            []
            if report_options.date_column is None
            else [columns.resolve_column(report_options.date_column, format_argument("date_column"))]
        )
        self._validate_columns(columns, group_columns, private_columns)
        result_indexes = list_result_indexes(table.header) if find_result_columns(table.header) else set()
        self._input_columns = [
            column
            for column in columns.list_fields()
            if column.position not in result_indexes and column not in source.text_columns
        ]
        values = _read_column_values(source, [*group_columns, *date_columns])
        self._group_values = {column: values[column] for column in group_columns}
        self.periods = (
            group_by_period(date_columns[0].name, values[date_columns[0]], report_options.date_order)
            if date_columns
            else None
        )
        buffer = stack.enter_context(closing(SpooledBuffer()))
        self._conversations = ConversationCollector.create_for_source(
            source, table, columns, read_options, buffer
        )
        if not self._conversations and read_options.speaker_column:
            raise InputError(
                f"{format_argument('speaker_column')} requires conversations. "
                f"Add {format_argument('conversation_column')}, or use {format_argument('by')}."
            )

    def _validate_columns(
        self, columns: ColumnSelector, group_columns: list[Column], private_columns: Collection[str]
    ) -> None:
        read_options = self._read_options
        names_by_option = {
            format_argument("label_column"): read_options.label_column,
            format_argument("conversation_column"): read_options.conversation_column,
            format_argument("speaker_column"): read_options.speaker_column,
        }
        explicit_columns = [
            (option, columns.resolve_column(name, option))
            for option, name in names_by_option.items()
            if name is not None
        ]
        if len(self.column_statistics) > 1 and explicit_columns:
            raise InputError(
                f"{explicit_columns[0][0]} requires one text per row. "
                f"Select it with {format_argument('text_column')}."
            )
        text_column_names = {name.strip() for name in private_columns}
        for text_column in self.source.text_columns:
            # A result column is the placeholder for an unknown text column.
            if not find_result_columns([text_column.name]):
                text_column_names.add(text_column.name.strip())
        for option, column in [
            *explicit_columns,
            *((format_argument("by"), column) for column in group_columns),
        ]:
            contains_text = any(
                f"{name}.".startswith(f"{column.name.strip()}.") for name in text_column_names
            )
            if self.options.no_text and contains_text:
                raise InputError(
                    f"{option} {column.name!r} would show the texts. "
                    f"Remove it, or remove {format_argument('no_text')}."
                )

    def add_records(
        self,
        answered_records: Iterable[tuple[Record, list[Answer]]],
        labels: LabelSet | None,
        is_example: Callable[[Record], bool] | None,
        compute_scores: bool = True,
    ) -> None:
        """Count every record.

        Args:
            answered_records: Each record with an answer for each of its texts.
            labels: The program's labels, or None if they are unknown.
            is_example: Returns True for a record that was an example. None if that is unknown.
            compute_scores: Whether to score against the gold column.
        """
        score_collector, has_multiple_files = ScoreCollector(), len(self.source.tables) > 1
        self.are_examples_known = is_example is not None
        conversations: list[str] = []
        for record, answers in answered_records:
            location = f"{record.number} of {record.cells[-1]}" if has_multiple_files else str(record.number)
            review = answers[0].review
            exclusion_reason = record.rows[0].aside or (review if review in _EXCLUSION_REASONS else "")
            for statistics, row, answer in zip(self.column_statistics, record.rows, answers, strict=True):
                if exclusion_reason:
                    statistics.add_excluded_row(exclusion_reason)
                else:
                    statistics.add_row(location, row.text, answer)
            score_collector.add_row(
                record.rows[0], answers[0], bool(exclusion_reason), bool(is_example and is_example(record))
            )
            conversation = self._conversations and self._conversations.add_record(
                record, self.column_statistics[0].top_labels[-1], is_note=exclusion_reason == NOTE
            )
            if self.options.no_text:
                conversations.append(conversation or record.rows[0].conversation)
        # Only labelled rows form groups, which excludes a survey's extra header rows.
        labelled_mask = list(
            map(any, zip(*(statistics.top_labels for statistics in self.column_statistics), strict=True))
        )
        for column, values in self._group_values.items():
            labelled_values = [
                value if has_label else None for value, has_label in zip(values, labelled_mask, strict=True)
            ]
            public_values = (
                select_public_values(self.source, column, labelled_values, conversations, self._input_columns)
                if self.options.no_text
                else None
            )
            self.groups.append(group_by_value(column.name, labelled_values, public_values))
        if compute_scores and len(self.column_statistics) == 1:
            self._compute_scores(score_collector, labels)
        if self._conversations and self.column_statistics[0].labelled_count:
            self._summarize_conversations(self._conversations, self.column_statistics[0])

    def _compute_scores(self, score_collector: ScoreCollector, labels: LabelSet | None) -> None:
        is_column_explicit = self._read_options.label_column is not None
        try:
            scores = score_collector.compute_scores(
                labels, self._read_options.multi_label or self.column_statistics[0].multi_label_count > 0
            )
        except InputError:  # a `category` or `target` column may exceed the limits on labels
            if is_column_explicit:
                raise
            return
        if is_column_explicit and not (scores.confusion_counts.row_count or scores.example_count):
            raise InputError(
                f"No row of {self.source.name} has a text and one gold label. "
                f"Check {format_argument('label_column')}."
            )
        if is_column_explicit or scores.is_plausible:
            self.scores = scores
        elif scores.confusion_counts.row_count:
            self.notices.append(
                "No scores: most of the file's own labels are not among the predicted ones. "
                f"If they are gold labels, name their column with {format_argument('label_column')}."
            )

    def _summarize_conversations(
        self, conversations: ConversationCollector, statistics: ColumnStatistics
    ) -> None:
        from emotune.spaces.valence import compute_valences

        labels = LabelSet(dict.fromkeys(filter(None, statistics.top_labels)))
        texts = [
            [quote.text for quote in statistics.typical_quotes[name].get_quotes()] or [name]
            for name in labels.names
        ]
        try:
            summary = conversations.build_summary(compute_valences(labels, dict(enumerate(texts))))
        except InputError as error:
            self.notices.append(f"No conversation arcs. {error}")
            return
        if summary.statistics_by_role:
            self.conversation_summary = summary
        else:
            self.notices.append("No conversation arcs: nobody has two labelled turns in one conversation.")


def _read_column_values(source: TableSource, columns: list[Column]) -> dict[Column, list[str]]:
    values: dict[Column, list[str]] = {column: [] for column in columns}
    interned_values: dict[str, str] = {}
    for cells in source.iter_cells() if columns else ():
        for column, column_values in values.items():
            value = format_name(column.get_value(cells))
            column_values.append(interned_values.setdefault(value, value))
    return values
