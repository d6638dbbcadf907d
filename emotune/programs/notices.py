"""Notices for the user, on standard error."""

import sys
from functools import cache


@cache
def print_notice(message: str) -> None:
    """Print `message` once in a process."""
    print(message, file=sys.stderr)
