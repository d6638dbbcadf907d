"""Extracts the newest message of an email. A line that could be the author's text is retained."""

import html
import re

from emotune.data.emails.history import strip_history
from emotune.data.emails.markup import QUOTE_MARKER, is_html, render_html_lines
from emotune.data.emails.signature import strip_signature

_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|[lr][sd]quo|[mn]dash|hellip|#\d{2,6}|#x[\da-fA-F]{2,5});")
_SAME_LINE_DEVICE = re.compile(r"(?<=\S) +Sent from my (?:iPhone|iPad|Android|Galaxy)\Z")
_BLANK_LINES = re.compile(r"\n{3,}")


def extract_newest_message(text: str) -> str:
    """Strip HTML, history, greeting, signature and disclaimer from `text`, unless nothing would remain."""
    if "\n" not in text and "<" not in text and "&" not in text and "Sent from my" not in text:
        return text
    if is_html(text):
        lines = render_html_lines(text)
    else:
        lines = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).split("\n")
    newest_lines = strip_history(lines)
    for candidate_lines in (strip_signature(newest_lines), newest_lines, lines):
        message = "\n".join(line for line in candidate_lines if line != QUOTE_MARKER).strip()
        if message:
            return _SAME_LINE_DEVICE.sub("", _BLANK_LINES.sub("\n\n", message))
    return "\n".join(render_html_lines(text, include_hidden=True)).strip()
