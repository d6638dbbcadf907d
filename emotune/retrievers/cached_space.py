"""An in-memory cache of vectors for the tuners, which encode the same texts in every trial."""

from collections.abc import Sequence

import numpy as np

from emotune.spaces.space import Space


class CachedSpace(Space):
    """A copy of `space` that memoizes the vector of every text."""

    def __init__(self, space: Space) -> None:
        vars(self).update(vars(space))
        self._vectors: dict[str, np.ndarray] = {}

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        missing_texts = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        self._vectors.update(zip(missing_texts, super().encode(missing_texts), strict=True))
        return np.array([self._vectors[text] for text in texts], np.float32).reshape(-1, self.encoder.width)
