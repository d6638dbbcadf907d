"""Converts LangChain messages to conversation turns."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, convert_to_messages

from emotune.core.errors import InputError
from emotune.data.conversations.chat_apps import render_slack_text
from emotune.data.conversations.messages import parse_turn
from emotune.data.conversations.notes import is_note_message
from emotune.data.conversations.roles import AGENT, SYSTEM, parse_role

Fields = dict[str, Any]

_SLACK_TIMESTAMP = re.compile(r"\d{9,}\.\d+")


def convert_messages(messages: Iterable[Any]) -> list[Fields]:
    """Return the turns of `messages`, without blank, system and tool messages or internal notes.

    The `role` of an AI message is agent.
    """
    return [turn for turn in map(_convert_message, messages) if turn and turn["text"].strip()]


def _convert_message(message: Any) -> Fields | None:
    if isinstance(message, list | tuple) or (isinstance(message, dict) and "speaker" not in message):
        with suppress(ValueError, NotImplementedError, KeyError):  # raised if the role is a person's name
            [message] = convert_to_messages([message])
    if not isinstance(message, BaseMessage):
        if isinstance(message, Document) or (turn := parse_turn(message)) is None:
            raise InputError(
                f"Expected a message, a text or a (speaker, text) pair, got {type(message).__name__}."
            )
        return turn._asdict()
    if isinstance(message, ChatMessage) and parse_role(message.role) != SYSTEM:
        role = message.role
    elif isinstance(message, AIMessage | HumanMessage):
        role = "assistant" if isinstance(message, AIMessage) else "user"
    else:
        return None
    metadata = message.additional_kwargs
    if is_note_message({"role": role, "speaker": message.name, **metadata}):
        return None
    fields: Fields = {"text": str(message.text), "speaker": metadata.get("sender") or message.name or role}
    if parse_role(role) == AGENT:
        fields["role"] = AGENT
    if "label" in metadata:
        fields["label"] = metadata["label"]
    if events := metadata.get("events"):  # set by LangChain's chat loaders
        fields["timestamp"] = events[0].get("message_time")
        if _SLACK_TIMESTAMP.fullmatch(str(fields["timestamp"])):
            fields["text"] = render_slack_text(fields["text"])
    return fields
