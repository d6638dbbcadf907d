"""Detects, by their columns, the formats that hold only conversations."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from emotune.core.labels import FOUR_LABEL_ALIASES, load_preset
from emotune.core.records import Row
from emotune.data.cells import format_cell
from emotune.data.columns import names
from emotune.data.conversations.chat_apps import (
    MESSENGER,
    SLACK,
    TELEGRAM,
    render_slack_text,
    repair_mojibake,
)
from emotune.data.conversations.roles import CUSTOMER, parse_role
from emotune.data.conversations.whatsapp_notices import WHATSAPP, strip_app_text
from emotune.data.corpus import Corpus
from emotune.data.options import ReadOptions
from emotune.data.table import Table
from emotune.text.sentences import extract_opening_sentence

CellGetter = Callable[[str], str]

TWITTER = "Twitter support corpus"
_MELD = Corpus("MELD", ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise"), None)
_EMORY = Corpus("EmoryNLP", ("joyful", "mad", "neutral", "peaceful", "powerful", "sad", "scared"), None)
_FRIENDS_COLUMNS = {"utterance", "speaker", "emotion", "utterance id", "season", "episode"}
# Upstream wrote Windows-1252's quotes and dashes as control characters, and some copies encode them again.
_MOJIBAKE = re.compile(r"â€[™˜œ¦“”]|Â[‘’“”…–—]|[\x85\x91-\x97]")
_QUOTED_NAME = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_LINK = re.compile(r"https?://|www\.", re.IGNORECASE)


@dataclass(frozen=True)
class ConversationFormat:
    """A known format of conversations. With no `conversation_columns`, a table is one conversation."""

    name: str
    text_column: str | None = "text"
    label_column: str | None = None
    corpus: Corpus | None = None
    conversation_columns: tuple[str, ...] = ()
    turn_column: str | None = None
    # Speech and tweets skip email cleaning, have a known order, and keep texts such as "None.".
    is_verbatim: bool = True
    # Adjusts a parsed row. Its second argument returns the row's cell by normalized column name.
    postprocess: Callable[[Row, CellGetter], Row] = lambda row, _: row
    # Converts a text cell to what the models read, before white space is normalized.
    preprocess: Callable[[str], str] = str


_APP_FORMATS = {
    SLACK: ConversationFormat(SLACK, turn_column="ts", preprocess=render_slack_text),
    TELEGRAM: ConversationFormat(TELEGRAM),
    WHATSAPP: ConversationFormat(WHATSAPP, preprocess=strip_app_text),
}


def detect_conversation_format(table: Table, options: ReadOptions) -> ConversationFormat | None:
    indices = {names.normalize_name(name): position for position, name in enumerate(table.header)}
    if indices.keys() >= _FRIENDS_COLUMNS | {"dialogue id", "sentiment"}:
        return ConversationFormat(
            "MELD",
            "utterance",
            "emotion",
            _MELD,
            ("dialogue id",),
            "utterance id",
            postprocess=_repair_meld_row,
        )
    if indices.keys() >= _FRIENDS_COLUMNS | {"scene id"}:
        scene_columns = ("season", "episode", "scene id")
        return ConversationFormat(
            "EmoryNLP",
            "utterance",
            "emotion",
            _EMORY,
            scene_columns,
            "utterance id",
            postprocess=_normalize_emory_row,
        )
    if indices.keys() >= {"id", "speaker", "need prediction"}:
        corpus = Corpus("IEMOCAP", tuple(load_preset("four").names), "four")
        label = "emotion" if "emotion" in indices else None
        return ConversationFormat(
            "IEMOCAP", "groundtruth", label, corpus, ("id",), postprocess=_normalize_iemocap_row
        )
    if indices.keys() >= {"sender name", "timestamp ms", "content"}:
        return ConversationFormat(
            MESSENGER, "content", turn_column="timestamp ms", preprocess=repair_mojibake
        )
    if table.export_format in _APP_FORMATS:
        return _APP_FORMATS[table.export_format]
    if table.export_format == "EmoryNLP":
        return ConversationFormat(
            "EmoryNLP", label_column="emotion", corpus=_EMORY, postprocess=_normalize_emory_row
        )
    if table.export_format == TWITTER and options.replies:
        return ConversationFormat(TWITTER, postprocess=_apply_paper_filter)
    if table.export_format:
        return ConversationFormat(
            table.export_format, is_verbatim=table.export_format in (TWITTER, "transcript")
        )
    if indices.keys() >= {"role", "content"} and "text" not in indices:
        roles = {format_cell(cells[indices["role"]]).strip().lower() for cells in table.sample_rows()}
        # A staff survey has roles too.
        if "assistant" in roles or (CUSTOMER in map(parse_role, roles) and all(map(parse_role, roles))):
            return ConversationFormat("chat", "content", is_verbatim=False)
    return None


def _repair_meld_row(row: Row, _: CellGetter) -> Row:
    return replace(row, text=_MOJIBAKE.sub(_decode_mojibake, row.text))


def _decode_mojibake(match: re.Match[str]) -> str:
    text = match[0] if len(match[0]) == 1 else match[0].encode("cp1252").decode()
    return text.encode("latin-1").decode("cp1252") if text < "\xa0" else text


def _normalize_emory_row(row: Row, _: CellGetter) -> Row:
    quoted_names = _QUOTED_NAME.findall(row.speaker) if row.speaker.startswith("[") else []
    speaker = ", ".join(single or double for single, double in quoted_names) or row.speaker
    labels = tuple(label.lower() for label in row.labels)
    return replace(row, labels=labels, speaker=speaker.replace("#ALL#", "All"))


def _normalize_iemocap_row(row: Row, get_cell: CellGetter) -> Row:
    if row.conversation == get_cell("id"):
        row = replace(row, conversation=row.conversation.rpartition("_")[0])
    if get_cell("need prediction").lower() in ("no", "false", "0"):
        return replace(row, labels=(), aside="context only")
    return replace(row, labels=tuple(FOUR_LABEL_ALIASES.get(label.lower(), label) for label in row.labels))


def _apply_paper_filter(row: Row, get_cell: CellGetter) -> Row:
    opening = extract_opening_sentence(get_cell("agent reply"))
    if get_cell("turns") != "1":
        problem = "more than one turn"
    elif len(opening.split()) < 4:
        problem = "the reply's opening sentence has under four words"
    elif _LINK.search(opening):
        problem = "the reply's opening sentence holds a link"
    else:
        return row
    return replace(row, reply="", aside=f"left out by the paper's filter: {problem}")
