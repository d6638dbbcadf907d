"""Caches the model outputs for an uploaded file, so that a correction needs no re-encoding or LM call."""

from dataclasses import replace
from typing import Any, NamedTuple

import dspy
import numpy as np

from emotune.core.records import Row
from emotune.programs.recognizer import Recognizer
from emotune.programs.results import EncodedBatch
from emotune.web.corrected_program import CorrectedProgram

NO_LABEL = -1
_UNENCODED_CONFIDENCE = 2.0  # sorts after every real confidence


class UploadCache:
    """Holds an upload's unique `rows`, their uncorrected encoder outputs, and any `lm_results`."""

    def __init__(self, program: Recognizer, rows: list[Row]) -> None:
        self.rows, self.index_by_row = rows, {row: index for index, row in enumerate(rows)}
        self.vectors = np.zeros((len(rows), program.bank.space.encoder.width), np.float32)
        self.probabilities = np.zeros((len(rows), len(program.labels)))
        self.label_masks: list[Any] = [None] * len(rows)  # each row's predicted labels, under multi_label
        self.is_encoded = np.zeros(len(rows), bool)
        self.lm_results: dict[Row, dspy.Prediction] = {}

    @staticmethod
    def estimate_row_bytes(program: Recognizer, row: Row) -> int:
        character_count = len(row.text) + sum(len(turn.text) for turn in row.context)
        return 4 * program.bank.space.encoder.width + 8 * len(program.labels) + 400 + character_count


class UploadPredictions(NamedTuple):
    """One element per unique row. `is_changed` marks labels that corrections to other rows changed."""

    label_indices: np.ndarray
    confidences: np.ndarray
    is_changed: np.ndarray


class CachedUploadProgram(CorrectedProgram):
    """A corrected program that reads and fills the `cache` of one upload."""

    def __init__(self, program: CorrectedProgram, cache: UploadCache) -> None:
        super().__init__(program.base_program, program.residual_model)
        self.cache = cache

    def get_stored_result(self, row: Row) -> dspy.Prediction | None:
        correction_result = super().get_stored_result(row)
        return self.cache.lm_results.get(row) if correction_result is None else correction_result

    def encode_uncorrected(self, rows: list[Row]) -> EncodedBatch:
        cache = self.cache
        indices = [cache.index_by_row[row] for row in rows]
        missing_indices = [index for index in indices if not cache.is_encoded[index]]
        output = super().encode_uncorrected([cache.rows[index] for index in missing_indices])
        cache.vectors[missing_indices] = output.vectors
        cache.probabilities[missing_indices] = output.probabilities
        for index, label_mask in zip(missing_indices, output.present, strict=True):
            cache.label_masks[index] = label_mask
        cache.is_encoded[missing_indices] = True
        return replace(
            output,
            rows=rows,
            vectors=cache.vectors[indices],
            probabilities=cache.probabilities[indices],
            present=[cache.label_masks[index] for index in indices],
        )

    def predict_all_rows(self) -> UploadPredictions:
        """Return the label and confidence that `predict_many` would give each row, as arrays."""
        cache, index_by_label = self.cache, {name: index for index, name in enumerate(self.labels)}
        # A row that had a correction at upload time was not encoded, and may have lost that correction.
        unencoded_rows = (cache.rows[index] for index in np.flatnonzero(~cache.is_encoded))
        self.encode_uncorrected([row for row in unencoded_rows if not self.get_skip_reason(row)])
        probabilities = self.residual_model.adjust_probabilities(cache.vectors, cache.probabilities)
        confidences = np.where(cache.is_encoded, probabilities.max(axis=1), _UNENCODED_CONFIDENCE)
        has_label = cache.is_encoded & (confidences >= self.min_confidence)
        label_indices = np.where(has_label, probabilities.argmax(axis=1), NO_LABEL)
        is_changed = has_label & (label_indices != cache.probabilities.argmax(axis=1))
        for index, result in enumerate(map(self.get_stored_result, cache.rows)):
            if result is not None:
                label_indices[index] = index_by_label.get(result["emotion"], NO_LABEL)
                confidences[index], is_changed[index] = result["confidence"] or 0, False
        return UploadPredictions(label_indices, confidences, is_changed)
