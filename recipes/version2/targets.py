"""The heads of version 2, and the conversion of labels to their targets."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from emotune.core.labels import load_preset
from emotune.training.network import TrainingTask
from recipes.annotations import FLAGS, MAX_VALENCE, Annotation, convert_to_sentiment
from recipes.shipped_corpus import create_label_tasks

type Distribution = Mapping[str, float]  # by label name
type Targets = dict[str, Distribution]  # by task name. A missing task is excluded from the loss

VALENCES = range(-MAX_VALENCE, MAX_VALENCE + 1)
_ADJACENT_VALENCE_PROBABILITY = 0.12
_MIN_SENTIMENT_COVERAGE = 0.8
# The valence of a text that has only an emotion label. Many of GoEmotions' neutral texts have an opinion.
_VALENCES_BY_SENTIMENT = {
    "negative": {-3: 0.2, -2: 0.5, -1: 0.3},
    "neutral": {-1: 0.17, 0: 0.7, 1: 0.13},
    "positive": {1: 0.3, 2: 0.45, 3: 0.25},
}
_EMPATHETIC_BY_GOEMOTIONS = {
    "admiration": ("impressed",),
    "anger": ("angry", "furious"),
    "annoyance": ("annoyed",),
    "approval": ("content",),
    "caring": ("caring",),
    "curiosity": ("questioning",),
    "disappointment": ("disappointed",),
    "disapproval": ("disappointed", "annoyed"),
    "disgust": ("disgusted",),
    "embarrassment": ("embarrassed", "ashamed"),
    "excitement": ("excited", "anticipating"),
    "fear": ("afraid", "terrified"),
    "gratitude": ("grateful",),
    "grief": ("devastated",),
    "joy": ("joyful",),
    "love": ("joyful", "impressed"),
    "nervousness": ("anxious", "apprehensive"),
    "optimism": ("hopeful",),
    "pride": ("proud",),
    "relief": ("content", "grateful"),
    "remorse": ("guilty",),
    "sadness": ("sad",),
    "surprise": ("surprised",),
}


def create_tasks() -> list[TrainingTask]:
    sentiments = tuple(load_preset("sentiment").names)
    return [
        *create_label_tasks(),
        TrainingTask("sentiment", "single", len(sentiments), sentiments),
        TrainingTask("valence", "single", len(VALENCES), tuple(map(str, VALENCES)), weight=0.5),
        *(TrainingTask(flag, "single", 2, ("no", "yes"), weight=0.5) for flag in FLAGS),
    ]


def convert_annotation(annotation: Annotation) -> Targets:
    """Return a target for each head that `annotation` determines."""
    valences = {
        valence: _ADJACENT_VALENCE_PROBABILITY
        for valence in (annotation.valence - 1, annotation.valence + 1)
        if valence in VALENCES and valence * annotation.valence > 0  # smoothing never changes the sign
    }
    valences[annotation.valence] = 1 - sum(valences.values())
    targets: Targets = {
        "support": {annotation.support: 1},
        "goemotions": {annotation.goemotions: 1},
        "goemotions_multi": {annotation.goemotions: 1},
        **convert_valences(valences),
        **convert_flags(annotation.flags),
    }
    if names := _EMPATHETIC_BY_GOEMOTIONS.get(annotation.goemotions):
        targets["empathetic"] = dict.fromkeys(names, 1 / len(names))
    elif annotation.goemotions == "neutral":
        targets["empathetic"] = {"neutral": 1}
    if annotation.valence:
        targets["role"] = {"complaint" if annotation.valence < 0 else "other": 1}
    return targets


def convert_valences(valences: Mapping[int, float]) -> Targets:
    """Return the valence and sentiment targets for a distribution over `VALENCES`."""
    sentiments = dict.fromkeys(_VALENCES_BY_SENTIMENT, 0.0)
    for valence, probability in valences.items():
        sentiments[convert_to_sentiment(valence)] += probability
    return {"valence": {str(valence): value for valence, value in valences.items()}, "sentiment": sentiments}


def convert_flags(flags: frozenset[str]) -> Targets:
    return {flag: {"yes" if flag in flags else "no": 1} for flag in FLAGS}


def convert_sentiment(sentiment: str) -> Targets:
    return convert_valences(_VALENCES_BY_SENTIMENT[sentiment])


def infer_valence(targets: Targets) -> Targets:
    """Return the valence and sentiment targets that the emotion labels imply, or none if they disagree."""
    for task in ("goemotions", "empathetic", "support"):
        for sentiment, names in _group_labels_by_sentiment(task).items():
            if sum(targets.get(task, {}).get(name, 0) for name in names) >= _MIN_SENTIMENT_COVERAGE:
                return convert_sentiment(sentiment)
    return {}


def build_target_array(task: TrainingTask, rows: Sequence[Targets]) -> np.ndarray:
    """Return an array of shape (rows, labels), with NaN where a row has no target for `task`."""
    array = np.full((len(rows), task.size), np.nan, np.float32)
    for values, targets in zip(array, rows, strict=True):
        if distribution := targets.get(task.name):
            values[:] = [distribution.get(label, 0) for label in task.labels]
    return array


@cache
def _group_labels_by_sentiment(task: str) -> dict[str, set[str]]:
    if task == "support":  # a neutral support message may report a fault, which is negative
        return {"positive": {"happy"}, "negative": {"angry", "frustrated", "disappointed", "worried"}}
    groups = {label.name: set(label.synonyms) for label in load_preset("sentiment")}
    if task == "goemotions":
        return groups
    return {
        sentiment: {name for emotion in emotions for name in _EMPATHETIC_BY_GOEMOTIONS.get(emotion, ())}
        for sentiment, emotions in groups.items()
        if sentiment != "neutral"
    }
