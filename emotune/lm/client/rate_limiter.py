"""Spaces the requests of all threads and tasks, and delays them all when a provider asks for a wait."""

import math
import threading
import time

import dspy

from emotune.lm.execution import sleep

_lock = threading.Lock()


class RateLimiter:
    """Without `calls_per_minute`, it only applies delays. With `model`, those reach a cluster's workers."""

    def __init__(self, calls_per_minute: float = math.inf, model: str | None = None) -> None:
        self.interval_seconds, self.model = 60 / calls_per_minute, model
        self.next_call_time = 0.0

    def delay_calls(self, seconds: float) -> None:
        with _lock:
            self.next_call_time = max(self.next_call_time, time.monotonic() + seconds)
        if self.model and (cluster_limiter := dspy.settings.get("emotune_cluster_limiter")):
            cluster_limiter.pause_model(self.model, seconds)


async def wait_for_rate_limits(provider_limiter: RateLimiter) -> None:
    """Wait until both `provider_limiter` and the limiter of the enclosing `connect` allow a request."""
    limiters = [provider_limiter, *filter(None, [dspy.settings.get("emotune_rate_limiter")])]
    while True:
        with _lock:
            now = time.monotonic()
            if (wait_seconds := max(limiter.next_call_time for limiter in limiters) - now) <= 0:
                for limiter in limiters:
                    limiter.next_call_time = now + limiter.interval_seconds
                return
        await sleep(wait_seconds)
