"""Masks the prompts that reach an LM from outside our programs, such as an optimizer's reflection calls."""

from dataclasses import replace
from typing import Any

import dspy
from dspy.lm15 import Request, TextPart, ToolResultPart

from emotune.lm.providers.hosts import announce_host, get_remote_host, requires_masking
from emotune.safety.masking import mask_contacts


def prepare_prompt(lm: dspy.BaseLM, prompt: Request | str | None) -> Request | str | None:
    """Return `prompt` as `lm` may receive it, and announce a remote host."""
    if not requires_masking(lm):
        return prompt
    if host := get_remote_host(lm):
        announce_host(lm.model, host)
    if not isinstance(prompt, Request):
        return _mask_content(prompt)
    messages = tuple(replace(message, parts=_mask_content(message.parts)) for message in prompt.messages)
    return replace(prompt, system=_mask_content(prompt.system), messages=messages)


def _mask_content(content: Any) -> Any:
    match content:
        case str():
            return mask_contacts(content)
        case tuple():
            return tuple(map(_mask_content, content))
        case TextPart():
            return replace(content, text=mask_contacts(content.text))
        case ToolResultPart():
            return replace(content, content=_mask_content(content.content))
    return content
