"""Adapts a LangChain chat model to `dspy.LM`."""

from typing import Any, NoReturn

from dspy.lm15 import Request, Response, TextPart, UnsupportedFeatureError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable

from emotune.core.errors import InputError
from emotune.integrations.langchain import chat_settings
from emotune.integrations.langchain.chat_responses import convert_response, translate_errors
from emotune.lm.models import NoHistoryLM
from emotune.lm.providers.lm_properties import WrappedEngine

_MESSAGE_CLASSES = {"user": HumanMessage, "assistant": AIMessage, "developer": SystemMessage}
# Excludes labels and unchecked drafts from the tokens that LangGraph streams to a user.
_TAGS = ["nostream"]


class LangChainLM(NoHistoryLM):
    """A `dspy.LM` that sends its requests to a LangChain chat model.

    Args:
        chat_model: The chat model, optionally wrapped by `bind`, `with_retry` or `with_fallbacks`.
        local: Whether the model runs on this machine, so that prompts need no masking. By default, only a
            local Ollama model with no proxy counts as local.
    """

    # DSPy's cache key identifies a model only by its name. LangChain's cache still applies.
    _cache_responses = False

    def __init__(self, chat_model: Runnable[Any, Any], local: bool | None = None) -> None:
        if not isinstance(chat_model, Runnable):
            raise InputError(f"Expected a LangChain chat model, but got {type(chat_model).__name__}.")
        engine = _ChatModelEngine(chat_model, local)
        super().__init__(
            chat_settings.get_model_name(chat_model),
            engine=engine,
            async_engine=_AsyncChatModelEngine(engine),
            cache=False,
        )
        self.kwargs = chat_settings.get_sampling_settings(chat_model)

    def dump_state(self) -> Any:
        """Return None, so that DSPy saves no LM: a chat model's settings contain its API key and URL."""

    def __reduce__(self) -> NoReturn:
        raise InputError(
            "A LangChain chat model is not pickled, since it holds an API key. Save the program with "
            "emotune.save, and pass the model to emotune.load."
        )


class _ChatModelEngine(WrappedEngine):
    def __init__(self, model: Runnable[Any, Any], local: bool | None) -> None:
        self.model, self.local = model, local
        self.address, self.settings = (
            chat_settings.get_base_url(model),
            chat_settings.compute_settings_fingerprint(model),
        )

    def complete(self, request: Request) -> Response:
        model, arguments = self.build_invocation(request)
        with translate_errors():
            return convert_response(request.model, model.invoke(**arguments))

    def build_invocation(self, request: Request) -> tuple[Runnable[Any, Any], dict[str, Any]]:
        if request.tools:
            raise UnsupportedFeatureError("LangChainLM does not support native tools.")
        messages: list[BaseMessage] = (
            [SystemMessage(_join_text_parts(request.system))] if request.system else []
        )
        messages += [
            _MESSAGE_CLASSES[message.role](_join_text_parts(message.parts)) for message in request.messages
        ]
        stop = {"stop": list(request.config.stop)} if request.config.stop else {}
        model = chat_settings.apply_request_config(self.model, request.config)
        return model, {"input": messages, "config": {"tags": _TAGS}, **stop}


class _AsyncChatModelEngine:
    def __init__(self, engine: _ChatModelEngine) -> None:
        self.engine = engine

    async def complete(self, request: Request) -> Response:
        model, arguments = self.engine.build_invocation(request)
        with translate_errors():
            return convert_response(request.model, await model.ainvoke(**arguments))


def _join_text_parts(parts: Any) -> str:
    if isinstance(parts, str):
        return parts
    if not all(isinstance(part, TextPart) for part in parts):
        raise UnsupportedFeatureError("LangChainLM supports only text content.")
    return "\n".join(part.text for part in parts)
