"""Reads the context window that Ollama has allocated to a model, which its /v1 API does not report."""

import json
import math
import os
import sys
import threading
import urllib.request
from http.client import HTTPException
from time import monotonic
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

import dspy

from emotune.lm.execution import acquire_lock, run_blocking
from emotune.lm.providers import connection

DEFAULT_PORT = 11434
DEFAULT_CONTEXT_TOKENS = 4_096  # Ollama's default with under 24 GiB of GPU memory
_CACHE_SECONDS = 60.0  # the server may be restarted with another window


def is_ollama(lm: dspy.BaseLM) -> bool:
    """Return True for an `ollama/` model, and for an `openai/` one on Ollama's port."""
    if (provider := connection.find_provider(lm)) is None:
        return False
    return provider.id == "ollama" or urlsplit(connection.get_base_url(lm) or "").port == DEFAULT_PORT


class ContextWindow:
    def __init__(self) -> None:
        self._token_count, self._expiry_time = DEFAULT_CONTEXT_TOKENS, -math.inf
        self._lock, self._is_overflow_announced = threading.Lock(), False

    def announce_overflow(self, model: str) -> None:
        was_announced, self._is_overflow_announced = self._is_overflow_announced, True
        if not was_announced:
            print(
                f"Some prompts exceed the context window of {model} ({self._token_count:,} tokens), so their "
                "texts, examples or earlier turns are shortened. To avoid that, raise OLLAMA_CONTEXT_LENGTH.",
                file=sys.stderr,
            )

    async def get_token_count(self, lm: dspy.BaseLM) -> int:
        """Return the window of `lm`. Without an answer, return the last known one, or Ollama's default."""
        async with acquire_lock(self._lock):
            if monotonic() >= self._expiry_time:
                try:
                    self._token_count = await run_blocking(_fetch_context_tokens, lm)
                except HTTPError as error:  # such as from a proxy that forwards only /v1
                    error.close()
                except OSError, HTTPException, ValueError, LookupError, TypeError:
                    pass  # the chat request reports an unreachable server
                self._expiry_time = monotonic() + _CACHE_SECONDS
        return self._token_count


def _fetch_context_tokens(lm: dspy.BaseLM) -> int:
    model = lm.model.partition("/")[2]
    if not (windows := _fetch_loaded_windows(lm, model)):
        _call_api(lm, "generate", {"model": model})  # with no prompt, this only loads the model
        windows = _fetch_loaded_windows(lm, model)
    return int(windows[0])


def _fetch_loaded_windows(lm: dspy.BaseLM, model: str) -> list[int]:
    names = model.casefold(), f"{model.casefold()}:latest"
    loaded_models = _call_api(lm, "ps")["models"]
    return [entry["context_length"] for entry in loaded_models if entry["name"].casefold() in names]


def _call_api(lm: dspy.BaseLM, endpoint: str, body: dict[str, str] | None = None) -> Any:
    base_url = connection.get_base_url(lm) or connection.get_default_url(connection.find_provider(lm))
    url = f"{base_url.rstrip('/').removesuffix('/v1')}/api/{endpoint}"
    content = json.dumps(body).encode() if body else None
    request = urllib.request.Request(url, content, {"Content-Type": "application/json"})
    if key := os.environ.get(getattr(lm, "key_variable", None) or "", "").strip():
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    proxies: dict[str, str] | None = {} if connection.is_loopback(urlsplit(url).hostname) else None
    opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))
    with opener.open(request, timeout=connection.get_timeout(lm)) as response:
        return json.load(response)
