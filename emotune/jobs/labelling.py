"""The task of `emotune label` and `emotune evaluate`."""

from typing import Any

import dspy

from emotune.core.records import Row
from emotune.jobs.task import Answer, AnswerCallback
from emotune.programs.columns import format_list_cell
from emotune.programs.recognizer import Recognizer


class LabellingTask:
    title = "Labelling"

    def __init__(self, program: Recognizer, explain: bool = False) -> None:
        self.program, self.explain = program, explain
        self.identity = f"{program.compute_identity()}{'+' if explain else ''}"
        self._formatter = program.create_columns(explain)
        self.columns = self._formatter.types

    def answer_rows(self, rows: list[Row], on_answer: AnswerCallback) -> None:
        def handle_result(index: int, result: dspy.Prediction) -> None:
            on_answer(index, self._build_answer(result), result["lm_calls"], result["prompt_tokens"])

        self.program.predict_many(rows, explain=self.explain, on_result=handle_result)

    def get_cells(self, answer: Answer) -> list[Any]:
        alternatives, *explanation = answer.details
        return [format_list_cell(answer.labels), answer.confidence, alternatives, *answer[2:5], *explanation]

    def _build_answer(self, result: dspy.Prediction) -> Answer:
        _, confidence, alternatives, decided_by, review, error, *explanation = self._formatter.format_cells(
            result
        )
        details, is_overruled = [alternatives, *explanation], bool(result.get("overruled"))
        return Answer(result["emotions"], confidence, decided_by, review, error, details, is_overruled)
