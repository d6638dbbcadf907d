"""Overridden methods under `acall`, and sync and async calls that share a loop, a budget or a lock."""

import asyncio
import threading

import dspy
import pytest

import emotune
from emotune.core.errors import BudgetSpent
from emotune.lm import execution
from emotune.lm.budget import reserve_budget
from tests.fakes import FakeServer, ScriptedEngine, create_scripted_lm
from tests.programs.test_async import DRAFT, TEXT, create_async_lm

PAIRS = [{"text": f"Order {name} is late.", "reply": f"Sorry about order {name}."} for name in "ABC"]


@pytest.mark.parametrize("program_type", [emotune.EICL, emotune.SupportReply])
@pytest.mark.parametrize("method_name", ["forward", "predict_many"])
async def test_acall_uses_overridden_method(program_type, method_name, examples):
    def redact_name(self, value):
        redacted = "X is cross." if method_name == "forward" else ["X is cross."]
        return getattr(program_type, method_name)(self, redacted)

    is_reply = program_type is emotune.SupportReply
    settings = {"style": "all", "shots": 0} if is_reply else {"examples": examples, "escalate": "all"}
    lm = create_scripted_lm(DRAFT if is_reply else "cross")
    await type("Redacting", (program_type,), {method_name: redact_name})(lm=lm, **settings).acall(
        "Ruiz is cross."
    )
    assert "X is cross." in lm.engine.prompts[0] and "Ruiz" not in lm.engine.prompts[0]


async def test_acall_uses_overridden_lm_call(examples):
    requests = []

    class LoggingLM(dspy.LM):
        def __call__(self, request, **options):
            requests.append(request)
            return super().__call__(request, **options)

    async_engine = create_async_lm("glad", lambda: asyncio.sleep(0)).async_engine
    lm = LoggingLM("scripted/model", engine=ScriptedEngine("cross"), async_engine=async_engine, cache=False)
    result = await emotune.EICL(examples, escalate="all", lm=lm).acall(TEXT)
    assert result.emotion == "cross" and len(requests) == 1


async def test_sync_call_raises_if_blocked_task_has_reserved_budget(examples):
    program = emotune.EICL(examples, escalate="all")
    with (
        FakeServer("cross") as server,
        emotune.connect(lm="openai/m", api_base=server.url),
        emotune.metering(max_cost=1, max_seconds=20, prices={"openai/m": (1, 1)}) as meter,
    ):
        await reserve_budget("openai/m", 0.5)
        assert program(TEXT).emotion == "cross"
        await reserve_budget("openai/m", 0.4999 - meter.spent)
        with pytest.raises(BudgetSpent, match="event loop is blocked"):
            program(TEXT)
    assert len(server.prompts) == 1


async def test_worker_thread_stops_waiting_for_tasks_after_timeout(monkeypatch):
    monkeypatch.setattr(execution, "TASK_WAIT_TIMEOUT_SECONDS", 0.02)
    with emotune.metering(max_cost=1, max_seconds=20):
        await reserve_budget("openai/m", 0.75)
        with pytest.raises(BudgetSpent, match="event loop is blocked"):
            await asyncio.to_thread(execution.run_sync, reserve_budget("openai/m", 0.5))


async def test_sync_call_skips_lock_held_by_blocked_task():
    lock = threading.Lock()

    async def is_locked_inside_block():
        async with execution.acquire_lock(lock):
            return lock.locked()

    async with execution.acquire_lock(lock):
        assert execution.run_sync(is_locked_inside_block()) and lock.locked()
    assert not lock.locked()


async def test_task_created_in_on_result_is_async(examples):
    lm, tasks = create_async_lm("glad", lambda: asyncio.sleep(0)), []
    program = emotune.EICL(examples, escalate="all", lm=lm)
    emotune.EICL(examples, lm="none").predict_many(
        [TEXT], on_result=lambda *_: tasks.append(asyncio.create_task(program.acall(TEXT)))
    )
    assert (await tasks[0]).emotion == "glad" and lm.async_engine.request_count == 1


async def test_concurrent_calls_label_pool_once():
    lm = create_async_lm("emotional", lambda: asyncio.sleep(0.05))
    program = emotune.SupportReply(PAIRS, style="emotional", lm=create_scripted_lm(DRAFT), style_lm=lm)
    await asyncio.gather(*(program.acall(TEXT) for _ in range(5)))
    assert lm.async_engine.request_count == len(PAIRS)


@pytest.mark.parametrize("is_reply", [False, True])
async def test_changed_store_is_reloaded_in_worker_thread(is_reply, examples, monkeypatch):
    store, threads = emotune.MemoryStore(), set()
    if is_reply:
        rows = [pair | {"style": "emotional"} for pair in PAIRS]
        program = emotune.SupportReply(rows[:2], store=store, style="all", lm=create_scripted_lm(DRAFT))
        emotune.SupportReply(rows, store=store)
    else:
        program = emotune.EICL(examples, store=store, lm="none")
        store.add([{"text": "What a fine day.", "label": "glad"}])
    read_header = type(store).read_header
    monkeypatch.setattr(
        type(store), "read_header", lambda self: threads.add(threading.current_thread()) or read_header(self)
    )
    await program.acall(TEXT)
    assert threads and threading.current_thread() not in threads
