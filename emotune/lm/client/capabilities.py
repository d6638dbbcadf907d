"""Optional request fields, which are omitted once a provider has rejected them."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from dspy.lm15 import Config
from dspy.utils.exceptions import LMError

from emotune.lm.client import failures

TOP_LOGPROBS = 20  # the maximum at OpenAI, Gemini, Ollama and vLLM

# How an error message names each option. Common words match only in quotes, since it may quote the prompt.
_OPTION_PATTERNS = {
    "logprobs": re.compile(r"log.?prob", re.I),
    "response_format": re.compile(r"response_?format|json.?schema|structured output|output_config", re.I),
    "temperature": re.compile(r"['\"`]temperature['\"`]"),
    "store": re.compile(r"['\"`]store['\"`]"),
    "reasoning": re.compile(r"reasoning|think value|support thinking"),
    "extensions": re.compile(r"max_tokens"),
}
_OFTEN_UNSUPPORTED = ("logprobs", "response_format")


def build_label_schema(field: str, labels: Collection[str]) -> dict[str, object]:
    """Return the `response_format` that restricts `field` to `labels`."""
    schema = {
        "type": "object",
        "properties": {field: {"type": "string", "enum": list(labels)}},
        "required": [field],
        "additionalProperties": False,
    }
    return {"type": "json_schema", "name": "answer", "schema": schema, "strict": True}


class ProviderCapabilities:
    """The options that one LM has accepted and rejected."""

    def __init__(self) -> None:
        self.accepted_options: set[str] = set()
        self.rejected_options: set[str] = set()

    def remove_rejected_options(self, config: Config, omitted_options: Collection[str]) -> Config:
        if names := {*self.rejected_options, *omitted_options}:
            config = replace(config, **dict.fromkeys(names))
        # `extensions` carries the token limit under its older name, the only one that some servers obey.
        return replace(config, max_tokens=None) if "extensions" in _list_options(config) else config

    def find_rejected_option(self, config: Config, error: LMError) -> str | None:
        """Return the option in `config` that may have caused `error`, to be omitted from a retry."""
        unconfirmed = [name for name in _list_options(config) if name not in self.accepted_options]
        failure = failures.classify_error(error)
        if failure.is_row_specific or failure is failures.RATE_LIMITED:
            return None
        mentioned = [name for name in unconfirmed if _OPTION_PATTERNS[name].search(error.message)]
        if mentioned or failure not in (failures.REJECTED, failures.UNSUPPORTED):
            return next(iter(mentioned), None)
        return next((name for name in unconfirmed if name in _OFTEN_UNSUPPORTED), None)

    def record_success(self, config: Config, omitted_options: Collection[str]) -> None:
        self.accepted_options |= set(_list_options(config))
        self.rejected_options |= set(omitted_options) - self.accepted_options


def _list_options(config: Config) -> list[str]:
    names = [name for name in _OPTION_PATTERNS if getattr(config, name) is not None]
    return [name for name in names if _is_optional(name, getattr(config, name))]


def _is_optional(name: str, value: Any) -> bool:
    """A user's own extensions or reasoning effort are never omitted."""
    if name == "reasoning":
        return bool(value.is_off)
    return name != "extensions" or list(value) == ["max_tokens"]
