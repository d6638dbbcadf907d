"""Converts messages to tokens. Only the chat template can produce a special token, and no message can."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from tokenizers import Tokenizer

from emotune.runtime.revision import read_config
from emotune.runtime.sequence import Tokens
from emotune.runtime.template import ChatTemplate
from emotune.text.tokenization import TextTokenizer

MAX_PROMPT_TOKENS = 4_096
_SLOT = "\ue000{}\ue001"
_SLOTS = re.compile(_SLOT.format(r"(\d+)"))
_MAX_CHARACTERS_PER_TOKEN = 16  # an upper bound, used only to avoid tokenizing text that will be truncated


@dataclass(frozen=True)
class TokenizedPrompt:
    """`shared_prefix` ends with the system message, and is common to many requests.

    `group_prefix` follows it, and is common to a few, such as the rounds of one turn.
    """

    shared_prefix: Tokens
    group_prefix: Tokens
    suffix: Tokens

    def __len__(self) -> int:
        return len(self.shared_prefix) + len(self.group_prefix) + len(self.suffix)


class ChatTokenizer:
    def __init__(self, directory: Path) -> None:
        self._template = ChatTemplate(directory)
        context_window = read_config(directory).get("max_position_embeddings", 2 * MAX_PROMPT_TOKENS)
        self._max_tokens = min(MAX_PROMPT_TOKENS, context_window * 3 // 4)
        path = str(directory / "tokenizer.json")
        self._text_tokenizer = TextTokenizer(Tokenizer.from_file(path))
        self._markup_tokenizer = TextTokenizer(Tokenizer.from_file(path), parses_special_tokens=True)
        end_text = self._template.special_tokens.get("eos_token", "")
        [self.end_tokens] = self._markup_tokenizer([end_text], add_special_tokens=False)
        self._get_layout = lru_cache(maxsize=64)(self._read_layout)

    def encode(self, text: str) -> Tokens:
        return tuple(self._text_tokenizer([text], add_special_tokens=False)[0])

    def encode_after(self, text: str) -> Tokens:
        """Encode `text` as the middle of a line, since some tokenizers prepend a space to their input."""
        newline, sequence = self.encode("\n"), self.encode("\n" + text)
        return sequence[len(newline) :] if sequence[: len(newline)] == newline else self.encode(text)

    def decode(self, tokens: list[int]) -> str:
        return str(self._text_tokenizer.decode(tokens))

    def decode_vocabulary(self) -> list[str]:
        """Return the text of each token."""
        return [self.decode([token]) for token in range(self._text_tokenizer.get_vocabulary_size())]

    def build_prompt(
        self,
        system: str,
        turns: list[tuple[str, str]],
        continues_message: bool = False,
        suffix_message_count: int | None = None,
    ) -> TokenizedPrompt:
        """With `continues_message`, the model continues the last message instead of answering it.

        All messages but the last `suffix_message_count` form the prompt's `group_prefix`.
        """
        messages = [("system", system), *turns] if system else turns
        contents = self._encode_within_limit([text for _, text in messages])
        tokens: Tokens = ()
        shared_end = end = 0
        layout = self._get_layout(tuple(role for role, _ in messages))
        for markup, slot in layout[:-1] if continues_message else layout:
            tokens += markup
            if system and slot == 1:
                shared_end = len(tokens)
            if suffix_message_count and slot == len(messages) - suffix_message_count:
                end = len(tokens)
            if slot is not None:
                tokens += contents[slot]
        end = max(end, shared_end)
        return TokenizedPrompt(tokens[:shared_end], tokens[shared_end:end], tokens[end:])

    def _encode_within_limit(self, texts: list[str]) -> list[Tokens]:
        """Encode `texts`, and remove the middles of the longest until all fit."""
        contents = [
            self.encode(_truncate_middle(text, self._max_tokens * _MAX_CHARACTERS_PER_TOKEN))
            for text in texts
        ]
        max_length = self._max_tokens
        while sum(min(len(content), max_length) for content in contents) > self._max_tokens:
            max_length = max_length * 9 // 10
        return [_truncate_middle(content, max_length) for content in contents]

    def _read_layout(self, roles: tuple[str, ...]) -> list[tuple[Tokens, int | None]]:
        """Return the template as pairs of its tokens and the index of the message that follows them."""
        messages = [{"role": role, "content": _SLOT.format(index)} for index, role in enumerate(roles)]
        try:
            text = self._template.render_messages(messages)
        except TemplateError:
            text = ""
        if roles[0] == "system" and messages[0]["content"] not in text:  # the model has no system role
            messages[1]["content"] = f"{messages[0]['content']}\n\n{messages[1]['content']}"
            text = self._template.render_messages(messages[1:])
        parts = _SLOTS.split(text)
        markup = map(tuple, self._markup_tokenizer(parts[::2], add_special_tokens=False))
        return list(zip(markup, [*map(int, parts[1::2]), None], strict=True))


def _truncate_middle(sequence: Any, size: int) -> Any:
    return (
        sequence if len(sequence) <= size else sequence[: size // 2] + sequence[len(sequence) - size // 2 :]
    )
