"""The interface of a per-row task, and the answer that it produces."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from emotune.core.records import Row, parse_lm_failure


class Answer(NamedTuple):
    """One row's result. Progress files store the fields in this order. The summary counts `labels`."""

    labels: list[str]
    confidence: float | None
    decided_by: str | None
    review: str | None
    error: str | None
    details: list[Any]
    is_overruled: bool = False  # whether the LM changed the encoder's label

    @property
    def is_retryable(self) -> bool:
        """Whether the LM failed this row, so that a resumed job computes it again."""
        return bool(self.error or parse_lm_failure(self.review))


# The arguments are the row index, the answer, the LM call count and the prompt token count.
AnswerCallback = Callable[[int, Answer, int, int], object]


class Task(Protocol):
    title: str  # of the progress bar
    identity: str  # fingerprint of everything that affects an answer
    columns: dict[str, type]  # the result columns and their types

    def answer_rows(self, rows: list[Row], on_answer: AnswerCallback) -> None:
        """Call `on_answer` for each of `rows` as soon as its answer is available."""

    def get_cells(self, answer: Answer) -> list[Any]:
        """Return one cell for each of `columns`."""
