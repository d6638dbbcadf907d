"""The length limit of a draft."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from emotune.retrievers.pool import Pool

_POOL_LIMIT_BOUNDS = (25, 120)
_MAX_GREETING_WORDS = 3
_SENTENCE_END = re.compile(r"""(?<!\b[MD][rs])(?<!\be\.g)(?<!\b[ap]\.m)[.!?…]["'”’)]?(?=\s|$)""")


@dataclass(frozen=True)
class LengthLimit:
    mean_words: int
    max_words: int
    is_opening: bool  # the draft is one sentence

    @classmethod
    def from_pool(cls, pool: Pool, is_opening: bool, max_words: int | None) -> Self:
        word_counts = pool.word_counts[is_opening]
        max_words = max_words or int(np.clip(np.percentile(word_counts, 95) * 1.25, *_POOL_LIMIT_BOUNDS))
        return cls(min(round(word_counts.mean()), max_words), max_words, is_opening)

    def __str__(self) -> str:
        sentence = "one sentence, of " if self.is_opening else ""
        return f"Write {sentence}{self.mean_words} words on average and {self.max_words} at most."

    def truncate_draft(self, text: str, is_incomplete: bool = False) -> str:
        """Return the whole sentences that fit. A greeting such as "Hi there!" is not the opening sentence."""
        draft = ""
        for end in find_sentence_ends(text) + ([] if is_incomplete else [len(text)]):
            if len(text[:end].split()) > self.max_words:
                break
            draft = text[:end]
            if self.is_opening and len(draft.split()) > _MAX_GREETING_WORDS:
                break
        return draft.strip()


def find_sentence_ends(text: str) -> list[int]:
    return [match.end() for match in _SENTENCE_END.finditer(text)]
