import asyncio
import threading

import dspy
import pytest
from dspy.utils import BaseCallback

import emotune
from emotune.lm import batching
from emotune.lm.batching import run_batched
from tests.fakes import create_gold_script, create_scripted_lm


@pytest.fixture
def batches():
    return []


@pytest.fixture
def invert_numbers(batches):
    return lambda numbers: batches.append(numbers) or [1 / number for number in numbers]


@pytest.mark.parametrize("task_factory", [None, asyncio.eager_task_factory])
async def test_concurrent_calls_share_bounded_batches(invert_numbers, batches, monkeypatch, task_factory):
    monkeypatch.setattr(batching, "BATCH_ROW_COUNT", 3)
    asyncio.get_running_loop().set_task_factory(task_factory)
    results = await asyncio.gather(*(run_batched(invert_numbers, rows) for rows in ([1], [], [2, 4], [5])))
    assert results == [[1], [], [0.5, 0.25], [0.2]] and batches == [[1, 2, 4], [5]]
    assert not batching._queues


async def test_error_reaches_only_its_caller(invert_numbers):
    calls = (run_batched(invert_numbers, [number]) for number in (1, 0, 2))
    first, error, last = await asyncio.gather(*calls, return_exceptions=True)
    assert (first, type(error), last) == ([1], ZeroDivisionError, [0.5])


async def test_cancellation_drops_only_that_caller(batches):
    has_started, can_finish = threading.Event(), threading.Event()

    def copy_rows(rows):
        has_started.set()
        batches.append(rows)
        return can_finish.wait(60) and rows

    running_tasks = [asyncio.create_task(run_batched(copy_rows, [name])) for name in "ab"]
    await asyncio.to_thread(has_started.wait, 60)
    queued_tasks = [asyncio.create_task(run_batched(copy_rows, [name])) for name in "cd"]
    await asyncio.sleep(0)
    running_tasks[0].cancel(), queued_tasks[0].cancel(), can_finish.set()
    assert (await running_tasks[1], await queued_tasks[1], batches) == (["b"], ["d"], [["a", "b"], ["d"]])


async def test_calls_with_callbacks_share_no_batch(invert_numbers, batches):
    with dspy.context(callbacks=[BaseCallback()]):
        await asyncio.gather(run_batched(invert_numbers, [1]), run_batched(invert_numbers, [2]))
    assert sorted(batches) == [[1], [2]]


@pytest.mark.parametrize("program_type", [emotune.EICL, pytest.param(emotune.AER, marks=pytest.mark.slow)])
async def test_concurrent_acalls_share_encoder_pass_and_match_predict_many(program_type, examples, batches):
    class RecordingProgram(program_type):
        def encode(self, rows):
            batches.append(len(rows))
            return super().encode(rows)

    program, texts = (
        RecordingProgram(examples, space="tiny", lm="none", multi_label=True),
        [" ", "I love it!", "How dare you!"],
    )
    results = await asyncio.gather(*map(program.acall, texts))
    assert results == program.predict_many(texts) and batches == [2, 2]


async def test_batched_acalls_keep_their_own_lm_and_meter(examples):
    program = emotune.EICL(examples, escalate="all")

    async def predict_emotion(text, label):
        with (
            dspy.context(lm=create_scripted_lm(create_gold_script({text: label}))),
            emotune.metering() as meter,
        ):
            return (await program.acall(text)).emotion, meter.calls

    results = await asyncio.gather(predict_emotion("Well.", "glad"), predict_emotion("So.", "scared"))
    assert results == [("glad", 1), ("scared", 1)]
