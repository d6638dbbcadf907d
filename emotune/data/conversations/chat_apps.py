"""The JSON exports of Slack, Telegram and Messenger, whose records are messages or the app's notices."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import PurePath

from emotune.data.cells import MISSING, format_cell, format_name
from emotune.data.conversations.roles import SYSTEM_ROLE_VALUE
from emotune.data.table import Fields, Table, build_table_from_objects

SLACK, TELEGRAM, MESSENGER = "Slack", "Telegram", "Messenger"

_SLACK_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
_MESSENGER_PART_FILE = re.compile(r"message_\d+\.json")
_SLACK_METADATA_FILE = re.compile(
    r"(channels|groups|dms|mpims|(org_)?users|integration_logs|content_flags|canvases|lists"
    r"|file_conversations|huddle_transcripts|canvas_in_the_conversation)\.json"
)
_SLACK_USER_SUBTYPES = {None, "thread_broadcast", "reply_broadcast", "file_share", "me_message"}
_SLACK_NOTICE = re.compile(r"<@\w+(?:\|[^<>]*)?> has (?:joined|left) the channel")
_SLACK_MARKUP = re.compile(r"<([@#!]?)([^<>|\s]+)(?:\|([^<>]*))?>")
_SLACK_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_MESSENGER_NOTICE = re.compile(
    r"(.{1,80} )?([Rr]eacted \S+ to your message|sent an attachment\.|[Ll]iked a message)"
    r"|You (are now connected|can now message and call each other)\b.*"
)


def find_slack_metadata_files(file_names: list[str]) -> list[str]:
    """Return the `file_names` that describe a Slack workspace, if any of the others holds its messages."""
    if not any(_SLACK_DAY_FILE.fullmatch(PurePath(name).name) for name in file_names):
        return []
    return [name for name in file_names if _SLACK_METADATA_FILE.fullmatch(PurePath(name).name)]


def merge_chat_files(tables: list[Table], source_name: str) -> list[Table]:
    """Return `tables` with the files of one Slack channel or Messenger thread as a single table."""
    groups: dict[str | int, list[Table]] = {}
    for index, table in enumerate(tables):
        path = PurePath(table.name)
        pattern = {SLACK: _SLACK_DAY_FILE, MESSENGER: _MESSENGER_PART_FILE}.get(table.export_format or "")
        is_part = pattern and pattern.fullmatch(path.name)
        directory = table.name.removesuffix(path.name).rstrip("/") or source_name
        groups.setdefault(directory if is_part else index, []).append(table)
    return [
        parts[0] if len(parts) == 1 else _concatenate_tables(str(key), parts) for key, parts in groups.items()
    ]


def _concatenate_tables(name: str, parts: list[Table]) -> Table:
    def iter_records() -> Iterator[Fields]:
        return (dict(zip(part.header, cells, strict=True)) for part in parts for _, cells in part.iter_rows())

    table = build_table_from_objects(name, lambda: enumerate(iter_records(), 1))
    return replace(
        table, export_format=parts[0].export_format, sheet=parts[0].sheet, encoding=parts[0].encoding
    )


def detect_chat_app(table: Table) -> tuple[str, Callable[[Fields], Iterator[Fields]]] | None:
    """Return the app that exported `table`, and the function that converts a record to turns."""
    header = set(table.header)
    if header & {"conversation_id", "speaker", "role"}:  # such as an output of emotune
        return None

    def get_types() -> set[str]:
        return {format_cell(cells[table.header.index("type")]) for cells in table.sample_rows()}

    path = PurePath(table.name)
    is_part = _SLACK_DAY_FILE.fullmatch(path.name) or _MESSENGER_PART_FILE.fullmatch(path.name)
    chat_id = (path.parent.name or "chat") if is_part else path.stem
    if header >= {"sender_name", "timestamp_ms"} and "text" not in header:
        return MESSENGER, lambda message: iter([_convert_messenger(chat_id, message)])
    if header >= {"type", "ts"} and header & {"user", "subtype"} and "message" in get_types():
        return SLACK, lambda message: iter([_convert_slack(chat_id, message)])
    is_telegram = header >= {"id", "type", "date", "text"} and (
        table.sheet == "messages" or header & {"text_entities", "date_unixtime"}
    )
    if is_telegram and get_types() & {"message", "service"}:
        return TELEGRAM, lambda message: iter([_convert_telegram(chat_id, message)])
    if "chats" in header and table.row_count == 1:
        chats = table.sample_rows(1)[0][table.header.index("chats")]
        if isinstance(chats, dict) and chats.keys() >= {"about", "list"}:
            return TELEGRAM, _convert_telegram_account
    return None


def render_slack_text(text: str) -> str:
    """Return `text` with mentions, links and entities as Slack displays them, and no join or leave notice."""
    text = _SLACK_NOTICE.sub("", text)
    text = _SLACK_MARKUP.sub(lambda match: match[1].replace("!", "@") + (match[3] or match[2]), text)
    return re.sub("&(?:lt|gt|amp);", lambda match: _SLACK_ENTITIES[match[0]], text).strip()


def repair_mojibake(text: str) -> str:
    """Decode `text` from Meta's exports, which write each UTF-8 byte as a separate character."""
    from ftfy import fix_encoding

    return text if text.isascii() else fix_encoding(text)


def _create_turn(conversation_id: str, speaker: object, is_notice: object) -> Fields:
    role = SYSTEM_ROLE_VALUE if is_notice else ""
    return {"conversation_id": conversation_id, "speaker": format_name(speaker), "role": role}


def _convert_slack(channel: str, message: Fields) -> Fields:
    thread = format_name(message.get("thread_ts"))
    speaker = (message.get("user_profile") or {}).get("real_name") or message.get("user")
    is_notice = (message.get("subtype") or None) not in _SLACK_USER_SUBTYPES or message.get("bot_id")
    turn = _create_turn(f"{channel}/{thread}" if thread else channel, speaker, is_notice)
    return turn | {"text": MISSING} | message


def _convert_messenger(thread: str, message: Fields) -> Fields:
    text = repair_mojibake(format_cell(message.get("content"))).strip()
    is_notice = message.get("is_unsent") is True or isinstance(message.get("call_duration"), int)
    is_notice |= message.get("type") in ("Call", "Subscribe", "Unsubscribe")
    speaker = repair_mojibake(format_cell(message.get("sender_name")))
    turn = _create_turn(thread, speaker, is_notice or _MESSENGER_NOTICE.fullmatch(text))
    return turn | {"content": MISSING} | message


def _convert_telegram(chat_id: str, message: Fields) -> Fields:
    text = message.get("text")
    if isinstance(text, list):  # plain strings and formatted spans
        text = "".join(part["text"] if isinstance(part, dict) else part for part in text)
    turn = _create_turn(
        chat_id,
        message.get("from") or message.get("actor"),
        message.get("action") or message.get("type") == "service",
    )
    return turn | message | {"text": text}


def _convert_telegram_account(account: Fields) -> Iterator[Fields]:
    for chat in [*account["chats"]["list"], *account.get("left_chats", {}).get("list", ())]:
        for message in chat.get("messages", ()):
            yield _convert_telegram(format_name(chat["id"]), message) | {
                "conversation_name": chat.get("name")
            }
