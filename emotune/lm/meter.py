"""`metering`: counts and limits every LM request in a block, whichever module or `dspy.LM` sends it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import dspy
from dspy.utils import BaseCallback, register_callback

from emotune.core.errors import InputError
from emotune.lm.budget import Meter, get_active_meters
from emotune.lm.prices import Price


@contextmanager
def metering(
    max_calls: int | None = None,
    max_cost: float | None = None,
    max_seconds: float | None = None,
    prices: Mapping[str, tuple[float, float]] | None = None,
) -> Iterator[Meter]:
    """Meter the LM calls inside the block, your own predictors' too. Each counts on every enclosing meter.

    Args:
        max_calls: The maximum number of requests, retries included.
        max_cost: The budget in US dollars.
        max_seconds: The time after which no request is sent, and those in flight are abandoned.
        prices: US dollars per million input and output tokens, such as `{"openai/mine": (0.2, 0.8)}`.

    Yields:
        The meter, with `calls`, `prompt_tokens`, `completion_tokens` and `cost`.
    """
    for name, limit in (("max_calls", max_calls), ("max_cost", max_cost), ("max_seconds", max_seconds)):
        if limit is not None and not 0 <= limit < math.inf:
            raise InputError(f"{name} must be a number from 0 up, but got {limit}.")
    all_prices = {name: price for outer in get_active_meters() for name, price in outer.prices.items()}
    all_prices |= {name: Price(*price) for name, price in (prices or {}).items()}
    meter = Meter(max_calls, max_cost, max_seconds, all_prices)
    register_callback(_DIRECT_CALL_TRACKER)  # it stays, since a task can outlive the block that started it
    # A DSPy setting reaches the threads of DSPy's optimizers, which a plain context variable does not.
    with dspy.context(emotune_meters=(*get_active_meters(), meter)):
        yield meter


class _DirectCallTracker(BaseCallback):
    """Patches DSPy for the duration of each metered LM call that no program of emotune's has made."""

    def __init__(self) -> None:
        self._patch_by_call_id: dict[str, Any] = {}

    def on_lm_start(self, call_id: str, instance: Any, inputs: dict[str, Any]) -> None:
        if get_active_meters():
            # Imported here, since a run with no LM has a meter too.
            from emotune.lm.metered_request import METERING_PATCH, needs_reservation

            if needs_reservation():
                METERING_PATCH.acquire(call_id)
                self._patch_by_call_id[call_id] = METERING_PATCH

    def on_lm_end(self, call_id: str, outputs: Any, exception: BaseException | None = None) -> None:
        if patch := self._patch_by_call_id.pop(call_id, None):
            patch.release(call_id)


_DIRECT_CALL_TRACKER = _DirectCallTracker()
