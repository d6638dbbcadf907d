"""Counts LM calls, tokens and cost, and refuses a call that could exceed a budget."""

import copy
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import dspy

from emotune.core.errors import BudgetSpent, InputError, format_argument
from emotune.lm import execution
from emotune.lm.ledger import Ledger
from emotune.lm.prices import Price, format_dollars

if TYPE_CHECKING:  # a run with no LM has a meter too, and should not pay for this import
    from dspy.lm15 import Usage

_lock = threading.RLock()  # guards every meter, since one call counts on all the enclosing ones


@dataclass
class Meter:
    """Every request counts as a call, a retry too. `cost` is in US dollars, and excludes `unpriced` LMs."""

    max_calls: int | None = None
    max_cost: float | None = None
    max_seconds: float | None = None
    prices: Mapping[str, Price] = field(default_factory=dict, repr=False)
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0.0
    unreported: float = field(default=0.0, repr=False)  # the maximum cost of calls with no token counts
    earlier_cost: float = field(default=0.0, repr=False)  # the cost of earlier runs of the same job
    unpriced: set[str] = field(default_factory=set, repr=False)
    started: float = field(default_factory=time.monotonic, repr=False)
    ledger: Ledger | None = field(default=None, repr=False)
    _reserved_costs: list[float] = field(default_factory=list, repr=False)
    _task_reserved_costs: list[float] = field(default_factory=list, repr=False)  # the subset held by tasks
    _max_call_seconds: float = field(default=0.0, repr=False)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def spent(self) -> float:
        """The cost that counts against `max_cost`, excluding the calls in flight."""
        return self.earlier_cost + self.cost + self.unreported

    @property
    def committed(self) -> float:
        """The upper bound on `spent` after the calls in flight have completed."""
        with _lock:
            return self.spent + sum(self._reserved_costs)

    def copy_from(self, other: Meter) -> None:
        """Replace every field with that of `other`, such as a copy that another process has updated."""
        with _lock:
            vars(self).update(copy.deepcopy(vars(other)))

    def check_time(self, required_seconds: float = 0.0) -> None:
        if self.max_seconds is not None and self.seconds + required_seconds >= self.max_seconds:
            raise BudgetSpent(f"The budget of {self.max_seconds:g} seconds is spent.")

    def _can_reserve(self, call_cost: float, can_wait_for_tasks: bool) -> bool:
        """Return False if the answer depends on the calls in flight. Raise BudgetSpent if it is final."""
        self.check_time(self._max_call_seconds)
        if self.max_calls is not None and self.calls >= self.max_calls:
            raise BudgetSpent(f"The budget of {self.max_calls:,} LM calls is spent.")
        if self.max_cost is None or not call_cost:
            return True
        if self.spent + call_cost > self.max_cost:
            earlier = (
                f", {format_dollars(self.earlier_cost)} of it in earlier runs" if self.earlier_cost else ""
            )
            raise BudgetSpent(
                f"Stopped at {format_dollars(self.spent)}{earlier}: the next LM call could cost "
                f"{format_dollars(call_cost)} and exceed the budget of {format_dollars(self.max_cost)}. "
                f"Raise {format_argument('max_cost')} to continue."
            )
        task_cost = sum(self._task_reserved_costs)
        if not can_wait_for_tasks and self.spent + task_cost + call_cost > self.max_cost:
            raise BudgetSpent(
                f"Async calls in flight have reserved {format_dollars(task_cost)}, so the next LM call could "
                f"exceed the budget of {format_dollars(self.max_cost)}. A sync call cannot wait for them "
                "while their event loop is blocked. Use `await program.acall(...)`, or raise max_cost."
            )
        return self.committed + call_cost <= self.max_cost


def get_active_meters() -> tuple[Meter, ...]:
    """Return the enclosing meters, the outermost first."""
    return dspy.settings.get("emotune_meters", ())


@contextmanager
def record_spending(path: Path, default: float = 0.0) -> Iterator[None]:
    """Keep the innermost meter's spending in the ledger at `path`, with each call recorded before it is sent.

    The ledger's total from earlier runs, or else `default`, counts on every active meter.
    """
    if not (active_meters := get_active_meters()):
        yield
        return
    meter, earlier_cost = active_meters[-1], Ledger(path).read_total(default)
    with _lock:
        for active_meter in active_meters:
            active_meter.earlier_cost += earlier_cost
        outer_ledger, meter.ledger = meter.ledger, Ledger(path.absolute(), earlier_cost - meter.committed)
    try:
        yield
    finally:
        with _lock:
            meter.ledger = outer_ledger


def has_cost_limit() -> bool:
    return any(meter.max_cost is not None for meter in get_active_meters())


async def reserve_budget(model: str, max_cost: float | None) -> Reservation:
    """Reserve one call to `model` on every active meter, durably. `max_cost` is None if it is unknown."""
    if max_cost is None and has_cost_limit():
        raise create_unknown_price_error(model)
    reservation = Reservation(model, max_cost)
    try:
        while (ledgers := reservation.try_acquire()) is None:
            await execution.sleep(execution.POLL_SECONDS)
        for ledger in ledgers:  # outside the lock, so that concurrent calls share the disk's latency
            await execution.run_blocking(ledger.sync_to_disk)
        execution.raise_if_cancelled()  # the wait may have lasted until after the ledger was closed
    except BaseException:
        from dspy.lm15 import Usage

        reservation.record_usage(Usage(), 0.0)
        raise
    return reservation


class Reservation:
    """One call's share of every active meter's budget, from `reserve_budget` until `record_usage`."""

    def __init__(self, model: str, max_cost: float | None) -> None:
        self._model, self._is_priced, self._max_cost = model, max_cost is not None, max_cost or 0.0
        self._meters: tuple[Meter, ...] = ()
        self._is_task, self._request_time = not execution.is_sync(), time.monotonic()
        # A cluster's worker first waits for the limiter that it shares with the other workers.
        cluster_limiter = dspy.settings.get("emotune_cluster_limiter")
        self._release_on_cluster = cluster_limiter and cluster_limiter.reserve_call(model, max_cost)

    def try_acquire(self) -> list[Ledger] | None:
        """Return the ledgers that now record the call, or None if it must wait for the calls in flight."""
        meters, can_wait = get_active_meters(), execution.can_wait_for_tasks(self._request_time)
        with _lock:
            # A list, so that every meter can raise BudgetSpent.
            if not all([meter._can_reserve(self._max_cost, can_wait) for meter in meters]):  # noqa: C419
                return None
            self._meters, self._start_time = meters, time.monotonic()
            for meter in meters:
                meter.calls += 1
                meter._reserved_costs.append(self._max_cost)
                if self._is_task:
                    meter._task_reserved_costs.append(self._max_cost)
                if not self._is_priced:
                    meter.unpriced.add(self._model)
            return self._write_ledgers()

    def record_usage(self, usage: Usage, cost: float | None) -> None:
        """Release the reservation. `cost` is None if the provider may have billed an unreported amount."""
        with _lock:
            for meter in self._meters:
                meter._reserved_costs.remove(self._max_cost)
                if self._is_task:
                    meter._task_reserved_costs.remove(self._max_cost)
                meter._max_call_seconds = max(meter._max_call_seconds, time.monotonic() - self._start_time)
                meter.prompt_tokens += usage.input_tokens or 0
                meter.completion_tokens += usage.output_tokens or 0
                meter.cost += cost or 0.0
                meter.unreported += self._max_cost if cost is None else 0.0
            self._write_ledgers()
        if self._release_on_cluster:
            self._release_on_cluster(usage, cost)

    def _write_ledgers(self) -> list[Ledger]:
        totals = [
            (meter.ledger, meter.committed) for meter in self._meters if meter.ledger and self._max_cost
        ]
        for ledger, committed in totals:
            ledger.write_total(committed)
        return [ledger for ledger, _ in totals]


def create_unknown_price_error(model: str) -> InputError:
    return InputError(
        f"The price of {model} is unknown, so {format_argument('max_cost')} cannot be enforced. Add it to "
        f'emotune.toml, in dollars per million tokens: prices."{model}" = {{ input = 0.2, output = 0.8 }}'
    )
