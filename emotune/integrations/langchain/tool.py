"""Adapts a program to a LangChain tool."""

from collections.abc import Callable
from typing import Any

import dspy
from langchain_core.callbacks import AsyncCallbackManagerForToolRun, CallbackManagerForToolRun, Callbacks
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException

from emotune.integrations.langchain.prediction import RowFailed
from emotune.integrations.langchain.runnable import EmotuneRunnable
from emotune.integrations.langchain.schemas import describe_module
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer


class EmotuneTool(BaseTool):
    """A tool that returns a program's result without its examples, which are other people's texts.

    Args:
        program: An `EICL`, `AER`, `SupportReply` or loaded program, or your own `dspy.Module`.
        name: The tool's name. The default is `recognize_emotion`, `draft_support_reply` or a module's class.
        description: The description that the agent reads. For labelling, the default lists the labels.
            For a module, it is the class's docstring.
        return_direct: Whether the agent stops after calling the tool.
        handle_tool_error: How a failed text is reported, as in `BaseTool`. False raises `ToolException`.
        callbacks: Callbacks for each call.
        tags: Tags that LangChain passes to callbacks.
        metadata: Metadata that LangChain passes to callbacks.
    """

    runnable: EmotuneRunnable
    output_keys: tuple[str, ...] | None  # None keeps every key

    def __init__(
        self,
        program: dspy.Module,
        *,
        name: str | None = None,
        description: str | None = None,
        return_direct: bool = False,
        handle_tool_error: bool | str | Callable[[ToolException], str] = True,
        callbacks: Callbacks = None,
        tags: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        runnable, (default_name, output_keys) = EmotuneRunnable(program), _get_defaults(program)
        super().__init__(
            runnable=runnable,
            name=name or default_name,
            description=description or describe_module(program),
            args_schema=runnable.InputType,
            output_keys=output_keys,
            return_direct=return_direct,
            handle_tool_error=handle_tool_error,
            callbacks=callbacks,
            tags=tags,
            metadata=metadata,
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.runnable.program!r}, name={self.name!r})"

    def _run(self, *text: str, run_manager: CallbackManagerForToolRun, **arguments: Any) -> Any:
        config: RunnableConfig = {"callbacks": run_manager.get_child()}
        try:
            return self._select_output(
                self.runnable.invoke(text[0] if text else arguments, config, explain=False)
            )
        except RowFailed as error:
            raise ToolException(str(error)) from None

    async def _arun(self, *text: str, run_manager: AsyncCallbackManagerForToolRun, **arguments: Any) -> Any:
        config: RunnableConfig = {"callbacks": run_manager.get_child()}
        try:
            result = await self.runnable.ainvoke(text[0] if text else arguments, config, explain=False)
        except RowFailed as error:
            raise ToolException(str(error)) from None
        return self._select_output(result)

    def _select_output(self, result: Any) -> Any:
        return result if self.output_keys is None else {name: result[name] for name in self.output_keys}


def _get_defaults(program: dspy.Module) -> tuple[str, tuple[str, ...] | None]:
    """Return the tool's name and its `output_keys`."""
    if isinstance(program, Recognizer):
        return "recognize_emotion", ("emotion", *["emotions"] * program.multi_label, "confidence", "review")
    if isinstance(program, Program):
        return "draft_support_reply", ("reply", "review")
    return type(program).__name__, None
