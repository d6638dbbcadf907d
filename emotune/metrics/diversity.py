"""Reply length in words, and dist-n (Li et al. 2016): the fraction of n-grams that are distinct."""

import string
from collections.abc import Iterable

from emotune.metrics.replies import get_reply

_PUNCTUATION = f"{string.punctuation}‘’“”…–—¡¿«»"


def tokenize_words(text: str) -> list[str]:
    """Split `text` at white space into lower-case words, without surrounding punctuation."""
    return [word for token in text.casefold().split() if (word := token.strip(_PUNCTUATION))]


def compute_distinct_ratio(text: str, n: int) -> float | None:
    """Return the dist-n of `text`, or None if it has fewer than `n` words."""
    return Distinct(n, [text]).corpus


def _hash_ngrams(text: str, n: int) -> list[int]:
    """Return the hashes of the n-grams, which need less memory than their words."""
    words = tokenize_words(text)
    return [hash(tuple(words[start : start + n])) for start in range(len(words) - n + 1)]


class Distinct:
    """Dist-n of many replies. `per_reply` and `corpus` are None until a reply has `n` words.

    Args:
        n: The number of words in an n-gram.
        replies: The initial replies. `add` appends another.
    """

    def __init__(self, n: int, replies: Iterable[str] = ()) -> None:
        self.n = n
        self._reply_count = self._ngram_count = 0
        self._ratio_sum = 0.0
        self._distinct_hashes: set[int] = set()
        for reply in replies:
            self.add(reply)

    def __repr__(self) -> str:
        per_reply, corpus = (ratio and round(ratio, 3) for ratio in (self.per_reply, self.corpus))
        return f"Distinct(n={self.n}, per_reply={per_reply}, corpus={corpus})"

    def add(self, reply: str) -> None:
        if ngrams := _hash_ngrams(reply, self.n):
            self._reply_count += 1
            self._ngram_count += len(ngrams)
            self._ratio_sum += len(set(ngrams)) / len(ngrams)
            self._distinct_hashes.update(ngrams)

    @property
    def per_reply(self) -> float | None:
        """The mean of each reply's own ratio, as in the support style paper."""
        return self._ratio_sum / self._reply_count if self._reply_count else None

    @property
    def corpus(self) -> float | None:
        """The ratio over all the replies together, which falls when they repeat each other."""
        return len(self._distinct_hashes) / self._ngram_count if self._ngram_count else None


def dist_1(
    example: object,
    prediction: object,
    trace: object = None,
    pred_name: str | None = None,
    pred_trace: object = None,
) -> float:
    """A DSPy metric: the fraction of the reply's words that are distinct, or 0 if it has none.

    Args:
        example: Unused.
        prediction: An object with a `reply` field.
        trace: Unused.
        pred_name: Unused. GEPA passes it.
        pred_trace: Unused. GEPA passes it.
    """
    return compute_distinct_ratio(get_reply(prediction), 1) or 0.0


def dist_2(
    example: object,
    prediction: object,
    trace: object = None,
    pred_name: str | None = None,
    pred_trace: object = None,
) -> float:
    """A DSPy metric: the fraction of the reply's bigrams that are distinct, or 0 if it has none.

    Args:
        example: Unused.
        prediction: An object with a `reply` field.
        trace: Unused.
        pred_name: Unused. GEPA passes it.
        pred_trace: Unused. GEPA passes it.
    """
    return compute_distinct_ratio(get_reply(prediction), 2) or 0.0


def length(
    example: object,
    prediction: object,
    trace: object = None,
    pred_name: str | None = None,
    pred_trace: object = None,
) -> int:
    """A DSPy metric: the number of words in the reply.

    Args:
        example: Unused.
        prediction: An object with a `reply` field.
        trace: Unused.
        pred_name: Unused. GEPA passes it.
        pred_trace: Unused. GEPA passes it.
    """
    return len(tokenize_words(get_reply(prediction)))
