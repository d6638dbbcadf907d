"""Flattens records that each hold a conversation into a table with a row for each turn."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from emotune.core.errors import InputError
from emotune.data.cells import MISSING, format_cell, format_name
from emotune.data.columns import names
from emotune.data.conversations.chat_apps import detect_chat_app
from emotune.data.conversations.formats import TWITTER
from emotune.data.conversations.messages import TEXT_KEYS, extract_content_text
from emotune.data.conversations.roles import AGENT, BOT, CUSTOMER, parse_role
from emotune.data.conversations.zendesk import iter_comment_turns
from emotune.data.options import ReadOptions
from emotune.data.table import Fields, Table, build_table_from_objects

TurnExtractor = Callable[[Fields], Iterator[Fields]]

_CHAT_LISTS = ("messages", "turns", "utterances", "conversation", "conversations", "dialogue", "dialog")
_ID_NAMES = (*names.CONVERSATION_TIERS, {"id", "uuid"})


def flatten_conversations(table: Table, options: ReadOptions) -> Table:
    """Return a table of turns, or `table` if it has no conversations or has the requested text column."""
    requested_names = [name.split(".")[0] for name in options.text_columns] or ["text"]
    has_text = any(names.is_same_name(name, column) for name in requested_names for column in table.header)
    if (
        detection := detect_chat_app(table) or (None if has_text else _detect_export(table, options))
    ) is None:
        return table
    export_format, extract_turns = detection

    def iter_turns() -> Iterator[Fields]:
        for number, cells in table.iter_rows():
            record = {key: cell for key, cell in zip(table.header, cells, strict=True) if cell is not MISSING}
            conversation_id = _get_conversation_id(record) or f"#{number}"
            try:
                # A record with no turns still gets a row in the output.
                for turn in list(extract_turns(record)) or [
                    {"text": "", **_prefix_conversation_fields(record)}
                ]:
                    yield {"conversation_id": conversation_id, **turn}
            except AttributeError, KeyError, TypeError:
                raise InputError(
                    f"{table.name}, record {number} has a different structure from the other "
                    f"{export_format} records. Correct it, or export again."
                ) from None

    flat_table = build_table_from_objects(table.name, lambda: enumerate(iter_turns(), 1))
    flat_table.export_format, flat_table.is_in_memory, flat_table.has_next_page = (
        export_format,
        table.is_in_memory,
        table.has_next_page,
    )
    flat_table.sheet, flat_table.encoding = table.sheet, table.encoding
    return flat_table


def _detect_export(table: Table, options: ReadOptions) -> tuple[str, TurnExtractor] | None:
    def has_nested_keys(column: str, *keys: str) -> bool:
        """Return True if an object in the first non-empty list of `column` has one of `keys`."""
        if column not in table.header:
            return False
        index = table.header.index(column)
        lists = (
            cells[index] for _, cells in table.iter_rows() if isinstance(cells[index], list) and cells[index]
        )
        return any(isinstance(item, dict) and item.keys() & keys for item in next(lists, ()))

    if "agentURL" in table.header and has_nested_keys("dialogContent", "message"):
        return TWITTER, partial(_iter_twitter_turns, bool(options.replies))
    if has_nested_keys("scenes", "utterances"):
        return "EmoryNLP", _iter_emory_turns
    if "conversation_parts" in table.header:
        return "Intercom", _iter_intercom_turns
    if has_nested_keys("comments", "author_id", "public"):
        return "Zendesk", partial(_iter_zendesk_turns, table.users)
    return next(
        (("chat", partial(_iter_chat_turns, key)) for key in _CHAT_LISTS if has_nested_keys(key, *TEXT_KEYS)),
        None,
    )


def _get_conversation_id(record: Fields) -> str:
    scalar_fields = {
        names.normalize_name(key): value for key, value in record.items() if isinstance(value, str | int)
    }
    return next(
        (format_name(scalar_fields[key]) for tier in _ID_NAMES for key in scalar_fields if key in tier), ""
    )


def _omit_keys(fields: Mapping[str, Any], *keys: str) -> Fields:
    return {key: value for key, value in fields.items() if key not in keys}


def _prefix_conversation_fields(record: Fields, *consumed_keys: str) -> Fields:
    """Return the conversation-level fields of `record`, which each of its turns repeats."""
    return {
        f"conversation_{key}": value
        for key, value in _omit_keys(record, "id", "conversation_id", *consumed_keys).items()
    }


def _iter_chat_turns(key: str, record: Fields) -> Iterator[Fields]:
    conversation_fields = _prefix_conversation_fields(record, key)
    for message in record.get(key) or ():
        text_key = next((name for name in TEXT_KEYS if name in message), "text")
        content = message.get(text_key)
        yield {
            **_omit_keys(message, text_key if isinstance(content, str) else ""),
            "text": extract_content_text(content),
            **conversation_fields,
        }


def _iter_emory_turns(episode: Fields) -> Iterator[Fields]:
    for scene in episode["scenes"]:
        for turn in scene["utterances"]:
            yield {
                "conversation_id": scene["scene_id"],
                "speaker": ", ".join(turn["speakers"]),
                "text": turn["transcript"],
                **_omit_keys(turn, "speakers", "transcript", "tokens"),
            }


def _iter_twitter_turns(is_for_replies: bool, record: Fields) -> Iterator[Fields]:
    """Yield the tweets. With `is_for_replies`, the agent's last tweet is a column of the preceding turn."""
    header, last_tweet = record["dialogHeader"], record["agentURL"]
    tweets = record["dialogContent"]
    if not is_for_replies:
        tweets = [*tweets, {"message": last_tweet["url_utterance"], "tweet_ID": last_tweet.get("tweet_ID")}]
    for index, tweet in enumerate(tweets, 1):
        client_keys = [key for key in tweet if key.startswith("client")]  # a second customer is `client1`
        turn = {
            "conversation_id": header["sessionID"],
            "company": header.get("company"),
            "speaker": CUSTOMER if client_keys else AGENT,
            "text": tweet["message"],
            **_omit_keys(tweet, *client_keys, "agent", "message"),
        }
        if is_for_replies:
            turn |= {
                "turns": len(tweets),
                "agent_reply": last_tweet["url_utterance"] if index == len(tweets) else "",
            }
        yield turn


def _iter_intercom_turns(record: Fields) -> Iterator[Fields]:
    first_message = record.get("source") or record.get("conversation_message") or {}
    parts = record.get("conversation_parts") or []
    parts = parts.get("conversation_parts") or [] if isinstance(parts, dict) else parts
    conversation_fields = _prefix_conversation_fields(
        record, "source", "conversation_message", "conversation_parts", "type"
    )
    for part in [{"created_at": record.get("created_at"), **first_message}, *parts]:
        if not part.get("body") and not part.get("attachments"):
            continue  # an assignment, a snooze or another event
        author = part.get("author") or {}
        role = parse_role(format_cell(author.get("type")))
        is_automated = part.get("delivered_as") in ("automated", "campaigns_initiated", "operator_initiated")
        is_bot = author.get("from_ai_agent") or author.get("is_ai_answer") or (is_automated and role == AGENT)
        yield {
            "speaker": BOT if is_bot else role or format_name(author.get("id")),
            "public": "note" not in format_cell(part.get("part_type")).split("_"),
            "text": part.get("body"),
            **_omit_keys(part, "body", "type"),
            **conversation_fields,
        }


def _iter_zendesk_turns(users: Mapping[str, Fields], record: Fields) -> Iterator[Fields]:
    ticket = {**record, **record.get("ticket", {})}
    conversation_fields = _prefix_conversation_fields(ticket, "ticket", "comments", "description", "users")
    return (turn | conversation_fields for turn in iter_comment_turns(ticket, users))
