import threading
import time

import dspy
import pytest
from dspy import lm15

from emotune.core.errors import BudgetSpent, InputError
from emotune.lm.meter import metering
from emotune.lm.models import make_lm
from emotune.lm.prices import Price, get_list_price
from tests.fakes import FakeServer, create_scripted_lm
from tests.lm.helpers import query_labels, run_queries

PRICES = {"scripted/model": (1000, 2000), "openai/m": (1000, 10)}


def query_until_budget_spent(lm, row_count=200):
    outcomes = []
    with pytest.raises(BudgetSpent):
        run_queries(
            lm, [f"text {number}" for number in range(row_count)], lambda *pair: outcomes.append(pair)
        )
    return outcomes


def test_call_counts_on_all_enclosing_meters():
    lm = create_scripted_lm(["peckish", "joy"])
    with metering(prices=PRICES) as outer:
        [first] = query_labels(lm, "Hm.")
        with metering() as inner:
            [second] = query_labels(lm, "Hm.")
    assert (outer.calls, inner.calls, outer.completion_tokens) == (3, 1, 3)
    assert outer.prompt_tokens == first.prompt_tokens + second.prompt_tokens
    assert inner.cost == pytest.approx(second.prompt_tokens * 0.001 + 0.002)


@pytest.mark.parametrize("adapter", [None, dspy.ChatAdapter()])
def test_retries_and_adapter_fallback_respect_max_calls(adapter):
    lm = create_scripted_lm("peckish")
    with dspy.context(adapter=adapter), metering(max_calls=13) as meter:
        query_until_budget_spent(lm)
    assert len(lm.engine.prompts) == meter.calls == 13


def test_in_flight_results_are_delivered_before_budget_error():
    with FakeServer("joy", latency=0.05) as server, metering(max_calls=11):
        outcomes = query_until_budget_spent(make_lm("openai/m", server.url))
    assert [outcome.value.label for _, outcome in outcomes] == ["joy"] * 11


def test_concurrent_calls_approach_but_never_exceed_max_cost():
    with FakeServer("joy", latency=0.01) as server, metering(max_cost=2, prices=PRICES) as meter:
        outcomes = query_until_budget_spent(make_lm("openai/m", server.url))
    assert 1.4 < meter.cost <= 2
    assert len(outcomes) == len(server.bodies)


def test_timeout_is_charged_maximum_and_rejection_is_free():
    script = [lm15.TimeoutError("slow"), lm15.RateLimitError("busy", status=429), "joy"]
    lm = create_scripted_lm(script).copy(max_tokens=50)
    with metering(prices=PRICES) as meter:
        query_labels(lm, "Hm.")
    assert 0.1 + meter.cost < meter.unreported < 0.6


def test_cost_limit_adds_max_tokens():
    lm = create_scripted_lm("joy")
    with metering(max_cost=100, prices=PRICES):
        query_labels(lm, "Hm.")
    assert lm.engine.requests[0].config.max_tokens


def test_cost_limit_rejects_unknown_price():
    lm = create_scripted_lm("joy")
    with metering(max_cost=1), pytest.raises(InputError, match="price of scripted/model is unknown"):
        query_labels(lm, "Hm.")
    assert not lm.engine.prompts
    with metering() as meter:
        query_labels(lm, "Hm.")
    assert meter.unpriced == {"scripted/model"}


def test_time_limit_abandons_stalled_call():
    release_event = threading.Event()
    lm = create_scripted_lm(lambda prompt: "joy" if release_event.wait(30) else "anger")
    with metering(max_seconds=0.2):
        assert not query_until_budget_spent(lm)
    release_event.set()
    with metering(max_seconds=0.01), pytest.raises(BudgetSpent):
        time.sleep(0.02)
        query_labels(lm, "Hm.")


def test_dspy_worker_threads_are_metered():
    lm = create_scripted_lm("joy")
    with metering() as meter:
        dspy.Parallel(num_threads=2, disable_progress_bar=True)(
            [(query_labels, (lm, "a")), (query_labels, (lm, "b"))]
        )
    assert meter.calls == 2


def test_list_prices_resolve_by_provider_and_tier():
    assert get_list_price("openai/gpt-4o-mini")[:2] == pytest.approx((0.15, 0.6))
    assert get_list_price("anthropic/claude-haiku-4-5")[:2] == pytest.approx((1, 5))
    assert get_list_price("openai/gpt-5.4", 300_000).input == 2 * get_list_price("openai/gpt-5.4").input
    assert get_list_price("openai/claude-haiku-4-5") is None
    usage = lm15.Usage(input_tokens=1_000_000, cache_read_tokens=500_000, output_tokens=0)
    assert Price(2, 0, cache_read=1).compute_cost(usage) == 1.5
