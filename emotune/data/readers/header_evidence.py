"""Weighs the evidence that a row of a grid is a header and not data."""

import re

from emotune.data.columns import names
from emotune.data.columns.contents import ColumnSample, count_phrase_words, is_first_person, is_scalar
from emotune.data.columns.name_roles import NameRole, classify_name, is_survey_prompt

_COMPARED_ROW_COUNT = 20
COMPARED_COLUMN_COUNT = 200
_MISSING_VALUE = re.compile(
    r"\W*|n/?a|none|null|nan|unknown|anon(ymous)?|pending|unrated|skipped|not? \w+"
    r"|declined|refused|withheld|missing|blank|unanswered|tb[acd]|(don['’]t|do not) know|prefer not to \w+",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)\d\d")


def has_possible_answer(grid: list[list[str]], index: int) -> bool:
    """Return True if a cell of row `index` is a phrase like those below it, and not a conventional name."""
    return any(
        " " in cell
        and count_phrase_words(cell) > 1
        and not is_column_name(cell)
        and (not cell.endswith("?") or is_first_person(cell))
        and sample_column(grid, index, position).has_phrases
        for position, cell in enumerate(grid[index][:COMPARED_COLUMN_COUNT])
    )


def _has_known_role(cell: str) -> bool:
    return classify_name(cell) not in (NameRole.TEXT, NameRole.UNKNOWN)


def is_column_name(cell: str) -> bool:
    return names.is_header_name(cell) or is_survey_prompt(cell)


def score_header(grid: list[list[str]], index: int) -> int:
    """Return the evidence that row `index` is a header (positive) or data (negative)."""
    score = unknown_name_count = 0
    has_scalar = has_repeat = has_phrase = has_sentence = False
    positions = {cell: position for position, cell in enumerate(grid[index]) if cell}
    for cell, position in positions.items():
        if position >= COMPARED_COLUMN_COUNT and not names.is_text_name(cell):
            continue
        sample = sample_column(grid, index, position)
        is_name = is_column_name(cell)
        if is_name_above_scalars(cell, sample):
            if is_name or _has_known_role(cell):
                score += 2 + is_name
            elif cell not in sample.values:  # a word that recurs among the numbers is a placeholder
                unknown_name_count += 1
        elif is_name:
            score += 1 + (sample.has_phrases and (names.is_text_name(cell) or is_survey_prompt(cell)))
        elif is_scalar(cell):
            has_scalar |= not _YEAR.fullmatch(cell)
        elif count_phrase_words(cell) > 2 and not names.is_text_name(cell) and not cell.endswith("?"):
            has_phrase = True
            has_sentence |= sample.is_free_text and (is_first_person(cell) or cell.endswith((".", "!")))
        # A checkbox column holds nothing but its own name.
        has_repeat |= cell in sample.values and len(set(sample.values)) > 1 and cell != "text"
    # Beside a possible answer, a word above numbers can be a placeholder in a row of data.
    has_known_word = any(" " not in cell and _has_known_role(cell) for cell in positions)
    is_only_evidence = unknown_name_count == 1 and not score and not has_known_word
    if score > 1 or not (has_sentence or (is_only_evidence and has_possible_answer(grid, index))):
        score += 2 * unknown_name_count
    return score - 2 * has_scalar - has_repeat - has_phrase - has_sentence


def sample_column(grid: list[list[str]], header_index: int, position: int) -> ColumnSample:
    rows_below = grid[header_index + 1 : header_index + 1 + _COMPARED_ROW_COUNT]
    return ColumnSample(
        row[position] for row in rows_below if position < len(row) and row != grid[header_index]
    )


def is_name_above_scalars(cell: str, sample: ColumnSample) -> bool:
    return sample.is_scalar and not is_scalar(cell) and not _MISSING_VALUE.fullmatch(cell)


def can_be_name(grid: list[list[str]], column_number: int) -> bool:
    """Return True if the first row is worded like names, and is shorter than the texts in `column_number`."""
    if not 0 < column_number <= len(grid[0]):
        return False
    max_word_count = 4 if len(grid[0]) > 1 else 1
    for position, cell in enumerate(grid[0][:COMPARED_COLUMN_COUNT]):
        is_text = len(cell.split()) > max_word_count or cell.endswith((".", "!")) or is_first_person(cell)
        if is_text or is_scalar(cell) or cell in sample_column(grid, 0, position).values:
            return False
    word_count = len(grid[0][column_number - 1].split())
    values = sample_column(grid, 0, column_number - 1).values
    return word_count > 0 and 10 * sum(len(value.split()) > word_count for value in values) > 9 * len(values)
