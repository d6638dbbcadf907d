"""An example selector that retrieves emotionally similar examples with soft labels, as E-ICL does."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import dspy
import numpy as np
from langchain_core.example_selectors import BaseExampleSelector
from langchain_core.vectorstores import VectorStore

from emotune.core.errors import InputError
from emotune.core.labels import LabelSet, LabelSource
from emotune.core.records import Row, RowSource
from emotune.data.source import ReadOptions, read_rows
from emotune.integrations.langchain.inputs import convert_input
from emotune.integrations.langchain.retrieval import validate_k
from emotune.lm.prompts.emotion import MIN_SOFT_LABEL_WEIGHT
from emotune.retrievers.bank import Bank
from emotune.retrievers.nearest import EmotionRetriever, Retriever
from emotune.retrievers.stores.store import Store
from emotune.retrievers.style import StyleRetriever
from emotune.spaces.loading import SpaceName
from emotune.spaces.space import normalize_vectors


class EmotuneExampleSelector(BaseExampleSelector):
    """Selects dicts with `text`, `label`, `soft_label` and the example's original keys, nearest first.

    Args:
        examples: Labelled rows, or one of emotune's retrievers. A retriever excludes the last five arguments.
        k: The number of examples to select. The default is the retriever's.
        input_key: The prompt variable that holds the text, if it has no conventional name.
        escape_braces: Whether to double braces, since `FewShotPromptTemplate` formats its examples twice.
        space: The space to search in.
        labels: The label set. The default is the labels of `examples`.
        k1: The number of predicted labels in each soft label. The default is `EmotionRetriever`'s.
        alpha: The weight of those predicted labels. The default is `EmotionRetriever`'s.
        store: A store that holds the examples, or that is filled with them.
    """

    def __init__(
        self,
        examples: RowSource | Retriever | StyleRetriever | None = None,
        k: int | None = None,
        *,
        input_key: str | None = None,
        escape_braces: bool = True,
        space: SpaceName | None = None,
        labels: LabelSource | None = None,
        k1: int | None = None,
        alpha: float | None = None,
        store: Store | VectorStore | None = None,
    ) -> None:
        arguments = {"space": space, "labels": labels, "k1": k1, "alpha": alpha, "store": store}
        retriever_arguments: dict[str, Any] = {
            name: value for name, value in arguments.items() if value is not None
        }
        self.k, self.input_key, self.escape_braces = validate_k(k), input_key, escape_braces
        self._original_examples: dict[str, Mapping[str, Any]] = {}
        self._added_examples: dict[str, dspy.Example] = {}
        self._added_vectors: dict[str, np.ndarray] = {}
        self._added_matrix: tuple[list[str], np.ndarray] | None = None
        self._lock = threading.Lock()
        if isinstance(examples, list | tuple) and all(isinstance(example, Mapping) for example in examples):
            rows = _read_examples(examples)
            self._original_examples = {
                row.text.strip(): example for row, example in zip(rows[::-1], examples[::-1], strict=True)
            }
            examples = rows
        if not isinstance(examples, Retriever | StyleRetriever):
            examples = EmotionRetriever(examples, **retriever_arguments)
        elif retriever_arguments:
            raise InputError(
                f"examples is a retriever, so pass {min(retriever_arguments)} to that retriever instead."
            )
        self.retriever = examples

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.retriever!r}, k={self.k})"

    def select_examples(self, input_variables: Mapping[str, Any]) -> list[dict[str, Any]]:
        text, k = self._get_query_text(input_variables), self.retriever.k if self.k is None else self.k
        examples = self._search_with_added(text, k) if self._added_examples else self.retriever(text, k)
        return list(map(self._format_example, examples))

    def add_example(self, example: Mapping[str, Any]) -> None:
        """Add `example`, or relabel its text if present. Only that text is encoded; no head is refitted."""
        if isinstance(self.retriever, StyleRetriever):
            raise InputError("add_example does not support a StyleRetriever. Create a new retriever.")
        [row], bank = _read_examples([example]), self.retriever.bank
        if row.aside:
            raise InputError(f"Expected a customer's message as the example, got: {row.aside}.")
        if not (row.text and row.labels):
            raise InputError("An example needs both a text and a label.")
        is_known_label = bank.labels.find_index(row.labels[0]) is not None
        if bank.has_explicit_labels and not is_known_label:
            raise InputError(f"The label {row.labels[0]} is not in the label set. Add it to labels.")
        # A starter bank writes no cache entry. The head has no probability for an unseen label, so k1 is 0.
        single_row_bank = Bank(
            [row], bank.labels if is_known_label else LabelSet(row.labels), bank.space, is_starter=True
        )
        [[soft_example]] = single_row_bank.build_examples(
            [[0]], bank.classifier, self.retriever.k1 * is_known_label, self.retriever.alpha
        )
        with self._lock:
            self._original_examples[soft_example.text], self._added_examples[soft_example.text] = (
                example,
                soft_example,
            )
            self._added_vectors[soft_example.text], self._added_matrix = single_row_bank.unit_vectors[0], None

    def _search_with_added(self, text: str, k: int) -> list[dspy.Example]:
        """Return the `k` examples nearest to `text`, among the bank's and the added ones."""
        retriever = self.retriever
        assert isinstance(retriever, Retriever)  # `add_example` rejects a StyleRetriever
        [row], bank = read_rows([{"text": text}]), retriever.bank
        [query] = bank.space.encode([row.text])
        groups = retriever.search([row.text], k, query[None])
        [examples] = bank.build_examples(groups, bank.classifier, retriever.k1, retriever.alpha)
        labelled_texts = bank.get_labelled_texts(*groups)
        retrieved = {example.text: example for example in examples}
        similarities = dict(
            zip(
                (text for text, _ in labelled_texts.values()),
                normalize_vectors(bank.get_vectors(labelled_texts)) @ query,
                strict=True,
            )
        )
        with self._lock:
            self._added_matrix = self._added_matrix or (
                list(self._added_vectors),
                np.array([*self._added_vectors.values()]),
            )
            texts, scores = self._added_matrix[0], self._added_matrix[1] @ query
        similarities |= {
            texts[index]: scores[index] for index in np.argsort(-scores)[: k + 1] if texts[index] != row.text
        }
        nearest = sorted(similarities, key=similarities.__getitem__, reverse=True)[:k]
        return [
            self._added_examples[text] if text in self._added_examples else retrieved[text]
            for text in nearest
        ]

    def _get_query_text(self, variables: Mapping[str, Any]) -> str:
        if self.input_key and self.input_key not in variables:
            raise InputError(f"The prompt has no variable {self.input_key!r}. Correct input_key.")
        try:
            fields = convert_input(variables[self.input_key] if self.input_key else variables)
        except InputError:
            raise InputError("Cannot determine which variable holds the text. Set input_key.") from None
        return fields.text if isinstance(fields, Row) else fields["text"]

    def _format_example(self, example: dspy.Example) -> dict[str, Any]:
        fields = {**self._original_examples.get(example.text, {}), **dict(example.items())}
        if _has_input_output_keys(self._original_examples.get(example.text, {})):
            fields["output"] = example.label  # duplicates of a text may have different labels
        weights = [
            (label, weight) for label, weight in example.soft_label.items() if weight >= MIN_SOFT_LABEL_WEIGHT
        ]
        fields["soft_label"] = ", ".join(f"{label} {weight:.0%}" for label, weight in weights)
        return (
            {name: _escape_braces(value) for name, value in fields.items()} if self.escape_braces else fields
        )


def _read_examples(examples: Sequence[Mapping[str, Any]]) -> list[Row]:
    has_input_output_keys = bool(examples) and all(map(_has_input_output_keys, examples))
    return read_rows(
        examples,
        ReadOptions(("input",), "output") if has_input_output_keys else ReadOptions(),
        need_labels=True,
    )


def _has_input_output_keys(example: Mapping[str, Any]) -> bool:
    """Return True if `example` uses LangChain's conventional `input` and `output` keys."""
    return example.keys() >= {"input", "output"} and not example.keys() & {"text", "label"}


def _escape_braces(value: Any) -> Any:
    text = str(value)
    return text.replace("{", "{{").replace("}", "}}") if "{" in text or "}" in text else value
