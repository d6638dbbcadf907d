"""Text that WhatsApp itself inserts into a chat export."""

import re

WHATSAPP = "WhatsApp"
DIRECTION_MARKS = re.compile(r"[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_APP_TEXT = re.compile(
    r"\A\u200e.*"  # iOS starts every notice and placeholder with a left-to-right mark, in any language
    r"|\u200e(?:<[^<>]{1,200}>|\w+ omitted)$"
    r"|\A<[^\W\d][^<>]{2,40}>$"  # Android's "<Media omitted>", in any language
    r"|\A.{1,200}\.\w{2,5} \(file attached\)$"
    r"| ?<This message was edited>$"
    r"|\A(?:This message was deleted|You deleted this message|Missed (?:voice|video) call|null)\.?\Z",
    re.MULTILINE,
)


def strip_app_text(text: str) -> str:
    """Return `text` without the app's notices, attachment placeholders and direction marks."""
    return DIRECTION_MARKS.sub("", _APP_TEXT.sub("", text))
