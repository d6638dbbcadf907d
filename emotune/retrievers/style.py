"""The support-style retriever: similar messages, among those whose replies have a given style."""

from collections.abc import Sequence
from functools import cached_property, partial

import dspy
import numpy as np

from emotune.compat.dspy import call_with_callbacks
from emotune.core.errors import InputError
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.records import Row, RowSource
from emotune.data.source import read_rows
from emotune.retrievers.bank import create_reloading_property
from emotune.retrievers.demo import Demo
from emotune.retrievers.pool import Pool, Styles, normalize_wording
from emotune.retrievers.reply_features import predict_emotion_soft_labels, predict_style_probabilities
from emotune.retrievers.stored_pool import StoredPool
from emotune.retrievers.stores.resolution import StoreLike, resolve_store
from emotune.retrievers.vector_index import VectorIndex
from emotune.signatures.reply import STYLES
from emotune.spaces.loading import load_space

STYLE_CHOICES = ("emotional", "informational", "all")


class StyleRetriever:
    """Retrieves semantically similar past messages whose replies have one style. It calls no LM.

    Args:
        examples: Messages with their replies, as a path, a DataFrame or an iterable of rows. The encoder
            predicts any missing style. The default is the store's examples, or else the starter examples.
        style: "emotional", "informational" or "all".
        k: The number of examples to return.
        store: A store that holds the examples, or that `examples` are added to.
    """

    pool: Pool = create_reloading_property("pool")

    def __init__(
        self,
        examples: RowSource | None = None,
        style: str = "all",
        k: int = 5,
        *,
        store: StoreLike | None = None,
    ) -> None:
        if style not in STYLE_CHOICES or not isinstance(k, int) or k < 0:
            raise InputError(
                f"Expected a style of {', '.join(STYLE_CHOICES)} and k of 0 or more, "
                f"but got style={style!r}, k={k!r}."
            )
        self.style, self.k = style, k
        self.pool = Pool(examples) if store is None else StoredPool.open(resolve_store(store), examples)

    def __repr__(self) -> str:
        pool = vars(self)["pool"]  # the property could read the store
        return f"{type(self).__name__}(examples={pool.total_count}, style={self.style!r}, k={self.k})"

    def __call__(self, text: str, k: int | None = None) -> list[dspy.Example]:
        """Return the examples nearest to `text`, nearest first.

        Each has a masked `text` and `reply`, the reply's `style`, and the message's emotions as `soft_label`.

        Args:
            text: The customer's message.
            k: The number of examples, instead of the retriever's `k`.
        """
        k = self.k if k is None else k
        return call_with_callbacks(self, partial(self._retrieve, text, k), text=text, k=k)

    def _retrieve(self, text: str, k: int) -> list[dspy.Example]:
        rows = read_rows([{"text": text}])  # applies the same cleaning as to the examples
        key_groups = self.search(rows, [self.style], k, self._pool_styles)
        return self.build_examples(key_groups, self._pool_styles)[0]

    def search(
        self, rows: Sequence[Row], target_styles: Sequence[str], k: int, pool_styles: Styles
    ) -> list[list[int]]:
        """Return, for each of `rows`, the keys of its `k` nearest examples in its target style."""
        find_keys = partial(self._find_keys, rows, target_styles, k, pool_styles)
        texts = [row.text for row in rows]
        return call_with_callbacks(self, find_keys, texts=texts, k=k, styles=target_styles)

    def _find_keys(
        self, rows: Sequence[Row], target_styles: Sequence[str], k: int, pool_styles: Styles
    ) -> list[list[int]]:
        if not (k and rows):
            return [[] for _ in rows]
        index = self.pool.get_index(pool_styles)
        vectors = load_space(SEMANTIC_MODEL).encode([row.text for row in rows])
        return [
            self._search_row(k, index, vector, style, row, pool_styles)
            for row, vector, style in zip(rows, vectors, target_styles, strict=True)
        ]

    def build_examples(self, key_groups: list[list[int]], pool_styles: Styles) -> list[list[dspy.Example]]:
        entries = list(self.pool.get_entries(sorted(set().union(*key_groups)), pool_styles))
        soft_labels = predict_emotion_soft_labels([entry.row.text for entry in entries])
        examples = {}
        for entry, soft_label in zip(entries, soft_labels, strict=True):
            text, reply = entry.masked_pair
            example = Demo(text=text, reply=reply, style=entry.style, soft_label=soft_label)
            examples[entry.key] = example.with_inputs("text")
        return [[examples[key] for key in keys if key in examples] for keys in key_groups]

    def _search_row(
        self, k: int, index: VectorIndex, vector: np.ndarray, style: str, row: Row, pool_styles: Styles
    ) -> list[int]:
        """Exclude the message and conversation of `row`, and examples that repeat an opening sentence."""
        keys_by_opening: dict[str, int] = {}
        message, conversation = self.pool.get_origin(row)
        for limit in self.pool.search_limits:
            [keys] = index.nearest(vector[None], limit, style=None if style == "all" else style)
            for entry in self.pool.get_entries(keys, pool_styles):
                if entry.origin[0] != message and not (conversation and entry.origin[1] == conversation):
                    keys_by_opening.setdefault(normalize_wording(entry.opening), entry.key)
                if len(keys_by_opening) == k:
                    return list(keys_by_opening.values())
            if len(keys) < limit:
                break
        return list(keys_by_opening.values())

    @cached_property
    def _pool_styles(self) -> Styles:
        """Each reply's explicit style, or else the encoder's prediction."""
        explicit_styles = self.pool.explicit_styles
        if all(explicit_styles):
            return explicit_styles
        predictions = predict_style_probabilities(self.pool.openings).argmax(axis=1)
        return [style or STYLES[index] for style, index in zip(explicit_styles, predictions, strict=True)]
