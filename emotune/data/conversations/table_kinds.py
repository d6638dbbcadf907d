"""Classifies a table by what one row is, which determines the meaning of a flag such as `public`."""

import re
from collections.abc import Collection
from enum import Enum, auto

from emotune.data.cells import format_name
from emotune.data.columns import names
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.conversations.roles import AGENT, CUSTOMER, parse_role
from emotune.data.table import Table

SPEAKER_COLUMNS = set().union(*names.SPEAKER_TIERS)
ID_COLUMNS = {"ticket", "case", "chat", "issue key", "issue id"}.union(*names.CONVERSATION_TIERS)
_SUBJECT_COLUMNS = {"subject", "title", "summary"}
_SURVEY_COLUMN = re.compile(
    r"\b(ratings?|stars?|nps|csat|respondent|survey|reviewer|consent)\b|^(score|q\d+)$"
)
_SURVEY_TEXT_COLUMN = re.compile(r"\b(reviews?|feedback|testimonial|verbatim)\b")


class TableKind(Enum):
    CONVERSATIONS = auto()  # a help desk's comments
    TICKETS = auto()  # one row for each ticket
    SURVEY = auto()  # reviews, or the answers to a survey
    TICKET_TEXTS = auto()  # ids that do not repeat: either tickets or single comments
    MESSAGES = auto()  # a speaker, with no evidence of the kinds above
    UNKNOWN = auto()


def classify_table(table: Table, columns: ColumnSelector, used_columns: Collection[Column]) -> TableKind:
    """Return the kind that the columns of `table` show. `used_columns` include its text columns."""
    sample = table.sample_rows()

    def get_values(column: Column) -> list[str]:
        return list(filter(None, (format_name(column.get_value(cells)) for cells in sample)))

    id_columns, speaker_columns = columns.find_by_names(ID_COLUMNS), columns.find_by_names(SPEAKER_COLUMNS)
    if any(len(set(ids)) < len(ids) for ids in map(get_values, id_columns)):
        return TableKind.CONVERSATIONS
    # A column named `review` is evidence only as the text, since every output of emotune has one.
    if any(_SURVEY_COLUMN.search(names.normalize_name(name)) for name in table.header) or any(
        _SURVEY_TEXT_COLUMN.search(names.normalize_name(column.name)) or column.name.rstrip().endswith("?")
        for column in used_columns
    ):
        return TableKind.SURVEY
    has_both_sides = any({AGENT, CUSTOMER} <= set(map(parse_role, get_values(c))) for c in speaker_columns)
    if has_both_sides or columns.find_by_names(names.ROLE_MARKERS["inbound"] - {"direction"}):
        return TableKind.CONVERSATIONS
    is_comment = any("comment" in column.name.lower() for column in used_columns)
    if not is_comment and columns.find_by_names(_SUBJECT_COLUMNS) and columns.find_by_names({"description"}):
        return TableKind.TICKETS
    if id_columns:
        return TableKind.TICKET_TEXTS
    has_messages = speaker_columns or columns.find_by_names({"agent", "requester id"})
    return TableKind.MESSAGES if has_messages else TableKind.UNKNOWN
