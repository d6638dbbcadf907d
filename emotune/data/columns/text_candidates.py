"""Selects the columns that could hold the customers' words, by their names and their cells."""

from collections.abc import Sequence
from typing import NamedTuple

from emotune.data.columns.contents import ColumnSample
from emotune.data.columns.name_roles import NameRole, is_customer_text_name, is_open_question_name

NAMED_ROLES = (NameRole.TEXT, NameRole.QUESTION)
_EXCLUDED_ROLES = (NameRole.ORGANIZATION_TEXT, NameRole.METADATA)


class TextCandidate(NamedTuple):
    position: int  # in the caller's list of columns
    name: str
    role: NameRole
    sample: ColumnSample

    @property
    def is_customer_text(self) -> bool:
        """Whether the cells or the name show that customers wrote the column."""
        is_named = self.role is NameRole.TEXT and is_customer_text_name(self.name)
        return self.sample.is_first_person or (is_named and not self.sample.is_staff_text)

    @property
    def is_distinct_free_text(self) -> bool:
        return self.sample.is_free_text and not self.sample.is_repetitive

    @property
    def may_hold_answers(self) -> bool:
        """Whether the column has varied phrases, however short, and its name does not exclude customers."""
        return self.role not in _EXCLUDED_ROLES and self.sample.has_phrases and not self.sample.is_repetitive


def select_text_candidates(columns: Sequence[TextCandidate]) -> list[TextCandidate]:
    """Return the unambiguous text column, or else every plausible one."""
    candidates = [
        column
        for column in columns
        if (column.role is NameRole.TEXT and column.sample.has_words)
        or (column.role is NameRole.QUESTION and column.sample.is_free_text)
    ]
    candidates = [column for column in candidates if not _is_superseded(column, candidates)]
    candidates += _select_unknown_columns(columns, candidates)
    competitors = [
        column
        for column in columns
        if column.role not in _EXCLUDED_ROLES and _is_alternative_column(column, candidates)
    ]
    candidates = sorted({*candidates, *competitors}, key=lambda column: column.position)
    return [
        column
        for column in candidates
        if not any(
            other.role is NameRole.TEXT and column.sample.is_html_copy(other.sample) for other in candidates
        )
    ]


def _is_superseded(column: TextCandidate, named_columns: Sequence[TextCandidate]) -> bool:
    """Return True if `column` repeats a few values, and another of `named_columns` is free text."""
    return column.sample.is_categorical and any(
        other.is_distinct_free_text
        and not other.sample.is_staff_text
        and (other.is_customer_text or not column.is_customer_text or not column.sample.has_phrases)
        for other in named_columns
    )


def _select_unknown_columns(
    columns: Sequence[TextCandidate], named_columns: Sequence[TextCandidate]
) -> list[TextCandidate]:
    """Return the free-text columns with an unrecognized name that compete with `named_columns`."""
    is_confirmed = any(column.is_customer_text and column.is_distinct_free_text for column in named_columns)
    word_count = max((column.sample.word_count for column in named_columns), default=0)
    return [
        column
        for column in columns
        if column.role is NameRole.UNKNOWN
        and column.sample.is_free_text
        and (column.sample.has_sentences or 2 * column.sample.word_count >= word_count)
        and (column.is_customer_text or not is_confirmed)
    ]


def _is_alternative_column(column: TextCandidate, candidates: Sequence[TextCandidate]) -> bool:
    """Return True if the cells of `candidates` cast enough doubt to make `column` a candidate too."""
    if not any(candidate.sample.has_phrases for candidate in candidates):
        if column.role is NameRole.TITLE and column.sample.is_free_text:
            return True
        if column.role is NameRole.QUESTION and column.sample.has_phrases:
            return column.sample.is_mostly_distinct
    if not candidates or any(candidate.is_customer_text for candidate in candidates):
        return False
    if all(candidate.sample.is_staff_text for candidate in candidates):
        return column.sample.has_phrases or (column.role in NAMED_ROLES and column.sample.has_words)
    if all(candidate.sample.is_repetitive or candidate.sample.is_staff_text for candidate in candidates):
        return column.may_hold_answers
    if is_open_question_name(column.name) and column.may_hold_answers:
        return True
    if column.role is NameRole.TITLE and not any(candidate.sample.has_sentences for candidate in candidates):
        return False
    return column.is_customer_text and column.sample.has_sentences


def is_unambiguous_choice(candidate: TextCandidate, columns: Sequence[TextCandidate]) -> bool:
    """Return True if `candidate`, the only one among `columns`, can be read without asking the user."""
    if candidate.role is NameRole.TEXT:
        return True
    if candidate.role is NameRole.QUESTION and candidate.is_customer_text:
        columns = [
            column for column in columns if column.role is NameRole.QUESTION or column.is_customer_text
        ]
    # Without a conventional name, it needs over twice the words of any competing column.
    competing_roles = (NameRole.QUESTION, NameRole.TITLE, NameRole.UNKNOWN)
    return candidate.role is not NameRole.TITLE and all(
        2 * column.sample.word_count < candidate.sample.word_count
        for column in columns
        if column is not candidate
        and column.role in competing_roles
        and column.sample.has_phrases
        and not column.sample.is_categorical
    )
