"""Runs one coroutine either on an event loop or, blocking, in the calling thread.

The programs and the LM client are written once, as coroutines that wait only through this module. Under
`run_sync`, each function here blocks instead of suspending, so no event loop is needed, and a loop that is
already running, such as a notebook's, is not disturbed.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

POLL_SECONDS = 0.01
TASK_WAIT_TIMEOUT_SECONDS = 120.0


@dataclass(slots=True)
class _SyncCall:
    """The state of one `run_sync`. The tasks and threads that it starts copy the reference to it."""

    cancellation: threading.Event
    thread_id: int
    running_loop: asyncio.AbstractEventLoop | None  # the loop of `thread_id`
    blocked_loop: asyncio.AbstractEventLoop | None  # `running_loop`, or that of the thread awaiting this one
    is_active: bool = True


_sync_call: ContextVar[_SyncCall | None] = ContextVar("sync_call", default=None)
_lock_holders: dict[threading.Lock, _SyncCall | None] = {}  # None stands for a task


class RequestNotSent(Exception):
    """The request was cancelled by its caller, or belongs to a dry run."""


def run_sync[Result](
    coroutine: Coroutine[Any, Any, Result], cancellation: threading.Event | None = None
) -> Result:
    """Run `coroutine` to its end in this thread. Setting `cancellation` stops it at its next wait."""
    blocked_loop = running_loop = _get_running_loop()
    if (parent := _sync_call.get()) and parent.is_active:
        cancellation, blocked_loop = cancellation or parent.cancellation, running_loop or parent.blocked_loop
    call = _SyncCall(cancellation or threading.Event(), threading.get_ident(), running_loop, blocked_loop)
    token = _sync_call.set(call)
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    finally:
        coroutine.close()
        call.is_active = False
        _sync_call.reset(token)
    raise RuntimeError("A coroutine under run_sync awaited something outside emotune.lm.execution.")


def is_sync() -> bool:
    return _get_sync_call() is not None


def can_wait_for_tasks(start_time: float) -> bool:
    """Return False if a wait for an event loop's tasks, begun at `start_time`, might never end.

    The timeout covers a loop that another library blocks while its worker threads call a program.
    """
    call = _get_sync_call()
    return not call or (not call.blocked_loop and time.monotonic() - start_time < TASK_WAIT_TIMEOUT_SECONDS)


def raise_if_cancelled() -> None:
    """Raise RequestNotSent after a cancellation under `run_sync`. An event loop raises at the `await`."""
    if (call := _get_sync_call()) and call.cancellation.is_set():
        raise RequestNotSent


async def sleep(seconds: float) -> None:
    if call := _get_sync_call():
        call.cancellation.wait(seconds)
        raise_if_cancelled()
    else:
        await asyncio.sleep(seconds)


async def run_blocking[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function`, which computes or reads a file, without blocking an event loop."""
    return function(*arguments) if is_sync() else await asyncio.to_thread(function, *arguments)


async def run_cancellable[Result](function: Callable[[], Result]) -> Result:
    """Call `function` in a worker thread. If the task is cancelled, the thread sends no further request."""

    async def call_function() -> Result:
        return function()

    cancellation = threading.Event()
    try:
        return await run_blocking(lambda: run_sync(call_function(), cancellation))
    finally:
        cancellation.set()


def has_sync_override(instance: object, sync_name: str, async_name: str) -> bool:
    """Return True if the method `sync_name` is overridden below the class that defines `async_name`."""
    for owner in (instance, *type(instance).__mro__):
        if async_name in vars(owner):
            return False
        if sync_name in vars(owner):
            return True
    return False


async def call_module(module: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a DSPy module or LM: directly under `run_sync`, and otherwise through its `acall`.

    A subclass that overrides only the sync methods is called in a thread, since `acall` would skip them.
    """
    if is_sync():
        return module(*arguments, **keywords)
    if has_sync_override(module, "__call__", "acall") or has_sync_override(module, "forward", "aforward"):
        return await run_cancellable(partial(module, *arguments, **keywords))
    return await module.acall(*arguments, **keywords)


@asynccontextmanager
async def acquire_lock(lock: threading.Lock) -> AsyncIterator[None]:
    """Hold `lock`, which threads and tasks may share, without blocking an event loop.

    `lock` must only prevent duplicate work: if its holder might never resume, the block runs without it.
    """
    call, start_time = _get_sync_call(), time.monotonic()
    while not (is_acquired := lock.acquire(blocking=False)):
        holder = _lock_holders.get(lock, call)
        if call and call.blocked_loop:  # any holder outside this call may be waiting for the blocked loop
            if not holder or holder.blocked_loop is not call.blocked_loop:
                break
        elif not holder and not can_wait_for_tasks(start_time):
            break
        await sleep(POLL_SECONDS)
    if is_acquired:
        _lock_holders[lock] = call
    try:
        yield
    finally:
        if is_acquired:
            del _lock_holders[lock]
            lock.release()


def _get_sync_call() -> _SyncCall | None:
    """Return the `run_sync` that drives the caller, and None in a task that only inherited its context."""
    call = _sync_call.get()
    if call and call.is_active and call.thread_id == threading.get_ident():
        return call if call.running_loop is _get_running_loop() else None
    return None


def _get_running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
