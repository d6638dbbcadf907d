"""Maps a chain's input to the arguments of a user's own `dspy.Module`, and its result to plain data."""

import inspect
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.integrations.langchain.inputs import convert_input
from emotune.programs.results import RowResult

_VARIADIC_KINDS = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def get_parameters(module: dspy.Module) -> dict[str, Parameter]:
    """Return the named parameters of `forward`, or else the inputs of the signature that `**kwargs` go to."""
    module_type = type(module)  # DSPy logs a warning for `module.forward`
    forward = getattr(module_type, "forward", None) or module_type.aforward
    _, *parameters = inspect.signature(forward).parameters.values()
    if named := {
        parameter.name: parameter for parameter in parameters if parameter.kind not in _VARIADIC_KINDS
    }:
        return named
    signatures = (getattr(owner, "signature", None) for owner in (module, *module.predictors()))
    if (signature := next(filter(None, signatures), None)) is None:
        raise InputError(f"Expected {module_type.__name__}.forward to name its parameters, such as `text`.")
    return {
        name: Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=Parameter.empty if field.is_required() else field.default,
            annotation=field.annotation,
        )
        for name, field in signature.input_fields.items()
    }


def build_arguments(item: Any, parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Return the values of a dict's keys that are `parameters`. Any other input gives the first parameter.

    A conversation also gives `context` and `speaker`, if those are parameters.
    """
    text_name, arguments = next(iter(parameters)), {}
    if isinstance(item, Mapping):
        arguments = {name: value for name, value in item.items() if name in parameters}
        item = {name: value for name, value in item.items() if name not in parameters}
        if isinstance(text := arguments.get(text_name), str):
            item["text"] = text
    if text_name not in arguments or isinstance(arguments[text_name], str):
        fields = {"text": converted.text} if isinstance(converted := convert_input(item), Row) else converted
        turn_fields = {
            name: fields[name] for name in ("context", "speaker") if name in parameters and fields.get(name)
        }
        arguments = turn_fields | {text_name: fields["text"]} | arguments
    required_names = [name for name, parameter in parameters.items() if parameter.default is Parameter.empty]
    if missing_names := [name for name in required_names if name not in arguments]:
        raise InputError(f"Expected a dict with the keys {required_names}, but {missing_names} are missing.")
    return arguments


def convert_output(value: Any, explain: bool) -> Any:
    """Return `value` as JSON data. Without `explain`, a program's result inside it has no `demos`."""

    def convert_unknown(unknown: Any) -> Any:
        if isinstance(unknown, RowResult) and not explain:
            return {**unknown, "demos": []}
        if isinstance(unknown, dspy.Example):
            return dict(unknown.items())
        return unknown.tolist() if hasattr(unknown, "tolist") else str(unknown)

    return to_jsonable_python(value, fallback=convert_unknown)
