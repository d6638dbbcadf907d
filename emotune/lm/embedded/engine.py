"""DSPy's engine interface over the embedded model, which is loaded by the first call."""

import asyncio
import threading
from functools import cache
from typing import TYPE_CHECKING, Any

from dspy.lm15 import Message, Request, Response, TextPart, UnsupportedFeatureError, Usage

from emotune.lm.embedded.forms import OutputSlot, parse_output_slots
from emotune.lm.prompts.adapter import ANSWER_CUE, ARROW

if TYPE_CHECKING:
    from emotune.lm.embedded.model import AnswerModel

# The request option that lists the legal labels, and the response's probabilities in the same order.
LABELS_OPTION = "emotune_labels"
SCORES_KEY = "label_probabilities"
HIDDEN_STATE_KEY = "hidden_state"  # the response's hidden state at the position of the label
# The request option with the number of trailing messages that differ between related requests.
SUFFIX_MESSAGES_OPTION = "emotune_own_messages"


class EmbeddedEngine:
    """Scores the labels of a request that lists them, and generates text for any other."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._model: AnswerModel | None = None
        self._load_lock = threading.Lock()

    def __deepcopy__(self, memo: dict[int, Any]) -> EmbeddedEngine:
        return self

    def load_model(self) -> AnswerModel:
        with self._load_lock:
            if self._model is None:
                from emotune.lm.embedded.model import AnswerModel
                from emotune.runtime.model import load_chat_model

                self._model = AnswerModel(load_chat_model(self.name))
            return self._model

    def complete(self, request: Request) -> Response:
        system = request.system if isinstance(request.system, str) else _join_text_parts(request.system or ())
        turns = [(message.role, _join_text_parts(message.parts)) for message in request.messages]
        labels = tuple((request.config.extensions or {}).get(LABELS_OPTION, ()))
        slots = parse_output_slots(system, turns[-1][1], labels)
        # A small model follows the examples far better on their own line than in a turn of its own.
        continues_message = bool(labels) and not slots and turns[-1][1].endswith(ARROW)
        slots = slots or [OutputSlot(ANSWER_CUE if labels and not continues_message else "", choices=labels)]

        model = self.load_model()
        prompt = model.chat.build_prompt(
            system, turns, continues_message, (request.config.extensions or {}).get(SUFFIX_MESSAGES_OPTION)
        )
        answer, label_data, output_tokens, is_truncated = "", {}, 0, False
        for slot in slots:
            answer += slot.opening
            if slot.choices:
                separator = " " if continues_message or answer.endswith(":") else ""
                options = [separator + slot.escape_value(option) for option in slot.choices]
                probabilities, hidden_state = model.score_options(prompt, answer, options, slot.closing)
                if slot.choices == labels:
                    label_data = {SCORES_KEY: probabilities, HIDDEN_STATE_KEY: hidden_state.tolist()}
                answer += options[probabilities.index(max(probabilities))]
                output_tokens += 1
            else:
                text, token_count, is_complete = model.generate_text(prompt, answer, slot, request.config)
                answer += slot.escape_value(
                    text.strip().removesuffix('"') if slot.is_quoted else text.strip()
                )
                output_tokens += token_count
                is_truncated |= not is_complete
            answer += slot.closing
        return Response(
            id=None,
            model=request.model,
            message=Message.assistant(answer),
            finish_reason="length" if is_truncated else "stop",
            usage=Usage(input_tokens=len(prompt), output_tokens=output_tokens),
            provider_data=label_data,
        )


class ThreadedAsyncEngine:
    def __init__(self, engine: EmbeddedEngine) -> None:
        self.engine = engine

    async def complete(self, request: Request) -> Response:
        return await asyncio.to_thread(self.engine.complete, request)


@cache
def get_shared_engine(name: str) -> EmbeddedEngine:
    """Return the one engine for the model `name`, which all its LMs share."""
    return EmbeddedEngine(name)


def _join_text_parts(parts: tuple[Any, ...]) -> str:
    if not all(isinstance(part, TextPart) for part in parts):
        raise UnsupportedFeatureError("The embedded LM reads text only.")
    return "\n".join(part.text for part in parts)
