"""Runs a program or module on a chain's inputs, with each chat model call under its own input's run."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import dspy
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context

from emotune.core.errors import EmotuneError, InputError
from emotune.core.records import Row
from emotune.integrations.langchain.chat_model import LangChainLM
from emotune.integrations.langchain.inputs import read_inputs
from emotune.integrations.langchain.modules import build_arguments, convert_output, get_parameters
from emotune.lm.client.concurrency import map_concurrently
from emotune.lm.execution import call_module, is_sync, run_blocking, run_sync
from emotune.programs.program import Program
from emotune.programs.results import RowResult

_PENDING = object()


class RowFailed(EmotuneError):
    """The LM returned no usable response for one input."""


async def predict_inputs(
    module: dspy.Module, inputs: list[Any], configs: list[RunnableConfig], explain: bool = True
) -> list[Any]:
    """Return each input's result or error. Inputs completed before a provider outage keep their results.

    `configs` has the config of each input's run, or only one if no callback handler is attached.
    """
    outputs: list[Any] = [_PENDING] * len(inputs)
    predict = _predict_with_program if isinstance(module, Program) else _predict_with_module
    try:
        with dspy.context(num_threads=configs[0].get("max_concurrency") or dspy.settings.num_threads):
            await predict(module, inputs, configs, explain, outputs)
    except Exception as error:
        return [error if output is _PENDING else output for output in outputs]
    return outputs


def get_handlers(config: RunnableConfig | None) -> Any:
    callbacks = (config or {}).get("callbacks")
    return getattr(callbacks, "handlers", callbacks)


async def _predict_with_program(
    program: Program, inputs: list[Any], configs: list[RunnableConfig], explain: bool, outputs: list[Any]
) -> None:
    rows = await run_blocking(read_inputs, inputs, program)
    outputs[:] = [_PENDING if isinstance(row, Row) else row for row in rows]
    valid_indices = [index for index, output in enumerate(outputs) if output is _PENDING]

    async def predict_group(indices: list[int]) -> None:
        def store_result(position: int, result: dspy.Prediction) -> None:
            outputs[indices[position]] = _create_failure(indices[position], result) or _convert_result(result)

        group_rows: Any = [rows[index] for index in indices]
        if is_sync():
            program.predict_many(group_rows, explain=explain, on_result=store_result)
        else:
            await program.apredict_many(group_rows, explain=explain, on_result=store_result)

    if not _needs_separate_calls(program, configs):
        await _run_with_config(predict_group(valid_indices), configs[0])
    else:
        await map_concurrently(
            lambda index: _run_with_config(predict_group([index]), configs[index]),
            valid_indices,
            lambda *_: None,
            dspy.settings.num_threads,
        )


async def _predict_with_module(
    module: dspy.Module, inputs: list[Any], configs: list[RunnableConfig], explain: bool, outputs: list[Any]
) -> None:
    parameters = get_parameters(module)

    async def predict_input(index: int) -> Any:
        try:
            arguments = build_arguments(inputs[index], parameters)
        except InputError as error:
            return InputError(f"Input {index + 1}: {error}")
        try:
            config = configs[index if len(configs) > 1 else 0]
            result = await _run_with_config(call_module(module, **arguments), config)
        except Exception as error:
            return error
        return _create_failure(index, result) or convert_output(result, explain)

    if len(inputs) == 1:  # in the caller's thread
        outputs[0] = await predict_input(0)
    else:
        await map_concurrently(
            predict_input, range(len(inputs)), outputs.__setitem__, dspy.settings.num_threads
        )


async def _run_with_config[Result](coroutine: Coroutine[Any, Any, Result], config: RunnableConfig) -> Result:
    """Await `coroutine` in a context where LangChain's runnables inherit `config`."""
    with set_config_context(config) as context:
        if is_sync():
            return context.run(run_sync, coroutine)
        return await asyncio.create_task(coroutine, context=context.copy())


def _needs_separate_calls(program: Program, configs: list[RunnableConfig]) -> bool:
    """Return True if the inputs have different handlers, or if each needs its own chat model runs."""
    first_handlers, *other_handlers = map(get_handlers, configs)
    if not other_handlers or any(handlers != first_handlers for handlers in other_handlers):
        return bool(other_handlers)
    lms = [program.configured_lm, *vars(program).values(), *(each.lm for each in program.predictors())]
    return getattr(program, "use_lm", True) and any(isinstance(lm, LangChainLM) for lm in lms)


def _create_failure(index: int, result: Any) -> RowFailed | None:
    has_failed = isinstance(result, RowResult) and result["error"]
    return RowFailed(f"Input {index + 1}: {result.error}.") if has_failed else None


def _convert_result(result: dspy.Prediction) -> dict[str, Any]:
    """Convert `result` through `_store`, since `toDict` and `items` would dominate a fast space's time."""
    demos = [demo._store for demo in result.demos]
    fields = result._store | {"demos": [demo | {"soft_label": {**demo["soft_label"]}} for demo in demos]}
    del fields["error"]
    return fields
