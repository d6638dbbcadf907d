"""EPITOME's three mechanisms of empathy, each rated 0 to 2 from a message and its reply."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emotune.spaces.loading import load_space
from emotune.spaces.space import Space, normalize_vectors
from emotune.text import passages
from emotune.text.normalization import normalize_text

EPITOME_DIRECTORY = Path(__file__).with_name("weights") / "epitome"
MECHANISMS = ("emotional_reaction", "interpretation", "exploration")
LEVELS = ("none", "weak", "strong")
_BATCH_SIZE = 1024
_NOISE = re.compile(r"(?:https?://|\bwww\.)\S+|\B@\w+|[\ud800-\udfff]")
_MAX_MESSAGE_LENGTH = 300  # characters of the message: about the 64 tokens that EPITOME's own models read


def clean_text(text: str) -> str:
    """Remove lone surrogates, and links and handles, whose parts would be tokenized as words."""
    return normalize_text(_NOISE.sub(" ", text))


def split_reply_windows(reply: str) -> list[str]:
    return passages.pack_windows(passages.split_sentences(clean_text(reply)))


def compute_features(space: Space, pairs: Sequence[tuple[str, str]]) -> tuple[np.ndarray, np.ndarray]:
    """Return a feature row for each window of each reply, and the index in `pairs` of each row.

    A row contains the window's vectors, the message's vector, and their cosine similarities.
    """
    windows = [split_reply_windows(reply) for _, reply in pairs]
    pair_indices = np.repeat(np.arange(len(pairs)), list(map(len, windows)))
    replies = space.encoder([window for group in windows for window in group])
    messages = space.encoder([clean_text(message)[:_MAX_MESSAGE_LENGTH] for message, _ in pairs])
    parts = replies.reshape(len(replies), 1 + len(MECHANISMS), -1)
    message = normalize_vectors(messages[:, : parts.shape[2]])[pair_indices]
    similarities = np.einsum("wpd,wd->wp", parts, message) / np.linalg.norm(parts, axis=2)
    return np.hstack([replies, message, similarities]), pair_indices


def predict_levels(pairs: Sequence[tuple[str, str]], directory: Path = EPITOME_DIRECTORY) -> np.ndarray:
    """Return the level of each mechanism for each pair: the maximum over the windows of its reply."""
    space = load_space(directory)
    levels = np.zeros((len(pairs), len(MECHANISMS)), int)
    for start in range(0, len(pairs), _BATCH_SIZE):
        features, pair_indices = compute_features(space, pairs[start : start + _BATCH_SIZE])
        for index, name in enumerate(MECHANISMS):
            np.maximum.at(
                levels[:, index],
                start + pair_indices,
                space.heads[name].compute_logits(features).argmax(axis=1),
            )
    return levels
