"""Progress bars on standard error, shown only if it is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def show_progress(title: str, total: int | None, initial: int = 0) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar by a number of steps."""
    from tqdm import tqdm

    with tqdm(
        desc=title, total=total, initial=initial, file=sys.stderr, disable=None, leave=False, delay=1
    ) as bar:
        yield bar.update
