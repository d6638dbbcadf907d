"""Wraps a labelling program to apply the user's corrections.

The wrapped program's examples and head do not change, so a correction encodes one text regardless of the
number of examples. Refitting the head would take seconds, and would change unrelated rows.
"""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import dspy

from emotune.core.records import CORRECTION, Row
from emotune.core.storage import compute_fingerprint
from emotune.programs.escalation import Escalation
from emotune.programs.recognizer import Recognizer
from emotune.programs.results import Demos, EncodedBatch, OnResult, build_label_result
from emotune.web.residual_model import ResidualModel


class CorrectedProgram(Recognizer):
    """A corrected text gets its label. Similar texts get adjusted probabilities, and that text as a demo."""

    def __init__(self, base_program: Recognizer, residual_model: ResidualModel) -> None:
        self.__dict__.update(vars(base_program))
        self.base_program, self.residual_model = base_program, residual_model

    @cached_property
    def without_lm(self) -> CorrectedProgram:
        """A shallow copy in which the encoder decides every row."""
        program = copy.copy(self)
        program.use_lm = False
        return program

    def get_stored_result(self, row: Row) -> dspy.Prediction | None:
        """Return the result for `row` if it needs no inference, and otherwise None."""
        if row.aside or (label := self.residual_model.label_by_text.get(row.text)) is None:
            return None
        return build_label_result(
            emotion=label, emotions=[label], decided_by=CORRECTION, confidence=1.0, probabilities={label: 1.0}
        )

    def encode_uncorrected(self, rows: list[Row]) -> EncodedBatch:
        return self.base_program.encode(rows)

    # The remaining methods override those of `Recognizer`.

    async def run(self, rows: list[Row], explain: bool, on_result: OnResult) -> None:
        indices = []
        for index, result in enumerate(map(self.get_stored_result, rows)):
            if result is None:
                indices.append(index)
            else:
                on_result(index, result)
        remaining_rows = [rows[index] for index in indices]
        await super().run(
            remaining_rows, explain, lambda position, result: on_result(indices[position], result)
        )

    async def recognize(
        self, rows: list[Row], escalation: Escalation, explain: bool, on_result: OnResult
    ) -> EncodedBatch:
        """Run the base program's method, with its encoding and retrieval steps replaced."""
        program: Any = copy.copy(self.base_program)
        program.encode, program.retrieve_demos = self.encode, self.retrieve_demos
        return await program.recognize(rows, escalation, explain, on_result)

    def encode(self, rows: list[Row]) -> EncodedBatch:
        output = self.encode_uncorrected(rows)
        probabilities = self.residual_model.adjust_probabilities(output.vectors, output.probabilities)
        if not self.multi_label:
            return replace(output, probabilities=probabilities)
        # A label whose probability the corrections halved must not remain as a secondary label.
        retained = probabilities >= output.probabilities / 2
        present = [predicted & mask for predicted, mask in zip(output.present, retained, strict=True)]
        return replace(output, probabilities=probabilities, present=present)

    def retrieve_demos(self, batch: EncodedBatch) -> list[Demos]:
        demos_per_row = self.base_program.retrieve_demos(batch)
        return self.residual_model.prepend_correction_demos(batch.vectors, demos_per_row)

    @property
    def has_default_full_prompt(self) -> bool:
        return self.base_program.has_default_full_prompt

    def get_hyperparameters(self) -> dict[str, Any]:
        return self.base_program.get_hyperparameters()

    def compute_identity(self) -> str:
        return compute_fingerprint(
            self.base_program.compute_identity(), self.use_lm, self.residual_model.label_by_text
        )
