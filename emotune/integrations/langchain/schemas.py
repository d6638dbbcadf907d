"""The arguments and the description that an agent reads for a program or module."""

import inspect
from typing import Annotated, Any, NotRequired, TypedDict

import dspy
from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from emotune.integrations.langchain.modules import get_parameters
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer

_CONTEXT_DESCRIPTION = "The earlier turns of the conversation, oldest first"


class EarlierTurn(TypedDict):
    speaker: NotRequired[Annotated[str | None, Field(description="Who spoke, such as customer or agent")]]
    text: str


class ToolArguments(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    @model_validator(mode="before")
    @classmethod
    def remove_optional_nulls(cls, values: Any) -> Any:
        """Give an optional argument its default for null, which LMs write in place of omitting it."""
        if not isinstance(values, dict):
            return values
        optional_names = {name for name, field in cls.model_fields.items() if not field.is_required()}
        return {
            name: value for name, value in values.items() if value is not None or name not in optional_names
        }


class LabelToolArguments(ToolArguments):
    text: str = Field(description="The text, word for word")
    speaker: str = Field("", description="Who wrote it, if it is a turn of a conversation")
    context: list[EarlierTurn | str] = Field([], description=_CONTEXT_DESCRIPTION)


class ReplyToolArguments(ToolArguments):
    message: str = Field(description="The customer's message, word for word")
    context: list[EarlierTurn | str] = Field([], description=_CONTEXT_DESCRIPTION)


def build_input_schema(module: dspy.Module) -> type[BaseModel]:
    if isinstance(module, Program):
        return LabelToolArguments if isinstance(module, Recognizer) else ReplyToolArguments
    fields: dict[str, Any] = {}
    for name, parameter in get_parameters(module).items():
        default_type = Any if fields else str  # the first parameter gets the text
        fields[name] = (
            default_type if parameter.annotation is parameter.empty else parameter.annotation,
            ... if parameter.default is parameter.empty else parameter.default,
        )
    module_type = type(module)
    return create_model(
        f"{module_type.__name__}Arguments",
        __base__=ToolArguments,
        __module__=module_type.__module__,
        **fields,
    )


def describe_module(module: dspy.Module) -> str:
    if isinstance(module, Recognizer):
        return (
            f"Reads the emotion in a text, as one of these labels: {', '.join(module.labels)}. "
            "Gives `emotion` and its `confidence` from 0 to 1. Where `emotion` is null, `review` says why."
        )
    if isinstance(module, Program):
        return (
            "Drafts an empathetic reply to a customer's message, in the support team's voice. "
            "Where `reply` is empty, `review` says why a person must answer instead."
        )
    return inspect.cleandoc(type(module).__doc__ or f"Runs {type(module).__name__}.")
