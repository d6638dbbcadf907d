"""User-facing errors. Each message is one line, states the fix, and contains no input text or API key."""

from collections.abc import Iterator
from contextlib import contextmanager

_is_command_line = False  # process-wide, since a command's worker threads raise errors too


class EmotuneError(Exception):
    """The base class of every error that emotune raises deliberately."""


class InputError(EmotuneError, ValueError):
    """A file, option or argument cannot be used."""


class InputChangedError(InputError):
    """An input file was modified, replaced or deleted between two reads."""


class ModelUnavailable(EmotuneError):
    """A model is not on this machine and cannot be fetched or loaded."""


class ProviderDown(EmotuneError):
    """The LM fails every call, so continuing would only fail more rows."""


class BudgetSpent(ProviderDown):
    """One more LM call could exceed the limit on calls, cost or time, so it was not made."""


class MissingExtra(EmotuneError, ImportError):
    """An optional library is not installed."""


@contextmanager
def use_command_line_messages() -> Iterator[None]:
    """Make messages name the command line's options instead of Python's arguments."""
    global _is_command_line
    previous, _is_command_line = _is_command_line, True
    try:
        yield
    finally:
        _is_command_line = previous


def is_command_line() -> bool:
    """Return True inside `use_command_line_messages`, so that a worker process can inherit the setting."""
    return _is_command_line


def select_message(*, python: str, command_line: str) -> str:
    """Return the wording for the interface in use, such as a fix for which Python has no argument."""
    return command_line if _is_command_line else python


def format_argument(name: str) -> str:
    """Return the argument `name` as the user writes it: `text_column` in Python, or `--text-column`."""
    return select_message(python=name, command_line=f"--{name.replace('_', '-')}")


def format_assignment(name: str, value: str) -> str:
    """Return the argument `name` with its `value`: `lm="none"` in Python, or `--lm none`."""
    return format_argument(name) + select_message(python=f'="{value}"', command_line=f" {value}")
