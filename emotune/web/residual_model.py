"""Generalizes corrections to similar texts, by kernel ridge regression on the program's residuals."""

from typing import NamedTuple

import dspy
import numpy as np

from emotune.core.records import Row
from emotune.programs.recognizer import Recognizer
from emotune.programs.results import Demos
from emotune.retrievers.demo import Demo

_MAX_FITTED_CORRECTIONS = 2000  # a larger linear system takes seconds to solve
# Tuned on dev data: a lower gamma changes unrelated rows, and a higher ridge leaves paraphrases unchanged.
_KERNEL_GAMMA, _RIDGE_PENALTY = 5.0, 0.1
_MAX_CORRECTION_DEMOS, _MIN_DEMO_SIMILARITY = 2, 0.1
_BATCH_SIZE = 2048


class Correction(NamedTuple):
    """A row matches either the submitted `text` or its `cleaned` form. The field names are persisted."""

    text: str
    cleaned: str
    label: str


class ResidualModel:
    """Predicts the difference between the corrected labels and the program's probabilities.

    Args:
        program: The program without corrections.
        corrections: The corrections, oldest first.
        previous: An earlier model, whose encodings are reused.
    """

    def __init__(
        self, program: Recognizer, corrections: list[Correction], previous: ResidualModel | None = None
    ) -> None:
        self.label_by_text = {text: label for raw, cleaned, label in corrections for text in (raw, cleaned)}
        recent_corrections = corrections[-_MAX_FITTED_CORRECTIONS:]
        self._texts = list(dict.fromkeys(correction.cleaned for correction in recent_corrections))
        self._space = program.bank.space
        self._encodings: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # text: (vector, probabilities)
        if not self._texts:
            return
        encodings = dict(previous._encodings) if previous else {}
        new_texts = [text for text in self._texts if text not in encodings]
        output = program.encode([Row(text) for text in new_texts])
        encodings.update(zip(new_texts, zip(output.vectors, output.probabilities, strict=True), strict=True))
        self._encodings = {text: encodings[text] for text in self._texts}
        vectors, probabilities = map(np.array, zip(*self._encodings.values(), strict=True))
        self._features = self._space.compute_features(vectors)
        labels = np.array([self.label_by_text[text] for text in self._texts])
        one_hot_targets = labels[:, None] == np.array(program.labels)
        gram_matrix = self._compute_kernel(vectors) + _RIDGE_PENALTY * np.eye(len(vectors))
        self._weights = np.linalg.solve(gram_matrix, one_hot_targets - probabilities).astype(np.float32)

    def adjust_probabilities(self, vectors: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Add the predicted residuals to `probabilities`, and renormalize each row."""
        if not (self._texts and len(vectors)):
            return probabilities
        batches = (vectors[start : start + _BATCH_SIZE] for start in range(0, len(vectors), _BATCH_SIZE))
        residuals = np.vstack([self._compute_kernel(batch) @ self._weights for batch in batches])
        adjusted = np.maximum(probabilities + residuals, probabilities / 100)  # keeps every label possible
        return adjusted / adjusted.sum(axis=1, keepdims=True).clip(1e-9)

    def prepend_correction_demos(self, vectors: np.ndarray, demos_per_row: list[Demos]) -> list[Demos]:
        """Put each row's most similar corrections before its demos, and drop as many demos from the end."""
        if not self._texts:
            return demos_per_row
        merged_per_row = []
        for similarities, demos in zip(self._compute_kernel(vectors), demos_per_row, strict=True):
            indices = np.argsort(-similarities)[:_MAX_CORRECTION_DEMOS]
            texts = [self._texts[index] for index in indices if similarities[index] > _MIN_DEMO_SIMILARITY]
            demo_by_text = {text: self._create_demo(text) for text in texts}
            for demo in demos:
                is_corrected = demo.text in self.label_by_text
                demo_by_text.setdefault(demo.text, self._create_demo(demo.text) if is_corrected else demo)
            merged_per_row.append([*demo_by_text.values()][: max(len(demos), len(texts))])
        return merged_per_row

    def _create_demo(self, text: str) -> dspy.Example:
        label = self.label_by_text[text]
        return Demo(text=text, label=label, soft_label={label: 1.0}).with_inputs("text")

    def _compute_kernel(self, vectors: np.ndarray) -> np.ndarray:
        """Return the similarity of each of `vectors` to each corrected text."""
        return np.exp(_KERNEL_GAMMA * (self._space.compute_features(vectors) @ self._features.T - 1))
