"""Computes label probabilities from the log-probabilities of the generated tokens and their alternatives."""

import math
import re
from collections.abc import Sequence

from dspy.lm15 import TokenLogprob

_DECORATION = " \t\r\n*_`\"'“”"
# What may precede the label. After any other words, the label's probability is conditioned on them.
_PREFIX = re.compile(r"\s*+(?:<think>\s*+</think>)?\W*?(?:(?:json\W+)?(?:emotion|style|answer|label)\W+?)?")
_MAX_PREFIX_CHARACTERS = 60


def compute_label_scores(
    tokens: Sequence[TokenLogprob], predicted_label: str, labels: Sequence[str]
) -> dict[str, float] | None:
    """Return each label's probability, or None if `tokens` do not measure them.

    A label's probability is the product over its tokens, up to the one that distinguishes it. Labels that
    share a token that was not generated split it equally. A label outside the provider's top list gets a
    part of the remaining mass, and never more than the list's minimum.
    """
    text = "".join(token.token for token in tokens).lower()
    match = re.search(
        rf"(?<!\w){re.escape(predicted_label.lower())}(?!\w)",
        text[: _MAX_PREFIX_CHARACTERS + len(predicted_label) + 1],
    )
    if not match or not _PREFIX.fullmatch(text[: match.start()]):
        return None
    scores = dict.fromkeys(labels, 0.0)
    path_probability, floor, end = 1.0, None, 0
    for token in tokens:
        start, end = end, end + len(token.token.lower())
        if end <= match.start():
            continue
        prefix = text[min(start, match.start()) : start]
        probabilities = {alternative.token: math.exp(alternative.logprob) for alternative in token.top}
        if token.token not in probabilities or len(probabilities) < 2:
            return None
        if floor is None:
            floor = min(*probabilities.values(), max(1 - sum(probabilities.values()), 0) / len(labels))
        for alternative, probability in probabilities.items():
            reachable_labels = (
                _find_reachable_labels(prefix + alternative, labels) if alternative != token.token else []
            )
            for label in reachable_labels:
                scores[label] += path_probability * probability / len(reachable_labels)
        path_probability *= probabilities[token.token]
        if len(_find_reachable_labels(prefix + token.token, labels)) < 2:
            break
    scores[predicted_label] += path_probability
    min_score = min(floor or 0, scores[predicted_label] / 2)
    scores = {label: score or min_score for label, score in scores.items()}
    total = sum(scores.values())
    return {label: score / total for label, score in scores.items()} if total > 0 else None


def _find_reachable_labels(prefix: str, labels: Sequence[str]) -> list[str]:
    """Return the labels that an answer starting with `prefix` could still be."""
    prefix = prefix.lower().lstrip(_DECORATION)
    if not prefix:
        return []
    completions = [label for label in labels if label.lower().startswith(prefix)]
    stripped = re.sub(r"<[^<>]*>$|\W+$", "", prefix)
    return completions or [label for label in labels if label.lower() == stripped]
