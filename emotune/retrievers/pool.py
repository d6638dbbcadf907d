"""A team's past messages and replies: masked, deduplicated by reply, and indexed by message."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from emotune import core
from emotune.core.cache import get_or_build_entry
from emotune.core.errors import InputError, select_message
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.labels import normalize_label
from emotune.core.progress import show_progress
from emotune.core.records import Row, RowSource
from emotune.core.storage import compute_fingerprint
from emotune.core.yaml_files import read_yaml
from emotune.data.source import ReadOptions, read_rows
from emotune.retrievers.vector_index import ExactIndex, VectorIndex
from emotune.safety.masking import mask_example
from emotune.signatures.reply import STYLES
from emotune.spaces.loading import load_space
from emotune.spaces.space import normalize_vectors
from emotune.text.sentences import extract_opening_sentence

_VECTORS_FILE = "vectors.safetensors"
Styles = Sequence[str | None]  # one for each reply of a pool


class PoolEntry(NamedTuple):
    key: int
    row: Row
    masked_pair: tuple[str, str]
    opening: str
    style: str | None
    origin: tuple[str, str]


class Pool:
    """The pairs of message and reply in `examples`, or else the model-written starter pairs.

    `rows` are unmasked, and are used only to check drafts. `masked_pairs` may be sent to an LM.
    A pair's key is its index in both.
    """

    is_stored = False  # True for a `StoredPool`

    def __init__(self, examples: RowSource | None = None) -> None:
        self.is_starter = examples is None
        rows = (
            _load_starter_pairs() if examples is None else read_rows(examples, ReadOptions(replies="pairs"))
        )
        distinct: dict[str, tuple[Row, tuple[str, str], str | None]] = {}
        for row in filter(is_reply_pair, rows):
            message, reply = mask_example(row.text, row.reply)
            wording = normalize_wording(reply)
            first_row, masked_pair, style = distinct.get(wording, (row, (message, reply), None))
            distinct[wording] = first_row, masked_pair, parse_style(row) or style
        validate_pair_count(len(distinct))
        self.rows, self.masked_pairs, self.explicit_styles = map(list, zip(*distinct.values(), strict=True))
        self.openings = [extract_opening_sentence(reply) for _, reply in self.masked_pairs]
        self.total_count = len(self)
        self.search_limits: Sequence[int] = [len(self)]  # tried in turn, until enough results are usable
        self._cached_index: tuple[Styles, ExactIndex] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(examples={self.total_count})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # optimizers copy programs many times

    def reload_if_changed(self) -> Pool:
        return self

    def get_index(self, styles: Styles) -> VectorIndex:
        if not (cached := self._cached_index) or cached[0] is not styles:
            cached = styles, ExactIndex(self.unit_vectors, lambda: (("", style or "") for style in styles))
        self._cached_index = cached
        return cached[1]

    def get_entries(self, keys: Iterable[int], styles: Styles) -> Iterator[PoolEntry]:
        for key in keys:
            row = self.rows[key]
            yield PoolEntry(
                key, row, self.masked_pairs[key], self.openings[key], styles[key], self.get_origin(row)
            )

    def get_origin(self, row: Row) -> tuple[str, str]:
        """Return identifiers of the message of `row` and of its conversation, if it has one."""
        return row.text, row.conversation

    @cached_property
    def identity(self) -> str:
        pairs = [(row.text, row.reply, row.conversation) for row in self.rows]
        return compute_fingerprint(pairs, self.explicit_styles)

    @cached_property
    def word_counts(self) -> tuple[np.ndarray, ...]:
        """The word counts of the replies, and those of their opening sentences."""
        replies = [reply for _, reply in self.masked_pairs]
        return tuple(np.array([len(text.split()) for text in texts]) for texts in (replies, self.openings))

    @cached_property
    def unit_vectors(self) -> np.ndarray:
        space, messages = load_space(SEMANTIC_MODEL), [row.text for row in self.rows]

        def build_entry(directory: Path) -> str:
            batches = []
            with show_progress("Reading the examples", len(self)) as advance:
                for start in range(0, len(self), space.batch_size):
                    batches.append(
                        normalize_vectors(space.encode(messages[start : start + space.batch_size]))
                    )
                    advance(len(batches[-1]))
            save_file({"directions": np.vstack(batches)}, directory / _VECTORS_FILE)
            return f"the messages of {len(self):,} example replies"

        directory = get_or_build_entry(
            "banks", compute_fingerprint("replies", messages), space.identity, build_entry
        )
        return load_file(directory / _VECTORS_FILE)["directions"]


def normalize_wording(text: str) -> str:
    """Return a deduplication key for `text` that ignores case, punctuation and whitespace."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def is_reply_pair(row: Row) -> bool:
    return bool(row.text.strip() and row.reply.strip() and not row.aside)


def validate_pair_count(pair_count: int) -> None:
    if not pair_count:
        fix = select_message(
            python="Give each row of examples a `text` and a `reply`.",
            command_line="Name their columns with --text-column and --reply-column.",
        )
        raise InputError(f"No example has both a customer's message and an agent's public reply. {fix}")


def parse_style(row: Row) -> str | None:
    styles = {normalize_label(label) for label in row.labels}
    if len(styles) > 1 or not styles <= set(STYLES):
        raise InputError(
            f"An example's style must be one of {', '.join(STYLES)}, or blank. "
            "Correct the style column, or rename it."
        )
    return next(iter(styles), None)


def _load_starter_pairs() -> list[Row]:
    styles = read_yaml(Path(core.__file__).with_name("starters") / "replies.yaml")
    return [Row(text, (style,), reply=reply) for style, pairs in styles.items() for text, reply in pairs]
