"""`metering` around predictors and LM calls that belong to no emotune program."""

import asyncio

import dspy
import pytest
from dspy import lm15
from dspy.clients import execution

import emotune
from emotune.core.errors import BudgetSpent, InputError
from emotune.lm.models import make_lm
from tests.fakes import FakeServer, create_scripted_lm

ANSWER = "<team>\nbilling\n</team>"


@pytest.fixture(params=["sync", "async"])
def call_module(request):
    if request.param == "sync":
        return lambda module, **inputs: module(**inputs)
    return lambda module, **inputs: asyncio.run(module.acall(**inputs))


@pytest.mark.parametrize("is_private", [False, True], ids=["dspy.LM", "make_lm"])
def test_own_predictor_is_metered_and_stopped(is_private, call_module):
    predict = dspy.Predict("text -> team")
    with FakeServer(ANSWER) as server, emotune.metering(max_calls=1, prices={"openai/m": (1e6, 0)}) as meter:
        predict.lm = (
            make_lm("openai/m", server.url)
            if is_private
            else dspy.LM("openai/m", "chat", api_base=server.url, api_key="unused", cache=False)
        )
        assert call_module(predict, text="Charged twice.").team == "billing"
        with pytest.raises(BudgetSpent, match="budget of 1 LM calls"):
            call_module(predict, text="Charged again.")
    [prompt] = server.prompts
    assert meter.cost == meter.prompt_tokens == len(prompt.split())
    assert (meter.calls, meter.completion_tokens) == (1, len(ANSWER.split()))


def test_each_dspy_retry_counts_and_rejected_request_is_free(call_module):
    lm = create_scripted_lm(lm15.RateLimitError("busy", status=429, retry_after=0))
    with emotune.metering(max_calls=2, prices={lm.model: (1, 1)}) as meter, pytest.raises(BudgetSpent):
        call_module(lm, prompt="Hello")
    assert (meter.calls, len(lm.engine.prompts), meter.committed) == (2, 2, 0)


def test_cached_response_is_not_counted(monkeypatch):
    monkeypatch.setattr(dspy, "cache", dspy.clients.Cache(False, True, ""))
    lm = create_scripted_lm("Hi").copy(cache=True)
    with emotune.metering(max_calls=1) as meter:
        assert lm("Hello") == lm("Hello") == ["Hi"]
    assert meter.calls == 1


def test_cost_limit_needs_price_and_bounds_answer():
    lm = create_scripted_lm("Hi")
    with emotune.metering(max_cost=1), pytest.raises(InputError, match="price of scripted/model is unknown"):
        lm("Hello")
    with emotune.metering(max_cost=1, prices={lm.model: (1, 1000)}), pytest.raises(BudgetSpent):
        lm("Hello")
    with emotune.metering(max_cost=1, prices={lm.model: (1, 1)}):
        lm("Hello")
    lm("Hello")
    assert [request.config.max_tokens for request in lm.engine.requests] == [4_000, None]


def test_cost_limit_reserves_tool_results():
    lm = create_scripted_lm("Hi")
    message = lm15.Message("tool", (lm15.ToolResultPart("call", (lm15.TextPart("word " * 1_000),)),))
    with emotune.metering(max_cost=1, prices={lm.model: (1000, 0)}), pytest.raises(BudgetSpent):
        lm(lm15.Request(lm.model, (message,)))
    assert not lm.engine.requests


def is_dspy_patched():
    return {execution._attempt.__module__, execution._aattempt.__module__} != {execution.__name__}


def test_dspy_is_patched_only_during_a_metered_direct_call(examples, call_module):
    states = []
    lm = create_scripted_lm(lambda prompt: states.append(is_dspy_patched()) or "glad")
    with emotune.metering(max_calls=2):
        call_module(emotune.EICL(examples, space="tiny", lm=lm, escalate="all"), text="Lovely, thanks.")
        call_module(lm, prompt="Hello")
        with pytest.raises(BudgetSpent):
            call_module(lm, prompt="Hello")
        states.append(is_dspy_patched())
    call_module(lm, prompt="Hello")
    assert states == [False, True, False, False]


async def test_only_tasks_started_in_the_block_are_metered():
    lm = create_scripted_lm("Hi")
    with emotune.metering() as meter:
        tasks = [asyncio.create_task(lm.acall("Inside")) for _ in range(3)]
    await asyncio.gather(*tasks, lm.acall("Outside"))
    assert (meter.calls, len(lm.engine.prompts), is_dspy_patched()) == (3, 4, False)


def test_budget_holds_in_dspy_threads():
    lm, inputs = create_scripted_lm(ANSWER), [{"text": str(index)} for index in range(8)]
    with dspy.context(lm=lm), emotune.metering(max_calls=3):
        results = dspy.Predict("text -> team").batch(inputs, disable_progress_bar=True)
    assert sum(result is not None for result in results) == len(lm.engine.prompts) == 3
