"""Parses, from its prompt, the output format that one of DSPy's adapters requests.

A small model rarely follows such a format, so the engine writes the markers, and the model only the values.
"""

import ast
import json
import re
from dataclasses import dataclass, replace

_OUTPUTS = re.compile(
    r"^Your output fields are:\n(.*?)^(?:All interactions will|Output format \()", re.S | re.M
)
_FIELD = re.compile(r"^\d+\. `(\w+)` \((.*?)\):(?: |$)", re.M)
_LABELS = re.compile(r"^(?:<labels>|\[\[ ## labels ## \]\])\n(\[.*\])$", re.M)


@dataclass(frozen=True)
class OutputSlot:
    """One value that the model generates, or selects from `choices`, between `opening` and `closing`."""

    opening: str
    closing: str = ""
    stops: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    is_quoted: bool = False
    banned_prefixes: tuple[str, ...] = ()

    def escape_value(self, value: str) -> str:
        return json.dumps(value, ensure_ascii=False)[1:-1] if self.is_quoted else value


def parse_output_slots(system: str, question: str, labels: tuple[str, ...] = ()) -> list[OutputSlot]:
    """Return the format's slots in order, or none if no DSPy adapter wrote the prompt."""
    outputs = _OUTPUTS.search(system)
    fields = _FIELD.findall(outputs[1]) if outputs else []
    slots = []
    for index, (name, annotation) in enumerate(fields):
        is_first, is_last = index == 0, index == len(fields) - 1
        choices, is_text = _parse_choices(annotation), annotation in ("str", "Reasoning")
        if name == "emotion":
            choices = labels or choices or _parse_listed_labels(question)
        if "Outputs will be a JSON object" in system:
            quote = '"' if is_text or annotation.startswith("Literal['") else ""
            opening = ("{" if is_first else ",") + f'\n  "{name}":' + (f" {quote}" if quote else "")
            stops = ('"\n', '",\n', '"}', "\n") if quote else ("\n}", ',\n  "')
            slot = OutputSlot(opening, quote + ("\n}" if is_last else ""), stops, choices, bool(quote))
        elif "[[ ## completed ## ]]" in system:
            closing = "\n\n[[ ## completed ## ]]" if is_last else "\n\n"
            slot = OutputSlot(f"[[ ## {name} ## ]]\n", closing, ("[[ #",), choices)
        else:
            tags = tuple(f"<{other}>" for other, _ in fields)
            slot = OutputSlot(f"<{name}>\n", f"\n</{name}>\n", (f"</{name}", *tags), choices)
        # Unconstrained, a small model copies the format's `{placeholder}` or markers.
        slots.append(replace(slot, banned_prefixes=("{", "<", "[[", "\n")) if is_text else slot)
    return slots


def _parse_choices(annotation: str) -> tuple[str, ...]:
    if annotation == "bool":
        return ("true", "false")
    try:
        return (
            tuple(map(str, ast.literal_eval(annotation[len("Literal") :])))
            if annotation.startswith("Literal[")
            else ()
        )
    except ValueError, SyntaxError:
        return ()


def _parse_listed_labels(question: str) -> tuple[str, ...]:
    match = _LABELS.search(question)
    try:
        return tuple(map(str, json.loads(match[1]))) if match else ()
    except ValueError:
        return ()
