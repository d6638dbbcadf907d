"""The LM object that the client passes to `dspy.Predict`."""

from collections.abc import Callable, Coroutine
from typing import Any

import dspy
from dspy.lm15 import Request, Response

from emotune.lm.execution import run_sync

type Send = Callable[[Request, dict[str, Any]], Coroutine[Any, Any, Response]]


def _create_forwarding_property(name: str) -> Any:
    return property(lambda interceptor: getattr(interceptor.lm, name))


class RequestInterceptor(dspy.BaseLM):
    """Has the attributes of `lm`, and passes every request to `send`, including an adapter's own retries."""

    supports_function_calling = _create_forwarding_property("supports_function_calling")
    supports_reasoning = _create_forwarding_property("supports_reasoning")
    supports_response_schema = _create_forwarding_property("supports_response_schema")
    supported_params = _create_forwarding_property("supported_params")

    def __init__(self, lm: dspy.BaseLM, send: Send) -> None:
        self.lm, self.send = lm, send

    def __getattr__(self, name: str) -> Any:
        return getattr(self.lm, name)

    def __call__(self, request: Request, **options: Any) -> Response:
        return run_sync(self.send(request, options))

    async def acall(self, request: Request, **options: Any) -> Response:
        return await self.send(request, options)
