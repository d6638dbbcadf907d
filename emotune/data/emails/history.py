"""Removes the quoted earlier messages from a reply."""

import re

from emotune.data.emails.markup import QUOTE_MARKER

# Longer lines are prose. Skipping them bounds the cost of every pattern, including quotequail's.
_MAX_MARKER_CHARACTERS = 250
_TIME_OR_ADDRESS = re.compile(r"\d:\d\d|\S@\S")
_FIELD = re.compile(
    r"\*{0,2}(from|von|de|van|sent|gesendet|envoyé|enviado|verzonden|date|datum|fecha|to|an|à|para|aan|cc|bcc"
    r"|reply-to|importance|attachments|subject|betreff|objet|asunto|onderwerp) ?:",
    re.IGNORECASE,
)
_SENDER_FIELDS = {"from", "von", "de", "van"}
_SUBJECT_FIELDS = {"subject", "betreff", "objet", "asunto", "onderwerp"}
_REPLY_ABOVE = re.compile(r"\W*(please )?(type|write|reply)( your reply)? above this line\W*", re.IGNORECASE)
_ZENDESK_NOTICE = re.compile(r"Your request \(?#?\d+\)? has been (updated|received|solved)\b.*")
_ZENDESK_COMMENT = re.compile(
    r"([^,!?]{1,60}, )?\w{3,9}\.? \d\d?, (\d{4},? )?\d\d?:\d\d( [AP]M)?( [A-Z][\w+:-]{1,8})?"
)
_HORIZONTAL_RULE = re.compile(r"[-_=]{10,}")


def strip_history(lines: list[str]) -> list[str]:
    short_lines = [line.strip() if len(line) <= _MAX_MARKER_CHARACTERS else "..." for line in lines]
    message_lines: list[str] = []
    has_words = is_inline_reply = False
    index = 0
    while index < len(lines):
        if is_inline_reply and lines[index].startswith(">"):
            index += 1
        elif line_count := _count_marker_lines(short_lines, index):
            is_reply = has_words or _count_attribution_lines(short_lines, index)
            index += line_count
            while index < len(lines) and not short_lines[index]:
                index += 1
            # History that is quoted with ">" can have answers between and below its lines.
            if is_reply and index < len(lines) and lines[index].startswith(">"):
                is_inline_reply = True
            elif has_words:
                break
        else:
            message_lines.append(lines[index])
            has_words = has_words or bool(
                short_lines[index] and not _HORIZONTAL_RULE.fullmatch(short_lines[index])
            )
            index += 1
    return _strip_trailing_quotation(message_lines)


def _count_marker_lines(lines: list[str], index: int) -> int:
    """Return the number of lines at `index` that introduce an earlier message."""
    line = lines[index]
    if not line:
        return 0
    if _REPLY_ABOVE.fullmatch(line) or _ZENDESK_NOTICE.fullmatch(line):
        return 1
    if _HORIZONTAL_RULE.fullmatch(line):
        next_lines = [other for other in lines[index + 1 : index + 6] if other][:2]
        for offset, other in enumerate(lines[index + 1 : index + 6], 2):
            if other in next_lines and _ZENDESK_COMMENT.fullmatch(other):
                return offset
        return 0
    return _count_header_lines(lines, index) or _count_attribution_lines(lines, index)


def _count_header_lines(lines: list[str], index: int) -> int:
    first_field = _FIELD.match(lines[index])
    if not first_field or first_field[1].lower() not in _SENDER_FIELDS:
        return 0
    fields, line_count = set(), 0
    for offset, line in enumerate(lines[index : index + 14], 1):
        if match := _FIELD.match(line):
            fields.add(match[1].lower())
            line_count = offset
        elif line and "@" not in line:
            break
    # A travel itinerary also has From, To and Date fields.
    is_mail = fields & _SUBJECT_FIELDS or "sent" in fields or "@" in lines[index]
    return line_count if is_mail and len(fields) > 1 else 0


def _count_attribution_lines(lines: list[str], index: int) -> int:
    for line_count in (1, 2):
        last_line = lines[index + line_count - 1] if index + line_count <= len(lines) else ""
        if not last_line.endswith((":", "---", ">")) or (
            line_count == 2 and _count_attribution_lines(lines[index + 1 : index + 2], 0)
        ):
            continue
        import quotequail

        attribution = " ".join(lines[index : index + line_count])
        next_line = next((line for line in lines[index + line_count : index + line_count + 4] if line), "")
        has_time_or_address, is_quoted = bool(_TIME_OR_ADDRESS.search(attribution)), next_line.startswith(">")
        is_attribution = len(quotequail.quote(attribution, quote_intro_line=True)) > 1
        # "On Monday your agent wrote:" is part of the message.
        if is_attribution and (
            has_time_or_address
            or not attribution.startswith("On ")
            or (is_quoted and re.search(r"\d", attribution))
        ):
            return line_count
        if line_count == 1 and (
            next_line == QUOTE_MARKER or (has_time_or_address and is_quoted and "@" in attribution)
        ):
            return line_count
    return 0


def _strip_trailing_quotation(lines: list[str]) -> list[str]:
    """Remove a final paragraph of several ">" lines, unless the author introduces it with a colon."""
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    start = end
    while start and (lines[start - 1].startswith("> ") or lines[start - 1] == ">"):
        start -= 1
    message = "\n".join(lines[:start]).strip()
    is_history = end - start > 1 and message and not message.endswith(":") and not lines[start - 1].strip()
    return lines[:start] if is_history else lines
