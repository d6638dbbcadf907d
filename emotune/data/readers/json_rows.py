"""Reads JSON and JSONL, one record at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from emotune.core.errors import InputError, select_message
from emotune.data.cells import format_name
from emotune.data.columns import names
from emotune.data.options import ReadOptions
from emotune.data.readers.decoding import TextFile
from emotune.data.readers.json_scanner import JSONScanner
from emotune.data.readers.pagination import PAGINATION_KEYS, has_next_page
from emotune.data.table import Table, build_table_from_objects

SUFFIXES = {".json", ".jsonl", ".ndjson"}
_DETECTION_CHARACTERS = 1 << 16
_CHAT = re.compile(r'\s*\[\s*\{\s*"(role|content)"')
# A document with one of these keys is one ticket or conversation, whatever lists it holds.
_RECORD_KEYS = {"conversation_parts", "requester_id", "requester", "ticket", "inner_id"}
_SIDELOADS = {"users", "groups", "organizations", "brands", "metric_sets"}
_MESSENGER_METADATA = {"participants", "magic_words"}


def is_json_file(file: TextFile) -> bool:
    with file.open() as text, suppress(InputError):
        return bool(
            re.match(
                r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\{\s*"|"[^\n]*"\s*[,\]]|\]\s*$))',
                text.read(_DETECTION_CHARACTERS),
            )
        )
    return False


def read_json(file: TextFile, options: ReadOptions) -> Table:
    pagination: dict[str, Any] = {}
    records_key = (
        None if file.suffix in (".jsonl", ".ndjson") else _find_records_key(file, options, pagination)
    )
    table = build_table_from_objects(file.name, partial(_iter_objects, file, records_key))
    table.has_next_page = has_next_page(pagination)
    if records_key == "tickets" and "comments" in table.header:
        table.users = {
            format_name(user.get("id")): {key: user.get(key) for key in ("role", "name")}
            for _, user in _iter_objects(file, "users")
        }
    table.sheet = records_key if options.sheet in (None, records_key) else None
    return table


def _find_records_key(file: TextFile, options: ReadOptions, pagination: dict[str, Any]) -> str | None:
    """Return the key of the list of records in a document such as {"tickets": [...], "count": 2}.

    The document's pagination fields are added to `pagination`.
    """
    has_items_by_key: dict[str, bool] = {}
    requested_names = [name.split(".")[0] for name in options.text_columns]
    is_record = has_comments = False
    with file.open() as text:
        scanner = JSONScanner(file.name, text)
        if scanner.peek_token() != "{":
            return None
        for key in scanner.iter_members("{}"):
            is_text_key = (
                any(names.is_same_name(key, name) for name in requested_names)
                if requested_names
                else names.is_text_name(key)
            )
            if scanner.peek_token() != "[":
                value = scanner.read_value()
                is_record |= key in _RECORD_KEYS or (isinstance(value, str | dict) and is_text_key)
                is_record |= key == "chats" and isinstance(value, dict) and "list" in value  # Telegram
                if key in PAGINATION_KEYS:
                    pagination[key] = value
                continue
            items = (scanner.read_value() for _ in scanner.iter_members("[]"))
            first_items = list(islice(items, 1))
            if sum(1 for _ in items) + len(first_items) == 0 or isinstance(first_items[0], dict):
                has_items_by_key[key] = bool(first_items)
                has_comments |= key == "tickets" and any("comments" in item for item in first_items)
                # Zendesk's list of one ticket's comments.
                is_record |= key == "comments" and any(
                    "public" in item and "ticket_id" not in item for item in first_items
                )
        if scanner.peek_token():
            pagination.clear()  # one of several documents
            return None
    if options.sheet in has_items_by_key:
        return options.sheet
    list_keys = [key for key in has_items_by_key if has_items_by_key[key]] or list(has_items_by_key)[:1]
    if is_record or not list_keys:
        return None
    if has_comments and set(list_keys) - _SIDELOADS == {"tickets"}:
        return "tickets"
    if set(list_keys) - _MESSENGER_METADATA == {"messages"}:
        return "messages"
    if len(list_keys) > 1:
        fix = select_message(
            python="Parse it with json.load, and pass one of the lists.",
            command_line="Choose one with --sheet.",
        )
        raise InputError(f"{file.name} holds several lists ({', '.join(list_keys[:20])}). {fix}")
    return list_keys[0]


def _iter_values(scanner: JSONScanner, records_key: str | None, is_chat_per_line: bool) -> Iterator[Any]:
    if records_key is not None:
        for key in scanner.iter_members("{}"):
            if scanner.peek_token() != "[":
                scanner.read_value()
                continue
            items = (scanner.read_value() for _ in scanner.iter_members("[]"))
            yield from (item for item in items if key == records_key)
        return
    while token := scanner.peek_token():
        if token == "[" and not is_chat_per_line:
            yield from (scanner.read_value() for _ in scanner.iter_members("[]"))
        else:
            yield scanner.read_value()


def _iter_objects(file: TextFile, records_key: str | None) -> Iterator[tuple[int, dict[str, Any]]]:
    with file.open() as text:
        # If each line is a list of messages, each line is a separate conversation.
        is_chat_per_line = file.suffix in (".jsonl", ".ndjson") and bool(_CHAT.match(text.read(100)))
    with file.open() as text:
        scanner = JSONScanner(file.name, text)
        for value in _iter_values(scanner, records_key, is_chat_per_line):
            if isinstance(value, list) and all(isinstance(item, dict) and "role" in item for item in value):
                value = {"messages": value}
            if not isinstance(value, dict | str | None):
                raise InputError(
                    f"{file.name}, row {scanner.row_number} is not an object or a text. "
                    'Use {"text": "..."}.'
                )
            yield scanner.row_number, {"text": value} if isinstance(value, str) else value or {}
            scanner.row_number += 1
