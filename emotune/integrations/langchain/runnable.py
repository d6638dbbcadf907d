"""Adapts a program, or a user's own `dspy.Module`, to LangChain's `Runnable`."""

from collections.abc import Sequence
from typing import Any

import dspy
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.runnables.config import get_callback_manager_for_config
from langchain_core.tools import BaseTool
from pydantic import BaseModel

from emotune.core.errors import InputError
from emotune.integrations.langchain.prediction import get_handlers, predict_inputs
from emotune.integrations.langchain.schemas import build_input_schema, describe_module
from emotune.lm.execution import run_sync

Result = dict[str, Any]
Configs = RunnableConfig | Sequence[RunnableConfig] | None


class EmotuneRunnable(Runnable[Any, Result]):
    """A `Runnable` from a text, dict, Document, message or conversation to the program's result as a dict.

    A failed input raises, so that `with_retry`, `with_fallbacks` and `return_exceptions` apply to it.
    Every call accepts `explain=False`, which skips retrieving `demos`.

    Args:
        program: An `EICL`, `AER`, `SupportReply` or loaded program, or your own `dspy.Module`.
        name: The run name in traces. The default is the program's class name.
    """

    def __init__(self, program: dspy.Module, name: str | None = None) -> None:
        if not isinstance(program, dspy.Module):
            raise InputError(
                "Expected a program, such as emotune.EICL() or emotune.load(folder), or a dspy.Module, "
                f"but got {type(program).__name__}."
            )
        self.program, self.name = program, name or type(program).__name__

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.program!r})"

    @property
    def InputType(self) -> type[BaseModel]:
        return build_input_schema(self.program)

    def as_tool(
        self,
        args_schema: type[BaseModel] | None = None,
        *,
        name: str | None = None,
        description: str | None = None,
        arg_types: dict[str, type] | None = None,
    ) -> BaseTool:
        """Return a tool whose results have no `demos`, which are other people's texts."""
        description = description or describe_module(self.program)
        return self.bind(explain=False).as_tool(
            args_schema, name=name, description=description, arg_types=arg_types
        )

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Result:
        return self.batch([input], config, **kwargs)[0]

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Result:
        return (await self.abatch([input], config, **kwargs))[0]

    def batch(
        self, inputs: list[Any], config: Configs = None, *, return_exceptions: bool = False, **kwargs: Any
    ) -> list[Any]:
        inputs = _validate_inputs(inputs)
        if untraced_config := _get_untraced_config(config):
            return _raise_first_error(
                self._predict_batch(inputs, [untraced_config], **kwargs), return_exceptions
            )
        # LangChain's annotation omits functions that take `config` without `run_manager`.
        batch_with_runs: Any = self._batch_with_config
        return batch_with_runs(
            self._predict_batch, inputs, config, return_exceptions=return_exceptions, **kwargs
        )

    async def abatch(
        self, inputs: list[Any], config: Configs = None, *, return_exceptions: bool = False, **kwargs: Any
    ) -> list[Any]:
        inputs = _validate_inputs(inputs)
        if untraced_config := _get_untraced_config(config):
            return _raise_first_error(
                await self._apredict_batch(inputs, [untraced_config], **kwargs), return_exceptions
            )
        batch_with_runs: Any = self._abatch_with_config
        return await batch_with_runs(
            self._apredict_batch, inputs, config, return_exceptions=return_exceptions, **kwargs
        )

    def _predict_batch(
        self, inputs: list[Any], config: list[RunnableConfig], explain: bool = True
    ) -> list[Any]:
        return run_sync(self._apredict_batch(inputs, config, explain))

    async def _apredict_batch(
        self, inputs: list[Any], config: list[RunnableConfig], explain: bool = True
    ) -> list[Any]:
        return await predict_inputs(self.program, inputs, config, explain)


def _validate_inputs(inputs: Any) -> list[Any]:
    if isinstance(inputs, str | dict):
        raise InputError("batch takes a list of inputs. For a single input, call invoke.")
    return list(inputs)


def _get_untraced_config(config: Configs) -> RunnableConfig | None:
    """Return the config if no callback or tracer is attached, so that no run needs to be opened per input."""
    configs: Any = config if config and isinstance(config, Sequence) else [config or None]
    first, others = ensure_config(configs[0]), configs[1:]
    return (
        None if get_callback_manager_for_config(first).handlers or any(map(get_handlers, others)) else first
    )


def _raise_first_error(outputs: list[Any], return_exceptions: bool) -> list[Any]:
    errors = (output for output in outputs if isinstance(output, Exception))
    if not return_exceptions and (error := next(errors, None)):
        raise error
    return outputs
