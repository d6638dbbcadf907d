"""Builds the HTTP engines for an LM provider or server, and resolves its address and key."""

import ipaddress
import os
from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import dspy
from dspy.clients.engines import AsyncLM15Engine, LM15Engine
from dspy.lm15 import LM15Error, NotConfiguredError, ProviderDefinition, RouterConfig

from emotune.compat import dspy as dspy_compat
from emotune.compat.dspy import select_backend
from emotune.core.errors import InputError, format_argument
from emotune.lm.settings import MAX_CONCURRENCY

TIMEOUT_SECONDS = 120.0
MAX_TOKENS = 1_000
OPENAI_HOST = "api.openai.com"
_AZURE_DOMAINS = (
    "openai.azure.com",
    "openai.azure.us",
    "cognitiveservices.azure.com",
    "services.ai.azure.com",
    "api.cognitive.microsoft.com",
)
_DEFAULT_PATHS = {"ollama": "/v1", "vllm": "/v1", "anthropic": "/v1", "gemini": "/v1beta"}

# Each call of a program looks its provider up several times, and an engine's routes never change.
_provider_ids_by_engine: WeakKeyDictionary[LM15Engine, dict[str, str]] = WeakKeyDictionary()


def build_lm_options(
    name: str, api_base: str | None, key_variable: str | None, timeout: float | None
) -> dict[str, Any]:
    """Return the arguments of `dspy.LM` for the provider's model `name`.

    The engines are built here, since DSPy downloads a price list for every engine that it builds itself.
    """
    default_lm, api_base_argument = dspy.LM(name), format_argument("api_base")
    provider = find_provider(default_lm)
    if provider is None or not (provider.env_keys or provider.placeholder_key):
        raise InputError(
            f"The provider of {name!r} is unknown. Use openai/, anthropic/, gemini/, azure/, ollama/ or "
            f"local/, or openai/NAME with {api_base_argument} for any OpenAI-compatible server."
        )
    url = api_base or get_base_url(default_lm)
    if provider.hosted and not url:
        alternative = "".join(f", or set {variable}" for variable in provider.access.host.endpoint_env[:1])
        raise InputError(f"{name} needs the URL of your resource. Add {api_base_argument}{alternative}.")
    if url:
        _validate_url(url)
        url = add_default_path(url, provider.id)
    # Compatible servers implement Chat Completions, and few implement OpenAI's Responses API.
    is_openai = provider.id == "openai" and (not url or urlsplit(url).hostname == OPENAI_HOST)
    model_type = "auto" if is_openai else "chat"
    route = LM15Engine(RouterConfig(env={}), model_type=model_type).resolve(name).provider
    default_variables = [*provider.env_keys, *(["AZURE_API_KEY"] if provider.id == "azure" else [])]
    placeholder_key = provider.placeholder_key or ("none" if route == "openai-chat" else None)
    if key_variable:
        read_key = partial(_read_key, [key_variable], None)
    elif accepts_default_key(name, api_base):
        read_key = partial(_read_key, default_variables, placeholder_key)
    else:
        read_key = partial(_read_key, [], placeholder_key or "none")
    create_config = partial(RouterConfig, api_keys={route: read_key}, base_urls={route: url} if url else None)
    transport_options = {
        **dict.fromkeys(("read_timeout", "write_timeout", "pool_timeout"), timeout or TIMEOUT_SECONDS),
        "max_connections": MAX_CONCURRENCY,
        # The environment's proxy would send a local server's texts to another machine.
        "trust_env": not is_loopback(urlsplit(url or get_default_url(provider)).hostname),
    }
    sync_config = create_config(transport=dspy_compat.create_transport(**transport_options))
    async_config = create_config(transport=dspy_compat.PerLoopTransport(**transport_options))
    is_reasoning_model = "max_completion_tokens" in default_lm.kwargs  # it rejects a temperature
    return {
        "engine": LM15Engine(sync_config, model_type=model_type),
        "async_engine": AsyncLM15Engine(async_config, model_type=model_type),
        **({} if is_reasoning_model else {"temperature": 0.0, "max_tokens": MAX_TOKENS}),
        **({"store": False} if has_store_option(route) else {}),
    }


def accepts_default_key(name: str, api_base: str | None) -> bool:
    """Return True if `api_base` is the provider's address, or the one in the provider's own variable.

    A variable such as OPENAI_BASE_URL configures the same client as OPENAI_API_KEY, so it names that key.
    """
    provider = find_provider(default_lm := dspy.LM(name))
    if not api_base or provider is None:
        return True
    target = urlsplit(api_base)
    if target[:2] in (
        urlsplit(url)[:2] for url in (get_base_url(default_lm), get_default_url(provider)) if url
    ):
        return True
    domains = {"azure": _AZURE_DOMAINS, "openai": (OPENAI_HOST,)}.get(provider.id, ())
    return target.scheme == "https" and any(
        f".{target.hostname}".endswith(f".{domain}") for domain in domains
    )


def get_timeout(lm: dspy.BaseLM) -> float:
    """Return the seconds for which a request to `lm` waits for a response."""
    timeout = getattr(lm, "timeout", None) or lm.kwargs.get("timeout")
    return timeout if isinstance(timeout, int | float) else TIMEOUT_SECONDS


def has_store_option(provider_id: str) -> bool:
    """Return True if the provider's requests have the `store` field, which can disable retention."""
    return provider_id.startswith(("openai", "azure", "gemini", "xai"))


def find_provider(lm: dspy.BaseLM) -> ProviderDefinition | None:
    """Return the provider of `lm`, or None for a custom or LiteLLM engine."""
    try:
        if isinstance(lm.engine, LM15Engine):
            if lm.model not in (provider_ids := _provider_ids_by_engine.setdefault(lm.engine, {})):
                provider_ids[lm.model] = lm.engine.resolve(lm.model).provider
            return dspy_compat.get_provider_definition(provider_ids[lm.model])
        backend = select_backend(lm) if isinstance(lm.engine, str) else None
    except LM15Error:
        return None
    if not (backend and backend.native):
        return None
    return dspy_compat.get_provider_definition(backend.resolution.provider)


def get_base_url(lm: dspy.BaseLM) -> str | None:
    """Return the base URL of `lm` if it is not the provider's default. It can contain a secret."""
    if isinstance(lm.engine, LM15Engine):
        url = next(iter((lm.engine.config.base_urls or {}).values()), None)
    else:
        client_options = select_backend(lm).clients if isinstance(lm.engine, str) else {}
        url = client_options.get("api_base") or client_options.get("base_url")
    provider = find_provider(lm)
    return url or (provider and dspy_compat.get_endpoint_from_environment(provider, os.environ))


def get_default_url(provider: ProviderDefinition) -> str:
    """Return the provider's own URL, or "" if that depends on the user's account."""
    adapter_url = "" if provider.hosted else provider.adapter.__dataclass_fields__["base_url"].default
    return provider.base_url or (adapter_url if isinstance(adapter_url, str) else "")


def strip_url_secrets(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def add_default_path(url: str, provider_id: str) -> str:
    """Add the API path to a `url` that has none, as the provider's own client does and DSPy does not."""
    return url.rstrip("/") + ("" if urlsplit(url).path.strip("/") else _DEFAULT_PATHS.get(provider_id, ""))


def is_loopback(host: str | None) -> bool:
    """Decide without DNS, since a name that resolves to this machine now may resolve elsewhere later."""
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _read_key(variables: Sequence[str], default: str | None) -> str:
    """Read the key for each call, so that no object stores it. Raising stops DSPy's search for logins."""
    if key := next(filter(None, (os.environ.get(name, "").strip() for name in variables)), default):
        return key
    raise NotConfiguredError("There is no key.", env_keys=tuple(variables))


def _validate_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(  # the value is not echoed, since it may contain a key
            f"{format_argument('api_base')} must be a plain http or https URL, such as "
            "http://localhost:8000/v1. A key goes in the provider's environment variable."
        )
