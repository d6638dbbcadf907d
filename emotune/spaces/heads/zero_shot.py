"""Label probabilities from the labels' names, descriptions and synonyms, without examples."""

import re
from collections.abc import Sequence
from unicodedata import category

import numpy as np

from emotune.core.labels import Label, LabelSet, normalize_label
from emotune.spaces.space import Head, Space, normalize_vectors, softmax

_TEMPLATES = ("{}", "I feel {}.", "I am so {}.")
_CODE = re.compile(r"(?:label|class|cat|category|level|group|type|[a-z])?[\W_]*\d*[\W\d_]*", re.IGNORECASE)
_MAPPING_TEMPERATURE = 0.15
_PROTOTYPE_TEMPERATURE = 0.1
_HEAD_TEMPERATURE = 0.03
_MAX_MAPPING_WEIGHT = 0.8


def list_label_terms(label: Label) -> list[str]:
    """Return the name and synonyms of `label`, except for codes such as `3`, `B` or `class_2`."""
    terms = [term.replace("_", " ") for term in (label.name, *label.synonyms)]
    return [term for term in terms if not _CODE.fullmatch(term) or "So" in map(category, term)]


def has_descriptive_text(label: Label) -> bool:
    return bool(label.description or list_label_terms(label))


class ZeroShotHead:
    """Combines two scores for each of the user's labels.

    One is a text's similarity to the label's prototype. The other is the output of the space's trained heads,
    with each of their emotions mapped to the most similar of the user's labels.
    """

    def __init__(self, space: Space, labels: LabelSet) -> None:
        self.space = space
        label_features = _encode_label_texts(space, list(labels))
        self.prototypes = normalize_vectors(np.array(list(map(_compute_prototype, label_features))))
        self.mappings: list[tuple[Head, np.ndarray]] = []
        coverages = []
        for head in space.heads.values():
            emotions = [Label(name) for name in head.labels]
            emotion_features = np.array([features[0] for features in _encode_label_texts(space, emotions)])
            similarity = np.array(
                [(emotion_features @ features.T).max(axis=1) for features in label_features]
            ).T
            for index, label in enumerate(labels):
                is_same_name = [normalize_label(name) == normalize_label(label.name) for name in head.labels]
                similarity[is_same_name, index] += 1  # a name takes precedence over another label's synonym
            self.mappings.append((head, softmax(similarity / _MAPPING_TEMPERATURE)))
            coverages.append(similarity.max(axis=0).clip(max=1).mean())
        self.head_weights = (
            softmax(np.array([coverages]) / _HEAD_TEMPERATURE)[0] if coverages else np.empty(0)
        )
        self.mapping_weight = _MAX_MAPPING_WEIGHT * max(coverages, default=0)

    def __call__(self, vectors: np.ndarray, features: np.ndarray) -> np.ndarray:
        logits = (1 - self.mapping_weight) * (features @ self.prototypes.T) / _PROTOTYPE_TEMPERATURE
        for head_weight, (head, mapping) in zip(self.head_weights, self.mappings, strict=True):
            logits += self.mapping_weight * head_weight * np.log(head(vectors) @ mapping + 0.01)
        return softmax(logits)


def _compute_prototype(features: np.ndarray) -> np.ndarray:
    """Weight the first row, which is the label's name unless that is a code, as much as all the others."""
    return features[0] + features[1:].mean(axis=0) if len(features) > 1 else features[0]


def _encode_label_texts(space: Space, labels: Sequence[Label]) -> list[np.ndarray]:
    """Return, for each label, a row of features for each term and description, or zeros if it has none."""
    groups = [
        [[template.format(term) for template in _TEMPLATES] for term in list_label_terms(label)]
        + ([[label.description]] if label.description else [])
        for label in labels
    ]
    vectors = space.encode_constants([text for group in groups for texts in group for text in texts])
    features = space.compute_features(vectors)
    rows, zeros = iter(features), np.zeros(features.shape[1])
    sums = ([sum(next(rows) for _ in texts) for texts in group] or [zeros] for group in groups)
    return [normalize_vectors(np.array(label_sums, np.float32)) for label_sums in sums]
