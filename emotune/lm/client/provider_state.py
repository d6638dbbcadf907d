"""What earlier requests have shown about a provider."""

import math
import threading
import time
from typing import NamedTuple
from weakref import WeakKeyDictionary

import dspy
from dspy.clients.engines import LM15Engine

from emotune.lm.client.capabilities import ProviderCapabilities
from emotune.lm.client.concurrency_limiter import ConcurrencyLimiter
from emotune.lm.client.failures import NO_CONNECTION, OVERLOADED, Failure
from emotune.lm.client.rate_limiter import RateLimiter
from emotune.lm.providers.ollama import ContextWindow, is_ollama

MAX_UNANSWERED_ROWS = 8
RECHECK_SECONDS = 30.0


class CircuitBreaker:
    """Distinguishes an outage from bad rows: in an outage, no row gets a response while one retries.

    `outage_cause` is set from the first sign of an outage until the next response.
    """

    def __init__(self) -> None:
        self.response_count = 0
        self._unanswered_row_count = 0
        self.outage_cause: str | None = None
        self._outage_time = -math.inf
        self._lock = threading.Lock()

    def record_response(self) -> None:
        with self._lock:
            self.response_count += 1
            self.outage_cause, self._outage_time = None, -math.inf
            self._unanswered_row_count = 0

    def record_suspected_outage(self, failure: Failure) -> bool:
        """Return True unless an outage with the same cause is already recorded."""
        with self._lock:
            previous_cause, self.outage_cause = self.outage_cause, failure.cause
            return previous_cause != failure.cause

    def record_outage(self, failure: Failure) -> None:
        self.outage_cause, self._outage_time = failure.cause, time.monotonic()

    def get_recent_outage(self) -> str | None:
        """Return the cause of an outage that was confirmed in the last `RECHECK_SECONDS`."""
        return self.outage_cause if time.monotonic() - self._outage_time < RECHECK_SECONDS else None

    def record_failed_row(self, failures: list[Failure], initial_response_count: int) -> bool:
        """Record a row that started at `initial_response_count`. Return True if the provider is down."""
        with self._lock:
            if failures[-1].is_row_specific or self.response_count > initial_response_count:
                return False
            self._unanswered_row_count += 1
            if failures[-1].needs_backoff:
                self.outage_cause = failures[-1].cause
            is_conclusive = set(failures) in ({NO_CONNECTION}, {OVERLOADED})
            is_down = is_conclusive or self._unanswered_row_count >= MAX_UNANSWERED_ROWS
            if is_down:
                self._unanswered_row_count = 0
            return is_down


class ProviderState(NamedTuple):
    circuit_breaker: CircuitBreaker
    rate_limiter: RateLimiter
    capabilities: ProviderCapabilities
    concurrency_limiter: ConcurrencyLimiter
    context_window: ContextWindow


# Outlives a client, since each batch of a job may send a provider only one or two rows.
_state_by_engine: WeakKeyDictionary[object, ProviderState] = WeakKeyDictionary()


def get_provider_state(lm: dspy.BaseLM) -> ProviderState:
    """Return the state of `lm`, which its copies share if they share its HTTP engine."""
    key = lm.engine if isinstance(lm.engine, LM15Engine) else lm
    if state := _state_by_engine.get(key):
        return state
    initial_state = ProviderState(
        CircuitBreaker(),
        RateLimiter(model=lm.model),
        ProviderCapabilities(),
        ConcurrencyLimiter(1 if is_ollama(lm) else math.inf),  # by default, Ollama answers one at a time
        ContextWindow(),
    )
    return _state_by_engine.setdefault(key, initial_state)
