"""Retrievers that return the labelled examples nearest to a text, for use in any DSPy module."""

from collections.abc import Sequence
from functools import partial

import dspy
import numpy as np

from emotune.compat.dspy import call_with_callbacks
from emotune.core.errors import InputError
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.labels import LabelSource
from emotune.core.records import RowSource
from emotune.data.source import read_rows
from emotune.retrievers.bank import Bank, create_reloading_property
from emotune.retrievers.examples import open_bank
from emotune.retrievers.stores.resolution import StoreLike
from emotune.spaces.loading import SpaceName


class Retriever:
    """Retrieves the examples whose vectors have the highest cosine similarity to a text's."""

    default_space: SpaceName | None = None  # the store's, or else mini
    bank: Bank = create_reloading_property("bank")

    def __init__(
        self,
        examples: RowSource | Bank | None = None,
        space: SpaceName | None = None,
        k: int = 5,
        *,
        labels: LabelSource | None = None,
        k1: int = 5,
        alpha: float = 0.2,
        store: StoreLike | None = None,
    ) -> None:
        """Create a retriever.

        Args:
            examples: Labelled texts, as a path, a DataFrame or an iterable of rows. The default is the
                store's examples, or else the starter examples.
            space: The name or directory of the space to search in. The default is the semantic space for a
                `SemanticRetriever`, and otherwise the store's space or `mini`.
            k: The number of examples to return.
            labels: A preset's name, a YAML file, a list of names, or a mapping from name to description.
                The default is the examples' labels.
            k1: The number of predicted labels in each soft label.
            alpha: The weight of the predicted labels in each soft label, from 0 to 1.
            store: A store that holds the examples, or that `examples` are added to.
        """
        if k < 0 or k1 < 0 or not 0 <= alpha <= 1:
            raise InputError(
                f"Expected k and k1 of 0 or more and alpha from 0 to 1, "
                f"but got k={k}, k1={k1}, alpha={alpha}."
            )
        self.k, self.k1, self.alpha = k, k1, alpha
        self.bank = open_bank(examples, labels, space or self.default_space, store=store)

    def __repr__(self) -> str:
        bank = vars(self)["bank"]  # the property could read the store
        sizes = f"examples={bank.total_count}, labels={len(bank.labels)}"
        return f"{type(self).__name__}({sizes}, space={bank.space.name!r}, k={self.k})"

    def __call__(self, text: str, k: int | None = None, *, label: str | None = None) -> list[dspy.Example]:
        """Return the examples nearest to `text`, nearest first, with `text`, `label` and `soft_label`.

        Args:
            text: The query. An example with the same text is never returned.
            k: The number of examples, instead of the retriever's `k`.
            label: Restricts the search to the examples with this gold label.
        """
        k = self.k if k is None else k
        return call_with_callbacks(self, partial(self._retrieve, text, k, label), text=text, k=k, label=label)

    def _retrieve(self, text: str, k: int, label: str | None) -> list[dspy.Example]:
        [row], bank = read_rows([{"text": text}]), self.bank  # applies the same cleaning as to the examples
        key_groups = self.search([row.text], k, label=label)
        return bank.build_examples(key_groups, bank.classifier, self.k1, self.alpha)[0]

    def search(
        self, texts: Sequence[str], k: int, vectors: np.ndarray | None = None, *, label: str | None = None
    ) -> list[list[int]]:
        """Return the keys of each text's `k` nearest examples. `vectors` avoids encoding `texts` again."""
        find_keys = partial(self._find_keys, texts, k, vectors, label)
        return call_with_callbacks(self, find_keys, texts=texts, k=k, label=label)

    def _find_keys(
        self, texts: Sequence[str], k: int, vectors: np.ndarray | None, label: str | None
    ) -> list[list[int]]:
        bank = self.bank
        if label is not None and bank.labels.find_index(label) is None:
            raise InputError(
                f"There is no label {label!r}. Set label to one of {', '.join(bank.labels.names[:40])}."
            )
        if not (k and texts and len(bank)):
            return [[] for _ in texts]
        vectors = bank.space.encode(texts) if vectors is None else vectors
        key_groups = bank.get_index().nearest(vectors, k + 1, label)
        return [
            [key for key in keys if key not in query_keys][:k]
            for query_keys, keys in zip(map(bank.find_keys, texts), key_groups, strict=True)
        ]


class EmotionRetriever(Retriever):
    """Retrieves examples with a similar emotion, regardless of topic. `__init__` lists the arguments."""


class SemanticRetriever(Retriever):
    """Retrieves examples on a similar topic, with an encoder that was not tuned on emotion.

    `__init__` lists the arguments.
    """

    default_space = SEMANTIC_MODEL
