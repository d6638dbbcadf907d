"""What a tuner prints while it runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from emotune.core.progress import show_progress
from emotune.optimizers.budget import Budget


@contextmanager
def show_budget_progress(budget: Budget) -> Iterator[Callable[[], None]]:
    """Yield a function that advances a progress bar to the used fraction of `budget`."""
    percentages = [0]

    def update_progress() -> None:
        percentages.append(int(100 * budget.used_fraction))
        advance(percentages[-1] - percentages[-2])

    with show_progress("Tuning, in % of the budget", 100) as advance:
        yield update_progress


def print_warning(message: str) -> None:
    print(message, file=sys.stderr)
