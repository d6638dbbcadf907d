"""Token prices, from the user's settings or from the price list that ships in DSPy."""

import gzip
import json
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from emotune.compat.dspy import read_price_snapshot

if TYPE_CHECKING:
    from dspy.lm15 import Usage

_MILLION = 1_000_000
_PROVIDER_ALIASES = {"fireworks": "fireworks_ai", "together": "together_ai"}
_RATE_KEYS = (
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
)


class Price(NamedTuple):
    """US dollars per million tokens. `cache_read` and `cache_write` default to `input`."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None

    def compute_cost(self, usage: Usage) -> float:
        reads, writes = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
        uncached_tokens = max((usage.input_tokens or 0) - reads - writes, 0)
        cache_cost = reads * (self.cache_read or self.input) + writes * (self.cache_write or self.input)
        return (
            uncached_tokens * self.input + cache_cost + (usage.output_tokens or 0) * self.output
        ) / _MILLION

    def compute_max_cost(self, prompt_tokens: int, completion_tokens: int) -> float:
        max_input_rate = max(self.input, self.cache_write or 0)
        return (prompt_tokens * max_input_rate + completion_tokens * self.output) / _MILLION


FREE = Price(0, 0)


def get_list_price(name: str, prompt_tokens: int = 0) -> Price | None:
    """Return the price of `provider/model`. Some models have higher tiers above a `prompt_tokens` count."""
    entry = _find_price_entry(name)
    tiers = {int(match[1]) for key in entry if (match := re.search(r"_above_(\d+)k_tokens$", key))}
    tier = max((tier for tier in tiers if prompt_tokens > tier * 1000), default=None)
    rates = [entry.get(f"{key}_above_{tier}k_tokens", entry.get(key)) for key in _RATE_KEYS]
    if None in rates[:2]:
        return None
    return Price._make(rate and rate * _MILLION for rate in rates)


def format_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${max(amount, 0.0001):.4f}"


def _find_price_entry(name: str) -> Mapping[str, Any]:
    provider, _, model = name.partition("/")
    provider = _PROVIDER_ALIASES.get(provider, provider)
    entries = (_load_price_list().get(key, {}) for key in (f"{provider}/{model}", model))
    return next((entry for entry in entries if entry.get("litellm_provider") == provider), {})


@cache
def _load_price_list() -> dict[str, Any]:
    return json.loads(gzip.decompress(read_price_snapshot()))
