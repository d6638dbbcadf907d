"""The paraphrase prompt. It has fixed examples, without which a small model does not paraphrase."""

from typing import Any

import dspy
from dspy.adapters import Prompt
from dspy.lm15 import Message

from emotune.lm.prompts.adapter import CompactAdapter, collapse_whitespace
from emotune.signatures import Paraphrase

# Model-written.
_EXAMPLES = [
    ("Where did you put the keys?", "Do you know where the keys are?"),
    ("I can't believe you did that to me!", "How could you do that to me!"),
    ("Oh wow, this is great.", "Oh, this is really wonderful."),
    ("She's not coming back, is she?", "She's gone for good, isn't she?"),
]


class ParaphrasePrompt(CompactAdapter):
    signature, input_field, output_field = Paraphrase, "text", "paraphrase"

    def format(self, signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> Prompt:
        messages = []
        for text, paraphrase in _EXAMPLES + [(demo["text"], demo["paraphrase"]) for demo in demos]:
            messages += [
                Message.user(_format_query(text)),
                Message.assistant(collapse_whitespace(paraphrase)),
            ]
        query = (
            f"Keep the feeling ({collapse_whitespace(inputs['emotion'])}).\n{_format_query(inputs['text'])}"
        )
        return Prompt((*messages, Message.user(query)), signature.instructions)


def _format_query(text: str) -> str:
    return f"Reword: {collapse_whitespace(text)}"
