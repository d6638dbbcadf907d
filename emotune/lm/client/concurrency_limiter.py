"""Limits the requests in flight to as many as a server that queues them can answer within the timeout."""

import math
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic

from emotune.lm import execution

_SMOOTHING_FACTOR = 0.25


@dataclass(eq=False)
class _Ticket:
    is_task: bool


class ConcurrencyLimiter:
    """Admits requests in arrival order. Until the first response or timeout, `initial_limit` applies.

    A request's service time runs from its start, or from the previous response if that is later. On a server
    that answers in parallel it shrinks as the limit grows, so only a server that queues keeps a low limit.
    """

    def __init__(self, initial_limit: float = math.inf) -> None:
        self.limit = initial_limit
        self._service_seconds: float | None = None  # an exponential moving average
        self._last_response_time = -math.inf
        self._tickets: list[_Ticket] = []  # the admitted requests, followed by the waiting ones
        self._lock = threading.Lock()

    @asynccontextmanager
    async def acquire_slot(self) -> AsyncIterator[None]:
        ticket, start_time = _Ticket(not execution.is_sync()), monotonic()
        with self._lock:
            self._tickets.append(ticket)
        try:
            while not self._is_admitted(ticket, execution.can_wait_for_tasks(start_time)):
                await execution.sleep(execution.POLL_SECONDS)
            yield
        finally:
            with self._lock:
                self._tickets.remove(ticket)

    def record_response(self, start_time: float, timeout_seconds: float) -> None:
        """Set the limit so that the last request in the server's queue takes half of `timeout_seconds`."""
        with self._lock:
            now = monotonic()
            sample = now - max(start_time, self._last_response_time)
            average = sample if self._service_seconds is None else self._service_seconds
            average += _SMOOTHING_FACTOR * (sample - average)
            self._service_seconds, self._last_response_time = average, now
            self.limit = max(1, timeout_seconds / 2 // average) if average else math.inf

    def record_timeout(self) -> None:
        """Remove the initial limit, under which a server that never answers would time out row by row."""
        with self._lock:
            if self._service_seconds is None:
                self.limit = math.inf

    def _is_admitted(self, ticket: _Ticket, can_wait_for_tasks: bool) -> bool:
        with self._lock:
            index = self._tickets.index(ticket)
            if index < self.limit or can_wait_for_tasks:
                return index < self.limit
            return sum(not other.is_task for other in self._tickets[:index]) < self.limit
