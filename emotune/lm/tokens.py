"""Counts a request's tokens without sending it."""

import re
from functools import cache
from typing import TYPE_CHECKING

import dspy
from dspy.lm15 import Request

from emotune.core.hub import find_local_model
from emotune.lm.prompts.adapter import ARROW
from emotune.lm.providers.lm_properties import is_embedded

if TYPE_CHECKING:
    from emotune.runtime.chat import ChatTokenizer

# Each match is about one token in current chat models. OpenAI's tokenizer also groups digits.
_TOKEN = r"['’](?:s|t|m|d|re|ve|ll)\b|[A-Z]?[a-z]{1,9}|[A-Z]{1,3}|[!-,./:-@\[-`{-~]{1,2}| (?=\d)|\n|\S"
_TOKEN_PATTERN, _GPT_TOKEN_PATTERN = re.compile(_TOKEN), re.compile(rf"\d{{1,3}}|{_TOKEN}")
_TOKENS_PER_MESSAGE = 5
_PREAMBLE_TOKENS = 100


def compute_max_tokens(request: Request) -> int:
    """Return an upper bound on the prompt's tokens: no tokenizer produces more tokens than bytes."""
    texts = [text for _, text in get_turns(request)] + [str(request.config.response_format or "")]
    # A message with a tool call or a tool result has no `text`.
    texts += map(repr, [*request.tools, *(turn.parts for turn in request.messages if turn.text is None)])
    return sum(len(text.encode()) + _TOKENS_PER_MESSAGE for text in texts) + _PREAMBLE_TOKENS


def estimate_tokens(lm: dspy.BaseLM, request: Request) -> int:
    """Count with the embedded LM's tokenizer if that is on disk, and otherwise estimate with a pattern."""
    (_, system), *turns = get_turns(request)
    if is_embedded(lm) and (chat := _load_chat_tokenizer(lm.engine.name)):
        continues_message = turns[-1][0] == "assistant" or turns[-1][1].endswith(ARROW)
        return len(chat.build_prompt(system, turns, continues_message))
    pattern = _GPT_TOKEN_PATTERN if "/gpt" in lm.model else _TOKEN_PATTERN
    texts = [system, *(text for _, text in turns), ""]  # "" stands for the answer's header
    return sum(len(pattern.findall(text)) + _TOKENS_PER_MESSAGE for text in texts)


def get_turns(request: Request) -> list[tuple[str, str]]:
    """Return the role and text of each message, the system message first."""
    return [
        ("system", str(request.system or "")),
        *((turn.role, turn.text or "") for turn in request.messages),
    ]


@cache
def _load_chat_tokenizer(name: str) -> ChatTokenizer | None:
    from emotune.runtime.chat import ChatTokenizer

    try:
        return ChatTokenizer(directory) if (directory := find_local_model(name)) else None
    except OSError, ValueError:  # loading the model reports the cause
        return None
