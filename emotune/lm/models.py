"""Creates, from a model's name, a `dspy.LM` that keeps no copy of its prompts."""

from functools import cache
from typing import Any, Self

import dspy

from emotune.compat.dspy import get_lm_class_state_key
from emotune.core.errors import InputError, format_argument
from emotune.core.hub import EMBEDDED_MODEL
from emotune.lm.embedded.engine import ThreadedAsyncEngine, get_shared_engine
from emotune.lm.providers.connection import build_lm_options
from emotune.lm.providers.lm_properties import LOCAL_PREFIX
from emotune.lm.providers.masking import prepare_prompt
from emotune.lm.settings import parse_timeout


class NoHistoryLM(dspy.LM):
    """An LM with no history, which masks its prompts for every caller. Copies share its engine."""

    masks_prompts = True

    def __call__(self, prompt: Any = None, **options: Any) -> Any:
        return super().__call__(self._prepare_prompt(prompt or options.pop("request", prompt)), **options)

    async def acall(self, prompt: Any = None, **options: Any) -> Any:
        return await super().acall(self._prepare_prompt(prompt or options.pop("request", prompt)), **options)

    def _prepare_prompt(self, prompt: Any) -> Any:
        return prepare_prompt(self, prompt) if self.masks_prompts else prompt

    def update_history(self, entry: dict[str, Any]) -> None:
        """Discard `entry`, which contains the whole prompt."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r})"


class PrivateLM(NoHistoryLM):
    """The LM that `make_lm` returns, with no cache. DSPy's state files store this class's import path."""

    bypasses_loopback_proxy = True

    def __init__(
        self,
        name: str,
        api_base: str | None = None,
        key_variable: str | None = None,
        timeout: float | None = None,
    ) -> None:
        self.api_base, self.key_variable, self.timeout = api_base, key_variable, timeout
        if name.startswith(LOCAL_PREFIX):
            engine = get_shared_engine(name.removeprefix(LOCAL_PREFIX))
            options = {"engine": engine, "async_engine": ThreadedAsyncEngine(engine), "num_retries": 0}
        else:
            options = build_lm_options(name, api_base, key_variable, timeout)
        super().__init__(name, cache=False, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return PrivateLM.load_state, (self.dump_state(),)

    def dump_state(self) -> dict[str, Any]:
        return {
            get_lm_class_state_key(): f"{__name__}.{PrivateLM.__name__}",
            "model": self.model,
            "api_base": self.api_base,
            "key_variable": self.key_variable,
            "kwargs": self.kwargs,
        } | ({"timeout": self.timeout} if self.timeout else {})

    @classmethod
    def load_state(cls, state: dict[str, Any], *, allow_custom_lm_class: bool = False) -> PrivateLM:
        arguments = (state.get(name) for name in ("api_base", "key_variable", "timeout"))
        return cls(state["model"], *arguments).copy(**state["kwargs"])


def make_lm(
    name: str, api_base: str | None = None, key_variable: str | None = None, timeout: float | None = None
) -> dspy.LM:
    """Create an LM that masks its prompts, and keeps no history and no cache.

    Args:
        name: `provider/model`, `local` for the embedded LM, or `local/` and a Hugging Face name or directory.
        api_base: The URL of the server, if it is not the provider's own.
        key_variable: The environment variable that holds the key. Without it, the provider's default key is
            used, and only at the provider's own address.
        timeout: The seconds to wait for a server's response. The default is that of `connect`, or else 120.
    """
    name = LOCAL_PREFIX + EMBEDDED_MODEL if name == "local" else name
    provider, _, model = name.partition("/")
    if not provider or not model.strip():
        raise InputError(
            f"An LM is named provider/model, but got {name!r}. Use openai/NAME (with "
            f"{format_argument('api_base')} for your own server), anthropic/NAME, or local for the "
            "embedded LM."
        )
    if api_base and name.startswith(LOCAL_PREFIX):
        raise InputError(
            f"{name} runs in this process. Drop {format_argument('api_base')}, "
            "or name the server's model openai/NAME."
        )
    timeout = dspy.settings.get("emotune_timeout") if timeout is None else parse_timeout(timeout)
    return PrivateLM(name, api_base, key_variable, timeout)


@cache
def get_default_lm(name: str) -> dspy.LM:
    """Return the instance of the LM `name` that programs with no named LM share."""
    return make_lm(name)
