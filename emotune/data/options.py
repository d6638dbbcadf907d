"""The options that control how a table is read."""

from dataclasses import dataclass, field
from typing import Literal

from emotune.core.errors import InputError, format_argument


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading a table.

    A column is specified by its name, a dotted path into nested fields, or its position from 1.

    Attributes:
        context: The maximum number of earlier turns that a row receives from its conversation.
        replies: "pairs" reads each message with its reply, and "open" reads the unanswered messages.
        agents: The speakers who belong to the support team.
        private_rows: Whether to "skip" or "read" the rows with a flag such as `public=false`. None infers it.
        label_names: The known labels. A placeholder such as `-` or `N/A` is a label if it is listed here.
    """

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    join: bool = False
    sheet: str | None = None
    encoding: str | None = None
    raw: bool = False
    multi_label: bool = False
    conversation_column: str | None = None
    speaker_column: str | None = None
    context: int = 0
    reply_column: str | None = None
    replies: Literal["pairs", "open"] | None = None
    agents: tuple[str, ...] = ()
    private_rows: Literal["skip", "read"] | None = None
    label_names: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.context, int) or self.context < 0:
            name = format_argument("context")
            raise InputError(f"{name} is a number of earlier turns, 0 or more, but is {self.context!r}.")
        if self.replies not in (None, "pairs", "open"):
            raise InputError(f'replies is "pairs" or "open", but is {self.replies!r}.')
