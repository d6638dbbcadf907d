"""Labelled examples in one space: their vectors, the head fitted to them, and their soft labels."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple, Self

import dspy
import numpy as np

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import LabelSet
from emotune.core.records import Row
from emotune.core.storage import compute_fingerprint
from emotune.retrievers.array_cache import METHOD_VERSION, get_or_compute_arrays, get_or_encode_vectors
from emotune.retrievers.cached_space import CachedSpace
from emotune.retrievers.demo import Demo
from emotune.retrievers.head_fitting import LabelledRows, fit_bank_head
from emotune.retrievers.soft_labels import compute_soft_label
from emotune.retrievers.vector_index import ExactIndex, VectorIndex
from emotune.spaces.heads.classifier import Classifier, FittedArrays
from emotune.spaces.heads.zero_shot import has_descriptive_text
from emotune.spaces.space import Space, compute_checksums, normalize_vectors

type LabelledTexts = dict[int, tuple[str, int]]  # an example's key -> its text and its gold label's index

MAX_SLOW_EXAMPLES = 320  # the size of the sample that a language model reads


class LMOutputs(NamedTuple):
    """The embedded LM's scores and hidden state for some examples, under one prompt."""

    prompt_fingerprint: str
    outputs_by_text: dict[str, np.ndarray]


class Bank:
    """One example for each distinct text of `rows`. An example's key is its index in `texts`.

    If `is_starter`, the rows are the package's starter examples, which an LM sees but no head is fitted to.
    In a slow space, `texts` is a balanced sample of at most `MAX_SLOW_EXAMPLES`, out of `total_count`.
    The other examples then have higher keys, and only a search in another space finds them.
    `has_explicit_labels` means that the user chose `labels`. `cache_vectors` memoizes every encoded text.
    """

    is_stored = False  # True for a `StoredBank`
    lm_outputs: LMOutputs | None = None  # set by a program, and saved with it

    def __init__(
        self,
        rows: Iterable[Row],
        labels: LabelSet,
        space: Space,
        is_starter: bool = False,
        has_explicit_labels: bool = True,
        cache_vectors: bool = False,
    ) -> None:
        self.labels, self.has_explicit_labels = labels, has_explicit_labels
        self.is_starter, self.cache_vectors = is_starter, cache_vectors
        self.space = CachedSpace(space) if cache_vectors else space
        self.rows = list(rows)
        self.votes: dict[str, Counter[int]] = {}
        self._labelled_rows: LabelledRows = []
        for row in self.rows:
            label_indexes = [index for name in row.labels if (index := labels.find_index(name)) is not None]
            if label_indexes and row.text.strip():
                self.votes.setdefault(row.text.strip(), Counter()).update(label_indexes)
                self._labelled_rows.append((row, label_indexes))
        self.unlabelled_count = len(self.rows) - len(self._labelled_rows)
        self.total_count, self._all_votes = len(self.votes), self.votes
        if space.is_slow and len(self.votes) > MAX_SLOW_EXAMPLES:
            self.votes = {text: self.votes[text] for text in self._sample_balanced_texts(MAX_SLOW_EXAMPLES)}
        self.texts = list(self.votes)
        self._all_texts = self.texts + [text for text in self._all_votes if text not in self.votes]
        self.text_keys = {text: key for key, text in enumerate(self._all_texts)}
        self._banks_by_space = {space: self, self.space: self}

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        sizes = f"examples={self.total_count}, labels={len(self.labels)}"
        return f"{type(self).__name__}({sizes}, space={self.space.name!r})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # optimizers copy programs many times

    def convert_to_space(self, space: Space) -> Bank:
        """Return the bank of the same examples in `space`. It is created once, and then shared."""
        if space not in self._banks_by_space:
            bank = self._copy_to_space(space)
            self._banks_by_space |= bank._banks_by_space
            bank._banks_by_space = self._banks_by_space
        return self._banks_by_space[space]

    def _copy_to_space(self, space: Space) -> Bank:
        return Bank(
            self.rows, self.labels, space, self.is_starter, self.has_explicit_labels, self.cache_vectors
        )

    def convert_keys(self, key_groups: list[list[int]], source: Bank) -> list[list[int]]:
        """Return the keys of the examples that a search found in `source`, this bank in another space."""
        if source is self or self.is_stored:  # a store's keys are the same in every space
            return key_groups
        return [[self.text_keys[source._all_texts[key]] for key in keys] for keys in key_groups]

    def reload_if_changed(self) -> Bank:
        return self

    @cached_property
    def identity(self) -> str:
        unsampled = [(text, self._all_votes[text]) for text in self._all_texts[len(self) :]]
        return compute_fingerprint(self._content_fingerprint, self.space.identity, METHOD_VERSION, *unsampled)

    @cached_property
    def _content_fingerprint(self) -> str:
        turns = [
            (row.text, row.speaker, row.context, gold) for row, gold in self._labelled_rows if row.context
        ]
        labels = list(map(astuple, self.labels))
        return compute_fingerprint(self.space.name, labels, self.votes, turns, self.is_starter)

    @cached_property
    def vectors(self) -> np.ndarray:
        if self.is_starter:
            return self.space.encode_constants(self.texts)
        return get_or_encode_vectors(self.texts, self.space, f"vectors of {self._describe_examples()}")

    @cached_property
    def unit_vectors(self) -> np.ndarray:
        return normalize_vectors(self.vectors)

    def get_index(self) -> VectorIndex:
        return self._exact_index

    @cached_property
    def _exact_index(self) -> ExactIndex:
        names, keys = self.labels.names, range(len(self))
        return ExactIndex(self.unit_vectors, lambda: ((names[self.get_gold_label(key)], "") for key in keys))

    @cached_property
    def prior_classifier(self) -> Classifier:
        """The space's classifier for the labels, which ignores the examples."""
        return Classifier(self.space, self.labels)

    @cached_property
    def classifier(self) -> Classifier:
        if self.is_starter:
            return self.prior_classifier
        description = f"a head fitted to {self._describe_examples()}"
        fitted = get_or_compute_arrays(
            self._content_fingerprint, self.texts, self.space, description, self._fit_head
        )
        return Classifier(self.space, self.labels, fitted) if fitted else self.prior_classifier

    def _fit_head(self) -> FittedArrays:
        targets = self.build_targets()
        context_rows = [] if self.space.is_slow else self._labelled_rows  # each has many earlier turns
        return fit_bank_head(self.prior_classifier, self.texts, targets, lambda: self.vectors, context_rows)

    def _describe_examples(self) -> str:
        return f"{len(self):,} examples of {len(self.labels)} labels in the space {self.space.name}"

    def get_labelled_rows(self) -> list[Row]:
        """Return the rows that have a text and labels, with the labels spelled as in `self.labels`."""
        get_name = self.labels.names.__getitem__
        return [replace(row, labels=tuple(map(get_name, gold))) for row, gold in self._labelled_rows]

    def sample_balanced_rows(self, count: int) -> list[Row]:
        """Return at most `count` rows with distinct texts, and as many of each label as possible."""
        rows_by_text = {row.text.strip(): row for row in reversed(self.get_labelled_rows())}
        return [rows_by_text[text] for text in self._sample_balanced_texts(count)]

    def _sample_balanced_texts(self, count: int) -> list[str]:
        """Select round-robin by label, in the order of a hash, so that a new example changes little."""
        texts_by_label = defaultdict(list)
        for _, text in sorted(zip(compute_checksums(self.votes).tolist(), self.votes, strict=True)):
            texts_by_label[self.votes[text].most_common(1)[0][0]].append(text)
        return list(islice(filter(None, chain.from_iterable(zip_longest(*texts_by_label.values()))), count))

    def get_gold_label(self, key: int) -> int:
        return self._all_votes[self._all_texts[key]].most_common(1)[0][0]

    def find_keys(self, text: str) -> set[int]:
        return set() if (key := self.text_keys.get(text.strip())) is None else {key}

    def has_texts(self, texts: list[str]) -> list[bool]:
        """Return whether each of `texts` is an example, regardless of case and white space."""
        return [_normalize_for_matching(text) in self._normalized_texts for text in texts]

    @cached_property
    def _normalized_texts(self) -> frozenset[str]:
        return frozenset(map(_normalize_for_matching, self.texts))

    def iterate_key_batches(self) -> Iterator[Sequence[int]]:
        yield range(len(self))

    def get_labelled_texts(self, keys: list[int]) -> LabelledTexts:
        return {key: (self._all_texts[key], self.get_gold_label(key)) for key in keys}

    def get_vectors(self, labelled_texts: LabelledTexts) -> np.ndarray:
        keys = np.fromiter(labelled_texts, int)
        vectors, is_unsampled = self.vectors[keys.clip(max=len(self) - 1)], keys >= len(self)
        if is_unsampled.any():
            vectors[is_unsampled] = self.space.encode([self._all_texts[key] for key in keys[is_unsampled]])
        return vectors

    def sample_keys(self, label_indexes: Iterable[int], text: str) -> list[int]:
        """Return a random example of each label that has any. `text` is the seed, and is never selected."""
        rng, query_key = random.Random(ascii(text)), self.text_keys.get(text.strip())
        groups = map(self._keys_by_label.__getitem__, label_indexes)
        samples = (rng.sample(keys, min(2, len(keys))) for keys in groups)
        return [others[0] for keys in samples if (others := [key for key in keys if key != query_key])]

    @cached_property
    def _keys_by_label(self) -> dict[int, list[int]]:
        keys_by_label = defaultdict(list)
        for key in range(len(self)):
            keys_by_label[self.get_gold_label(key)].append(key)
        return keys_by_label

    def build_targets(self) -> np.ndarray:
        """Return a row for each text: the distribution of its votes over the labels."""
        targets = np.zeros((len(self), len(self.labels)), np.float32)
        for target, votes in zip(targets, self.votes.values(), strict=True):
            target[list(votes)] = np.array(list(votes.values())) / votes.total()
        return targets

    def validate_label_meanings(self, fitted: bool) -> None:
        """Reject labels with neither descriptive text nor, if a head is `fitted`, examples to define them."""
        indexes_with_examples = set().union(*self.votes.values()) if fitted else set()
        undefined_names = [
            label.name
            for index, label in enumerate(self.labels)
            if index not in indexes_with_examples and not has_descriptive_text(label)
        ]
        if undefined_names and not self.prior_classifier.head:
            paper_fix = f"omit {format_argument('paper')}, since paper mode fits no head to the examples"
            fix = f"include them in {format_argument('examples')}" if fitted else paper_fix
            raise InputError(
                f"The labels {', '.join(undefined_names[:5])} do not say what they mean. "
                f"Describe them in a YAML file for {format_argument('labels')}, or {fix}."
            )

    def build_examples(
        self, key_groups: Sequence[Sequence[int]], classifier: Classifier, k1: int, alpha: float
    ) -> list[list[dspy.Example]]:
        """Return the examples for each of `key_groups`, with soft labels from `classifier`."""
        labelled_texts, names = self.get_labelled_texts(sorted(set().union(*key_groups))), self.labels.names
        probabilities: dict[int, dict[str, float]] = defaultdict(dict)
        if labelled_texts and k1 and alpha:
            rows = classifier(self.get_vectors(labelled_texts)).tolist()
            for key, row in zip(labelled_texts, rows, strict=True):
                probabilities[key] = dict(zip(names, row, strict=True))
        examples = {}
        for key, (text, gold) in labelled_texts.items():
            soft_label = compute_soft_label(probabilities[key], names[gold], k1, alpha)
            examples[key] = Demo(text=text, label=names[gold], soft_label=soft_label).with_inputs("text")
        return [[examples[key] for key in keys if key in examples] for keys in key_groups]


def _normalize_for_matching(text: str) -> str:
    return "".join(text.casefold().split())


def create_reloading_property(name: str) -> Any:
    """Return a property for a bank or a pool, which reloads it after this process has changed its store."""
    return property(
        lambda owner: vars(owner)[name].reload_if_changed(),
        lambda owner, value: vars(owner).update({name: value}),
    )
