"""The batch handler of the encoder's queues."""

from dataclasses import dataclass
from typing import NamedTuple

import dspy
import numpy as np

from emotune.core.records import Row
from emotune.data.source import ReadOptions, read_rows
from emotune.programs.results import NOT_ENGLISH
from emotune.web.corrected_program import CorrectedProgram


class _EncodedRow(NamedTuple):
    """The encoder's `result` for `row`, which is final unless `needs_lm`."""

    row: Row
    result: dspy.Prediction
    needs_lm: bool


@dataclass(frozen=True)
class EncoderHandler:
    """Labels a batch with the encoder alone. If `read_options` is set, it first cleans the raw texts."""

    program: CorrectedProgram
    explain: bool = False
    read_options: ReadOptions | None = None

    def __call__(self, rows: list[Row]) -> list[_EncodedRow]:
        if self.read_options:
            rows = read_rows([row.text for row in rows], self.read_options)
        escalation = self.program.escalation

        def needs_lm(result: dspy.Prediction) -> bool:
            if not escalation.threshold:
                return False
            if result["decided_by"] != "encoder":
                return (result["review"] or "").startswith(NOT_ENGLISH)
            return bool(escalation.compute_mask(np.array([[*result["probabilities"].values()]]))[0])

        results = self.program.without_lm.predict_many(rows, explain=self.explain)
        return [_EncodedRow(row, result, needs_lm(result)) for row, result in zip(rows, results, strict=True)]
