"""The limiter actor, run in-process. Only lower bounds of waits are asserted."""

import copy
import time
from types import SimpleNamespace

import dspy
import pytest

import emotune
from emotune.core.errors import BudgetSpent
from emotune.jobs.labelling import LabellingTask
from emotune.jobs.ray.limiter import LimiterActor
from emotune.jobs.ray.serialization import serialize_task
from emotune.lm.budget import Meter, record_spending
from emotune.lm.ledger import Ledger
from emotune.lm.meter import metering
from emotune.lm.models import make_lm
from tests.fakes import FakeServer
from tests.lm.helpers import query_labels


def test_retried_block_releases_slots_and_is_charged_maximum_cost():
    limiter = LimiterActor(Meter(max_cost=1), None, concurrency=2)
    limiter.reserve_call("lost", "openai/m", 0.5)
    call_id = limiter.reserve_call("other", "openai/m", 0.25)
    assert limiter.begin_block("lost") is None
    assert (limiter.get_meter_snapshot().unreported, limiter.get_meter_snapshot().committed) == (0.5, 0.75)
    limiter.release_call(call_id, (10, 2), 0.125)
    assert isinstance(limiter.reserve_call("lost", "openai/m", 0.5), BudgetSpent)
    assert isinstance(limiter.begin_block("next"), BudgetSpent)


def test_ledger_is_written_before_call_is_admitted(tmp_path):
    with metering() as meter, record_spending(path := tmp_path / "ledger", default=0.25):
        limiter = LimiterActor(copy.deepcopy(meter), None, concurrency=1)
    call_id = limiter.reserve_call("block", "openai/m", 0.5)
    assert Ledger(path).read_total() == 0.75
    limiter.release_call(call_id, (10, 2), 0.125)
    assert Ledger(path).read_total() == 0.375


def test_unreleased_call_frees_slot_after_timeout():
    limiter = LimiterActor(Meter(), None, concurrency=1, timeout_seconds=0)
    assert [limiter.reserve_call(block_id, "openai/m", 0.5) for block_id in "ab"] == [0, 1]
    assert (
        limiter.get_meter_snapshot().unreported == 0.5
        and limiter.get_meter_snapshot(is_final=True).unreported == 1
    )


@pytest.mark.parametrize(("elapsed_seconds", "expected_released_cost"), [(1_700, 0), (1_900, 0.5)])
def test_call_is_overdue_only_after_its_own_timeouts(elapsed_seconds, expected_released_cost, monkeypatch):
    limiter = LimiterActor(Meter(), None, concurrency=1, timeout_seconds=600)
    limiter.reserve_call("block", "openai/m", 0.5)
    later_time = time.monotonic() + elapsed_seconds
    monkeypatch.setattr("emotune.jobs.ray.limiter.time", SimpleNamespace(monotonic=lambda: later_time))
    limiter._release_overdue_calls()
    assert limiter.get_meter_snapshot().unreported == expected_released_cost


def test_worker_lm_has_driver_timeout(examples):
    program = emotune.EICL(
        examples, space="tiny", lm=make_lm("openai/m", "http://127.0.0.1:9/v1", timeout=600)
    )
    assert serialize_task(LabellingTask(program)).deserialize().program.configured_lm.timeout == 600


def test_retry_after_on_one_worker_pauses_all_workers():
    limiter, pauses = LimiterActor(Meter(), None, concurrency=1), []

    class FakeLimiterClient:
        def reserve_call(self, model, max_call_cost):
            return lambda usage, cost: None

        def pause_model(self, model, seconds):
            pauses.append((model, seconds))

    with FakeServer("joy", failure_rate=0.5, faults=["429"], seed=1) as server:
        server.retry_after = "0.1"
        with dspy.context(emotune_cluster_limiter=FakeLimiterClient()):
            query_labels(make_lm("openai/m", server.url), *"abc")
    assert pauses[0] == ("openai/m", pytest.approx(0.1))
    start_time = time.monotonic()
    limiter.pause_model(*pauses[0])
    limiter.reserve_call("block", "openai/m", None)
    assert time.monotonic() - start_time >= 0.1
