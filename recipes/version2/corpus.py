"""The training data of version 2: a weighted sample of labelled, rated, written and version 1 texts."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emotune.core.labels import load_preset
from emotune.training.loop import TrainingDataset
from emotune.training.noise import ASRNoiseAugmenter
from recipes.annotations import Annotation, compute_text_hash, read_annotations, read_hard_texts
from recipes.augmentation import augment_text
from recipes.customers import CustomerText, Split, read_customer_texts
from recipes.shipped_corpus import build_shipped_dataset, create_label_tasks
from recipes.version2 import swaps, targets
from recipes.version2.noise import add_noise
from recipes.version2.targets import Targets

# The rows of each source in one epoch at scale 1. A source with fewer texts is repeated.
ROW_COUNTS = {
    "labelled": 32_000,
    "written": 14_000,
    "rated": 6_000,
    "statements": 1_500,
    "goemotions": 18_000,
    "version1": 15_000,
}
REPLAYED_SOURCES = ("goemotions", "version1")  # the training data of version 1
_MAX_RATED_CHARACTERS = 400  # a rating describes the whole text, so it must not be truncated
_MIN_RATING_ROWS, _MIN_RATING_AGREEMENT = 30, 0.85
_NOISE_RATE, _SWAP_RATE, _STATEMENT_RATE, _COURTESY_RATE = 0.25, 0.5, 0.06, 0.08
_NEUTRAL_ANNOTATION = Annotation("neutral", "neutral", 0, frozenset())


@dataclass(frozen=True)
class Example:
    source: str
    text: str
    targets: Targets
    replay_index: int | None = None  # its index in the dataset of version 1


class Corpus:
    def __init__(self, data_directory: Path) -> None:
        self.customer_texts, self.annotations = read_customer_texts(data_directory), read_annotations()
        self.replay_dataset = build_shipped_dataset(data_directory, 1, 1, for_distillation=True)

    def select_annotated_texts(self, split: Split) -> dict[str, Annotation]:
        return {
            row.text: annotation
            for row in self.customer_texts
            if row.split == split and (annotation := self.annotations.get(compute_text_hash(row.text)))
        }

    def sample_examples(self, row_counts: Mapping[str, int], seed: int) -> list[Example]:
        """Return `row_counts[source]` examples of each source, and the sentiment labels' own wordings."""
        rng, examples_by_source = random.Random(seed), defaultdict(list)
        annotated_texts = {
            "labelled": self.select_annotated_texts("train"),
            "written": read_hard_texts("train"),
            "statements": {
                swaps.generate_statement(rng): _NEUTRAL_ANNOTATION for _ in range(row_counts["statements"])
            },
        }
        for source, annotations in annotated_texts.items():
            for text, annotation in annotations.items():
                examples_by_source[source].append(
                    Example(source, text, targets.convert_annotation(annotation))
                )
        for example in self._read_replayed_examples():
            examples_by_source[example.source].append(example)
        examples = list(_generate_sentiment_phrases())
        for source, candidates in examples_by_source.items():
            examples += sample_evenly(candidates, row_counts[source], rng)
        rated_groups = group_rated_examples(self.customer_texts, annotated_texts["labelled"])
        for candidates in rated_groups:
            examples += sample_evenly(candidates, row_counts["rated"] // len(rated_groups), rng)
        return examples

    def build_dataset(self, examples: Sequence[Example]) -> TrainingDataset:
        texts = [example.text for example in examples]
        add_word_errors = ASRNoiseAugmenter(dict.fromkeys(texts))

        def augment_example(index: int, text: str, rng: random.Random) -> str:
            example = examples[index]
            if rng.random() < _SWAP_RATE:
                text = swaps.swap_terms(text, rng)
            if rng.random() < _STATEMENT_RATE:
                text = swaps.add_statement(text, rng)
            if example.replay_index is None:
                text = augment_text(text, rng, "yes" in example.targets.get("complaint", ()), _COURTESY_RATE)
            else:
                text = self.replay_dataset.augment(example.replay_index, text, rng)
            return add_noise(text, rng, _NOISE_RATE, add_word_errors)

        rows = [example.targets for example in examples]
        arrays = {task.name: targets.build_target_array(task, rows) for task in targets.create_tasks()}
        return TrainingDataset(texts, arrays, augment_example)

    def _read_replayed_examples(self) -> Iterator[Example]:
        tasks = create_label_tasks()
        for index, text in enumerate(self.replay_dataset.texts):
            row: Targets = {
                task.name: dict(zip(task.labels, values.tolist(), strict=True))
                for task in tasks
                if not np.isnan((values := self.replay_dataset.targets[task.name][index])[0])
            }
            if "goemotions_multi" in row:  # a Reddit comment is almost never addressed to a company
                row |= targets.convert_flags(frozenset())
            if row:
                source = "goemotions" if "goemotions_multi" in row else "version1"
                yield Example(source, text, row | targets.infer_valence(row), index)


def group_rated_examples(
    rows: Sequence[CustomerText], annotations: Mapping[str, Annotation]
) -> list[list[Example]]:
    """Return the train texts that have a rating and no annotation, grouped by sentiment.

    A rating's target is the distribution of valence among the annotated texts with that corpus and rating.
    A rating that does not determine the sentiment, such as three stars, is excluded.
    """
    rated_rows = [row for row in rows if row.split == "train" and row.rating]
    counts_by_rating: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for row in rated_rows:
        if row.text in annotations:
            counts_by_rating[row.corpus, row.rating][annotations[row.text].valence] += 1
    groups = defaultdict(list)
    for row in rated_rows:
        counts = counts_by_rating[row.corpus, row.rating]
        if (
            row.text in annotations
            or len(row.text) > _MAX_RATED_CHARACTERS
            or counts.total() < _MIN_RATING_ROWS
        ):
            continue
        row_targets = targets.convert_valences({key: count / counts.total() for key, count in counts.items()})
        for sentiment, probability in row_targets["sentiment"].items():
            if probability >= _MIN_RATING_AGREEMENT:
                groups[sentiment].append(Example("rated", row.text, row_targets))
    return list(groups.values())


def sample_evenly[T](items: list[T], count: int, rng: random.Random) -> list[T]:
    """Return `count` of `items`, such that the numbers of copies of any two differ by at most 1."""
    repeat_count, remainder = divmod(count, len(items))
    return items * repeat_count + rng.sample(items, remainder)


def _generate_sentiment_phrases() -> Iterator[Example]:
    for label in load_preset("sentiment"):
        for text in (label.name, label.description, f"I feel {label.name}.", f"I am so {label.name}."):
            yield Example("written", text, targets.convert_sentiment(label.name))
