"""A Model Context Protocol server. Its tools take texts, so that an agent cannot name a file or a model."""

import threading
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Annotated, Any

from pydantic import BaseModel, Field

from emotune.core.errors import EmotuneError
from emotune.core.extras import translate_import_errors
from emotune.data.source import ReadOptions, open_source, read_rows
from emotune.jobs.evaluate import evaluate_program
from emotune.jobs.labelling import LabellingTask
from emotune.jobs.provenance import get_provenance
from emotune.jobs.runner import Runner
from emotune.lm.execution import run_cancellable
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer

with translate_import_errors("mcp"):
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

MAX_ROWS = 1000  # per tool call
_ROW_COUNT_LIMITS = Field(min_length=1, max_length=MAX_ROWS)


class Turn(BaseModel, extra="forbid"):
    text: str
    speaker: str | None = None  # LMs write null in place of omitting an optional field


class Message(Turn):
    context: list[Turn] | None = Field(default=None, description="The earlier turns, oldest first.")


class LabelledMessage(Message):
    label: str = Field(pattern=r"\S", description="The correct label.")


class LabelResult(BaseModel):
    emotion: str | None
    emotions: list[str]
    confidence: float | None
    decided_by: str | None
    review: str | None = Field(description="The reason that a person must read this text.")
    error: str | None


class ReplyResult(BaseModel):
    reply: str | None
    style: str | None
    review: str | None = Field(description="The reason that a person must answer this message.")
    error: str | None


class Results[Result](BaseModel):
    results: list[Result]
    program: str
    space: str
    lm: str | None


def create_server(
    program: Recognizer, get_reply_program: Callable[[], Program], raw: bool = False
) -> MCPServer:
    """Return a server with the tools `label_texts`, `evaluate_labels` and `draft_replies`.

    Args:
        program: The program that labels and is evaluated.
        get_reply_program: Returns the program that drafts replies. It is first called when one is requested.
        raw: If True, do not strip HTML, quoted history and signatures from the texts.
    """
    instructions = f"emotune reads the emotion in text. Its labels are: {', '.join(program.labels)}."
    server = MCPServer("emotune", instructions=instructions, version=version("emotune"), log_level=None)
    register_tool = server.tool(annotations=ToolAnnotations(read_only_hint=True))
    reply_program_lock = threading.Lock()

    def get_read_options(reader: Program) -> ReadOptions:
        return replace(reader.get_read_options(), raw=raw, text_columns=("text",))

    def predict_messages(predictor: Program, texts: list[str | Message], result_type: Any) -> Any:
        messages = [Message(text=text) if isinstance(text, str) else text for text in texts]
        rows = read_rows([message.model_dump() for message in messages], get_read_options(predictor))
        results = [
            {name: None if result[name] == "" else result[name] for name in result_type.model_fields}
            for result in predictor.predict_many(rows, explain=False)
        ]
        return {"results": results, **get_provenance(predictor)}

    @register_tool
    async def label_texts(texts: Annotated[list[str | Message], _ROW_COUNT_LIMITS]) -> Results[LabelResult]:
        """Label the emotion of each text, in order. A text in a conversation can have its earlier turns."""
        return await _run_tool(lambda: predict_messages(program, texts, LabelResult))

    @register_tool
    async def evaluate_labels(rows: Annotated[list[LabelledMessage], _ROW_COUNT_LIMITS]) -> dict[str, Any]:
        """Label texts whose correct labels are known, and return the accuracy and F1, also by label."""

        def evaluate_rows() -> dict[str, Any]:
            options = replace(
                get_read_options(program), label_column="label", multi_label=program.multi_label
            )
            with open_source([row.model_dump() for row in rows], options, need_labels=True) as source:
                return evaluate_program(program, Runner(LabellingTask(program)), source)

        return await _run_tool(evaluate_rows)

    @register_tool
    async def draft_replies(texts: Annotated[list[str | Message], _ROW_COUNT_LIMITS]) -> Results[ReplyResult]:
        """Draft a support reply to each customer message, in order. Nothing is sent to the customer."""

        def draft_messages() -> Any:
            with reply_program_lock:
                reply_program = get_reply_program()
            return predict_messages(reply_program, texts, ReplyResult)

        return await _run_tool(draft_messages)

    return server


async def _run_tool[Result](function: Callable[[], Result]) -> Result:
    """Call `function` in a thread. The SDK shows the client only the message of a `ToolError`."""
    try:
        return await run_cancellable(function)
    except EmotuneError as error:
        raise ToolError(str(error)) from None
