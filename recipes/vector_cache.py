"""Caches a teacher's vectors in a recipe's work directory."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from emotune.core.storage import compute_fingerprint


def encode_with_cache(
    directory: Path, name: str, texts: list[str], encode: Callable[[list[str]], np.ndarray]
) -> np.ndarray:
    """Encode each distinct text once, and cache the vectors for a resumed run."""
    index_by_text = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    path = directory / f"{name}-{compute_fingerprint(list(index_by_text))}.npy"
    if not path.exists():
        directory.mkdir(parents=True, exist_ok=True)
        partial_path = path.with_suffix(".partial.npy")
        np.save(partial_path, encode(list(index_by_text)))
        partial_path.replace(path)
    return np.load(path)[[index_by_text[text] for text in texts]]
