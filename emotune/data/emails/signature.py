"""Removes a message's banner, greeting, sign-off, signature and disclaimer."""

import re

_MAX_LINE_CHARACTERS = 120
_BANNER = re.compile(
    r"\W{0,3}(?:(?:caution|warning|external(?: e-?mail| sender)?)\W{1,4}){1,2}"
    r"this (?:e-?mail|message) (?:originated|came|is|was sent) from (?:outside|an external)"
    r"|\[external(?: e-?mail)?\]$|you don.t often get email from \S+@",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"(?i:hi|hello|hey|dear|good (?:morning|afternoon|evening))"
    r"(?: (?i:team|all|there|support|customer|service|sir|or|madam)){0,3}[,:!]?"
)
_SIGN_OFF = re.compile(
    r"(?P<formal>(?:with )?(?:(?:best|kind|kindest|warm|warmest|thanks (?:and|&)) )?regards"
    r"|best wishes|(?:yours )?sincerely|yours (?:faithfully|truly)|respectfully|mit freundlichen grüßen"
    r"|cordialement)[,.!]?|--|__"
    r"|(?:(?:many )?thanks(?: again| in advance)?|thank you|cheers|best|all the best|warmly|br|thx)[,.!]?",
    re.IGNORECASE,
)
_SIGNED_ON_ONE_LINE = re.compile(
    r"(?i:(?:best |kind |warm )?regards|thanks|cheers|best|sincerely),(?: [A-Z][a-z]*\.?){1,3}"
)
_AUTOMATIC_LINE = re.compile(
    r"Sent (?:from|via|with) (?:my |the )?(?:iPhone|iPad|Android|Samsung|Galaxy|BlackBerry|Huawei|Pixel"
    r"|Verizon|T-Mobile|mobile|phone|Outlook|Mail|Yahoo|Gmail|Proton)"
    r"(?: (?:[A-Z\d][\w+]*|for|on|device|smartphone|phone|secure|email)){0,5}\.?(?: ?<\S+>)?"
    r"|Get Outlook for \w+(?: ?<\S+>)?|\[[A-Z\d]{4,8}-[A-Z\d]{4,6}\]|\[(?:cid|image): ?[^\]]+\]|[-_=*]{5,}"
    r"|This email is a service from .*|Delivered by Zendesk.?"
    r"|Please consider the environment before printing.*"
)
_LEGAL_OPENING = re.compile(
    r"\W{0,5}(?:confidential|disclaimer|legal|important|notice|privileged|the (?:information|contents?) "
    r"|this (?:e-?mail|message|communication|transmission)|if you (?:are not|have received|received))",
    re.IGNORECASE,
)
_LEGAL_TERMS = re.compile(
    r"confidential|privileged|intended (?:recipient|solely|only|for)|addressee|in error|by mistake|prohibited"
    r"|notify (?:the sender|us)|any (?:attachments|files)|disclaimer|unauthori[sz]ed|delete (?:it|this)",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b")
_CONTACT = re.compile(r"\S@\S|https?://|www\.|\w\.(?:com|org|net|io|co)\b|\d[\d ().-]{7,}\d| \| ")
_POSTSCRIPT = re.compile(r"p\.? ?s\b", re.IGNORECASE)
_LOWERCASE_CONTACT_WORDS = {
    "of",
    "and",
    "at",
    "for",
    "the",
    "de",
    "van",
    "von",
    "der",
    "tel",
    "phone",
    "mobile",
    "fax",
    "ext",
}


def is_footer(lines: list[str]) -> bool:
    """Return True if `lines`, below a message, hold only a signature, a disclaimer or a mail app's line."""
    return strip_signature(["message", "", *lines]) in (["message"], ["message", ""])


def strip_signature(lines: list[str]) -> list[str]:
    lines = [line for line in _strip_disclaimers(lines) if not _is_automatic_line(line.strip())]
    non_blank_indices = [index for index, line in enumerate(lines) if line.strip()]
    if len(non_blank_indices) > 1 and _GREETING.fullmatch(lines[non_blank_indices[0]].strip()):
        non_blank_indices = non_blank_indices[1:]
    if not non_blank_indices:
        return []
    lines = lines[non_blank_indices[0] : non_blank_indices[-1] + 1]
    for index in (index - non_blank_indices[0] for index in non_blank_indices[1:][-20:]):
        if (trailing_lines := _extract_lines_after_sign_off(lines[index], lines[index + 1 :])) is not None:
            return [*lines[:index], *trailing_lines]
    # Without a sign-off, the last paragraph is a signature if it has a name and contact details.
    last_blank_index = max(
        (index for index, line in enumerate(lines) if not line.strip()), default=len(lines)
    )
    last_paragraph = lines[last_blank_index + 1 :]
    is_signature = (
        len(last_paragraph) > 1
        and all(map(_is_signature_line, last_paragraph))
        and any(map(_CONTACT.search, last_paragraph))
    )
    return lines[:last_blank_index] if is_signature else lines


def _is_automatic_line(line: str) -> bool:
    return bool(
        _BANNER.match(line) or (len(line) <= 2 * _MAX_LINE_CHARACTERS and _AUTOMATIC_LINE.fullmatch(line))
    )


def _strip_disclaimers(lines: list[str]) -> list[str]:
    message_lines: list[str] = []
    has_words = is_in_disclaimer = False
    for index, line in enumerate(lines):
        if not line.strip():
            is_in_disclaimer = False
        elif has_words and not is_in_disclaimer and _LEGAL_OPENING.match(line):
            paragraph = "\n".join(other[:1000] for other in lines[index : index + 8]).split("\n\n")[0]
            terms = {term.lower() for term in _LEGAL_TERMS.findall(paragraph)}
            is_in_disclaimer = len(terms) > 1 and not _FIRST_PERSON.search(paragraph)
        if not is_in_disclaimer:
            message_lines.append(line)
            has_words = has_words or bool(line.strip())
    return message_lines


def _extract_lines_after_sign_off(line: str, lines_below: list[str]) -> list[str] | None:
    """Return the `lines_below` that belong to the message, or None if `line` is not a sign-off."""
    closing = line.strip()
    sign_off = _SIGN_OFF.fullmatch(closing)
    if not sign_off and not _SIGNED_ON_ONE_LINE.fullmatch(closing):
        return None
    lines_below = [other for other in lines_below if other.strip()]
    is_certain = not sign_off or sign_off["formal"] or closing.endswith(",") or line == "-- "
    if not lines_below:
        return [] if is_certain or closing == "--" else None
    if not (_is_signature_line(lines_below[0]) or (is_certain and lines_below[0].strip().isalpha())):
        return None
    return [other for other in lines_below[1:] if _POSTSCRIPT.match(other) or not _is_signature_line(other)]


def _is_signature_line(line: str) -> bool:
    """Return True if `line` resembles a name, job title or address, and not a sentence."""
    if len(line) > _MAX_LINE_CHARACTERS or "!" in line or line.rstrip().endswith("?"):
        return False
    words = [
        word for word in line.replace("|", " ").split() if word[0].isalpha() and not _CONTACT.search(word)
    ]
    lowercase_count = sum(
        word.islower() and word.strip(".:") not in _LOWERCASE_CONTACT_WORDS for word in words
    )
    is_uppercase = len(words) > 2 and line.isupper()
    if _CONTACT.search(line):
        return lowercase_count <= 1 and not is_uppercase
    return lowercase_count == 0 and not is_uppercase and any(map(str.isalnum, line))
