"""The result of one query to an LM, over all its attempts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome[Value]:
    """`value` is the parsed answer. Where it is None, `error` gives the cause."""

    value: Value | None
    error: str | None = None
    calls: int = 0
    prompt_tokens: int = 0


def sum_costs(outcomes: Sequence[Outcome[Any]]) -> tuple[int, int]:
    """Return the total calls and the total prompt tokens of `outcomes`."""
    return sum(outcome.calls for outcome in outcomes), sum(outcome.prompt_tokens for outcome in outcomes)
