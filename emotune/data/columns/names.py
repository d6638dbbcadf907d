"""Conventional column names, and the comparison of names."""

import re
from collections.abc import Iterable
from functools import lru_cache

_TEXT_NAMES = {
    *("text", "message", "body", "comment", "content", "description", "feedback", "review", "utterance"),
    *("sentence", "tweet", "post", "answer", "response", "verbatim", "complaint", "narrative"),
    *("kommentar", "kommentare", "nachricht", "meinung", "beschreibung", "commentaire", "texte", "texto"),
    *("comentario", "comentário", "mensaje", "mensagem", "testo", "commento", "messaggio", "tekst"),
}
_QUALIFIERS = {"customer", "client", "user", "guest", "ticket", "survey", "open", "additional"}
_QUALIFIERS |= {"consumer", "patient", "employee"}
_FEEDBACK_NAME = re.compile(r"(product|service|staff|delivery|app) (feedback|reviews?|comments?)")
# In order of preference: a file with both an emotion and a sentiment is labelled by its emotion.
LABEL_TIERS = (
    {"label"},
    {"labels", "emotion", "emotions", "gold", "gold label", "true label", "emotion label", "gold emotion"},
    {"sentiment", "category", "class", "target"},
)
CONVERSATION_TIERS = (
    {"conversation id", "conversationid", "conv id", "convo id"},
    {"conversation", "thread", "ticket number"}
    | {
        f"{name}{separator}id"
        for name in ("dialogue", "dialog", "thread", "ticket", "chat", "call")
        for separator in (" ", "")
    },
    {"session id", "case id", "case number", "interaction id", "transcript id", "meeting id", "scene id"},
)
_SPEAKER_NOUNS = ("speaker", "author", "sender", "from")
_ROLE_NAMES = {"role", "user role", "user type"} | {
    f"{noun} {kind}" for noun in _SPEAKER_NOUNS for kind in ("role", "type")
}
SPEAKER_TIERS = (
    {"speaker"},
    {*_SPEAKER_NOUNS, "participant", "sent by", *(f"{noun} name" for noun in _SPEAKER_NOUNS)},
    _ROLE_NAMES,
    {f"{noun} id" for noun in _SPEAKER_NOUNS},
)
# Columns that state the role of a turn's speaker.
ROLE_MARKERS = {
    "role": _ROLE_NAMES,
    "inbound": {"inbound", "incoming", "is inbound", "is customer", "from customer", "direction"},
}
TURN_NUMBERS = {"turn", "turn id", "sequence", "seq"} | {
    f"{kind} {number}"
    for kind in ("turn", "utterance", "message")
    for number in ("number", "no", "index", "idx")
}
TIME_TIERS = (
    {"timestamp", "time stamp", "sent at", "datetime", "date time", "ts", "message time", "sent"},
    {"created at", "created", "created time", "create time", "start time", "start"},
    {"date"},
    {"time"},
)
_METADATA_NAMES = {
    "id",
    "date",
    "timestamp",
    "subject",
    "status",
    "rating",
    "score",
    "created at",
    "email",
    "name",
}
_METADATA_NAMES |= {"speaker", "reply", "kunde", "datum", "fecha", "naam", "nom", "nombre", "nome"}
# The first column of a Google Forms export in other languages.
_METADATA_NAMES |= {"zeitstempel", "horodateur", "marca temporal", "tijdstempel", "carimbo de data hora"}
_IDENTIFIER = re.compile(r"[a-z]+(_[a-z0-9]+)+|q\d+|\w+ ?(id|date)", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=4096)
def _normalize_words(name: str) -> str:
    return " ".join(_WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", name).casefold())) or name.strip()


def normalize_name(name: str) -> str:
    """Normalize case, spacing and punctuation: "Ticket_Body " and "ticketBody" give "ticket body"."""
    return _normalize_words(name) if len(name) < 500 else name


def is_same_name(name: str, other: str) -> bool:
    return normalize_name(name).replace(" ", "") == normalize_name(other).replace(" ", "")


def is_text_name(name: str) -> bool:
    """Return True if `name` is a conventional text column name, even qualified as in "Customer comment"."""
    words = normalize_name(name).split()
    return 0 < len(words) <= 3 and words[-1].removesuffix("s") in _TEXT_NAMES


def is_bare_text_name(name: str) -> bool:
    """Return True if `name` is a text column name that, unlike "Great feedback", cannot be an answer."""
    words = normalize_name(name).split()
    if _FEEDBACK_NAME.fullmatch(normalize_name(name)):
        return True
    return is_text_name(name) and (" " not in name.strip() or words[-1] == "text" or words[0] in _QUALIFIERS)


def is_header_name(cell: str) -> bool:
    """Return True if `cell` is certainly a column name and not a customer's text."""
    return bool(
        is_bare_text_name(cell)
        or normalize_name(cell) in _METADATA_NAMES
        or any(normalize_name(cell) in tier for tier in LABEL_TIERS)
        or (
            len(cell) < 40
            and _IDENTIFIER.fullmatch(cell)
            and normalize_name(cell).split()[-1] in ("id", "date", "at")
        )
        or re.fullmatch(r"[QV]\d\d?", cell)
    )


def deduplicate_names(names: Iterable[str], existing_names: Iterable[str] = ()) -> list[str]:
    """Return `names` with a numeric suffix on each that repeats another or `existing_names`, in any case."""
    names = list(names)
    used_names = {name.strip().casefold() for name in existing_names}
    reserved_names = {name.strip().casefold() for name in names}
    counts: dict[str, int] = {}
    unique_names = []
    for name in names:
        candidate, key = name, name.strip().casefold()
        while (folded := candidate.strip().casefold()) in used_names or (
            candidate != name and folded in reserved_names
        ):
            counts[key] = counts.get(key, 1) + 1
            candidate = f"{name}_{counts[key]}"
        used_names.add(folded)
        unique_names.append(candidate)
    return unique_names
