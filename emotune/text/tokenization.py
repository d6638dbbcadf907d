"""A Hugging Face tokenizer that neither pads nor truncates.

The plain install has version 1 of `tokenizers`. The extras have an earlier one, with another interface,
because transformers requires it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any


class TextTokenizer:
    """Encodes "[SEP]" in a text as ordinary text, unless `parses_special_tokens`. It modifies `tokenizer`."""

    def __init__(self, tokenizer: Any, parses_special_tokens: bool = False) -> None:
        self._encode_batch: Callable[..., Any]
        if hasattr(tokenizer, "compile"):
            tokenizer.padding = tokenizer.truncation = None
            tokenizer = tokenizer.compile()
            self._encode_batch = partial(
                tokenizer.encode_batch, encode_special_tokens=not parses_special_tokens
            )
        else:
            tokenizer.no_padding()
            tokenizer.no_truncation()
            tokenizer.encode_special_tokens = not parses_special_tokens
            self._encode_batch = tokenizer.encode_batch_fast
        self.decode: Callable[[list[int]], str] = tokenizer.decode
        self.get_vocabulary_size: Callable[[], int] = tokenizer.get_vocab_size

    def __call__(self, texts: list[str], add_special_tokens: bool = True) -> list[list[int]]:
        return [encoding.ids for encoding in self._encode_batch(texts, add_special_tokens=add_special_tokens)]
