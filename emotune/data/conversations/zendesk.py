"""Zendesk's tickets: a turn for each comment, or for each message of a chat transcript."""

import re
from collections.abc import Collection, Iterator, Mapping

from emotune.data.cells import format_cell, format_name
from emotune.data.conversations.roles import AGENT, BOT, CUSTOMER, SYSTEM_ROLE_VALUE, parse_role
from emotune.data.table import Fields

_BODY_KEYS = ("body", "plain_body", "html_body")
_SYSTEM_USER_ID = "-1"
_CHAT_CHANNELS = {"chat", "chat_transcript", "native_messaging"}
_CHAT_TIME = re.compile(r"^\(((?:\d{4}-\d\d-\d\d )?\d\d?:\d\d:\d\d(?: [AP]M)?)\) ", re.MULTILINE)
_CHAT_MESSAGE = re.compile(r"(?!\*\*\*)([^:\n]{1,100})(?<! uploaded):\s(.*)", re.DOTALL)
_CHAT_TITLE = re.compile(r"(?:Conversation|Chat) with (.{1,100}?)\s*(?:URL: .*)?", re.DOTALL)
_ANONYMOUS_VISITOR = re.compile(r"(Web User|Visitor) \w+")


def iter_comment_turns(ticket: Fields, listed_users: Mapping[str, Fields]) -> Iterator[Fields]:
    """Yield the turns of `ticket`. `listed_users` are those that the export lists beside it, by id."""
    requester_id = format_name(ticket.get("requester_id") or (ticket.get("requester") or {}).get("id"))
    description = {"body": ticket.get("description"), "author_id": requester_id}
    comments = ticket.get("comments") or [description | {"public": ticket.get("is_public", True)}]
    embedded = [ticket.get(key) for key in ("submitter", "assignee", "requester")]
    embedded += [*(ticket.get("collaborator") or ()), *(ticket.get("users") or ())]
    embedded += [comment.get("author") for comment in comments]
    embedded_users = {format_name(user.get("id")): user for user in embedded if isinstance(user, dict)}
    cc_ids = set(map(format_name, ticket.get("email_cc_ids") or ()))

    def get_user_field(user_id: str, key: str) -> str:
        return format_name(embedded_users.get(user_id, {}).get(key) or listed_users.get(user_id, {}).get(key))

    has_chat = any(map(_is_transcript, comments))
    titles = map(_CHAT_TITLE.fullmatch, [format_cell(ticket.get("subject")), _get_body(comments[0])])
    customer_names = {get_user_field(requester_id, "name"), *(title[1] for title in titles if title)}
    for comment in comments:
        author_id, body = _get_author_id(comment), _get_body(comment)
        fields = {key: value for key, value in comment.items() if key not in _BODY_KEYS}
        if _is_transcript(comment):
            yield from (turn | fields for turn in _iter_chat_turns(body, customer_names))
            continue
        role = parse_role(get_user_field(author_id, "role")) or (CUSTOMER if author_id in cc_ids else "")
        if has_chat and _CHAT_TITLE.fullmatch(body):
            role = SYSTEM_ROLE_VALUE
        elif _is_automated(comment):
            role = BOT
        elif requester_id:
            role = CUSTOMER if author_id == requester_id else role or AGENT
        yield {"speaker": role or author_id, "text": body, **fields}


def _get_body(comment: Fields) -> str:
    return format_cell(next(filter(None, map(comment.get, _BODY_KEYS)), ""))


def _get_author_id(comment: Fields) -> str:
    author = comment.get("author")
    return format_name(comment.get("author_id") or (author.get("id") if isinstance(author, dict) else author))


def _get_channel(comment: Fields) -> str:
    return format_cell((comment.get("via") or {}).get("channel"))


def _is_automated(comment: Fields) -> bool:
    channel, cause = _get_channel(comment), ((comment.get("via") or {}).get("source") or {}).get("rel")
    is_rule = channel == "rule" or cause in ("trigger", "automation")
    return is_rule or "answer_bot" in channel or _get_author_id(comment) == _SYSTEM_USER_ID


def _is_transcript(comment: Fields) -> bool:
    """A transcript that a person pasted into an email or a web form remains that person's comment."""
    channel, body = _get_channel(comment), _get_body(comment)
    if channel in _CHAT_CHANNELS or _get_author_id(comment) == _SYSTEM_USER_ID:
        return bool(_CHAT_TIME.search(body))
    return channel in ("", "api") and bool(_CHAT_TIME.match(body))


def _iter_chat_turns(transcript: str, customer_names: Collection[str]) -> Iterator[Fields]:
    """If no speaker is known to be the customer, the turns have names in place of roles."""
    preamble, *parts = _CHAT_TIME.split(transcript)
    if preamble.strip():
        yield {"speaker": SYSTEM_ROLE_VALUE, "text": preamble.strip()}
    messages = [_CHAT_MESSAGE.fullmatch(part) for part in parts[1::2]]
    speakers = {message[1] for message in messages if message}
    customers = {
        name
        for name in speakers
        if name in customer_names or _ANONYMOUS_VISITOR.fullmatch(name) or parse_role(name) == CUSTOMER
    }
    for time, line, message in zip(parts[::2], parts[1::2], messages, strict=True):
        if message is None:
            yield {"speaker": SYSTEM_ROLE_VALUE, "text": line.strip(), "chat_time": time}
            continue
        name, text = message.groups()
        role = CUSTOMER if name in customers else parse_role(name) or (AGENT if customers else name)
        yield {"speaker": role, "text": text.strip(), "chat_name": name, "chat_time": time}
