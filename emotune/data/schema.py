"""Determines which column of a table holds the text, the label, the reply, the speaker and the context."""

from emotune.core.errors import InputError, select_message
from emotune.data.columns import names
from emotune.data.columns.pairs import select_message_and_reply
from emotune.data.columns.selector import ColumnSelector
from emotune.data.conversations.formats import detect_conversation_format
from emotune.data.conversations.speakers import SpeakerReader
from emotune.data.labels.gold_labels import GoldLabelReader
from emotune.data.options import ReadOptions
from emotune.data.readers.corpora import detect_corpus
from emotune.data.readers.pagination import describe_incompleteness, is_intercom_list
from emotune.data.table import Table


class TableSchema:
    """The columns of `table`, as `options`, a known format or their names and contents determine them.

    Attributes:
        fields: The name of each text that a record yields: one for each text column, unless they are joined.
        corpus_match: The public corpus that has its own row parser, if the table is one.
        has_custom_labels: Whether `options.label_column` overrides the known format's label column.
    """

    def __init__(self, table: Table, options: ReadOptions, need_labels: bool) -> None:
        self._table, self._options = table, options
        self.gold_labels = GoldLabelReader(table, options, need_labels)
        self.columns = ColumnSelector(table)
        self.corpus_match = detect_corpus(table)
        if self.corpus_match and options.text_columns not in ((), (self.corpus_match.text_column,)):
            self.corpus_match = None
        self.conversation_format = None if self.corpus_match else detect_conversation_format(table, options)

        known_format = self.corpus_match or self.conversation_format
        self.text_columns, self.reply_column = select_message_and_reply(
            self.columns, options, known_format.text_column if known_format else None
        )
        field_names = [column.name.strip() or f"column_{column.position + 1}" for column in self.text_columns]
        self.fields = [" + ".join(field_names)] if options.join else names.deduplicate_names(field_names)

        format_label = (known_format.label_column if known_format else None) or ""
        self.has_custom_labels = not names.is_same_name(options.label_column or format_label, format_label)
        self.corpus = known_format.corpus if known_format and not self.has_custom_labels else None
        self._select_label_column(format_label)
        self.label_column = self.gold_labels.column

        used_columns = list(filter(None, (*self.text_columns, self.label_column, self.reply_column)))
        unused_columns = (column for column in self.columns.top_level if column not in used_columns)
        self.context_column = next((column for column in unused_columns if column.name == "context"), None)
        self.speakers = SpeakerReader(table, self.columns, options, self.conversation_format, used_columns)
        if options.replies:
            self._validate_replies()

    def _select_label_column(self, format_label_column: str) -> None:
        options, columns = self._options, self.columns
        if options.replies and options.label_column is None:
            style_column = columns.select_by_tiers([{"style"}]) if options.replies == "pairs" else None
            self.gold_labels.use_column(style_column)
        elif self.corpus_match or format_label_column:
            name = options.label_column or format_label_column
            self.gold_labels.use_column(columns.resolve_column(name, "--label-column") if name else None)
        else:
            self.gold_labels.select_column(columns, self.text_columns)

    def _validate_replies(self) -> None:
        table, options, speakers = self._table, self._options, self.speakers
        if not options.text_columns and is_intercom_list(table):
            raise InputError(describe_incompleteness([table]))  # an answered message would appear open
        can_pair = self.reply_column or (speakers.is_conversational and speakers.has_speaker_columns)
        if options.replies == "pairs" and not can_pair and table.row_count > len(table.prebuilt_rows):
            alternatives = select_message(
                python=", or conversations with `conversation_id` and `speaker` columns",
                command_line=" (or name yours with --reply-column), or conversations with "
                "--conversation-column and --speaker-column",
            )
            raise InputError(
                f"{table.name} has no replies. Give it `text` and `reply` columns{alternatives}."
            )
