"""Prompts that ask for an emotion."""

from collections.abc import Mapping
from typing import Any

import dspy
from dspy.adapters import Prompt
from dspy.lm15 import Message

from emotune.core.labels import PRESETS, LabelSet, load_preset
from emotune.lm.prompts.adapter import ANSWER_CUE, ARROW, CompactAdapter, collapse_whitespace, format_list
from emotune.lm.prompts.inputs import sanitize_prompt_text
from emotune.signatures import RecognizeEmotion, RecognizeTurn

MIN_SOFT_LABEL_WEIGHT = 0.02  # a smaller weight costs tokens and carries no information
_MAX_DEFINITION_CHARACTERS = 8_000  # for all the labels together
_MAX_DEFINED_LABELS = 200  # with more, each definition would be too short to help
# Without a definition, an LM rarely answers with a catch-all label.
_CATCH_ALL_NAMES = ("other", "others", "none", "misc", "miscellaneous")
_CATCH_ALL_DEFINITION = "The writer expresses no clear emotion, or none of the other labels fits."


class EmotionPrompt(CompactAdapter):
    """Formats each example as a `text -> label` line, and the query as a last line with no label."""

    signature, input_field, output_field = RecognizeEmotion, "text", "emotion"
    min_weight = MIN_SOFT_LABEL_WEIGHT

    def format(self, signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> Prompt:
        lines = [
            _format_example(example.text, example.soft_label, self.min_weight)
            for example in inputs["examples"]
        ]
        lines += [
            *_format_candidates(inputs),
            *_format_context(inputs),
        ]
        lines.append(
            collapse_whitespace(inputs["text"]) + ARROW
            if inputs["examples"] or demos
            else _format_text(inputs["text"])
        )
        return Prompt(
            system=_format_system_message(signature, demos, inputs),
            messages=(Message.user("\n".join(lines)),),
        )


class ShortPrompt(EmotionPrompt):
    """Asks for the label in a message of its own, even after an optimizer's demos."""

    def format(self, signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> Prompt:
        return ShortTurnPrompt().format(signature, demos, inputs | {"speaker": ""})


class PaperPrompt(EmotionPrompt):
    """Shows every weight of a soft label."""

    min_weight = 0.0


class TurnPrompt(CompactAdapter):
    """Formats each example as two messages, which a small model follows better when there are few labels.

    A turn's rounds differ only in the last `suffix_message_count` messages: its nearest example and query.
    """

    signature, input_field, output_field = RecognizeTurn, "text", "emotion"
    suffix_message_count = 3

    def format(self, signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> Prompt:
        messages = [
            message for demo in demos for message in _format_exchange(demo["text"], {demo["emotion"]: 1.0})
        ]
        question_lines = _format_candidates(inputs)
        if inputs["context"]:
            turns = "\n".join(_format_context(inputs))
            messages += [Message.user(turns), Message.assistant("I have read the conversation so far.")]
            question_lines.append("This is the conversation's last turn.")
        for example in inputs["examples"]:
            messages += _format_exchange(example.text, example.soft_label)
        question_lines += _format_speaker(inputs)
        messages.append(Message.user("\n".join([*question_lines, _format_text(inputs["text"])])))
        return Prompt(system=_format_system_message(signature, [], inputs), messages=tuple(messages))


class ShortTurnPrompt(CompactAdapter):
    """Formats the earlier turns and the last one as a single message, without examples."""

    signature, input_field, output_field = RecognizeTurn, "text", "emotion"

    def format(self, signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> Prompt:
        lines = _format_context(inputs) + _format_speaker(inputs)
        message = Message.user("\n".join([*lines, _format_text(inputs["text"])]))
        return Prompt(system=_format_system_message(signature, demos, inputs), messages=(message,))


def format_label_definitions(labels: LabelSet) -> str:
    """Return a line for each label that has a description or synonyms.

    A preset's synonyms are omitted: they are there for the encoder, and would triple the prompt.
    """
    if len(labels) > _MAX_DEFINED_LABELS:
        return ""
    has_synonyms = any(label.synonyms for label in labels)
    is_preset = has_synonyms and any(set(labels) <= set(load_preset(name)) for name in PRESETS)
    lines = []
    for label in labels:
        synonyms = f"Also: {format_list(label.synonyms)}." if label.synonyms and not is_preset else ""
        default = _CATCH_ALL_DEFINITION if label.name.casefold() in _CATCH_ALL_NAMES else ""
        if definition := f"{label.description} {synonyms}".strip() or default:
            definition = sanitize_prompt_text(definition, _MAX_DEFINITION_CHARACTERS // len(labels))
            lines.append(collapse_whitespace(f"{sanitize_prompt_text(label.name)}: {definition}"))
    return "\n".join(lines)


def _format_system_message(signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> str:
    demo_lines = [_format_example(demo["text"], {demo["emotion"]: 1.0}) for demo in demos]
    return "\n".join([signature.instructions, f"Labels: {format_list(inputs['labels'])}", *demo_lines])


def _format_candidates(inputs: dict[str, Any]) -> list[str]:
    return [f"Candidates: {format_list(inputs['candidates'])}"] if inputs["candidates"] else []


def _format_context(inputs: dict[str, Any]) -> list[str]:
    return [f"Earlier: {collapse_whitespace(turn)}" for turn in inputs["context"]]


def _format_speaker(inputs: dict[str, Any]) -> list[str]:
    return [f"Speaker: {collapse_whitespace(inputs['speaker'])}"] if inputs["speaker"] else []


def _format_text(text: str) -> str:
    return f'Text: "{collapse_whitespace(text)}"'


def _format_exchange(text: str, soft_label: Mapping[str, float]) -> list[Message]:
    return [
        Message.user(_format_text(text)),
        Message.assistant(f"{ANSWER_CUE} {_format_soft_label(soft_label)}"),
    ]


def _format_example(
    text: str, soft_label: Mapping[str, float], min_weight: float = MIN_SOFT_LABEL_WEIGHT
) -> str:
    return f"{collapse_whitespace(text)}{ARROW} {_format_soft_label(soft_label, min_weight)}"


def _format_soft_label(soft_label: Mapping[str, float], min_weight: float = MIN_SOFT_LABEL_WEIGHT) -> str:
    """Return the gold label and then the other labels' weights, such as `sad (annoyed 12%)`."""
    gold, *others = soft_label
    weights = [f"{label} {soft_label[label]:.0%}" for label in others if soft_label[label] >= min_weight]
    return collapse_whitespace(gold) + (f" ({format_list(weights)})" if weights else "")
