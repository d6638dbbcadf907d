"""Simulates speech recognition output: lower case, no punctuation, and word errors."""

import random
import re
from bisect import bisect
from collections.abc import Iterable

_WORD = re.compile(r"\w+(?:['’]\w+)*")
_WORD_ERROR_RATE = 0.15


class ASRNoiseAugmenter:
    """Deletes words, inserts words from `texts`, or substitutes alphabetically adjacent ones."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._words = [word for text in texts for word in _WORD.findall(text.lower())] or ["the"]
        self._vocabulary = sorted(set(self._words))

    def __call__(self, text: str, rng: random.Random) -> str:
        words = _WORD.findall(text.lower())
        noisy_words = [
            self._corrupt_word(word, rng) if rng.random() < _WORD_ERROR_RATE else word for word in words
        ]
        return " ".join(filter(None, noisy_words)) or " ".join(words) or text

    def _corrupt_word(self, word: str, rng: random.Random) -> str:
        index = bisect(self._vocabulary, word)
        neighbors = [other for other in self._vocabulary[max(0, index - 6) : index + 5] if other != word] or [
            word
        ]
        return rng.choices([rng.choice(neighbors), "", f"{word} {rng.choice(self._words)}"], (3, 1, 1))[0]
