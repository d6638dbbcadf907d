"""EPITOME's pairs (Sharma et al. 2020): three files a split, which rate the same replies."""

import csv
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Self

import numpy as np

from emotune.core.starter_rows import written_rows
from emotune.metrics.scorer import MECHANISMS, clean_text, split_reply_windows
from emotune.text.passages import split_sentences

_FILES = ("emotional-reactions", "interpretations", "explorations")
_TEXT_DIRECTORY = Path(__file__).with_name("texts") / "empathy"
_LEVELS_BY_LABEL = {"none": (0, 0, 0), "weak reaction": (1, 0, 0), "strong reaction": (2, 0, 0)}
_MIN_MATCH_LENGTH = 8  # characters


@dataclass(frozen=True)
class RatedReply:
    """A reply with its levels. `rationale_mask` has a row per character and a column per mechanism."""

    post_id: str
    message: str
    reply: str
    levels: np.ndarray
    rationale_mask: np.ndarray

    def extract_passage(self, text: str) -> Self:
        """Return the substring `text`, which retains a level given half or 20 characters of its rationale."""
        start = self.reply.index(text)
        mask = self.rationale_mask[start : start + len(text)]
        has_rationale = mask.sum(axis=0) >= np.minimum(self.rationale_mask.sum(axis=0) / 2, 20)
        return replace(self, reply=text, levels=self.levels * has_rationale, rationale_mask=mask)

    def split_windows(self) -> list[Self]:
        return [self.extract_passage(window) for window in split_reply_windows(self.reply)]

    def sample_excerpts(self, rng: random.Random) -> Iterator[Self]:
        """Yield sentences, as short as support replies: all with a rare level, and 15% of the others."""
        for sentence in split_sentences(self.reply):
            if sentence != self.reply:
                passage = self.extract_passage(sentence)
                reaction, _, exploration = passage.levels
                if reaction == 2 or exploration or rng.random() < 0.15:
                    yield passage


def read_split(data_directory: Path, split: str) -> list[RatedReply]:
    rows = defaultdict(list)
    for name in _FILES:
        with (data_directory / "epitome" / f"{name}-{split}.csv").open(newline="", encoding="utf-8") as file:
            for index, row in enumerate(csv.DictReader(file)):
                rows[index, row["sp_id"], row["rp_id"]].append(row)
    if any(len(ratings) != len(MECHANISMS) for ratings in rows.values()):
        raise ValueError(f"The three {split} files do not list the same pairs in the same order.")
    return [_parse_ratings(ratings) for ratings in rows.values()]


def read_training_pairs(data_directory: Path) -> list[RatedReply]:
    """Return the training pairs whose post is not in dev or test, by id or by text."""
    held_out_pairs = [pair for split in ("dev", "test") for pair in read_split(data_directory, split)]
    posts = {pair.post_id for pair in held_out_pairs} | {pair.message for pair in held_out_pairs}
    return [pair for pair in read_split(data_directory, "train") if not {pair.post_id, pair.message} & posts]


def read_model_written_replies(name: str) -> Iterator[RatedReply]:
    for row in written_rows(_TEXT_DIRECTORY / f"{name}.yaml"):
        levels = np.array(_LEVELS_BY_LABEL[row.labels[0]])
        yield RatedReply("", "", row.text, levels, np.tile(levels > 0, (len(row.text), 1)))


def _parse_ratings(ratings: list[dict[str, str]]) -> RatedReply:
    first = ratings[0]
    reply = clean_text(first["response_post"])
    levels = np.array([int(row["level"]) for row in ratings])
    mask = np.stack([_build_rationale_mask(reply, row["rationales"]) for row in ratings], axis=1)
    return RatedReply(first["sp_id"], clean_text(first["seeker_post"]), reply, levels, mask)


def _build_rationale_mask(reply: str, rationales: str) -> np.ndarray:
    mask = np.zeros(len(reply), bool)
    for span in filter(None, map(clean_text, rationales.split("|"))):
        if (start := reply.find(span)) >= 0:
            mask[start : start + len(span)] = True
            continue
        # Some rationales lost a word or an apostrophe upstream.
        for start, _, size in SequenceMatcher(None, reply, span, autojunk=False).get_matching_blocks():
            mask[start : start + size] |= size >= _MIN_MATCH_LENGTH
    return mask
