"""The record types that the layers exchange."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

LM_FAILED = "LM failed"  # starts the `review` of a row that kept the encoder's label for that reason
NO_TEXT = "no text"  # a value of a result's `review`
CORRECTION = "correction"  # a value of a result's `decided_by`

# A path, a data frame, a dataset, or an iterable of texts or rows.
type RowSource = str | os.PathLike[str] | Iterable[Any]


class Turn(NamedTuple):
    """An earlier turn of a conversation. `speaker` is empty if it is unknown."""

    speaker: str
    text: str

    def __str__(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


@dataclass(frozen=True, slots=True)
class Row:
    """One input text. The field names and the repr are persisted in fingerprints.

    Attributes:
        text: The cleaned text that the models read.
        labels: The gold labels, if any.
        context: The earlier turns, oldest first.
        speaker: The author of `text`.
        conversation: The conversation id.
        reply: The reply that `text` received.
        aside: The reason to skip the row, such as "internal note". Empty for a row to process.
    """

    text: str
    labels: tuple[str, ...] = ()
    context: tuple[Turn, ...] = ()
    speaker: str = ""
    conversation: str = ""
    reply: str = ""
    aside: str = ""


def parse_lm_failure(review: str | None) -> str | None:
    """Return the cause in the `review` of a row that kept the encoder's label because the LM failed."""
    if not (review and review.startswith(LM_FAILED)):
        return None
    return review.partition(": ")[2].partition("; ")[0]
