"""Waits are checked from below only, so a slow machine cannot fail these."""

import itertools
import threading
import time

import dspy
from dspy import lm15

from emotune.lm.client.retries import MAX_ATTEMPTS
from emotune.lm.connect import connect
from emotune.lm.models import make_lm
from tests.fakes import FakeServer, create_scripted_lm, extract_query_text
from tests.lm.helpers import query_labels


def test_threads_share_rate_limit():
    start_time = time.monotonic()
    with FakeServer("joy") as server, connect(lm="openai/m", api_base=server.url, rate=3000) as lms:
        query_labels(lms["predict"], *["Hm."] * 16)
    assert all(request.time - start_time >= index * 0.02 for index, request in enumerate(server.requests))


def test_concurrency_sets_simultaneous_calls():
    barrier = threading.Barrier(20, timeout=30)
    with connect(concurrency=20):
        assert all(
            choice.label
            for choice in query_labels(create_scripted_lm(lambda _: "joy" * (barrier.wait() >= 0)), *"a" * 20)
        )


def test_retry_after_delays_all_threads():
    rate_limited, times = threading.Event(), {}

    def respond(prompt):
        text = extract_query_text(prompt)
        if text == "first" and not times:
            times["refused"] = time.monotonic()
            rate_limited.set()
            return lm15.RateLimitError("busy", status=429, retry_after=0.8)
        if text == "slow":
            rate_limited.wait(30)
            time.sleep(0.3)
        times[text] = time.monotonic()
        return "joy"

    with dspy.context(num_threads=2):
        query_labels(create_scripted_lm(respond), "first", "slow", "next")
    assert min(times["first"], times["next"]) >= times["refused"] + 0.8


def test_retry_after_header_delays_retry():
    with FakeServer("joy", failure_rate=0.5, faults=["429"], seed=1) as server:
        server.retry_after = "0.2"
        with dspy.context(num_threads=1):
            query_labels(make_lm("openai/m", server.url), *"abc")
    repeats = [(a, b) for a, b in itertools.pairwise(server.requests) if a.body == b.body]
    assert repeats and all(b.time - a.time >= 0.2 for a, b in repeats)


def test_rate_limited_row_keeps_retrying_while_others_succeed():
    attempt_counter, permits = itertools.count(), threading.Semaphore(0)

    def respond(prompt):
        if extract_query_text(prompt) != "unlucky":
            permits.acquire(timeout=5)
            return "joy"
        permits.release()
        time.sleep(0.05)
        return (
            lm15.RateLimitError("busy", retry_after=0)
            if next(attempt_counter) < 2 * MAX_ATTEMPTS
            else "anger"
        )

    with dspy.context(num_threads=2):
        assert (
            query_labels(create_scripted_lm(respond), "unlucky", *["Hm."] * 2 * MAX_ATTEMPTS)[0].label
            == "anger"
        )
