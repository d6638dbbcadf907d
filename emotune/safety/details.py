"""Finds contact details, references, amounts and dates. Every pattern runs in linear time."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from emotune.safety.words import build_regex


class Detail(NamedTuple):
    start: int
    end: int
    kind: str


_AT_SIGN = re.compile(r"[@＠]|%40|[ \[(][aA][tT][ \])]")  # this and `_DIGIT` let most texts skip the patterns
_DIGIT = re.compile(r"\d")
_MAIL_PROVIDER = r"(?:gmail|googlemail|hotmail|outlook|yahoo|icloud|aol|protonmail|proton|gmx)\b"
_EMAIL = re.compile(
    r"(?<![\w.%+-])[\w.%+-]++(?:['’&][\w.%+-]{1,40}+)?(?:[@＠]|%40| ?[\[(]at[\])] ?)"
    r"(?:(?:[\w-]{1,63}+(?:[.．]| ?[\[(]dot[\])] ?)){1,8}[^\W\d][\w-]{0,62}+|\[?\d{1,3}(?:\.\d{1,3}){3}\]?)"
    # With spaces or words for the punctuation, only a common top-level domain or mail provider counts.
    r"|(?<![\w.%+-])[\w.%+-]{1,64}+(?:(?: @ |@ ?)[\w-]{1,40}+(?: ?[.,] ?| dot )| at [\w-]{1,40}+ dot )"
    r"(?:com|org|net|edu|co|example)\b(?:(?:\.| dot )[a-z]{2}\b)?"
    rf"|(?<![\w.%+-])[\w.%+-]{{1,64}}+(?:@{_MAIL_PROVIDER}(?:\.[a-z]{{2,3}}\b){{0,2}}"
    rf"|(?: at | @ ?|@ ){_MAIL_PROVIDER}(?:\.[a-z]{{2,3}}\b){{1,2}})",
    re.IGNORECASE,
)
_IBAN = re.compile(
    r"\b[A-Z]{2}\d\d(?:[A-Z\d]{11,30}\b|(?:[ -][A-Z\d]{4})(?:[ -](?=[A-Z]{0,3}\d)[A-Z\d]{4}){1,6}"
    r"(?:[ -]\d[A-Z\d]{0,2})?\b)",
    re.IGNORECASE,
)
_DIGITS = re.compile(
    r"(?<![\d$€£₹])(?:\+ ?)?(?:\((?=\d{1,5}\)))?\d++(?:(?:\) ?| ?\(| - |[^\S\n]{1,2}|[./‐-―-])\d++)*+"
)
_GROUPED_CARD = re.compile(
    r"(?<!\d)(?=(\d{4}(?:(?:[\W_]{1,3}\d{4}){3}|[\W_]{1,3}\d{6}[\W_]{1,3}\d{5}))(?!\d))"
)
_NOT_A_CONTACT = re.compile(  # dates, spans of years or hours, decimals, versions and counting
    r"(?:(?:(?:19|20)\d\d[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-](?:19|20)?\d\d|(?:19|20)\d\d)"
    r"(?: ?[–/-] ?| |$)){1,3}(?:\d\d?(?:\.\d\d)?)?|\d{1,6}\.\d{1,2}(?: ?[–-] ?\d{1,6}\.\d{1,2})?"
    r"|\d\d?\.\d\d?\.\d{1,5}(?:\.\d{1,4})?|\d{1,3}(?:[ .]000)+|\d(?: \d){,8}(?: 10)?"
)
_KEYWORD_NUMBER = re.compile(
    r"\b(?:(?P<card>card|visa|mastercard|amex|cv[vc]2?)|account|acct|a/c|sort code|routing|iban|ssn|pin)"
    r"(?:[ :#.]{1,3}(?:number|num|no|nr|id|is|was|ending|ends|in(?<=[gs] in)"
    r"|with(?<=[gs] with))){0,4}[ :#.*]{0,6}"
    r"(?P<value>[A-Z]{0,4}-?\d(?:[ -]?\d){2,30}+[A-Z\d]{0,20}+)(?![.,/]\d| ?%"
    r"| (?:times|days|dollars|euros|pounds))",
    re.IGNORECASE,
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_NUMBER = r"\d[\d,.]{0,15}(?<![,.])"
_PATTERNS_BY_KIND = {
    "link": r"(?:\b[a-z]{2,10}://|\bwww\.)\S*[^\s.,;:!?)\]\"']|(?<![\w@.-])(?:[a-z\d-]{1,63}+\.){1,5}"
    r"(?:(?-i:com|org|net|io|co|gov|edu|ly|gl|uk|de|fr|ca|au|eu|ai|tv|info|biz|app|dev|shop|example)\b"
    r"|[a-z]{2,10}(?=/\w))(?:/\S*[^\s.,;:!?)\]\"']|/)?",
    "handle": r"(?<![\w@])@\w{1,50}",
    "address": rf"\b\d{{1,5}}[a-z]?,? (?:(?-i:[A-Z][a-z]+|\d+(?:st|nd|rd"
    rf"|th)) ){{1,3}}{build_regex('streets')}"
    r"(?:\.?,? (?:apt|apartment|flat|unit|suite)\.? ?#?\w{1,5})?(?-i:, [A-Z][a-z]+(?: [A-Z][a-z]+)?)?"
    r"|\b\d{1,5} (?:[a-z]{2,20} ){1,2}(?<!the )(?:street|road|avenue|lane|st|rd|ave|blvd)\b"
    r"|\bp\.?o\.? box \d+"
    r"|(?-i:\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\b[A-Z]{2} \d{5}(?:-\d{4})?\b)",
    "amount": rf"[$€£₹¥] ?{_NUMBER}k?|\b{_NUMBER} ?(?:[$€£₹%]|{build_regex('currencies')[2:]}|percent\b)"
    rf"|\b(?:usd|eur|gbp|inr|rs)\.? ?{_NUMBER}"
    rf"|(?:{build_regex('counts')}[ -]){{1,4}}(?:{build_regex('currencies')}"
    r"|percent)",
    "date": rf"\b\d{{1,4}}[/-]\d\d?[/-]\d{{1,4}}\b|\b\d\d?\.\d\d?\.\d{{4}}\b|\b(?!24/7|\d/\d\b)\d\d?/\d\d?\b"
    rf"|(?:{build_regex('months')}\.? (?:the )?{_DAY}\b"
    rf"|\b{_DAY} (?:of )?{build_regex('months')})(?:,? \d{{4}}\b)?"
    rf"|{build_regex('weekdays')}",
    "time": r"\b\d\d?(?:[:.]\d\d)? ?(?:[ap]m\b|[ap]\.m\.)|\b\d\d?:\d\d\b",
    "number": r"#(?=[a-z-]{0,10}\d)[\w-]{3,40}|(?<![\w-])(?=[\w-]{5})(?=(?:[a-z_-]{0,20}+\d){4})\w[\w-]*+"
    r"|(?-i:\b(?=[A-Z\d]{6,20}\b)[A-Z]*+\d++[A-Z]++\d[A-Z\d]*+)",
}
_NON_CONTACT_DETAIL = re.compile(
    "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS_BY_KIND.items()), re.IGNORECASE
)
_REFERENCE = re.compile(
    r"\b(?:order|ticket|case|tracking|ref|reference|booking|confirmation|invoice|claim|serial|username)"
    r"(?:[ :#.]{1,3}(?:number|no|id|code|is|was)){0,3}[ :#.]{1,4}"
    r"((?=[a-z_-]{0,20}\d)[\w-]{3,40}+|(?<=[:#] )(?-i:[A-Z]{5,8})\b)(?! (?:times|days|weeks))",
    re.IGNORECASE,
)


def find_contacts(text: str) -> Iterator[Detail]:
    """Yield email addresses and phone, card and account numbers. The spans may overlap."""
    for match in _EMAIL.finditer(text) if _AT_SIGN.search(text) else ():
        yield Detail(*match.span(), "email")
    if _DIGIT.search(text):
        for match in _GROUPED_CARD.finditer(text):
            if _has_luhn_checksum(match[1]):
                yield Detail(*match.span(1), "card")
        yield from find_numbers(text)


def find_numbers(text: str) -> Iterator[Detail]:
    """Yield phone, card and account numbers. Old store keys depend on these spans; see `legacy_masking`."""
    for match in _IBAN.finditer(text):
        if sum(map(str.isdigit, match[0])) >= 10:
            yield Detail(*match.span(), "account")
    for match in _KEYWORD_NUMBER.finditer(text):
        yield Detail(*match.span("value"), "card" if match["card"] else "account")
    for match in _DIGITS.finditer(text):
        digit_count = sum(map(str.isdigit, match[0]))
        if digit_count >= 7 and not _NOT_A_CONTACT.fullmatch(match[0]):
            yield Detail(*match.span(), _classify_number(match[0], digit_count))


def find_details(text: str, contacts: Iterable[Detail] | None = None) -> Iterator[Detail]:
    """Yield contacts, links, handles, addresses, amounts, dates, times and references, which may overlap.

    `contacts` replaces the result of `find_contacts`.
    """
    for match in _REFERENCE.finditer(text):
        yield Detail(*match.span(1), "number")
    yield from find_contacts(text) if contacts is None else contacts
    for match in _NON_CONTACT_DETAIL.finditer(text):
        yield Detail(*match.span(), str(match.lastgroup))


def merge_overlapping(details: Iterable[Detail]) -> list[Detail]:
    """Return `details` sorted by position, with overlapping spans merged under the kind of the first."""
    merged: list[Detail] = []
    for detail in sorted(details, key=lambda detail: (detail.start, -detail.end)):
        if merged and detail.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, detail.end))
        else:
            merged.append(detail)
    return merged


def _has_luhn_checksum(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _classify_number(number: str, digit_count: int) -> str:
    if number[0] in "+(" or (digit_count <= 12 and (digit_count in (10, 11) or not number.isdigit())):
        return "phone"
    return "card" if 15 <= digit_count <= 16 else "number"
