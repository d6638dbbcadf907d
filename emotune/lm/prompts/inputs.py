"""Masks, escapes and truncates the values that go into a prompt."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from pydantic import BaseModel

from emotune.lm.prompts.adapter import CompactAdapter

# The embedded LM's limits: for the text, for each example or turn, and for all the turns together.
MAX_TEXT_CHARACTERS = 2_000
MAX_EXAMPLE_CHARACTERS = 400
MAX_CONTEXT_CHARACTERS = 2_400

# These contain labels, or the contact details that a team publishes.
_UNMASKED_FIELDS = frozenset({"labels", "candidates", "emotion", "style", "guidelines"})

# The first character of anything that DSPy's adapters or a server's chat template would parse as markup.
_MARKUP = re.compile(
    r"\[(?=\[ ## |/?INST\])|<(?=\||｜|<CUSTOM-TYPE-|/?(?:s|think|\w+_of_turn)>)"
    r"|<(?=/?(?:labels|examples?|candidates|context|speaker|text|emotions?|message|reply|style|guidelines)>)"
)


def sanitize_prompt_text(text: str, max_characters: int | None = None) -> str:
    """Return `text` with a space inside any markup, and without its middle if it exceeds `max_characters`."""
    if max_characters and len(text) > max_characters:
        text = f"{text[: max_characters * 3 // 4]} ... {text[-(max_characters // 4) :]}"
    if text.isascii() and "<" not in text and "[" not in text:  # most texts, and nearly every label
        return text
    return _MARKUP.sub(r"\g<0> ", text).encode("utf-8", "replace").decode("utf-8")


def sanitize_inputs(inputs: Mapping[str, Any], truncate: bool, mask: bool) -> dict[str, Any]:
    sanitized = {}
    for name, value in inputs.items():
        max_characters = MAX_TEXT_CHARACTERS if isinstance(value, str) else MAX_EXAMPLE_CHARACTERS
        sanitized[name] = _sanitize_value(name, value, max_characters if truncate else None, mask)
    if truncate and "context" in sanitized:
        sanitized["context"] = _select_newest_turns(sanitized["context"])
    return sanitized


def sanitize_demos(
    demos: Iterable[Any], adapter: CompactAdapter, truncate: bool, mask: bool
) -> list[dict[str, str]]:
    """Return only the input and output of each demo: a bootstrapped one also has its retrieved examples."""
    sanitize = partial(
        _sanitize_value, max_characters=MAX_EXAMPLE_CHARACTERS if truncate else None, mask=mask
    )
    input_field, output_field = adapter.input_field, adapter.output_field
    fallback_field = "label" if output_field == "emotion" else output_field  # a label is no reply
    pairs = [(demo.get(input_field), demo.get(output_field, demo.get(fallback_field))) for demo in demos]
    return [
        {input_field: sanitize(input_field, text), output_field: sanitize(output_field, str(answer))}
        for text, answer in pairs
        if text and answer not in (None, "")
    ]


def normalize_demo_text(text: str) -> list[str]:
    """Return the words by which a demo is compared with a query, ignoring case and @handles."""
    return [word for word in text.casefold().split() if not word.startswith("@")]


def _sanitize_value(name: str, value: Any, max_characters: int | None, mask: bool) -> Any:
    if is_masked := mask and name not in _UNMASKED_FIELDS:
        from emotune.safety.masking import mask_contacts

    def sanitize_item(item: Any) -> Any:
        if isinstance(item, str):
            return sanitize_prompt_text(mask_contacts(item) if is_masked else item, max_characters)
        if isinstance(item, list | tuple):
            return list(map(sanitize_item, item))
        if isinstance(item, Mapping):  # its keys are labels
            return {sanitize_prompt_text(key, max_characters): sanitize_item(item[key]) for key in item}
        if isinstance(item, BaseModel):
            return type(item)(**{field: sanitize_item(field_value) for field, field_value in item})
        return item

    return sanitize_item(value)


def _select_newest_turns(turns: Sequence[str]) -> list[str]:
    turn_count = sum(size <= MAX_CONTEXT_CHARACTERS for size in accumulate(map(len, reversed(turns))))
    return list(turns[len(turns) - turn_count :])
