"""A prefix tree of the labels' tokens, with which one forward pass scores every label.

Logits are computed only where labels diverge, and only for the tokens that some label has there.
A label's probability is that of generating it when generation is restricted to the labels.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from emotune.runtime.sequence import Tokens

_END = -1


class LabelTree:
    def __init__(self, labels: Sequence[Tokens], endings: set[int]) -> None:
        """`endings` are the tokens that can follow a whole label, for labels that begin another."""
        self._labels = [(*label, _END) for label in labels]
        next_tokens: dict[Tokens, set[int]] = defaultdict(set)
        for label in self._labels:
            for depth, token in enumerate(label):
                next_tokens[label[:depth]].add(token)
        self._forks = {
            path: {token: sorted(endings - tokens) if token == _END else [token] for token in sorted(tokens)}
            for path, tokens in next_tokens.items()
            if len(tokens) > 1
        }
        paths = sorted({fork[:depth] for fork in self._forks for depth in range(1, len(fork) + 1)})
        index_by_path = {(): -1} | {path: index for index, path in enumerate(paths)}
        self.tokens = tuple(path[-1] for path in paths)
        self.parents = tuple(index_by_path[path[:-1]] for path in paths)
        self.output_indices = [index_by_path[fork] for fork in self._forks]
        self.vocabulary = sorted(
            {t for fork in self._forks.values() for branch in fork.values() for t in branch}
        )

    def compute_probabilities(self, logits: np.ndarray) -> list[float]:
        """`logits` are those of `vocabulary` at each of `output_indices` (-1: the prompt's last token)."""
        column = {token: index for index, token in enumerate(self.vocabulary)}
        edge_probabilities: dict[Tokens, float] = {}
        for row, (path, branches) in zip(logits.astype(float), self._forks.items(), strict=True):
            weights = {token: row[[column[t] for t in branch]] for token, branch in branches.items()}
            max_logit = max(weight.max() for weight in weights.values() if weight.size)
            masses = {token: float(np.exp(weight - max_logit).sum()) for token, weight in weights.items()}
            total = sum(masses.values())
            edge_probabilities |= {(*path, token): mass / total for token, mass in masses.items()}
        duplicate_counts = Counter(self._labels)
        return [
            math.prod(edge_probabilities.get(label[: depth + 1], 1.0) for depth in range(len(label)))
            / duplicate_counts[label]
            for label in self._labels
        ]
