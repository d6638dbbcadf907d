"""Decides whether, and after what delay, one query is sent again."""

import sys

from dspy.utils.exceptions import LMError

from emotune.lm.client import failures
from emotune.lm.client.outages import are_outages_tolerated
from emotune.lm.client.provider_state import ProviderState

MAX_ATTEMPTS = 5
MAX_QUEUED_RETRIES = 50
MAX_OVERLOAD_RETRIES = 13  # their backoff adds up to four or five minutes
MAX_OVERLOAD_SECONDS = 300.0  # bounds the waits that `Retry-After` requests
_SILENT_OVERLOAD_RETRIES = 3


class RetryPolicy:
    """The retries of one query to `model`. `history` has the failures that count towards `MAX_ATTEMPTS`."""

    def __init__(self, state: ProviderState, model: str) -> None:
        self.history: list[failures.Failure] = []
        self._state, self._model, self._breaker = state, model, state.circuit_breaker
        self._initial_response_count = self._last_response_count = self._breaker.response_count
        self._queued_count = self._overload_count = 0
        self._overload_seconds = 0.0

    def record_failure(self, failure: failures.Failure, error: LMError | None) -> float | None:
        """Return the seconds to wait before the next attempt, or None if there is none."""
        has_new_response = self._breaker.response_count > self._last_response_count
        self._last_response_count = self._breaker.response_count
        is_overloaded = failure is failures.OVERLOADED and self._can_wait_for_overload()
        attempt = self._overload_count if is_overloaded else len(self.history)
        backoff_seconds = failures.compute_backoff(failure, attempt, error)
        if failure is failures.RATE_LIMITED or failures.get_retry_after(error):
            self._state.rate_limiter.delay_calls(backoff_seconds)
        if is_overloaded:
            self._record_overload(backoff_seconds, has_new_response)
            return backoff_seconds
        # A rate limit while other rows get responses is a queue, and does not count as an attempt.
        if failure is failures.RATE_LIMITED and has_new_response and self._queued_count < MAX_QUEUED_RETRIES:
            self._queued_count += 1
            return 0
        self.history.append(failure)
        return backoff_seconds if failure.is_retryable and len(self.history) < MAX_ATTEMPTS else None

    def record_failed_row(self) -> bool:
        """Return True if the provider is down."""
        return self._breaker.record_failed_row(self.history, self._initial_response_count)

    def _can_wait_for_overload(self) -> bool:
        """A caller that tolerates outages has a fallback, and does not wait minutes for the provider."""
        has_retries = self._overload_count < MAX_OVERLOAD_RETRIES
        return has_retries and self._overload_seconds < MAX_OVERLOAD_SECONDS and not are_outages_tolerated()

    def _record_overload(self, backoff_seconds: float, has_new_response: bool) -> None:
        self._overload_count += 1
        self._overload_seconds += backoff_seconds
        is_lasting = self._overload_count > _SILENT_OVERLOAD_RETRIES and not has_new_response
        if is_lasting and self._breaker.record_suspected_outage(failures.OVERLOADED):
            message = f"The provider of {self._model} is overloaded. Retrying for about five minutes."
            print(message, file=sys.stderr, flush=True)
