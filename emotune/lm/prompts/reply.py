"""The prompts of the support-style method: one labels a reply's style, and two ask for a draft."""

from typing import Any

import dspy
from dspy.adapters import Prompt
from dspy.lm15 import Message

from emotune.lm.prompts.adapter import ARROW, CompactAdapter, collapse_whitespace, format_list
from emotune.signatures.reply import DraftReply, LabelStyle


class StylePrompt(CompactAdapter):
    signature, input_field, output_field = LabelStyle, "opening", "style"
    # Model-written.
    examples = (
        ("So sorry about your parcel!", "emotional"),
        ("Which model do you have?", "informational"),
        ("We'd be glad to help with that.", "emotional"),
        ("You can change it in your settings.", "informational"),
        ("Good morning to you.", "irrelevant"),
        ("Please send us your order number.", "informational"),
        ("Thanks for telling us, we know it's annoying.", "emotional"),
        ("That plan is no longer sold.", "informational"),
    )

    def format(self, signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> Prompt:
        lines = [f"Agent: {opening}{ARROW} {style}" for opening, style in self.examples]
        query = (
            f"Customer: {collapse_whitespace(inputs['message'])}\n"
            f"Agent: {collapse_whitespace(inputs['opening'])}{ARROW}"
        )
        return Prompt(system="\n".join([signature.instructions, *lines]), messages=(Message.user(query),))


class ReplyPrompt(CompactAdapter):
    """The paper's format: each example is two lines of text, and the message is the last line."""

    signature, input_field, output_field = DraftReply, "message", "reply"

    def format(self, signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> Prompt:
        lines = [
            f'{_format_message(message)}\nReply: "{collapse_whitespace(reply)}"'
            for message, reply in _collect_example_pairs(demos, inputs)
        ]
        lines = ["Examples, from other customers:", *lines, "Reply to this customer:"] if lines else []
        emotions = format_list(f"{name} {weight:.0%}" for name, weight in inputs["emotions"].items())
        lines += [*_format_context(inputs), emotions and f"The customer feels: {emotions}.", inputs["advice"]]
        query = "\n".join([*filter(None, lines), _format_message(inputs["message"])])
        return Prompt(system=_format_system_message(signature, inputs), messages=(Message.user(query),))


class DialoguePrompt(ReplyPrompt):
    """Formats the examples as assistant turns, which keeps the embedded LM in the agent's role.

    `has_coaching` adds two model-written exchanges to a prompt that has examples, to show how specific to be.
    """

    _COACHING = (
        'Customer: "third time my tablet froze mid lecture, so done"\n'
        "Agent: We're sorry your tablet keeps freezing during lectures. Which app is open when it freezes?\n"
        'Customer: "how do I add a second driver to my rental"\n'
        "Agent: Could you tell us which rental needs a second driver? We'd be happy to help with the rental."
    )

    def __init__(self, has_coaching: bool) -> None:
        super().__init__()
        self.has_coaching = has_coaching

    def format(self, signature: type[dspy.Signature], demos: list[Any], inputs: dict[str, Any]) -> Prompt:
        turns = []
        for message, reply in _collect_example_pairs(demos, inputs):
            turns += [Message.user(_format_message(message)), Message.assistant(collapse_whitespace(reply))]
        # The model would comment on advice or a list of emotions, so it gets only the top emotion.
        query = _format_message(inputs["message"], next(iter(inputs["emotions"]), ""))
        turns.append(Message.user("\n".join([*_format_context(inputs), query])))
        coaching = f"\n{self._COACHING}" if self.has_coaching and inputs["examples"] else ""
        return Prompt(system=_format_system_message(signature, inputs) + coaching, messages=tuple(turns))


def _format_system_message(signature: type[dspy.Signature], inputs: dict[str, Any]) -> str:
    guidelines = f"\nGuidelines:\n{inputs['guidelines']}" if inputs["guidelines"] else ""
    return f"{collapse_whitespace(signature.instructions)} {inputs['length']}{guidelines}"


def _collect_example_pairs(demos: list[Any], inputs: dict[str, Any]) -> list[tuple[str, str]]:
    retrieved = [(example.message, example.reply) for example in inputs["examples"]]
    return [(demo["message"], demo["reply"]) for demo in demos] + retrieved


def _format_context(inputs: dict[str, Any]) -> list[str]:
    return [f"Earlier: {collapse_whitespace(turn)}" for turn in inputs["context"]]


def _format_message(message: str, emotion: str = "") -> str:
    return f'Customer{emotion and f" ({emotion})"}: "{collapse_whitespace(message)}"'
