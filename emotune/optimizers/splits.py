"""Splits a tuner's rows into examples, search rows and holdout rows."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dspy

from emotune.core.errors import InputError, select_message
from emotune.core.records import Row
from emotune.data.source import ReadOptions, read_rows
from emotune.retrievers.splitting import MIN_CONVERSATIONS, attach_conversation_ids, split_holdout

_DEV_FRACTION = 0.3
_MAX_DEV_ROWS = 2000
_MIN_GROUP_COUNT = 3  # the conversations required to split by conversation


@dataclass(frozen=True)
class TuningSplit:
    """`example_rows` are the examples during tuning only. The returned program has all of its examples.

    `overlap_count` is the number of examples excluded because they are also in `dev_rows`.
    """

    example_rows: list[Row]
    dev_rows: list[Row]
    overlap_count: int


def read_rows_with_fields(source: Any, options: ReadOptions) -> list[tuple[Row, Any]]:
    """Return each row of `source` with its original fields, which a custom metric may read."""
    if source is None:
        return []
    rows = attach_conversation_ids(
        read_rows(source, options, need_labels=not options.replies), source, options
    )
    items = source if isinstance(source, list | tuple) and len(source) == len(rows) else [None] * len(rows)
    fields = (item if isinstance(item, Mapping | dspy.Example) else {} for item in items)
    return list(zip(rows, fields, strict=True))


def split_examples(examples: list[Row], dev_rows: list[Row] | None, seed: int) -> TuningSplit:
    if dev_rows is None:
        held_out_rows = split_holdout(
            examples, min(_DEV_FRACTION, _MAX_DEV_ROWS / max(1, len(examples))), seed, _MIN_GROUP_COUNT
        )[1]
        return TuningSplit(_exclude_texts(examples, held_out_rows) or examples, held_out_rows, 0)
    example_rows = _exclude_texts(examples, dev_rows)
    if examples and not example_rows:
        raise InputError(
            "Every example is also a dev row. Pass other rows as "
            f"{select_message(python='valset', command_line='--dev')}, or omit it to hold out some examples."
        )
    return TuningSplit(example_rows, dev_rows, len(examples) - len(example_rows))


def read_module_examples(source: Any, argument_name: str) -> dict[Row, dspy.Example]:
    """Return the examples for a user's module, each under a distinct row whose text is its inputs."""
    examples = {}
    for index, example in enumerate(source if isinstance(source, list | tuple) else [source]):
        try:
            inputs = example.inputs().values()
        except AttributeError, ValueError:
            raise InputError(
                f"To tune your own module, {argument_name} must be a list of dspy.Example with their inputs "
                f'marked, such as dspy.Example(text=...).with_inputs("text"), got {type(example).__name__}'
                f"{' without inputs' if isinstance(example, dspy.Example) else ''}."
            ) from None
        text, conversation = "\n".join(map(str, inputs)), str(example.get("conversation_id", ""))
        examples[Row(text, speaker=f"{argument_name} {index}", conversation=conversation)] = example
    return examples


def get_input_rows(examples: Iterable[dspy.Example]) -> list[Row]:
    """Return a row for each string input of `examples`, any of which a module may pass to a program."""
    return [
        Row(value) for example in examples for value in example.inputs().values() if isinstance(value, str)
    ]


def select_module_dev_rows(
    train: dict[Row, dspy.Example], dev: dict[Row, dspy.Example], program_examples: list[Row], seed: int
) -> list[Row]:
    """Return `dev`, or else 30% of the `program_examples` in `train`, and the other rows of `train`."""
    example_texts = set(map(_normalize_text, program_examples))
    is_example = {
        row: not example_texts.isdisjoint(map(_normalize_text, get_input_rows([example])))
        for row, example in train.items()
    }
    held_out_rows = list(dev) or split_examples(list(filter(is_example.get, train)), None, seed).dev_rows
    return held_out_rows + [row for row in train if not is_example[row]]


def split_dev_rows(dev_rows: Sequence[Row], seed: int) -> tuple[list[Row], list[Row]]:
    """Return the search and holdout halves of `dev_rows`, shuffled so that any prefix is a random sample."""
    search_rows, holdout_rows = split_holdout(dev_rows, 0.5, seed, _MIN_GROUP_COUNT)
    rng, holdout_rows = (
        random.Random(seed),
        holdout_rows if _has_context(dev_rows) else _exclude_texts(holdout_rows, search_rows),
    )
    return rng.sample(search_rows, len(search_rows)), rng.sample(holdout_rows, len(holdout_rows))


def exclude_related_rows(rows: Sequence[Row], reference_rows: Sequence[Row]) -> list[Row]:
    """Return the `rows` that share neither a text nor a conversation with `reference_rows`."""
    conversations = {row.conversation for row in reference_rows} - {""}
    return [row for row in _exclude_texts(rows, reference_rows) if row.conversation not in conversations]


def get_resampling_units(rows: Sequence[Row]) -> list[str]:
    """Return each row's bootstrap unit: its conversation if there are enough of them, or else its text."""
    use_conversations = len({row.conversation for row in rows}) >= MIN_CONVERSATIONS
    return [(use_conversations and row.conversation) or _normalize_text(row) for row in rows]


def _has_context(rows: Sequence[Row]) -> bool:
    return any(row.context for row in rows)


def _exclude_texts(rows: Sequence[Row], excluded_rows: Sequence[Row]) -> list[Row]:
    texts = set(map(_normalize_text, excluded_rows))
    return [row for row in rows if _normalize_text(row) not in texts]


def _normalize_text(row: Row) -> str:
    return " ".join(row.text.casefold().split())
