"""`acall` with retries, masking, budgets and dry runs. test_conformance.py has the rest."""

import asyncio

import dspy

import emotune
from emotune.core.errors import BudgetSpent
from emotune.lm.models import make_lm
from emotune.lm.rehearsal import rehearsing
from tests.fakes import FakeServer, ScriptedEngine

TEXT = "My parcel is late."
DRAFT = "We're sorry about your parcel."


class GatedAsyncEngine:
    """Awaits `gate()` before each answer. It has no thread, so it counts only natively async requests."""

    def __init__(self, script, gate):
        self.engine, self.gate, self.request_count = ScriptedEngine(script), gate, 0

    async def complete(self, request):
        self.request_count += 1
        await self.gate()
        return self.engine.complete(request)


def create_async_lm(script, gate):
    engine = GatedAsyncEngine(script, gate)
    return dspy.LM(
        "scripted/model", engine=ScriptedEngine(AssertionError()), async_engine=engine, cache=False
    )


async def test_async_calls_are_retried_and_masked(examples):
    with FakeServer(["peckish", "glad"]) as server:
        program = emotune.EICL(examples, escalate="all", lm=make_lm("openai/m", server.url))
        result = await program.acall("Write to jo@example.com")
    assert (result.emotion, result.lm_calls) == ("glad", 2)
    assert all("[email]" in prompt and "jo@" not in prompt for prompt in server.prompts)


async def test_concurrent_calls_stay_within_cost_limit(examples):
    lm = create_async_lm("glad", lambda: asyncio.sleep(0.01)).copy(max_tokens=10)
    program = emotune.EICL(examples, escalate="all", lm=lm)
    with emotune.metering(max_cost=1.5, prices={lm.model: (1000, 1000)}) as meter:
        results = await asyncio.gather(*(program.acall(TEXT) for _ in range(20)), return_exceptions=True)
    refused_count = sum(isinstance(result, BudgetSpent) for result in results)
    assert 1 < meter.calls == 20 - refused_count < 20 and meter.cost <= 1.5


async def test_lm_without_async_engine_works(examples):
    lm = dspy.LM("scripted/model", engine=ScriptedEngine("glad"), cache=False)
    assert (await emotune.EICL(examples, escalate="all", lm=lm).acall(TEXT)).emotion == "glad"


async def test_sync_call_works_inside_running_loop(examples):
    lm = dspy.LM("scripted/model", engine=ScriptedEngine("glad"), cache=False)
    assert emotune.EICL(examples, escalate="all", lm=lm)(TEXT).emotion == "glad"


async def test_async_dry_run_counts_same_calls_as_sync(examples):
    program = emotune.AER(examples, escalate="all", lm=create_async_lm("glad", None))
    with rehearsing() as sync_run:
        program(TEXT)
    with rehearsing() as async_run:
        await program.acall(TEXT)
    assert async_run.steps == sync_run.steps and len(sync_run.steps) == 2
