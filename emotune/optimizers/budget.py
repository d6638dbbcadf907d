"""A tuner's budget. Responses cached by an earlier run are charged again, so a resumed run is identical."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dspy

from emotune.core.cache import lock_entry
from emotune.core.errors import BudgetSpent
from emotune.core.storage import has_manifest, write_manifest
from emotune.lm.budget import Meter, get_active_meters, record_spending
from emotune.lm.client.response_cache import ResponseCache, use_response_cache
from emotune.lm.meter import metering
from emotune.lm.rehearsal import get_dry_run


class Budget:
    """Adjusts the limits of `meter`, which rejects any call that could exceed them."""

    def __init__(self, meter: Meter) -> None:
        self.meter, self.recalled_calls = meter, 0
        self._max_calls, self._max_cost, self._max_seconds = (
            meter.max_calls,
            meter.max_cost,
            meter.max_seconds,
        )
        self._lock = threading.Lock()

    @property
    def used_fraction(self) -> float:
        """The largest used fraction among the call, cost and time limits."""
        meter = self.meter
        spent = (meter.calls + self.recalled_calls, meter.spent, meter.seconds)
        pairs = zip(spent, (self._max_calls, self._max_cost, self._max_seconds), strict=True)
        return max((amount / limit for amount, limit in pairs if limit), default=0.0)

    def set_allowed_fraction(self, fraction: float) -> None:
        """Set the meter's limits to `fraction` of the whole budget."""
        meter = self.meter
        meter.max_calls = (
            None if self._max_calls is None else int(fraction * self._max_calls) - self.recalled_calls
        )
        meter.max_cost = self._max_cost and fraction * self._max_cost
        # The last 5% of the time limit is reserved for finishing.
        meter.max_seconds = self._max_seconds and min(fraction, 0.95) * self._max_seconds

    def charge_cached_calls(self, call_count: int, cost_usd: float) -> None:
        """Charge for calls served from the cache, or raise BudgetSpent if they would exceed a limit."""
        meter = self.meter
        with self._lock:
            exceeds_max_calls = meter.max_calls is not None and meter.calls + call_count > meter.max_calls
            if exceeds_max_calls or (meter.max_cost is not None and meter.spent + cost_usd > meter.max_cost):
                raise BudgetSpent("The budget is spent.")
            self.recalled_calls += call_count
            meter.earlier_cost += cost_usd
            if meter.max_calls is not None:
                meter.max_calls -= call_count


@contextmanager
def record_search_spending(search_id: str) -> Iterator[None]:
    """Count the interrupted runs of a search against its budget, including calls whose answers were lost."""
    with lock_entry("notes", "spending") as entry:
        if not has_manifest(entry):
            entry.mkdir(mode=0o700, exist_ok=True)
            write_manifest(entry, "cache entry", {"about": "the spending of interrupted searches"})
    with record_spending(path := entry / search_id):
        yield
    if not get_dry_run():
        path.unlink(missing_ok=True)


@contextmanager
def enforce_budget(max_calls: int | None = None) -> Iterator[Budget]:
    """Yield the remaining budget of the active meters, capped at `max_calls`, and cache LM responses.

    Earlier runs' spending stays on the outer meters. This meter is charged for their responses on cache hits.
    """
    outer_meters = get_active_meters()
    call_limits = [outer.max_calls - outer.calls for outer in outer_meters if outer.max_calls is not None]
    cost_limits = [
        max(0, outer.max_cost - outer.spent + outer.earlier_cost)
        for outer in outer_meters
        if outer.max_cost is not None
    ]
    call_limits += [] if max_calls is None else [max_calls]
    with metering(
        min(call_limits, default=None), min(cost_limits, default=None), _get_remaining_seconds()
    ) as meter:
        budget = Budget(meter)
        with use_response_cache(response_cache := ResponseCache(budget.charge_cached_calls)):
            yield budget
        response_cache.delete_temporary_entries()


@contextmanager
def enforce_only_time_limit() -> Iterator[None]:
    """Count the block's LM calls on none of the active meters, and end the block at their time limit."""
    max_seconds = _get_remaining_seconds()
    with dspy.context(emotune_meters=()), metering(max_seconds=max_seconds), suppress(BudgetSpent):
        yield


def _get_remaining_seconds() -> float | None:
    meters = get_active_meters()
    limits = [max(0, meter.max_seconds - meter.seconds) for meter in meters if meter.max_seconds is not None]
    return min(limits, default=None)
