"""Targets from a teacher space's probabilities and vectors, and from the untuned MiniLM's vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emotune.core.hub import SEMANTIC_MODEL
from emotune.spaces.loading import load_space, resolve_space_directory
from emotune.spaces.serialization import read_heads
from emotune.spaces.space import Space
from emotune.text.normalization import NORMALIZERS
from emotune.training.initialization import fit_linear_head
from emotune.training.loop import TrainingDataset
from emotune.training.network import Network, TrainingTask
from recipes.vector_cache import encode_with_cache
from recipes.version2.corpus import REPLAYED_SOURCES, Example

_TEACHER_WEIGHT = 0.5
_TEACHER_VECTOR_WEIGHT = 3
_REGRESSION_ROW_COUNT = 6000


class Distiller:
    """Adds targets to `dataset`, and heads for them to `network`, which was loaded from `base`."""

    def __init__(self, network: Network, dataset: TrainingDataset, base: str, cache_directory: Path) -> None:
        self.network, self.dataset, self.cache_directory = network, dataset, cache_directory
        self.base = load_space(base)

    def add_semantic_target(self, weight: float) -> None:
        """Regress on the untuned MiniLM's vector, which preserves transfer to labels that no head has."""
        texts = list(map(NORMALIZERS[self.network.normalization], self.dataset.texts))
        self._add_vector_task("meaning", self._encode_texts(load_space(SEMANTIC_MODEL), texts), weight)

    def add_teacher_targets(self, name: str, examples: Sequence[Example]) -> None:
        """Mix the probabilities of the space `name` into the targets, and regress on its vectors.

        A version 1 teacher misreads customers' texts, so it labels only `REPLAYED_SOURCES`, and its `support`
        head only the rows that have a gold `support` target.
        """
        teacher, heads = load_space(name), read_heads(resolve_space_directory(name))
        is_version_2 = "valence" in heads
        indices = np.flatnonzero([is_version_2 or example.source in REPLAYED_SOURCES for example in examples])
        vectors = self._encode_texts(teacher, [self.dataset.texts[index] for index in indices])
        probabilities = {head_name: head(vectors) for head_name, head in heads.items()}
        probabilities["goemotions_multi"] = heads["goemotions"].compute_multi_label_probabilities(vectors)
        for head_name, values in probabilities.items():
            gold = self.dataset.targets[head_name][indices]
            if is_version_2 or head_name != "support":
                gold = np.where(np.isnan(gold), values, gold)
            self.dataset.targets[head_name][indices] = gold + _TEACHER_WEIGHT * (values - gold)
        if teacher.identity != self.base.identity:
            centred_vectors = np.full((len(examples), vectors.shape[1]), np.nan, np.float32)
            centred_vectors[indices] = vectors - vectors.mean(axis=0)
            self._add_vector_task("teacher", centred_vectors, _TEACHER_VECTOR_WEIGHT)

    def _add_vector_task(self, name: str, vectors: np.ndarray, weight: float) -> None:
        """Initialize the head by regression, since a random head's gradient would damage the encoder."""
        indices = np.flatnonzero(~np.isnan(vectors[:, 0]))
        indices = indices[:: max(1, len(indices) // _REGRESSION_ROW_COUNT)]
        base_vectors = self._encode_texts(self.base, [self.dataset.texts[index] for index in indices])
        # Scaled to the base's vectors, so that the head's weights are large relative to its learning rate.
        scale = base_vectors.std(axis=0).mean() / vectors[indices].std(axis=0).mean()
        self.network.add_task(TrainingTask(name, "vector", vectors.shape[1], weight=weight))
        self.network.initialize_head(name, *fit_linear_head(base_vectors, scale * vectors[indices]))
        self.dataset.targets[name] = vectors

    def _encode_texts(self, space: Space, texts: list[str]) -> np.ndarray:
        """Encode whole texts, as the network does, without the removal of greetings and filler."""
        return encode_with_cache(
            self.cache_directory, space.identity, list(map(space.normalize, texts)), space.encoder
        )
