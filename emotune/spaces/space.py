"""An emotion space: an encoder, and the heads that were trained with it."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, compress, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from emotune.core.cache import get_or_build_entry
from emotune.core.labels import LabelSet, normalize_label
from emotune.core.progress import show_progress
from emotune.core.starter_rows import starter_rows
from emotune.core.storage import compute_fingerprint
from emotune.spaces.encoders.encoder import Encoder
from emotune.spaces.filler_detection import can_be_filler
from emotune.text import passages

LONG_TEXT_CHARACTERS = 320
DEFAULT_HOSTILE_NAME_THRESHOLD = 0.015
_LOW_SALIENCE, _HIGH_SALIENCE = 0.33, 0.7  # fractions of the highest salience in a text
_BATCH_CHARACTERS = 500_000
_BATCH_SIZE, _SLOW_BATCH_SIZE = 2048, 16


def softmax(logits: np.ndarray) -> np.ndarray:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def list_reference_texts() -> list[str]:
    return [row.text for row in starter_rows("goemotions")[::2]]


def compute_checksums(texts: Iterable[str]) -> np.ndarray:
    return np.array([zlib.crc32(text.encode("utf-8", "replace")) for text in texts], np.uint32)


def compute_pair_checksums(texts: Sequence[str], labels: Sequence[str], targets: np.ndarray) -> np.ndarray:
    """Return a checksum for each pair of text and label that is positive in `targets`."""
    pairs = np.argwhere(targets > 0).tolist()
    return compute_checksums(f"{texts[row]}\t{normalize_label(labels[column])}" for row, column in pairs)


@dataclass(frozen=True)
class Head:
    """A linear head. The names of its arrays are keys in saved spaces."""

    labels: Sequence[str]
    weight: np.ndarray  # (labels, width)
    bias: np.ndarray
    thresholds: np.ndarray | None = None  # for the multi-label probabilities, if tuned
    multi_weight: np.ndarray | None = None  # a second layer, with an independent sigmoid for each label
    multi_bias: np.ndarray | None = None
    carry: np.ndarray | None = None  # the parameters of context weighting, if trained on conversations

    def get_arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def compute_logits(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.weight.T + self.bias

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return softmax(self.compute_logits(vectors))

    def compute_multi_label_probabilities(self, vectors: np.ndarray) -> np.ndarray:
        if self.multi_weight is None:
            return self(vectors)
        return 1 / (1 + np.exp(-(vectors @ self.multi_weight.T + self.multi_bias)))


@dataclass(eq=False)
class Space:
    name: str
    identity: str  # changes with the weights
    encoder: Encoder
    heads: dict[str, Head] = field(default_factory=dict)
    role_head: Head | None = None  # classifies a text as filler, complaint or other
    english_only: bool = False
    normalize: Callable[[str], str] = str
    # Of each training text, both alone and paired with its labels.
    training_checksums: np.ndarray = field(default_factory=lambda: compute_checksums([]))
    hostile_name_threshold: float = DEFAULT_HOSTILE_NAME_THRESHOLD  # bounds P(complaint) for real names
    is_slow: bool = False  # whether it reads only a few texts a second

    def __repr__(self) -> str:
        return f"Space({self.name!r}, width={self.encoder.width})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # optimizers copy programs many times

    @cached_property
    def mean_vector(self) -> np.ndarray:
        """The vector of an average text. Cosines are more informative after it is subtracted."""
        return self.encode_constants(list_reference_texts()).mean(axis=0)

    def find_head(self, labels: LabelSet) -> Head | None:
        """Return the head that was trained on exactly `labels`, permuted to their order, or None."""
        for head in self.heads.values():
            indexes = [labels.find_index(name) for name in head.labels]
            if len(indexes) == len(labels) and set(indexes) == set(range(len(labels))):
                order = np.argsort(np.array(indexes))
                return Head(labels.names, **{name: array[order] for name, array in head.get_arrays().items()})
        return None

    def compute_features(self, vectors: np.ndarray) -> np.ndarray:
        """Return unit vectors for comparing texts: the centred `vectors`, then each head's probabilities."""
        head_weight = 0.6 / max(1, len(self.heads)) ** 0.5
        head_features = [head_weight * np.sqrt(head(vectors)) for head in self.heads.values()]
        return normalize_vectors(np.hstack([normalize_vectors(vectors - self.mean_vector), *head_features]))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return one vector for each of `texts`, which may have any length, independently of the others."""
        vectors = np.empty((len(texts), self.encoder.width), np.float32)
        start = character_count = 0
        for end, text in enumerate(texts, 1):
            character_count += len(text)
            if character_count > _BATCH_CHARACTERS or end == len(texts):
                vectors[start:end] = self._encode_messages(texts[start:end])
                start, character_count = end, 0
        return vectors

    @property
    def batch_size(self) -> int:
        """The number of texts to encode between progress updates."""
        return _SLOW_BATCH_SIZE if self.is_slow else _BATCH_SIZE

    def encode_with_progress(self, texts: Sequence[str], title: str) -> np.ndarray:
        vectors = np.empty((len(texts), self.encoder.width), np.float32)
        with show_progress(title, len(texts)) as advance:
            for start in range(0, len(texts), self.batch_size):
                batch = texts[start : start + self.batch_size]
                vectors[start : start + len(batch)] = self.encode(batch)
                advance(len(batch))
        return vectors

    def encode_constants(self, texts: Sequence[str]) -> np.ndarray:
        """Encode the package's own texts, or label names. A slow space caches their vectors on disk."""
        if not self.is_slow:
            return self.encode(texts)

        def build_entry(directory: Path) -> str:
            np.save(
                directory / "vectors.npy", self.encode_with_progress(texts, f"Preparing {self.name}, once")
            )
            return f"vectors of {len(texts):,} label names or starter examples in the space {self.name}"

        key = compute_fingerprint(self.identity, texts)
        return np.load(get_or_build_entry("banks", key, None, build_entry) / "vectors.npy")

    def _encode_messages(self, texts: Sequence[str]) -> np.ndarray:
        """Encode `texts` without greetings, and without closing thanks after a complaint or filler."""
        if self.role_head is None:
            return self._encode_bodies(texts)
        texts = self._strip_courtesy([text.strip() for text in texts], passages.strip_greeting)
        bodies = self._strip_courtesy(texts, passages.strip_closing)
        vectors = self._encode_bodies(bodies)
        if closing_indexes := [index for index, body in enumerate(bodies) if body != texts[index]]:
            is_sincere = self._predict_role("other", vectors[closing_indexes]) > 0.5
            sincere_indexes = np.compress(is_sincere, closing_indexes)
            vectors[sincere_indexes] = self._encode_bodies([texts[index] for index in sincere_indexes])
        return vectors

    def _strip_courtesy(self, texts: list[str], strip: Callable[[str], str]) -> list[str]:
        """Apply `strip` to `texts`, except where the removed name is a complaint, as in "Dear Scammers"."""
        stripped = list(map(strip, texts))
        names = {
            index: name
            for index, (text, remainder) in enumerate(zip(texts, stripped, strict=True))
            if remainder != text and (name := passages.extract_name(text.replace(remainder, " ", 1)))
        }
        if names:
            probabilities = self._predict_role("complaint", self._run_encoder(list(names.values())))
            for index in np.compress(probabilities > self.hostile_name_threshold, list(names)):
                stripped[index] = texts[index]
        return stripped

    def _predict_role(self, role: str, vectors: np.ndarray) -> np.ndarray:
        assert self.role_head
        return self.role_head(vectors)[:, self.role_head.labels.index(role)]

    def _encode_bodies(self, texts: Sequence[str]) -> np.ndarray:
        """A text of over `LONG_TEXT_CHARACTERS` gets the length-weighted mean of its windows' vectors."""
        long_indexes = [index for index, text in enumerate(texts) if len(text) > LONG_TEXT_CHARACTERS]
        if not long_indexes:
            return self._run_encoder(texts)
        vectors = np.empty((len(texts), self.encoder.width), np.float32)
        short_indexes = [index for index, text in enumerate(texts) if len(text) <= LONG_TEXT_CHARACTERS]
        vectors[short_indexes] = self._run_encoder([texts[index] for index in short_indexes])
        documents = self._remove_filler([passages.split_sentences(texts[index]) for index in long_indexes])
        groups = list(map(passages.pack_windows, documents))
        window_vectors = self._run_encoder(list(chain(*groups)))
        spans = pairwise(accumulate(map(len, groups), initial=0))
        for index, windows, (start, end) in zip(long_indexes, groups, spans, strict=True):
            weights = [len(window) + 1 for window in windows]
            vectors[index] = np.average(window_vectors[start:end], axis=0, weights=weights)
        return vectors

    def _remove_filler(self, documents: list[list[str]]) -> list[list[str]]:
        """Remove each document's filler sentences, which would dilute its few emotional ones.

        Scoring every sentence doubles the cost, so it is done only where the prefilter's candidates
        include a confirmed filler sentence.
        """
        if self.role_head is None:
            return documents
        salience = self._score_salience(list(filter(can_be_filler, chain(*documents))))
        has_filler = [
            any(salience.get(sentence, 1) < _LOW_SALIENCE for sentence in sentences)
            for sentences in documents
        ]
        sentences_to_score = chain(*compress(documents, has_filler))
        salience |= self._score_salience(
            [sentence for sentence in sentences_to_score if sentence not in salience]
        )
        return [
            _select_salient_sentences(sentences, salience) if should_filter else sentences
            for sentences, should_filter in zip(documents, has_filler, strict=True)
        ]

    def _score_salience(self, sentences: list[str]) -> dict[str, float]:
        scores = 1 - self._predict_role("filler", self._run_encoder(sentences))
        return dict(zip(sentences, scores.tolist(), strict=True))

    def _run_encoder(self, texts: Sequence[str]) -> np.ndarray:
        return self.encoder([self.normalize(text) for text in texts])


def _select_salient_sentences(sentences: list[str], salience: dict[str, float]) -> list[str]:
    """Apply a hysteresis threshold: keep each run above `_LOW_SALIENCE` that reaches `_HIGH_SALIENCE`."""
    scores = np.array([salience[sentence] for sentence in sentences])
    is_candidate = scores >= _LOW_SALIENCE * scores.max()
    run_ids = np.cumsum(~is_candidate)
    salient_run_ids = run_ids[scores >= _HIGH_SALIENCE * scores.max()]
    return list(compress(sentences, is_candidate & np.isin(run_ids, salient_run_ids)))
