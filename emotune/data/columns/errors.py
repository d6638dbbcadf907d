"""Errors of column selection.

The command line has an option for each column. Python has none for most inputs, so its fix is to rename the
column to the name that is always selected.
"""

from collections.abc import Sequence

from emotune.core.errors import InputError, format_argument, select_message
from emotune.data.columns.paths import Column
from emotune.data.table import Table

_MAX_LISTED_COLUMNS = 15
_STANDARD_NAMES = {
    "--text-column": "text",
    "--label-column": "label",
    "--reply-column": "reply",
    "--conversation-column": "conversation_id",
    "--speaker-column": "speaker",
}


class ColumnSelectionError(InputError):
    """No column can be selected. A caller that has the argument `argument_name` can suggest it instead."""

    argument_name: str
    problem: str


def create_ambiguity_error(table: Table, option: str, candidates: Sequence[Column]) -> InputError:
    """Return the error for several `candidates` that `option` would choose between."""
    purpose = option.removeprefix("--").replace("-", " ")
    repetition = ", which can be repeated" if option == "--text-column" else ""
    fix = _select_fix(
        table,
        python=f"Name the right one `{_STANDARD_NAMES[option]}`, and rename or remove the others.",
        command_line=f"Choose with {option}{repetition}.",
    )
    problem = f"{table.name} has more than one likely {purpose}: {_format_columns(table, candidates)}."
    return _create_selection_error(option, problem, fix)


def create_duplicate_name_error(
    table: Table, option: str, name: str, matches: Sequence[Column]
) -> InputError:
    return InputError(
        f"{table.name} has more than one column named {name!r}: {_format_columns(table, matches)}. "
        f"Give {_format_option(option)} the number of one."
    )


def create_unknown_name_error(table: Table, option: str, name: str, columns: Sequence[Column]) -> InputError:
    """Return the error for a `name`, the value of `option`, that is not among `columns`."""
    return InputError(
        f"{table.name} has no column {name!r}{_describe_header_uncertainty(table)}. "
        f"{_format_choices(table, _format_option(option), columns)}"
    )


def create_inference_error(
    table: Table,
    option: str,
    problem: str,
    columns: Sequence[Column],
    free_text_columns: Sequence[Column] = (),
) -> InputError:
    """Return the error for a column that cannot be inferred from `columns`, and that `option` would name."""
    standard_name, hint = _STANDARD_NAMES[option], ""
    if table.is_header_certain:
        listing = _format_columns(table, free_text_columns or columns)
        python_fix = f"Rename one of these columns to `{standard_name}`: {listing}."
    else:
        python_fix = f"Give it a header row in which that column is named `{standard_name}`."
        hint = f"Free text is in {_format_columns(table, free_text_columns)}. " if free_text_columns else ""
    command_line_fix = _format_choices(table, option, free_text_columns or columns, bool(free_text_columns))
    fix = _select_fix(table, python=python_fix, command_line=command_line_fix)
    problem = f"{table.name} has {problem}{_describe_header_uncertainty(table)}."
    return _create_selection_error(option, problem, hint + fix)


def _create_selection_error(option: str, problem: str, fix: str) -> ColumnSelectionError:
    error = ColumnSelectionError(f"{problem} {fix}")
    error.argument_name, error.problem = _get_argument_name(option), problem
    return error


def _select_fix(table: Table, *, python: str, command_line: str) -> str:
    """Options do not apply to an in-memory table, such as the rows of an HTTP request."""
    return python if table.is_in_memory else select_message(python=python, command_line=command_line)


def _format_option(option: str) -> str:
    return format_argument(_get_argument_name(option))


def _get_argument_name(option: str) -> str:
    return option.removeprefix("--").replace("-", "_")


def _describe_header_uncertainty(table: Table) -> str:
    return "" if table.is_header_certain else ", and its first row could be a header or data"


def _format_choices(table: Table, option: str, columns: Sequence[Column], is_free_text: bool = False) -> str:
    if not table.is_header_certain:
        numbers = f"1 to {len(table.header)}"
        return f"Give {option} the column's name or, if the file has no header, its number ({numbers})."
    choices = "one of its free-text columns" if is_free_text else "one of"
    return f"Give {option} {choices}: {_format_columns(table, columns)}."


def _format_columns(table: Table, columns: Sequence[Column]) -> str:
    can_quote_names = table.is_header_certain and table.headerless_format != "numbered"
    listing = ", ".join(
        repr(column.name[:60]) + ("" if column.path else f" (column {column.position + 1})")
        if can_quote_names
        else f"column {column.position + 1}"
        for column in columns[:_MAX_LISTED_COLUMNS]
    )
    omitted_count = len(columns) - _MAX_LISTED_COLUMNS
    return f"{listing} and {omitted_count} more" if omitted_count > 0 else listing
