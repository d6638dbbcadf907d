"""Detects help-desk API responses that hold only part of the data."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emotune.core.errors import select_message
from emotune.data.table import Table

PAGINATION_KEYS = {"next_page", "end_of_stream", "meta", "pages"}
_PACKAGE_DIRECTORY = str(Path(__file__).parents[2])


def has_next_page(document: Mapping[str, Any]) -> bool:
    """Return True if the top-level fields of a Zendesk or Intercom response point to another page."""
    if isinstance(is_last_page := document.get("end_of_stream"), bool):
        return not is_last_page  # an incremental export has a `next_page` even at its end
    nested = [(document.get("meta"), "has_more"), (document.get("pages"), "next")]
    return bool(document.get("next_page")) or any(
        isinstance(value, dict) and value.get(key) for value, key in nested
    )


def is_intercom_list(table: Table) -> bool:
    """Return True if `table` holds Intercom conversations with only their opening messages."""
    if not {"type", "source"} <= set(table.header) or "conversation_parts" in table.header:
        return False
    return any(cells[table.header.index("type")] == "conversation" for cells in table.sample_rows(1))


def describe_incompleteness(tables: list[Table]) -> str:
    """Return sentences that say what `tables` lack, or "". Every page but the last has a next page."""
    sentences = []
    if tables[-1].has_next_page:
        sentences.append(
            f"{tables[-1].name} is incomplete: it is one page of an API response and points to a next page. "
            "Save every page in one directory, and read that."
        )
    if table := next(filter(is_intercom_list, tables), None):
        sentences.append(
            f"{table.name} is incomplete: Intercom's list and search responses hold only the opening "
            "message, with no conversation_parts. Retrieve each conversation by its id."
        )
    return " ".join(sentences)


def warn_if_incomplete(tables: list[Table]) -> None:
    """Warn a Python caller. The command line prints the same sentences in its summary of the input."""
    if message := select_message(python=describe_incompleteness(tables), command_line=""):
        warnings.warn(message, skip_file_prefixes=(_PACKAGE_DIRECTORY,), stacklevel=2)
