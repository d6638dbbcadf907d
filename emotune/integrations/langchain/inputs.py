"""Converts a chain's inputs to `Row`s. Each input is converted independently, as in `invoke`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.prompt_values import PromptValue

from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.data.columns.names import is_text_name
from emotune.data.conversations.notes import is_note_message
from emotune.data.conversations.roles import AGENT, NOTE
from emotune.data.source import ReadOptions, read_rows
from emotune.integrations.langchain.documents import parse_documents, parse_whatsapp_turns
from emotune.integrations.langchain.messages import Fields, convert_messages
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer

_TEXT_KEYS = ("text", "message", "input", "question", "query", "messages")
_HISTORY_KEYS = ("context", "chat_history", "history")


def read_inputs(inputs: Sequence[Any], program: Program) -> list[Row | InputError]:
    """Return a row for each input, or an `InputError` at the index of an invalid input."""
    document_fields = iter(parse_documents([item for item in inputs if isinstance(item, Document)]))
    converted: list[Any] = []
    for number, item in enumerate(inputs, 1):
        try:
            value = (
                _select_document_fields(item, next(document_fields)) if isinstance(item, Document) else item
            )
            converted.append(convert_input(value, for_reply=not isinstance(program, Recognizer)))
        except InputError as error:
            converted.append(InputError(f"Input {number}: {error}"))
    with suppress(InputError):
        rows = iter(program.read_rows([entry for entry in converted if not isinstance(entry, InputError)]))
        return [entry if isinstance(entry, InputError) else next(rows) for entry in converted]
    return [_read_single_input(number, entry, program) for number, entry in enumerate(converted, 1)]


def convert_input(item: Any, for_reply: bool = False) -> Fields | Row:
    """Return the text of `item` with its speaker and context, or a `Row` that the program must skip.

    The text of a conversation is its last turn. With `for_reply`, a conversation that ends with an agent's
    turn is skipped.
    """
    if item is None or isinstance(item, str | int | float):
        return {"text": item}
    if isinstance(item, Row):
        return item
    if isinstance(item, Document):
        return convert_input(_select_document_fields(item, *parse_documents([item])))
    if isinstance(item, PromptValue | BaseMessage):
        item = item.to_messages() if isinstance(item, PromptValue) else [item]
    if isinstance(item, list | tuple):
        *earlier_turns, last_turn = convert_messages(item) or [{"text": "", "speaker": ""}]
        if for_reply and earlier_turns and last_turn.get("role") == AGENT:
            return Row(last_turn["text"], aside="already answered")
        return {"text": last_turn["text"], "speaker": last_turn["speaker"], "context": earlier_turns}
    if hasattr(item, "items"):
        return _convert_mapping(dict(item.items()), for_reply)
    raise InputError(
        f"Expected a text, a dict, a Document, a message or a conversation, but got {type(item).__name__}."
    )


def _convert_mapping(mapping: Mapping[str, Any], for_reply: bool) -> Fields | Row:
    fields = convert_input(_find_text(mapping), for_reply)
    if isinstance(fields, Row):
        return fields
    if is_note_message(mapping, is_turn=False):
        return Row("", aside=NOTE)
    if speaker := mapping.get("speaker"):
        fields["speaker"] = speaker
    if history := next((mapping[name] for name in _HISTORY_KEYS if mapping.get(name)), None):
        earlier_turns = convert_messages(history if isinstance(history, list | tuple) else [history])
        fields["context"] = earlier_turns + fields.get("context", [])
    return fields


def _find_text(mapping: Mapping[str, Any]) -> Any:
    """Return the value of a conventional chain key, of the only key, or of a text column's name."""
    for key in _TEXT_KEYS:
        if key in mapping:
            return mapping[key]
    if len(mapping) == 1:
        return next(iter(mapping.values()))
    with suppress(InputError):
        if candidates := _select_text_fields(mapping):
            return read_rows([candidates])[0].text
    raise InputError("Cannot determine which key holds the text. Rename that key to `text`.")


def _select_text_fields(mapping: Mapping[Any, Any], max_depth: int = 3) -> Fields:
    """Return the fields of `mapping` that have a text column's name, nested up to `max_depth` levels.

    The table reader also chooses a column by its cells. With one row, that choice would differ between
    calls, and could select a prompt's instructions instead of a short message.
    """
    selected = {}
    for key, value in mapping.items():
        if is_text_name(str(key)):
            selected[key] = value
        elif (
            isinstance(value, Mapping) and max_depth and (nested := _select_text_fields(value, max_depth - 1))
        ):
            selected[key] = nested
    return selected


def _select_document_fields(document: Document, fields: Fields) -> Fields:
    if len(parse_whatsapp_turns(document)) > 1:
        raise InputError(
            "This Document contains a whole chat. Split it into turns with load_rows(documents)."
        )
    selected = {name: value for name, value in fields.items() if name not in _HISTORY_KEYS}
    # In a CSV row, `question` is rarely the text.
    if "text" not in selected and selected.keys() & set(_TEXT_KEYS):
        with suppress(InputError):
            if candidates := _select_text_fields(selected):
                selected["text"] = read_rows([candidates], ReadOptions(raw=True))[0].text
    return selected


def _read_single_input(number: int, fields: Any, program: Program) -> Row | InputError:
    try:
        return fields if isinstance(fields, InputError) else program.read_rows([fields])[0]
    except InputError as error:
        return InputError(str(error).replace("The input, row 1", f"Input {number}"))
