"""Compact prompts: the part that all rows share comes first, and the rest is short."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import dspy

ANSWER_CUE = "Emotion:"
ARROW = " ->"


class CompactAdapter(dspy.Adapter):
    """Formats the prompt of one signature, and returns the completion unparsed.

    Only the `input_field` and `output_field` of an optimized demo are shown.
    """

    signature: ClassVar[type[dspy.Signature]]
    input_field: ClassVar[str]
    output_field: ClassVar[str]

    def parse(self, signature: type[dspy.Signature], completion: str) -> dict[str, Any]:
        return {self.output_field: completion}

    def format_field_with_value(self, fields_with_values: Mapping[Any, Any]) -> str:
        """Format an answer for this adapter. `dspy.utils.DummyLM` calls this."""
        return "\n".join(str(value) for value in fields_with_values.values())


def format_list(items: Iterable[str]) -> str:
    return ", ".join(map(collapse_whitespace, items))


def collapse_whitespace(text: str) -> str:
    """Return `text` on one line, so that it cannot imitate another example or an answer."""
    return " ".join(text.split())
