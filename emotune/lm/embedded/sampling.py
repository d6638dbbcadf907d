"""Samples each token of an answer, under the request's sampling options and steering."""

import re
import zlib
from functools import cached_property, lru_cache

import numpy as np
from dspy.lm15 import Config

from emotune.lm.embedded.forms import OutputSlot
from emotune.lm.embedded.steering import STEERING_OPTION, Steering
from emotune.runtime.chat import ChatTokenizer
from emotune.runtime.sequence import Tokens

_DEFAULT_TOP_K = 200
_FALLBACK_TOP_K = 5_000  # searched if all the top tokens are banned


class Vocabulary:
    """`ends` are the tokens that end an answer."""

    def __init__(self, chat: ChatTokenizer, ends: set[int]) -> None:
        self.chat, self.ends = chat, ends
        self.find_prefixed_tokens = lru_cache(maxsize=4)(self._find_prefixed_tokens)

    @cached_property
    def _token_texts(self) -> list[str]:
        return self.chat.decode_vocabulary()

    def _find_prefixed_tokens(self, prefixes: tuple[str, ...]) -> list[int]:
        return [
            token for token, text in enumerate(self._token_texts) if text.lstrip(" ").startswith(prefixes)
        ]


class TokenSampler:
    """`text` and `tokens` are the answer so far."""

    def __init__(self, vocabulary: Vocabulary, slot: OutputSlot, config: Config, prompt: Tokens) -> None:
        self.text = ""
        self.tokens: list[int] = []
        self._chat, self._ends, self._config = vocabulary.chat, vocabulary.ends, config
        self._stops = (*slot.stops, *config.stop)
        self._steering = Steering(**(config.extensions or {}).get(STEERING_OPTION, {}))
        self._banned_first_tokens = (
            vocabulary.find_prefixed_tokens(slot.banned_prefixes) if slot.banned_prefixes else []
        )
        self._favoured = {self._chat.encode_after(f" {word}")[0] for word in self._steering.favoured}
        seed = None if config.seed is None else zlib.crc32(repr((config.seed, prompt)).encode())
        self._generator = np.random.default_rng(seed)

    def __call__(self, logits: np.ndarray) -> int | None:
        """Return the next token, or None if the answer has ended."""
        token = self._select_token(logits.astype(float))
        if token in self._ends:
            return None
        self._favoured.discard(token)
        self.tokens.append(token)
        text = self._chat.decode(self.tokens)
        ends = [text.index(stop) for stop in self._stops if stop in text]
        if self._steering.until and (match := re.match(self._steering.until, text)):
            ends.append(match.end())
        self.text = text[: min(ends, default=None)]
        return None if ends else token

    def _select_token(self, logits: np.ndarray) -> int:
        if not self.tokens:
            logits[self._banned_first_tokens] = -np.inf
        logits[list(self._favoured)] += self._steering.favour
        tokens = _find_top_tokens(logits, self._config.top_k or _DEFAULT_TOP_K)
        top_logits = logits[tokens]
        for _ in range(len(tokens)):
            if not self._is_banned(token := int(tokens[index := self._sample_index(top_logits)])):
                return token
            top_logits[index] = -np.inf
        fallback_tokens = _find_top_tokens(logits, _FALLBACK_TOP_K).tolist()
        return next((token for token in fallback_tokens if not self._is_banned(token)), min(self._ends))

    def _is_banned(self, token: int) -> bool:
        if not self._steering.barred:
            return False
        text = self.text + "\n" if token in self._ends else self._chat.decode([*self.tokens, token])
        return not text or bool(re.search(self._steering.barred, text))

    def _sample_index(self, logits: np.ndarray) -> int:
        if not self._config.temperature:
            return int(logits.argmax())
        weights = np.exp((logits - logits.max()) / self._config.temperature)
        if self._config.top_p:
            weights *= weights.cumsum() - weights < self._config.top_p * weights.sum()
        return int(self._generator.choice(len(weights), p=weights / weights.sum()))


def _find_top_tokens(logits: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` tokens with finite logits, in descending order."""
    tokens = np.argpartition(-logits, min(count, len(logits)) - 1)[:count]
    tokens = tokens[np.isfinite(logits[tokens])]
    return tokens[np.lexsort((tokens, -logits[tokens]))]
