"""A naive Bayes prefilter for filler sentences. Only those that pass it are scored by the encoder."""

import math
import re
from collections import Counter
from functools import cache

from emotune.core.starter_rows import starter_rows

_WORD = re.compile(r"[^\W\d]+|[?!\d]")
_SMOOTHING = 0.3  # added to each word's count
_MAX_FILLER_LOG_ODDS = 3.0  # unknown words contribute 0, so an unusual sentence remains a candidate


def can_be_filler(sentence: str) -> bool:
    log_odds = _fit_log_odds()
    return sum(log_odds.get(word, 0.0) for word in _split_distinct_words(sentence)) < _MAX_FILLER_LOG_ODDS


def _split_distinct_words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text.lower())))


@cache
def _fit_log_odds() -> dict[str, float]:
    """Return each word's log likelihood ratio of emotional starter texts to filler."""
    rows = (row for name in ("goemotions", "empathetic", "support") for row in starter_rows(name))
    emotional = Counter(
        word for row in rows if row.labels != ("neutral",) for word in _split_distinct_words(row.text)
    )
    filler = Counter(word for row in starter_rows("filler") for word in _split_distinct_words(row.text))
    vocabulary = emotional | filler
    smoothing_total = _SMOOTHING * len(vocabulary)
    size_ratio = (filler.total() + smoothing_total) / (emotional.total() + smoothing_total)
    return {
        word: math.log(size_ratio * (emotional[word] + _SMOOTHING) / (filler[word] + _SMOOTHING))
        for word in vocabulary
    }
