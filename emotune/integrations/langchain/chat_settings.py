"""Reads and overrides a chat model's settings: its name, base URL, sampling options and fingerprint."""

import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from operator import attrgetter
from pathlib import PurePath
from typing import Any

from dspy.lm15 import Config
from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables.base import RunnableBindingBase
from pydantic import BaseModel, SecretStr

from emotune.core.storage import compute_fingerprint
from emotune.lm.providers.connection import strip_url_secrets
from emotune.programs.notices import print_notice

# Maps each request option to the field names that chat models use for it.
_SAMPLING_FIELDS = {
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens", "max_output_tokens", "num_predict", "max_new_tokens"),
    **{name: (name,) for name in ("top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")},
}
# The clients' attributes come first, since they also reflect a URL set in the environment.
_BASE_URL_ATTRIBUTES = ("root_client.base_url", "anthropic_api_url", "_client._client.base_url", "base_url")
_TRANSPORT_OVERRIDES = ("openai_proxy", "http_client", "http_async_client")
_CLIENT_SETTINGS = ("client_kwargs", "sync_client_kwargs", "async_client_kwargs")
_SECRET_NAME = re.compile(r"key(_id)?$|token$|secret|password|credential|auth|headers", re.IGNORECASE)


def get_model_name(model: Any) -> str:
    """Return `provider/model`, the name that the price list and a tuned program use."""
    inner, bound = _unwrap_model(model)
    tracing_params = inner._get_ls_params(**bound) if hasattr(inner, "_get_ls_params") else {}
    name = tracing_params.get("ls_model_name")
    return f"{tracing_params['ls_provider']}/{name}" if name else f"langchain/{type(inner).__name__}"


def get_base_url(model: Any) -> str | None:
    """Return the base URL, or None if it is unknown, as for a model with fallbacks or a custom proxy."""
    inner, _ = _unwrap_model(model)
    if not isinstance(inner, BaseLanguageModel) or any(
        getattr(inner, name, None) for name in _TRANSPORT_OVERRIDES
    ):
        return None
    if any(
        (getattr(inner, name, None) or {}).keys() & {"proxy", "transport", "mounts"}
        for name in _CLIENT_SETTINGS
    ):
        return None
    for path in _BASE_URL_ATTRIBUTES:
        with suppress(AttributeError, ValueError):
            if "://" in (url := str(attrgetter(path)(inner))):
                return strip_url_secrets(url)
    return None


def get_sampling_settings(model: Any) -> dict[str, Any]:
    """Return the model's `temperature` and `max_tokens`, the initial values for retries and the budget."""
    settings = _get_settings(model)
    sampling = {name: settings.get(_find_field(name, settings)) for name in ("temperature", "max_tokens")}
    return sampling | {
        "max_tokens": limit if isinstance(limit := sampling["max_tokens"], int) and limit > 0 else None
    }


def apply_request_config(model: Any, config: Config) -> Any:
    """Return `model` with the options of `config` as fields, since some models reject them in a call."""
    settings, changes = _get_settings(model), dict[str, Any]()
    for option in _SAMPLING_FIELDS:
        if (value := getattr(config, option)) is None:
            continue
        if field := _find_field(option, settings):
            changes[field] = value
        else:
            print_notice(f"{get_model_name(model)} has no setting for {option}, so that option is ignored.")
    # Set `logprobs` and `store` only if the model has those fields and the user has not set them.
    if (
        config.logprobs
        and settings.get("top_logprobs", 0) is None
        and settings.get("logprobs", False) is not False
    ):
        changes |= {"logprobs": True, "top_logprobs": config.logprobs}
    if config.store is not None and settings.get("store", True) is None:
        changes["store"] = config.store
    changes = {name: value for name, value in changes.items() if settings[name] != value}
    return _copy_with_changes(model, changes) if changes else model


def compute_settings_fingerprint(model: Any) -> str:
    """Hash every setting except secrets, so that a new API key does not invalidate a job."""
    return compute_fingerprint(_serialize_setting(model, is_identified=False))


def _serialize_setting(value: Any, is_identified: bool) -> Any:
    """Convert `value` to plain data. An opaque object becomes a random token, unless `is_identified`.

    `is_identified` is True inside a model that declares `_identifying_params`.
    """
    if isinstance(value, BaseModel):
        identifying_params = (
            getattr(value, "_identifying_params", None) if isinstance(value, BaseLanguageModel) else None
        )
        fields = {
            name: getattr(value, name)
            for name, field in type(value).model_fields.items()
            if not field.exclude
        }
        if isinstance(value, RunnableBindingBase):
            fields["config"] = value.config.get("configurable")
        return [
            type(value).__qualname__,
            _serialize_setting([fields, identifying_params], bool(identifying_params)),
        ]
    if isinstance(value, Mapping):
        public_names = sorted((name for name in value if not _SECRET_NAME.search(str(name))), key=str)
        return {str(name): _serialize_setting(value[name], is_identified) for name in public_names}
    if isinstance(value, list | tuple):
        return [_serialize_setting(inner, is_identified) for inner in value]
    if value is None or isinstance(value, str | int | float | Enum | PurePath | type):
        return value
    return None if is_identified or isinstance(value, SecretStr) else secrets.token_hex()


def _unwrap_model(model: Any) -> tuple[Any, dict[str, Any]]:
    """Return the model inside `bind`, `with_config` and `with_retry`, and the arguments bound to it."""
    if not isinstance(model, RunnableBindingBase):
        return model, {}
    inner, bound = _unwrap_model(model.bound)
    return inner, {**bound, **model.kwargs}


def _get_settings(model: Any) -> dict[str, Any]:
    inner, bound = _unwrap_model(model)
    return {**dict(inner), **bound} if isinstance(inner, BaseLanguageModel) else bound


def _find_field(option: str, settings: Mapping[str, Any]) -> str:
    return next((name for name in _SAMPLING_FIELDS[option] if name in settings), "")


def _copy_with_changes(model: Any, changes: dict[str, Any]) -> Any:
    if isinstance(model, RunnableBindingBase):
        kwargs = {name: changes.get(name, value) for name, value in model.kwargs.items()}
        unbound_changes = {name: value for name, value in changes.items() if name not in kwargs}
        return model.model_copy(
            update={
                "bound": _copy_with_changes(model.bound, unbound_changes) if unbound_changes else model.bound,
                "kwargs": kwargs,
            }
        )
    model_copy = model.model_copy(update=changes)
    vars(model_copy).pop("_serialized", None)  # otherwise LangChain's cache key is the original's
    return model_copy
