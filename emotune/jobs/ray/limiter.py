"""The actor that admits every worker's LM calls, so that the limits apply to the whole job."""

import itertools
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import dspy
import ray
from dspy.lm15 import Usage

from emotune.core.errors import BudgetSpent, EmotuneError, use_command_line_messages
from emotune.lm.budget import Meter, Reservation, reserve_budget
from emotune.lm.client.rate_limiter import RateLimiter, wait_for_rate_limits
from emotune.lm.execution import RequestNotSent, run_sync
from emotune.lm.providers.connection import TIMEOUT_SECONDS
from emotune.lm.providers.lm_properties import LOCAL_PREFIX

_TIMEOUTS_PER_CALL = 3  # the wait for a connection, the write and the read each have the LM's timeout


class _PendingCall(NamedTuple):
    block_id: str
    reservation: Reservation
    # None for the embedded LM, which uses no concurrency slot and has no timeout.
    start_time: float | None


class LimiterActor:
    """Wraps the job's meter and rate limiter. Each waiting call occupies one actor thread.

    It runs on the driver's node, so the meter writes the job's ledger before a call is admitted. Errors are
    returned instead of raised, because Ray would wrap them in a traceback. `timeout_seconds` is the
    longest timeout of the job's LMs.
    """

    def __init__(
        self,
        meter: Meter,
        rate_limiter: RateLimiter | None,
        concurrency: int,
        timeout_seconds: float = TIMEOUT_SECONDS,
        is_command_line: bool = False,
    ) -> None:
        self._max_call_seconds = _TIMEOUTS_PER_CALL * timeout_seconds
        self._process_settings = ExitStack()  # never closed: the actor's process serves one job
        if is_command_line:
            self._process_settings.enter_context(use_command_line_messages())
        self._meter, self._dspy_settings = (
            meter,
            {"emotune_meters": (meter,), "emotune_rate_limiter": rate_limiter},
        )
        self._slots, self._model_rate_limiters = threading.Semaphore(concurrency), dict[str, RateLimiter]()
        self._pending_calls: dict[int, _PendingCall] = {}
        self._call_ids, self._stop_event = itertools.count(), threading.Event()
        self._budget_error: BudgetSpent | None = None

    def begin_block(self, block_id: str) -> BudgetSpent | None:
        """Release the calls of an earlier attempt at `block_id`, whose worker died without releasing them."""
        self._release_calls(lambda call: call.block_id == block_id)
        return self._budget_error

    def reserve_call(self, block_id: str, model: str, max_call_cost: float | None) -> int | EmotuneError:
        is_remote = not model.startswith(LOCAL_PREFIX)
        try:
            with dspy.context(**self._dspy_settings):
                if is_remote:
                    self._acquire_slot(model)
                reservation = run_sync(reserve_budget(model, max_call_cost), self._stop_event)
        except (EmotuneError, RequestNotSent) as error:
            self._budget_error = error if isinstance(error, BudgetSpent) else self._budget_error
            if is_remote:
                self._slots.release()
            return error if isinstance(error, EmotuneError) else EmotuneError("The job has stopped.")
        call_id = next(self._call_ids)
        self._pending_calls[call_id] = _PendingCall(
            block_id, reservation, time.monotonic() if is_remote else None
        )
        return call_id

    def release_call(self, call_id: int, tokens: tuple[int, int], cost: float | None) -> None:
        if call := self._pending_calls.pop(call_id, None):
            call.reservation.record_usage(Usage(input_tokens=tokens[0], output_tokens=tokens[1]), cost)
            if call.start_time:
                self._slots.release()

    def pause_model(self, model: str, seconds: float) -> None:
        self._model_rate_limiters.setdefault(model, RateLimiter()).delay_calls(seconds)

    def get_meter_snapshot(self, is_final: bool = False) -> Meter:
        """Copy the meter. If `is_final`, first stop admitting, and charge pending calls their maximum."""
        if is_final:
            self._stop_event.set()
            self._release_calls(lambda _: True)
        (snapshot := Meter()).copy_from(self._meter)
        return snapshot

    def _acquire_slot(self, model: str) -> None:
        while not self._slots.acquire(timeout=1):
            self._release_overdue_calls()
        rate_limiter = self._model_rate_limiters.setdefault(model, RateLimiter())
        run_sync(wait_for_rate_limits(rate_limiter), self._stop_event)

    def _release_overdue_calls(self) -> None:
        """Release overdue calls, since a lost node may leave no CPU on which to retry its block."""
        cutoff_time = time.monotonic() - self._max_call_seconds
        self._release_calls(lambda call: call.start_time is not None and call.start_time < cutoff_time)

    def _release_calls(self, predicate: Callable[[_PendingCall], bool]) -> None:
        for call_id, call in list(self._pending_calls.items()):
            if predicate(call):
                self.release_call(call_id, (0, 0), None)


class LimiterClient(NamedTuple):
    """A worker's client of the `LimiterActor`, for one block of rows."""

    limiter: Any
    block_id: str

    def begin_block(self) -> None:
        _get_result(self.limiter.begin_block.remote(self.block_id))

    def reserve_call(self, model: str, max_call_cost: float | None) -> Callable[[Usage, float | None], None]:
        call_id = _get_result(self.limiter.reserve_call.remote(self.block_id, model, max_call_cost))

        def release_call(usage: Usage, cost: float | None) -> None:
            _get_result(
                self.limiter.release_call.remote(
                    call_id, (usage.input_tokens or 0, usage.output_tokens or 0), cost
                )
            )

        return release_call

    def pause_model(self, model: str, seconds: float) -> None:
        _get_result(self.limiter.pause_model.remote(model, seconds))


def _get_result(reference: Any) -> Any:
    if isinstance(result := ray.get(reference), EmotuneError):
        raise result
    return result
