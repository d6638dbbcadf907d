"""A frozen space whose own head is a classifier fitted to examples, exactly as `examples=` fits it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from emotune.core.labels import LabelSet
from emotune.spaces.heads.classifier import Classifier
from emotune.spaces.space import Head, Space

USER_HEAD = "own"  # the name under which a space saves the head of the user's labels


@dataclass(frozen=True, kw_only=True)
class ClassifierHead(Head):
    """A head that delegates to `classifier`. It is not linear, so `weight` and `bias` are empty."""

    classifier: Classifier
    label_indices: Sequence[int]  # the index in `classifier.labels` of each of `labels`

    def compute_logits(self, vectors: np.ndarray) -> np.ndarray:
        return np.log(self(vectors).clip(1e-12))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self.classifier(vectors)[:, self.label_indices]


class FittedSpace(Space):
    def find_head(self, labels: LabelSet) -> Head | None:
        head = self.heads[USER_HEAD]
        assert isinstance(head, ClassifierHead)
        if labels.keys() == head.classifier.labels.keys():
            return _create_head(head.classifier, labels)
        return super().find_head(labels)


def create_fitted_space(classifier: Classifier) -> Space:
    """Return the space of `classifier`, with `classifier` as its own head."""
    space = classifier.space
    fitted_space = FittedSpace(**{field.name: getattr(space, field.name) for field in fields(space)})
    fitted_space.heads = {**space.heads, USER_HEAD: _create_head(classifier, classifier.labels)}
    return fitted_space


def _create_head(classifier: Classifier, labels: LabelSet) -> ClassifierHead:
    assert classifier.fitted
    indices = [index for name in labels.names if (index := classifier.labels.find_index(name)) is not None]
    return ClassifierHead(
        labels.names,
        weight=np.empty((len(labels), 0)),
        bias=np.empty(0),
        thresholds=classifier.fitted["thresholds"][indices],
        carry=classifier.context_parameters[indices],
        classifier=classifier,
        label_indices=indices,
    )
