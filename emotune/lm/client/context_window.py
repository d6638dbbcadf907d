"""Keeps a prompt within the context window of a server that would otherwise truncate it with no error."""

import re
from typing import Any

import dspy
from dspy.lm15 import Request

from emotune.lm.prompts.inputs import sanitize_inputs, sanitize_prompt_text
from emotune.lm.tokens import compute_max_tokens, estimate_tokens, get_turns

MIN_TEXT_CHARACTERS = 200
_ESTIMATE_MARGIN = 1.2
_ANSWER_FRACTION = 1 / 8
_KEPT_PREFIX_TOKENS = 5  # Ollama keeps the first few tokens of a prompt that it truncates
_WIDE_CHARACTER = re.compile(r"[^\x00-\u07ff]")  # three or four bytes, which are often several tokens


def fits_context_window(lm: dspy.BaseLM, request: Request, window_tokens: int) -> bool:
    """Return True if the prompt, by a cautious estimate, leaves part of `window_tokens` for the answer."""
    max_tokens = window_tokens * (1 - _ANSWER_FRACTION)
    if compute_max_tokens(request) <= max_tokens:
        return True
    wide_count = sum(len(_WIDE_CHARACTER.findall(text)) for _, text in get_turns(request))
    return estimate_tokens(lm, request) * _ESTIMATE_MARGIN + wide_count <= max_tokens


def was_prompt_truncated(request: Request, prompt_tokens: int, window_tokens: int) -> bool:
    """Ollama reports the length after truncation: the whole window, or in newer versions half of it."""
    if compute_max_tokens(request) <= window_tokens:
        return False
    is_half_window = 0 <= prompt_tokens - window_tokens // 2 <= _KEPT_PREFIX_TOKENS
    return is_half_window or abs(prompt_tokens - window_tokens) <= _KEPT_PREFIX_TOKENS


def shorten_inputs(inputs: dict[str, Any], text_field: str) -> dict[str, Any] | None:
    """Return `inputs` with the longest of the text, examples and context reduced, or None if none can be.

    The text loses its middle. The examples are truncated and then dropped, and the oldest turns are dropped.
    """
    text, examples, turns = inputs[text_field], inputs.get("examples", []), inputs.get("context", [])
    candidates: dict[str, Any] = {}
    if len(text) > MIN_TEXT_CHARACTERS:
        candidates[text_field] = sanitize_prompt_text(text, len(text) * 7 // 8)
    if examples:
        truncated = sanitize_inputs({"examples": examples}, truncate=True, mask=False)["examples"]
        is_shorter = len(str(truncated)) < 0.9 * len(str(examples))
        candidates["examples"] = truncated if is_shorter else _drop_first_quarter(examples)
    if turns:
        candidates["context"] = _drop_first_quarter(turns)
    if not candidates:
        return None
    longest_field = max(candidates, key=lambda field: len(str(inputs[field])))
    return inputs | {longest_field: candidates[longest_field]}


def _drop_first_quarter[Item](items: list[Item]) -> list[Item]:
    return items[(len(items) + 3) // 4 :]
