"""The valence of each of a user's labels, from negative to positive."""

from collections.abc import Mapping, Sequence

from emotune.core.labels import LabelSet, load_preset
from emotune.spaces.heads.classifier import Classifier
from emotune.spaces.heads.zero_shot import list_label_terms
from emotune.spaces.loading import load_space

_MAX_EXAMPLES = 50


def compute_valences(labels: LabelSet, examples: Mapping[int, Sequence[str]]) -> dict[str, float]:
    """Return the sentiment of each label's name, from -1 to 1.

    A code such as `3` is scored by its description, and by its texts in `examples`, keyed by label index.
    """
    classifier = Classifier(load_space("mini"), load_preset("sentiment"))
    positive_index, negative_index = map(classifier.labels.names.index, ("positive", "negative"))
    valences = {}
    for index, label in enumerate(labels):
        name_texts = [f"I feel {term}." for term in list_label_terms(label)[:1]]
        texts = name_texts or [*filter(None, [label.description]), *examples.get(index, ())[:_MAX_EXAMPLES]]
        probabilities = classifier(classifier.space.encode(texts)).mean(axis=0)
        valences[label.name] = float(probabilities[positive_index] - probabilities[negative_index])
    return valences
