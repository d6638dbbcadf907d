"""The fixed facts about an LM's provider: its host, its price and the request fields that it needs."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import dspy
from dspy.clients.engines import LM15Engine
from dspy.lm15 import Request, Response, Usage

from emotune.lm.budget import get_active_meters, has_cost_limit
from emotune.lm.prices import FREE, Price, get_list_price
from emotune.lm.providers import connection
from emotune.lm.providers.hosts import OLLAMA_CLOUD_HOST, get_remote_host, requires_masking
from emotune.lm.providers.lm_properties import is_embedded, is_wrapped
from emotune.lm.providers.ollama import is_ollama

BUDGETED_MAX_TOKENS = 4_000


@dataclass(frozen=True)
class ProviderInfo:
    model: str
    provider_id: str | None  # None for a custom engine
    host: str | None  # None if the prompts stay on this machine
    is_embedded: bool
    is_http: bool
    is_self_hosted: bool
    is_ollama: bool  # with a model that the server runs itself, and not one of Ollama's cloud
    requires_masking: bool
    supports_async: bool

    @classmethod
    def from_lm(cls, lm: dspy.BaseLM) -> Self:
        host, provider = get_remote_host(lm), connection.find_provider(lm)
        provider_id = provider.id if provider else None
        is_openai_compatible = provider_id in ("openai", "openai-chat") and host != connection.OPENAI_HOST
        return cls(
            lm.model,
            provider_id,
            host,
            is_embedded=is_embedded(lm),
            is_http=isinstance(lm.engine, str | LM15Engine) or is_wrapped(lm),
            is_self_hosted=bool(provider and provider.placeholder_key) or is_openai_compatible,
            is_ollama=is_ollama(lm) and host != OLLAMA_CLOUD_HOST,
            requires_masking=requires_masking(lm),
            supports_async=isinstance(lm.engine, str) or lm.async_engine is not None,
        )

    def get_price(self, prompt_tokens: int = 0) -> Price | None:
        """Return the user's price, or else the list price. A local server may be a paid gateway."""
        if (meters := get_active_meters()) and (price := meters[-1].prices.get(self.model)):
            return price
        if self.is_embedded:
            return FREE
        is_local_ollama = self.provider_id == "ollama" and not self.host
        return get_list_price(self.model, prompt_tokens) or (FREE if is_local_ollama else None)

    def get_budgeted_max_tokens(self) -> int | None:
        """Return the token limit for a request that has none, whose cost would otherwise be unbounded."""
        return BUDGETED_MAX_TOKENS if has_cost_limit() and self.get_price() != FREE else None

    def complete_request(self, request: Request, optional_config: dict[str, Any]) -> Request:
        """Return `request` with a token limit under a budget, `optional_config`, and retention disabled."""
        max_tokens, changes = request.config.max_tokens, dict[str, Any]()
        if not max_tokens and (max_tokens := self.get_budgeted_max_tokens()):
            changes["max_tokens"] = max_tokens
        if self.is_http:
            changes |= optional_config
            if request.config.reasoning:
                changes.pop("reasoning", None)  # the user's own setting takes precedence
            if request.config.store is None and connection.has_store_option(self.provider_id or self.model):
                changes["store"] = False
            is_compatible_server = self.is_self_hosted and self.provider_id == "openai-chat"
            if max_tokens and is_compatible_server and not request.config.extensions:
                changes["extensions"] = {"max_tokens": max_tokens}
        return replace(request, config=replace(request.config, **changes)) if changes else request


def copy_for_client(lm: dspy.BaseLM, provider: ProviderInfo) -> dspy.BaseLM:
    """Return a shallow copy of `lm` that leaves retries and masking to the client."""
    client_lm = copy.copy(lm)  # `lm.copy()` would not share the history
    client_lm.num_retries = 0  # DSPy's retries would multiply the client's, and cannot be cancelled
    client_lm.masks_prompts = False  # the client masks by field, which preserves labels and guidelines
    if provider.provider_id and isinstance(lm.engine, str) and (url := connection.get_base_url(lm)):
        client_lm.kwargs = {**lm.kwargs, "api_base": connection.add_default_path(url, provider.provider_id)}
    return client_lm


def get_usage(response: Response) -> Usage:
    """DSPy drops `input_tokens` from a response in Anthropic's format that has no cache token counts."""
    raw_usage = (response.provider_data or {}).get("usage")
    input_tokens = raw_usage.get("input_tokens") if isinstance(raw_usage, dict) else None
    if response.usage.input_tokens is None and isinstance(input_tokens, int):
        return Usage(input_tokens=input_tokens, output_tokens=response.usage.output_tokens)
    return response.usage
