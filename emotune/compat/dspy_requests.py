"""Intercepts each request that a `dspy.BaseLM` sends, below DSPy's cache and retries.

DSPy has no public interface for this: it ignores a callback's exceptions, and reports no retry to one.
"""

import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any

import dspy
from dspy.clients import execution
from dspy.clients.errors import error_boundary
from dspy.lm15 import Request, Response

type SendRequest = Callable[[Request], Awaitable[Response]]
type Interceptor = Callable[[dspy.BaseLM, Request, SendRequest], Coroutine[Any, Any, Response]]


class RequestPatch:
    """Replaces a request with `interceptor(lm, request, send)` if `is_enabled()` is True in its context.

    `send` raises DSPy's public errors. `run_sync` drives the interceptor for a sync call. DSPy's functions
    are replaced only while a call is between `acquire` and `release`.
    """

    def __init__(
        self, is_enabled: Callable[[], bool], interceptor: Interceptor, run_sync: Callable[..., Any]
    ) -> None:
        self._is_enabled, self._interceptor, self._run_sync = is_enabled, interceptor, run_sync
        self._call_ids: set[str] = set()
        self._lock = threading.RLock()  # the garbage collector can release an abandoned call at any point

    def acquire(self, call_id: str) -> None:
        with self._lock:
            is_first_call = not self._call_ids
            self._call_ids.add(call_id)
            if is_first_call:
                self._original, self._original_async = execution._attempt, execution._aattempt
                execution._attempt, execution._aattempt = self._attempt, self._attempt_async

    def release(self, call_id: str) -> None:
        with self._lock:
            self._call_ids.remove(call_id)
            if not self._call_ids:
                execution._attempt, execution._aattempt = self._original, self._original_async

    def _attempt(self, lm: dspy.BaseLM, call: Any, *arguments: Any) -> None:
        if self._is_enabled():
            send = partial(_send_request, self._original, lm, call, arguments)
            self._run_sync(self._interceptor(lm, call.request, send))
        else:
            self._original(lm, call, *arguments)

    async def _attempt_async(self, lm: dspy.BaseLM, call: Any, *arguments: Any) -> None:
        if self._is_enabled():
            send = partial(_send_request, self._original_async, lm, call, arguments)
            await self._interceptor(lm, call.request, send)
        else:
            await self._original_async(lm, call, *arguments)


async def _send_request(
    attempt: Callable[..., Any], lm: dspy.BaseLM, call: Any, arguments: tuple[Any, ...], request: Request
) -> Response:
    _, provider, state, _ = arguments
    with error_boundary(lm.model, provider=provider, unexpected=True):
        if inspect.isawaitable(pending := attempt(lm, replace(call, request=request), *arguments)):
            await pending
    return state.result.responses[0]
