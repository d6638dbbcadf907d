"""Merges the blocking steps of concurrent async calls, so that they share one encoder pass or search."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextvars import Context, copy_context
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import dspy

from emotune.lm.execution import is_sync, run_blocking

BATCH_ROW_COUNT = 64  # small, so that the first rows' LM requests overlap the encoding of the others


class _Call(NamedTuple):
    rows: Any
    context: Context
    future: asyncio.Future[Any]


type _QueueKey = tuple[asyncio.AbstractEventLoop, Callable[[Any], Any]]

# The loop references a task only weakly, so each queue keeps its own.
_queues: dict[_QueueKey, tuple[deque[_Call], asyncio.Task[None]]] = {}


async def run_batched[Rows, Results](function: Callable[[Rows], Results], rows: Rows) -> Results:
    """Like `run_blocking`, but concurrent tasks with an equal `function` share calls to it.

    No task waits for a batch to fill. A task with DSPy callbacks shares nothing, since its trace would
    otherwise contain other tasks' texts.

    Args:
        function: Returns a sliceable value with one item for each row, whatever the other rows are. It runs
            in the context of one of the tasks.
        rows: A list, or a sized object whose class has `concatenate(parts)`.
    """
    if is_sync() or dspy.settings.callbacks:
        return await run_blocking(function, rows)
    loop = asyncio.get_running_loop()
    if (key := (loop, function)) not in _queues:
        # Not `loop.create_task`, whose task factory may start the task before the queue exists.
        _queues[key] = deque(), asyncio.Task(_drain_queue(key), loop=loop, context=Context())
    _queues[key][0].append(call := _Call(rows, copy_context(), loop.create_future()))
    return await call.future


async def _drain_queue(key: _QueueKey) -> None:
    queue, calls = _queues[key][0], list[_Call]()
    try:
        while calls := _take_calls(queue):
            await _run_calls(key[1], calls)
    finally:
        del _queues[key]
        for call in (*calls, *queue):  # none, unless this task was cancelled
            call.future.cancel()


def _take_calls(queue: deque[_Call]) -> list[_Call]:
    calls, row_count = [], 0
    while queue and row_count < BATCH_ROW_COUNT:
        if not (call := queue.popleft()).future.cancelled():
            calls.append(call)
            row_count += len(call.rows)
    return calls


async def _run_calls(function: Callable[[Any], Any], calls: list[_Call]) -> None:
    """Resolve each call's future. A batch that fails is repeated call by call, to isolate the error."""
    try:
        outputs = await asyncio.to_thread(calls[0].context.run, _call_merged, function, calls)
    except Exception as error:
        for call in calls:
            if call.future.cancelled():
                continue
            if len(calls) == 1:
                call.future.set_exception(error)
            else:
                await _run_calls(function, [call])
        return
    for call, output in zip(calls, outputs, strict=True):
        if not call.future.cancelled():
            call.future.set_result(output)


def _call_merged(function: Callable[[Any], Any], calls: list[_Call]) -> list[Any]:
    parts = [call.rows for call in calls]
    if len(parts) == 1:
        return [function(parts[0])]
    results = function(list(chain(*parts)) if isinstance(parts[0], list) else parts[0].concatenate(parts))
    return [results[start:stop] for start, stop in pairwise(accumulate(map(len, parts), initial=0))]
