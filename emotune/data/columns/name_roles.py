"""Classifies a column's name by what it implies about the author of the cells."""

import re
from enum import Enum, auto

from emotune.data.columns import names
from emotune.data.columns.contents import is_first_person


class NameRole(Enum):
    TEXT = auto()  # "Comment"
    QUESTION = auto()  # "What could we improve?", "Q4"
    TITLE = auto()  # "Subject"
    NOTE = auto()  # "Notes", which staff or customers may have written
    ORGANIZATION_TEXT = auto()  # "Agent response", "Product description"
    METADATA = auto()  # "Shipping address"
    UNKNOWN = auto()


_RESPONDER = (
    r"(agent|support|staff|manager|management|owner|seller|vendor|company|business|brand|hotel|host|store"
    r"|restaurant|developer|our|team|rep)"
)
_ORGANIZATION_TEXT = re.compile(
    r"(.* )?(agent|internal|private|admin|moderator|bot|auto|automated|system|resolution|closing) (\w+ )?"
    r"(text|message|body|comment|description|response|answer|summary|remark)s?"
    rf"|(.* )?{_RESPONDER} (\w+ )?(response|answer)s?( (text|body))?"
    rf"|(response|answer|reply) (from|by|of) (the )?{_RESPONDER}( text)?"
    r"|(.* )?(product|item|sku|category|job|company|plan|user|profile|app|listing|course) descriptions?"
    r"|(review )?reply (content|body|message|comment)"
    r"|(?!customer|client|guest)(\w+ ){0,2}(reply|replies|notes?|resolution|solution|actions? taken)( text)?"
)
_TITLE = re.compile(
    r"(\w+ ){0,2}(subject|title|headline|summary|short description|subject line)"
    r"|betreff|titel|objet|sujet|titre|asunto|assunto|t[ií]tulo|oggetto|titolo|onderwerp"
)
_METADATA = re.compile(
    r"(\w+ ){0,3}(id|name|address|street|city|location|country|url|link|tags?|date|time|at|status|state|type"
    r"|priority|category|topics?|product|item|company|organi[sz]ation|department|group|team|channel|source"
    r"|author|speaker|sender|agent|assignee|requester|role|labels?|emotions?|sentiment|rating|score|bio"
    r"|stars?|nps|csat|number|nr|key|order|ticket|case|age|year|month|week|day|adresse)"
)
_PROFILE_QUESTION = re.compile(
    r"what (is|s) your (\w+ )?(name|job title|role|occupation|address|company|organi[sz]ation|department)"
)
_QUESTION = re.compile(r"q\d+( \w+){0,2}|(\w+ )?(question|details)")
_SURVEY_PROMPT = re.compile(
    r"\b(improved?|do (better|differently)|comments?|feedback|suggestions?|experience|tell us|anything else"
    r"|you (think|like|dislike|feel|rate|give|recommend|choose)|how (satisfied|likely|was|did we)"
    r"|your (score|rating|answer|visit|stay))\b"
)
_PROMPT_OPENING = re.compile(
    r"(what|how|why|please|tell us|is there|do you have|any (other|further|additional)|anything else"
    r"|other|additional|reason for)\b|any \w+$"
)
_CUSTOMER_TEXT = re.compile(
    r"(review|feedback|complaint|verbatim|tweet)s?( (text|body|content))?|(customer|client|guest) \w+"
)


def is_customer_text_name(name: str) -> bool:
    """Return True if `name`, unlike "Comment" or "Description", implies that a customer wrote the text."""
    words = names.normalize_name(name)
    return names.is_text_name(name) and _CUSTOMER_TEXT.fullmatch(words) is not None


def is_open_question_name(name: str) -> bool:
    """Return True if `name` asks for a reason or an opinion, which a customer may give in a word or two."""
    return is_survey_prompt(name) or not {"reason", "why"}.isdisjoint(names.normalize_name(name).split())


def is_survey_prompt(cell: str) -> bool:
    """Return True if `cell` is worded as a survey's question, unlike a customer's "Where is my order?"."""
    words = names.normalize_name(cell)
    is_request = cell.rstrip().endswith(("?", ":")) or words.startswith(
        ("please ", "tell us ", "reason for ")
    )
    is_prompt = is_request and _PROMPT_OPENING.match(words) and _SURVEY_PROMPT.search(words)
    return bool(is_prompt) and not is_first_person(cell)


def classify_name(name: str) -> NameRole:
    """Return the role of the column `name`, which may be a dotted path such as `product.description`."""
    words = names.normalize_name(name)
    if _PROFILE_QUESTION.fullmatch(words):
        return NameRole.METADATA
    if name.rstrip().endswith("?") or is_survey_prompt(name):
        return NameRole.QUESTION
    if words in ("note", "notes"):
        return NameRole.NOTE
    if _ORGANIZATION_TEXT.fullmatch(words):
        return NameRole.ORGANIZATION_TEXT
    if _TITLE.fullmatch(words):
        return NameRole.TITLE
    if names.is_text_name(name.rstrip(". ").rpartition(".")[2]):
        return NameRole.TEXT
    if _QUESTION.fullmatch(words):
        return NameRole.QUESTION
    return NameRole.METADATA if _METADATA.fullmatch(words) else NameRole.UNKNOWN
