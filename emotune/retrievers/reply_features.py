"""The emotion encoder's features of a support exchange: the customer's emotions and the reply's style."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from emotune.core.labels import LabelSet, load_preset
from emotune.core.starter_rows import starter_rows
from emotune.retrievers.bank import Bank
from emotune.signatures.reply import STYLES
from emotune.spaces.heads.classifier import Classifier
from emotune.spaces.loading import load_space

_MIN_EMOTION_PROBABILITY = 0.1
_LEADING_COURTESY = re.compile(
    r"(?i)^(?:\S+ ){0,4}(?:thanks?|sorry|appreciate)\b[^,–—]{0,40}?(?:,| [-–—]) (?:but )?(?=(?:\S+ ){3})"
)


def predict_emotion_soft_labels(messages: Sequence[str]) -> list[dict[str, float]]:
    """Return each message's `support` emotions in descending order, without the unlikely ones."""
    classifier, soft_labels = _load_emotion_classifier(), []
    for probabilities in classifier(classifier.space.encode(messages)).tolist():
        ranked = sorted(zip(probabilities, classifier.labels.names, strict=True), reverse=True)
        weights = {name: weight for weight, name in ranked if weight >= _MIN_EMOTION_PROBABILITY}
        soft_labels.append({name: weight / sum(weights.values()) for name, weight in weights.items()})
    return soft_labels


def predict_style_probabilities(openings: Sequence[str]) -> np.ndarray:
    """Return a row for each of `openings`, with the probability of each of `STYLES`.

    A leading courtesy, as in "Thanks for asking, it ships on Friday", would dominate, so it is removed.
    """
    classifier = _load_style_classifier()
    return classifier(classifier.space.encode([_LEADING_COURTESY.sub("", opening) for opening in openings]))


@cache
def _load_emotion_classifier() -> Classifier:
    return Classifier(load_space("mini"), load_preset("support"))


@cache
def _load_style_classifier() -> Classifier:
    return Bank(starter_rows("styles"), LabelSet(STYLES), load_space("mini")).classifier
