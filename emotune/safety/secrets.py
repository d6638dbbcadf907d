"""Finds passwords, PINs, security codes, API keys and tokens in text whose white space is single spaces.

A secret is a secret-shaped token near a cue word, plain words assigned to a password, or a token whose
format needs no cue. Every search runs in linear time.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from emotune.safety.details import Detail
from emotune.safety.words import get_word_set

_MAX_TOKENS_BEFORE_CUE, _MAX_TOKENS_AFTER_CUE = 6, 10
_PASSWORD = (
    r"pass ?(?:word|phrase|code)|pas{1,3}w[or]{0,2}d|pword|pwd?|p/w|passwort|kennwort|contraseña"
    r"|mot de passe|senha|wachtwoord|token|client[ _-]?secret|security answer|memorable word"
    r"|(?:api|access|secret|private|license|licence|recovery|product|wi-?fi)[ _-]?key"
    r"|maiden name|(?:seed|recovery|secret) phrase|pass(?= ?[:=])"
)
_CODE = (
    r"pin|keypad|otp|2fa|mfa|cv[vc]2?|cv2|csc|(?:digits|numbers?) (?:on|from) the back|authenticator"
    r"|(?:the|my|your|a|this) code|code(?=:? \d{6}\b)"
    r"|(?:sec|security|verification|authentication|authori[sz]ation|auth|access|activation|confirmation|reset"
    r"|backup|recovery|login|unlock|door|gate|alarm|wi-?fi|sms|time|factor|digit) (?:code|number)"
)
_CUE = re.compile(
    rf"(?<![^\W_]|[?&])(?:(?P<password>{_PASSWORD})|(?P<code>{_CODE})"
    r"|(?P<weak>pass|secret|key|credentials?|creds|log ?(?:in|on)|(?:logg|sign)(?:ed|ing)? in))s?\b",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"(?<![\w$€£.,])\d(?:[ -]?\d){2,9}+(?![^\s.,;:!?)\"”'’]|[.,:]\d)|[^\s\"“”:=(),;]++")
_DIGIT_CODE = re.compile(r"\d(?:[ -]?\d){2,9}")
_SECRET_CHARACTERS = re.compile(r"\d|[a-z]-?[A-Z]|\w[!@#$%^&*_+=]+\w|^[!$%^&*]+\w|\w[@#$%^&*]")
_NOT_A_SECRET = re.compile(  # masks, quantities, times, links, addresses, mentions and product names
    r".*\[[\w.]+\].*|[$€£]?\d[\d,.:/-]{0,9}(?:st|nd|rd|th|[ap]m|x|%|\+|[kmgt]b|[ck]m|kg"
    r"|-?(?:digit|char|min|h|day"
    r"|time|step|factor|week|month|year|sec)[a-z]*)|\d{1,3}|[$€£]\d[\d,.]*"
    r"|[\d/:.-]{1,4}[/:][\d/:.-]+|(?:https?:|//|www\.).*|[@#]\w+|.*&(?:amp|gt|lt|quot)|.+@.+\.[a-z]+"
    r"|2fa|(?-i:i[A-Z][a-z]+)|(?:X++\W?)++\d*|v?\d+(?:\.\d+)+"
    r"|(?:iphone|ipad|ios|win|windows|office|o|xbox|ps|pixel|galaxy|covid|android)-?\d{1,3}[a-z]?",
    re.IGNORECASE | re.ASCII,
)
# The words around a token that make it a reference, a year or a quantity.
_REFERENCE_PREFIX = re.compile(
    r"\b(?:order|ticket|case|ref|reference|invoice|error|flight|room|model|version|user ?name|user|id|ending"
    r"|withdraw|pay|paid|charged|since|until)"
    r"(?:[ :#]{1,3}(?:number|no\.?|code|id|is|was|in)){0,2}[ :#]{1,3}$",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<=\b(?:in|of) )(?:19|20)\d\d\b")
_UNIT = re.compile(
    r" (?:times|days|hours|minutes|miles|dollars|euros|pounds|characters|points|usd|eur|gbp|error)\b",
    re.IGNORECASE,
)

_COPULA = r"(?:is|was|were|are|be|it'?s|ist|lautet|es|est)"
# Up to five words of the same sentence, then a connector, as in "password for the shop is".
_ASSIGNMENT = re.compile(
    rf"(?P<qualifier>(?:,? [^\s.!?:=]{{1,20}}+){{0,5}}?)"
    rf"(?:(?P<copula>(?:,? {_COPULA}|['’]s)(?: (?:now|still|just|set to))?(?: ?[:=-] ?| )"
    r"|[\"']? ?[:=] ?)| (?:to|as|[-–—]) )",
    re.IGNORECASE,
)
_VALUE = re.compile(r"[\"“'‘](?P<quoted>[^\"“”'‘’]{3,64}+)[\"”'’]|(?P<value>[^\s\"“”]{3,256}+)")
_PLAIN_WORDS = re.compile(
    r"[^\W\d_]{3,30}+(?:[ -][^\W\d_]{3,30}+){0,23}?"
    r"(?=$| ?[.,;!?)\"/|]| (?:and|but|if|so|please|thanks)\b| \[\[| \w{1,20}+ ?[:=])",
    re.IGNORECASE,
)
_USER_NAME_PREFIX = re.compile(
    r"\b(?:login|user ?name|user|e-?mail)(?: ?[:=] ?| is | )(?!and |or )\S+?(?: ?[,/|;]| and)? $",
    re.IGNORECASE,
)
_PREDICATE_SUFFIXES = ("ed", "ing", "ly", "ble", "less", "ous", "ful", "ive")

_FORMAT_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?P<value>(?:[spr]k[-_](?:live|test|proj|ant)[-_]|sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_"
        r"|whsec_|(?-i:AKIA|AIza))[\w-]{12,}+)",
        r"(?<![\w-])(?P<value>(?-i:eyJ)[\w-]{8,}+(?:\.[\w-]++){0,4})",
        r"\b(?:bearer|authorization: basic) (?P<value>(?=[a-z.]{0,40}[\d=_-])[\w.~+/=-]{8,}+)",
        r"(?P<value>-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w+/= ]*+(?:-----END [A-Z ]{1,40}-----)?)",
        r" (?:-u|--user) (?P<value>[^\s:]{1,64}+:\S++)",
        # In a URL: credentials, parameter values, and the path segment after an action such as "reset".
        r"://(?P<value>[^\s/:@]{0,64}+:[^\s/@]{1,128}+)@",
        r"[?&#;](?:[\w.-]{0,30}(?:token|key|code|sig|auth|secret|pass|pwd|otp|pin|session|sid)[\w-]{0,20}="
        r"|[\w.-]{1,40}+=(?=[\w%.~+/=-]{8}))(?P<value>[\w%.~+/=-]*[\w=-])",
        r"/[\w-]{0,20}(?:reset|verify|confirm|activate|invite|token|magic|login|unsubscribe)[\w-]{0,20}+/"
        r"(?P<value>(?=[a-z_-]{0,40}\d|[a-z]{16})[\w-]{6,}+)",
    )
]
_FORMAT_CHARACTER = re.compile(r"[\d=/_-]|AKIA|AIza|eyJ")  # text without one skips `_FORMAT_PATTERNS`
_LONG_WORD = re.compile(r"(?<![\w+-])[\w+-]{16,}+={0,2}", re.ASCII)
_PATH_SEGMENT = re.compile(r"(?<=\w/)[A-Za-z\d]{12,}+")
_LETTER_AFTER_DIGIT = re.compile(r"\d[A-Za-z]")
_CHARACTER_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]|\d+")


def find_secrets(text: str) -> Iterator[Detail]:
    """Yield the spans of the secrets in `text`, with the kind "secret". They may overlap."""
    if cues := list(_CUE.finditer(text)):
        yield from _find_tokens_near_cues(text, cues)
    for cue in cues:
        if cue["password"]:
            yield from (Detail(*span, "secret") for span in _find_assigned_values(text, cue))
    if not _FORMAT_CHARACTER.search(text):
        return
    for pattern in _FORMAT_PATTERNS:
        for match in pattern.finditer(text):
            yield Detail(*match.span("value"), "secret")
    for match in _LONG_WORD.finditer(text):
        # Random strings alternate between digits and letters. Hashtags and product names rarely do.
        if len(_LETTER_AFTER_DIGIT.findall(match[0])) >= 3:
            yield Detail(*match.span(), "secret")
    for match in _PATH_SEGMENT.finditer(text):
        if _is_random(match[0]):
            yield Detail(*match.span(), "secret")


def _find_tokens_near_cues(text: str, cues: list[re.Match[str]]) -> Iterator[Detail]:
    tokens = list(_TOKEN.finditer(text))
    starts = [token.start() for token in tokens]
    pairs: set[tuple[int, str]] = set()  # a token's index, and the kind of a cue near it
    for cue in cues:
        first, last = (bisect_right(starts, index) - 1 for index in (cue.start(), cue.end() - 1))
        before = range(max(first - _MAX_TOKENS_BEFORE_CUE, 0), first)
        after = range(last + 1, min(last + 1 + _MAX_TOKENS_AFTER_CUE, len(tokens)))
        pairs.update((index, str(cue.lastgroup)) for index in (*before, *after))
    for index, cue_kind in pairs:
        value = tokens[index][0].rstrip(".?'’")
        end = starts[index] + len(value)
        start = end - len(value.lstrip("'‘"))
        if (
            _is_secret_shaped(text[start:end].rstrip("!"), cue_kind)
            and not _REFERENCE_PREFIX.search(text, max(start - 40, 0), start)
            and not (_YEAR.match(text, start) or _UNIT.match(text, end))
        ):
            yield Detail(start, end, "secret")


def _is_secret_shaped(token: str, cue_kind: str) -> bool:
    """A weak cue, such as "key" or "login", has other meanings, so it needs a longer token."""
    if _DIGIT_CODE.fullmatch(token.strip("#*")):
        return cue_kind == "code" or (cue_kind == "password" and len(token) > 3 and token[0] != "#")
    if not 5 <= len(token) <= 256 or not any(map(str.isalpha, token)) or _NOT_A_SECRET.fullmatch(token):
        return False
    has_digit = any(map(str.isdigit, token))
    has_symbol = any(left.isalnum() and right in "@#$%^*+" for left, right in pairwise(token))
    if cue_kind == "weak":
        return (has_digit and len(token) >= 8 and "/" not in token) or _is_random(token)
    return has_digit or has_symbol or _is_random(token)


def _is_random(token: str) -> bool:
    """Return True if case and digits alternate in `token` more often than in words written in camel case."""
    return (
        len(token) >= 10 and not token.isupper() and 5 * len(_CHARACTER_RUN.findall(token)) >= 2 * len(token)
    )


def _find_assigned_values(text: str, cue: re.Match[str]) -> Iterator[tuple[int, int]]:
    """Yield the value that directly follows `cue` or its connector, unless it is prose such as "wrong"."""
    # A password beside a user name needs no connector.
    follows_user_name = bool(_USER_NAME_PREFIX.search(text, max(cue.start() - 60, 0), cue.start()))
    starts = [(cue.end() + 1, follows_user_name)] if text.startswith(" ", cue.end()) else []
    if assignment := _ASSIGNMENT.match(text, cue.end()):
        starts.append((assignment.end(), bool(assignment["copula"]) and not assignment["qualifier"]))
    for start, is_assigned in starts:
        if not (match := _VALUE.match(text, start)):
            continue
        if quoted := match["quoted"]:
            if not _is_prose(quoted.split()[:1]) or _SECRET_CHARACTERS.search(quoted):
                yield match.span("quoted")
            continue
        value = match["value"].rstrip(".,;:?)'")
        if len(word := value.rstrip("!")) < 4 or _NOT_A_SECRET.fullmatch(word):
            continue
        if _SECRET_CHARACTERS.search(word):
            yield start, start + len(value)
        elif (
            is_assigned
            and (words := _PLAIN_WORDS.match(text, start))
            and not _is_prose(re.split("[ -]", words[0]))
        ):
            yield words.span()


def _is_prose(words: list[str]) -> bool:
    """A passphrase of four words or more may contain adjectives, but no function words."""
    words = [word.casefold() for word in words]
    if not get_word_set("function_words").isdisjoint(words):
        return True
    predicate_count = sum(
        word in get_word_set("password_predicates") or word.endswith(_PREDICATE_SUFFIXES) for word in words
    )
    return predicate_count > (len(words) >= 4)
