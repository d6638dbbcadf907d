"""Converts the output of LangChain's document and chat loaders to rows for `predict_many` and `examples=`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count, groupby
from typing import Any, Protocol

from langchain_core.chat_sessions import ChatSession
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage

from emotune.core.errors import InputError
from emotune.core.records import Turn
from emotune.data.conversations.roles import AGENT, CUSTOMER
from emotune.integrations.langchain.documents import is_slack_document, parse_documents, parse_whatsapp_turns
from emotune.integrations.langchain.messages import Fields, convert_messages
from emotune.spaces.heads.context_weighting import DEFAULT_CONTEXT_TURNS

type LoadedItem = Document | BaseMessage | ChatSession


class Loader(Protocol):
    """A LangChain document loader or chat loader."""

    def lazy_load(self) -> Iterable[LoadedItem]: ...


def load_rows(
    source: Loader | LoadedItem | Iterable[LoadedItem],
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    context: int = DEFAULT_CONTEXT_TURNS,
    agents: Collection[str] = (),
) -> list[Fields]:
    """Return a dict for each document, CSV row or chat message of `source`.

    A chat's turns are ordered oldest first, each with its `conversation`, `speaker` and `context`.

    Args:
        source: A loader, or the documents, messages or chat sessions that it loaded.
        text_column: The CSV column or metadata key to copy to `text`.
        label_column: The CSV column or metadata key to copy to `label`.
        context: The maximum number of earlier turns in each turn's `context`.
        agents: The speakers who reply for the support team.
    """
    if not isinstance(context, int) or context < 0:
        raise InputError(f"context must be a number of earlier turns >= 0, got {context!r}.")
    agent_names = {agents} if isinstance(agents, str) else set(agents)
    rows: list[Fields] = []
    conversation_ids = count(1)
    for kind, items in groupby(_load_items(source), _classify_item):
        if kind == "documents":
            rows += parse_documents(list(items))
        else:
            for turns in filter(None, _group_conversations(kind, list(items))):
                rows += _build_conversation_rows(next(conversation_ids), turns, context, agent_names)
    if unknown_agents := agent_names - {row.get("speaker") for row in rows if "turn" in row}:
        raise InputError(
            f"No chat has the speaker {min(unknown_agents)!r}. In agents, use the loader's speaker names."
        )
    for column, key in ((text_column, "text"), (label_column, "label")):
        if column is not None and rows:
            if not any(column in row for row in rows):
                raise InputError(f"The documents have no column {column!r}. Check {key}_column.")
            rows = [{**row, key: row.get(column)} for row in rows]
    return rows


def _load_items(source: Any) -> Iterable[Any]:
    if hasattr(source, "lazy_load"):
        return source.lazy_load()
    is_single_item = isinstance(source, str | Mapping | Document | BaseMessage) or not isinstance(
        source, Iterable
    )
    return [source] if is_single_item else source


def _classify_item(item: Any) -> str:
    if isinstance(item, Document):
        return (
            "slack" if is_slack_document(item) else "whatsapp" if parse_whatsapp_turns(item) else "documents"
        )
    if isinstance(item, BaseMessage):
        return "messages"
    if isinstance(item, Mapping) and "messages" in item:
        return "sessions"
    raise InputError(
        f"Expected a loader, or its documents or chat sessions, but got {type(item).__name__}. "
        "Programs read a file's Path themselves."
    )


def _group_conversations(kind: str, items: list[Any]) -> Iterable[list[Fields]]:
    if kind == "messages":
        return [convert_messages(items)]
    if kind == "sessions":
        return [convert_messages(session["messages"]) for session in items]
    if kind == "whatsapp":
        return [[chat.metadata | turn for turn in parse_whatsapp_turns(chat)] for chat in items]
    channels = defaultdict(list)
    for turn in parse_documents(items):
        if turn["text"]:
            channels[turn["channel"]].append(turn)
    for turns in channels.values():
        with suppress(ValueError, TypeError):  # an export's daily files are unordered
            turns[:] = sorted(turns, key=lambda turn: float(turn["timestamp"] or 0))
    return channels.values()


def _build_conversation_rows(
    conversation_id: int, turns: list[Fields], context: int, agent_names: set[str]
) -> Iterator[Fields]:
    history = [Turn(turn["speaker"], turn["text"]) for turn in turns]
    is_agent = [turn["speaker"] in agent_names or turn.get("role") == AGENT for turn in turns]
    has_roles = bool(agent_names) or any(is_agent)
    for index, turn in enumerate(turns):
        role_field = {"role": AGENT if is_agent[index] else CUSTOMER} if has_roles else {}
        earlier_turns = history[max(0, index - context) : index]
        yield {
            **turn,
            **role_field,
            "conversation": conversation_id,
            "turn": index + 1,
            "context": earlier_turns,
        }
