"""The input of the drafter for one message, and the checks that exclude a message from drafting."""

from dataclasses import dataclass

import dspy

from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.records import NO_TEXT, Row
from emotune.data.conversations.roles import AGENT
from emotune.programs.results import NOT_ENGLISH
from emotune.safety.danger import in_danger
from emotune.spaces.loading import load_space
from emotune.text.language import detect_foreign_language

DANGER = "needs a person: the message may be about self-harm or danger to life"
_SHORT_MESSAGE_WORDS = 12


@dataclass(frozen=True)
class ReplyCase:
    """`demos` are masked, nearest first. `unmasked_pairs` are the same messages and replies."""

    row: Row
    style: str
    emotions: dict[str, float]
    demos: list[dspy.Example]
    unmasked_pairs: list[tuple[str, str]]
    has_team_examples: bool  # False for the starter pool

    @property
    def subject(self) -> str:
        """The message, preceded by the customer's previous turn if it is short, such as "Still no"."""
        if self.row.text.count(" ") >= _SHORT_MESSAGE_WORDS:
            return self.row.text
        customer_turns = [turn.text for turn in self.row.context if turn.speaker != AGENT]
        return " ".join([*customer_turns[-1:], self.row.text])

    @property
    def context(self) -> list[str]:
        return list(map(str, self.row.context))


def find_skip_reasons(rows: list[Row]) -> dict[int, str]:
    """Return the `review` of each row that gets no draft, by row index."""
    reasons, texts_by_index = {}, {}
    for index, row in enumerate(rows):
        if row.aside or not row.text.strip():
            reasons[index] = row.aside or NO_TEXT
        else:
            texts_by_index[index] = [row.text, *(turn.text for turn in row.context)]
    all_texts = list(dict.fromkeys(text for texts in texts_by_index.values() for text in texts))
    is_dangerous = dict(zip(all_texts, in_danger(all_texts, load_space(SEMANTIC_MODEL).encode), strict=True))
    for index, texts in texts_by_index.items():
        if any(is_dangerous[text] for text in texts):
            reasons[index] = DANGER
        elif language := detect_foreign_language(texts[0]):  # the draft checks work only in English
            reasons[index] = f"{NOT_ENGLISH}: it looks like {language}"
    return reasons
