"""Detects the additional header rows of Qualtrics and SurveyMonkey exports."""

import re
from collections.abc import Sequence
from typing import Any

from emotune.data.cells import format_cell
from emotune.data.columns import names

_QUALTRICS_COLUMNS = {"startdate", "enddate", "responseid", "recordeddate"}
_QUALTRICS_LEGACY_COLUMN = re.compile(r"V\d\d?")
_QUALTRICS_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_SURVEYMONKEY_COLUMNS = {"respondentid", "collectorid"}
_SURVEYMONKEY_OPEN_QUESTION = "Open-Ended Response"


def count_extra_header_rows(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> int:
    """Return how many of the first `rows` below `header` hold question texts, choices or import ids."""
    for index, cells in enumerate(rows[:2]):
        if any(isinstance(cell, str) and _QUALTRICS_IMPORT_ID.match(cell) for cell in cells):
            return index + 1
    if not rows:
        return 0
    pairs = [(name, format_cell(cell).strip()) for name, cell in zip(header, rows[0], strict=False)]
    blank_id_count = sum(_compact_name(name) in _SURVEYMONKEY_COLUMNS and not cell for name, cell in pairs)
    return int(
        any(_is_qualtrics_caption(name, cell) or cell == _SURVEYMONKEY_OPEN_QUESTION for name, cell in pairs)
        or blank_id_count == len(_SURVEYMONKEY_COLUMNS)
    )


def _is_qualtrics_caption(name: str, cell: str) -> bool:
    return _compact_name(cell) in _QUALTRICS_COLUMNS and (
        names.is_same_name(name, cell) or _QUALTRICS_LEGACY_COLUMN.fullmatch(name) is not None
    )


def _compact_name(name: str) -> str:
    return names.normalize_name(name).replace(" ", "")
