"""Sends one request, within the provider's limits and the budget, and without the options that it rejects."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from typing import Any

import dspy
from dspy.lm15 import Request, Response
from dspy.utils.exceptions import ContextWindowExceededError, LMError

from emotune.lm import execution
from emotune.lm.client import failures
from emotune.lm.client.context_window import fits_context_window, was_prompt_truncated
from emotune.lm.client.provider_state import ProviderState
from emotune.lm.client.rate_limiter import wait_for_rate_limits
from emotune.lm.metered_request import send_metered
from emotune.lm.providers.connection import get_timeout
from emotune.lm.providers.hosts import announce_host
from emotune.lm.providers.info import ProviderInfo, get_usage


@dataclass
class QueryState:
    """The totals of one query, and the responses and optional `Config` fields of its current attempt."""

    calls: int = 0
    prompt_tokens: int = 0
    responses: list[Response] = field(default_factory=list)
    optional_config: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RequestSender:
    lm: dspy.BaseLM
    provider: ProviderInfo
    state: ProviderState
    query: QueryState

    async def send_request(self, request: Request, options: dict) -> Response:
        """Raise ContextWindowExceededError for a prompt that Ollama would truncate, or has truncated."""
        if not self.provider.is_ollama:
            return await self._negotiate_options(request, options)
        window_tokens = await self.state.context_window.get_token_count(self.lm)
        if fits_context_window(self.lm, request, window_tokens):
            response = await self._negotiate_options(request, options)
            if not was_prompt_truncated(request, response.usage.input_tokens or 0, window_tokens):
                return response
        raise ContextWindowExceededError(model=self.lm.model)

    async def _negotiate_options(self, request: Request, options: dict) -> Response:
        """Send `request`, and send it again without each option that the provider rejects."""
        capabilities, omitted_options = self.state.capabilities, list[str]()
        while True:
            config = capabilities.remove_rejected_options(request.config, omitted_options)
            limiter = self.state.concurrency_limiter
            try:
                async with limiter.acquire_slot() if self.provider.is_self_hosted else nullcontext():
                    response = await self._send_within_limits(
                        replace(request, config=config), request.config.max_tokens, options
                    )
            except LMError as error:
                if not (
                    self.provider.is_http and (option := capabilities.find_rejected_option(config, error))
                ):
                    raise
                omitted_options.append(option)
            else:
                capabilities.record_success(config, omitted_options)
                return response

    async def _send_within_limits(self, request: Request, max_tokens: int | None, options: dict) -> Response:
        if not self.provider.is_embedded:
            await wait_for_rate_limits(self.state.rate_limiter)
        call_lm = partial(self._call_lm, request, options)
        response = await send_metered(self.provider, request, max_tokens, call_lm)
        self.query.prompt_tokens += get_usage(response).input_tokens or 0
        return response

    async def _call_lm(self, request: Request, options: dict) -> Response:
        provider, limiter, start_time = self.provider, self.state.concurrency_limiter, monotonic()
        self.query.calls += 1
        if provider.host and provider.is_http:
            announce_host(self.lm.model, provider.host)
        try:
            if provider.supports_async:
                response = await execution.call_module(self.lm, request, **options)
            else:
                response = await execution.run_blocking(partial(self.lm, request, **options))
        except LMError as error:
            if failures.classify_error(error) is failures.TIMED_OUT:
                limiter.record_timeout()
            raise
        limiter.record_response(start_time, get_timeout(self.lm))
        return response
