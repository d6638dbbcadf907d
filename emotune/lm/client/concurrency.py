"""A bounded concurrent map: over threads under `run_sync`, and over tasks on an event loop."""

import asyncio
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine, Iterable
from itertools import islice
from typing import Any

from emotune.core.errors import BudgetSpent
from emotune.lm.budget import get_active_meters
from emotune.lm.execution import is_sync, run_sync

_WAIT_SECONDS = 0.05  # Windows cannot interrupt a wait that has no timeout

type _Call = Coroutine[Any, Any, Any]


async def map_concurrently[Item, Result](
    function: Callable[[Item], Coroutine[Any, Any, Result]],
    items: Iterable[Item],
    on_result: Callable[[Item, Result], object],
    max_concurrency: int,
) -> None:
    """Call `on_result(item, await function(item))` for each item, in completion order, in this thread.

    A call starts only after an earlier result was delivered. An error or a cancellation cancels the others.
    """

    async def call_function(item: Item) -> tuple[Item, Any, Exception | None]:
        try:
            return item, await function(item), None
        except Exception as error:
            return item, None, error

    pool = _ThreadPool() if is_sync() else _TaskPool()
    pending_items, running_count, budget_error = iter(items), 0, None
    try:
        while True:
            for item in islice(pending_items, 0 if budget_error else max_concurrency - running_count):
                pool.start_call(call_function(item))
                running_count += 1
            if not running_count:
                break
            if (completed := await pool.wait_for_result()) is None:
                for meter in get_active_meters():
                    meter.check_time(_WAIT_SECONDS)
                continue
            running_count -= 1
            item, result, error = completed
            if isinstance(error, BudgetSpent):
                budget_error = error  # the calls in flight are paid for, so their results are delivered first
            elif error:
                raise error
            else:
                on_result(item, result)
        if budget_error:
            raise budget_error
    finally:
        await pool.cancel_calls()


class _ThreadPool:
    """Uses daemon threads, since a `ThreadPoolExecutor` delays Ctrl-C until its slowest call times out."""

    def __init__(self) -> None:
        self._results: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._cancellation = threading.Event()

    def start_call(self, call: _Call) -> None:
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._run_call, call), daemon=True).start()

    async def wait_for_result(self) -> Any:
        try:
            return self._results.get(timeout=_WAIT_SECONDS)
        except queue.Empty:
            return None

    async def cancel_calls(self) -> None:
        self._cancellation.set()

    def _run_call(self, call: _Call) -> None:
        try:
            self._results.put(run_sync(call, self._cancellation))
        except BaseException as error:  # such as SystemExit, which would leave the caller waiting
            self._results.put((None, None, error))


class _TaskPool:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        has_time_limit = any(meter.max_seconds is not None for meter in get_active_meters())
        self._timeout = _WAIT_SECONDS if has_time_limit else None

    def start_call(self, call: _Call) -> None:
        self._tasks.add(asyncio.create_task(call))

    async def wait_for_result(self) -> Any:
        completed, _ = await asyncio.wait(
            self._tasks, timeout=self._timeout, return_when=asyncio.FIRST_COMPLETED
        )
        if not completed:
            return None
        self._tasks.remove(task := completed.pop())
        return task.result()

    async def cancel_calls(self) -> None:
        """Wait for the cancelled tasks, so that their reservations are released before the caller resumes."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
