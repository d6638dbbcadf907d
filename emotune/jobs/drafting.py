"""The task of `emotune reply`."""

from typing import Any

import dspy

from emotune.core.records import Row
from emotune.jobs.task import Answer, AnswerCallback
from emotune.programs.replies.support_reply import SupportReply


class DraftingTask:
    title = "Drafting"

    def __init__(self, program: SupportReply, explain: bool = False) -> None:
        self.program, self.explain = program, explain
        self.identity = f"{program.compute_identity()}{'+' if explain else ''}"
        self._formatter = program.create_columns(explain)
        self.columns = self._formatter.types

    def answer_rows(self, rows: list[Row], on_answer: AnswerCallback) -> None:
        def handle_result(index: int, result: dspy.Prediction) -> None:
            on_answer(index, self._build_answer(result), result.lm_calls, result.prompt_tokens)

        self.program.predict_many(rows, on_result=handle_result)

    def get_cells(self, answer: Answer) -> list[Any]:
        draft, *explanation = answer.details
        return [draft, answer.review, answer.error, *explanation]

    def _build_answer(self, result: dspy.Prediction) -> Answer:
        draft, review, error, *explanation = self._formatter.format_cells(result)
        styles = [result.style] if result.reply else []
        return Answer(styles, None, "lm" if result.lm_calls else None, review, error, [draft, *explanation])
