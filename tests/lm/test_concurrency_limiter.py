import asyncio
from types import SimpleNamespace

import pytest

from emotune.lm.client.concurrency_limiter import ConcurrencyLimiter
from emotune.lm.execution import run_sync

TIMEOUT_SECONDS, MAX_CONCURRENCY = 120, 8


def simulate_server(monkeypatch, answer_seconds, slot_count):
    """Return the longest latency and the final limit, for a server that answers `slot_count` at a time."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("emotune.lm.client.concurrency_limiter.monotonic", lambda: clock.now)
    limiter, free_times, requests, latencies = ConcurrencyLimiter(1), [0.0] * slot_count, [], []
    while len(latencies) < 40:
        while len(requests) < min(limiter.limit, MAX_CONCURRENCY):
            free_times.sort()
            free_times[0] = max(free_times[0], clock.now) + answer_seconds
            requests.append((free_times[0], clock.now))
        clock.now, start_time = requests.pop(0)
        latencies.append(clock.now - start_time)
        limiter.record_response(start_time, TIMEOUT_SECONDS)
    return max(latencies), limiter.limit


@pytest.mark.parametrize(("answer_seconds", "expected_limit"), [(1, 60), (14, 4), (30, 2), (100, 1)])
def test_serial_server_answers_within_timeout(monkeypatch, answer_seconds, expected_limit):
    max_latency, limit = simulate_server(monkeypatch, answer_seconds, 1)
    assert max_latency < TIMEOUT_SECONDS and limit == expected_limit


def test_parallel_server_reaches_full_concurrency(monkeypatch):
    assert simulate_server(monkeypatch, 20, MAX_CONCURRENCY)[1] >= MAX_CONCURRENCY


def test_requests_are_admitted_in_order_and_cancellation_frees_slot():
    limiter, events = ConcurrencyLimiter(1), []

    async def send_request(name):
        async with limiter.acquire_slot():
            events.append(name)
            await asyncio.sleep(0)
            events.append(name)

    async def send_requests():
        tasks = [asyncio.create_task(send_request(name)) for name in "abcd"]
        await asyncio.sleep(0)
        tasks[1].cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    asyncio.run(send_requests())
    assert "".join(events) == "aaccdd"


def test_sync_call_does_not_wait_for_task_of_blocked_loop():
    limiter = ConcurrencyLimiter(1)

    async def send_request():
        async with limiter.acquire_slot():
            return "sent"

    async def call_while_holding_slot():
        async with limiter.acquire_slot():
            return run_sync(send_request())

    assert asyncio.run(call_while_holding_slot()) == "sent"
