"""Renders HTML as lines of text."""

import re
from collections.abc import Mapping

from emotune.data.emails.signature import is_footer

# Replaces a quotation that the mail client marked as such.
QUOTE_MARKER = ">\0"

_BLOCK_TAGS = {
    *("p", "div", "li", "ul", "ol", "tr", "table", "blockquote", "pre", "hr", "section", "article"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "dt", "dd", "center", "body", "html", "header", "footer"),
}
_HIDDEN_TAGS = {"script", "title", "xml"}
_INLINE_TAGS = "a|b|i|u|em|strong|span|font|td|code|small|o:p"
_BLOCK_MARKUP = re.compile(
    rf"<br\b[^<>]{{0,80}}>|</(?:{'|'.join(sorted(_BLOCK_TAGS))})>|\A<(?:p|div|html|body)[ >]", re.I
)
_INLINE_MARKUP = re.compile(rf"</(?:{_INLINE_TAGS})>|<img\s[^<>]{{0,200}}src=", re.I)
_SIGNATURE = re.compile(
    r"gmail_signature|moz-signature|\b(?:x_)?signature\b|ms-outlook-mobile-signature", re.I
)
_QUOTE = re.compile(r"yahoo_quoted|protonmail_quote|zmail_extra")
_HIDDEN = re.compile(r"display: ?none")
_BORDERLESS = re.compile(r"border: ?none")  # Gmail indents a paragraph with such a blockquote
_ATTRIBUTION = re.compile(r"\b(?:wrote|schrieb|écrit|escribió|schreef)\b[^:]{0,80}:\Z")
_SPACES = re.compile(r"[\s\u200b\ufeff]+")


def is_html(text: str) -> bool:
    return "<" in text and bool(_BLOCK_MARKUP.search(text) or _INLINE_MARKUP.search(text))


def render_html_lines(text: str, include_hidden: bool = False) -> list[str]:
    """Return the lines of `text`. `include_hidden` retains hidden elements, quotations and signatures."""
    from lxml import etree

    if not _BLOCK_MARKUP.search(text):
        text = text.replace("\n", "<br>")
    parser = etree.HTMLParser(target=_Renderer(include_hidden), encoding="utf-8", huge_tree=True)
    return list(etree.fromstring(text.encode(), parser))


class _Renderer:
    """An lxml parser target, which builds no tree and so supports any nesting depth."""

    def __init__(self, include_hidden: bool) -> None:
        self._include_hidden = include_hidden
        self._lines: list[str] = []
        self._parts: list[str] = []
        self._skipped_depth = 0
        self._preformatted_depth = 0
        self._blockquote_depth = 0
        self._quote_start: int | None = None  # the first line of the blockquotes that only footers follow
        self._quote_end = 0  # the line after the last blockquote

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._skipped_depth:
            self._skipped_depth += 1
            return
        if tag in _BLOCK_TAGS or tag == "br":
            self._end_line(keep_empty=tag == "br")
        class_and_id = f"{attributes.get('class', '')} {attributes.get('id', '')}"
        is_citation = tag == "blockquote" and (
            "gmail_quote" in class_and_id or attributes.get("type") == "cite"
        )
        is_hidden = tag in _HIDDEN_TAGS or _HIDDEN.search(attributes.get("style", ""))
        if tag == "style" or (is_hidden and not self._include_hidden):
            self._skipped_depth = 1
        elif not self._include_hidden and (is_citation or _QUOTE.search(class_and_id)):
            self._lines.append(QUOTE_MARKER)
            self._skipped_depth = 1
        elif not self._include_hidden and _SIGNATURE.search(class_and_id):
            self._skipped_depth = 1
        elif tag == "blockquote":
            if not self._blockquote_depth:
                self._discard_answered_quote()
            self._blockquote_depth += 1
            if self._quote_start is None and not _BORDERLESS.search(attributes.get("style", "")):
                self._quote_start = len(self._lines)
        elif tag == "pre":
            self._preformatted_depth += 1
        elif tag in ("td", "th"):
            self._parts.append(" ")
        elif tag == "img" and not (alt := attributes.get("alt", "")).isascii() and len(alt) < 8:
            self._parts.append(alt)  # mail clients send emoji as images

    def end(self, tag: str) -> None:
        if self._skipped_depth:
            self._skipped_depth -= 1
        elif tag in _BLOCK_TAGS:
            self._end_line(keep_empty=False)
            self._preformatted_depth -= tag == "pre"
            if tag == "blockquote":
                self._blockquote_depth -= 1
                self._quote_end = len(self._lines)
            if tag == "p" and self._lines and self._lines[-1]:
                self._lines.append("")

    def data(self, text: str) -> None:
        if self._skipped_depth:
            return
        first_line, *other_lines = text.split("\n") if self._preformatted_depth else [text]
        self._parts.append(first_line)
        for line in other_lines:
            self._end_line(keep_empty=True)
            self._parts.append(line)

    def close(self) -> list[str]:
        self._end_line(keep_empty=False)
        self._discard_answered_quote()
        if self._include_hidden or self._quote_start is None:
            return self._lines
        message_lines = self._lines[: self._quote_start]
        last_line = next(filter(None, reversed(message_lines)), "")
        # A quotation that the writer introduces is part of the message.
        is_introduced = last_line.endswith((":", ",")) and not _ATTRIBUTION.search(last_line[-120:])
        return [*message_lines, QUOTE_MARKER] if last_line and not is_introduced else self._lines

    def _discard_answered_quote(self) -> None:
        """Reset `_quote_start` if the writer's own text follows the last blockquote."""
        if self._quote_start is not None and not is_footer(
            [line for line in self._lines[self._quote_end :] if line != QUOTE_MARKER]
        ):
            self._quote_start = None

    def _end_line(self, keep_empty: bool) -> None:
        line = _SPACES.sub(" ", "".join(self._parts)).strip()
        self._parts.clear()
        if line or keep_empty:
            self._lines.append(line)
