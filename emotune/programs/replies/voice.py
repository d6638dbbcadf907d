"""Patterns that keep a small LM in the agent's role: an opening that names the problem, then a question.

Unconstrained, it invents explanations, speaks as the customer, or apologizes for "this issue".
"""

import re
from collections.abc import Iterable

from emotune.safety.words import split_words

# How each sentence may start.
_OPENERS = ["We're sorry", "We're glad", "We're so", "Sorry to hear"]
_GREETING = re.compile(r"(?:Hi|Hello|Hey|Good (?:morning|afternoon|evening))\b(?: there)?")
_AFTER_GREETING = ["we're sorry", "I'm sorry", "sorry to hear", "we're glad", "thanks for reaching out about"]
_TELL_PHRASES = ("tell us", "tell me", "let us know", "let me know", "describe")
_REQUESTS = [f"{can} you {tell}" for can in ("Could", "Can") for tell in _TELL_PHRASES]
_FOLLOW_UPS = ["Have you", "Which", "Did you", "Does"]
_QUESTIONS = [*_REQUESTS, *_FOLLOW_UPS, "Could you share", "What", "When did", "How long"]
_OFFERS = ["We'd be happy to help", "I'd be happy to help", "We're here to help", *_FOLLOW_UPS]
_CLOSINGS = ["Thank you for", "Thanks for", "Let us know if", "We hope you"]
_CLAIM_PREFIX = re.compile(r"(?i)(?:that|this|it|the|there|your?|please|if|for|to|rest|let|as|yes|no)\b")

_BANNED = "(?i:{})".format(
    "|".join(
        [
            r"[\[\]{}<>@#^*~_:;\n…]|\.\.|\b(\w{4,}) (?:(?:and|or) )?\1\b",
            r"fuck|shit|crap|damn|bitch|asshole|idiot|stupid|moron|wtf",
            # Speaking as the customer, or as a chatbot.
            r"\bas an? (?:ai|language|text)|\b(?:email|call|contact|help|give) (?:me|us)\b|(?<=.)\bmy\b",
            # Promises and explanations.
            r"'ll\b|\b(?:we|i)(?:'ve| will| have| had| was| were)\b|\bassure|\bguarantee|\bpromise",
            r"\b(?:seems?|sounds|looks|appears) (?:like|that|to)\b|, but\b|\bbecause|\bunfortunately",
            r"\b(?:sorry|apolog\w+) for (?:\w+ing|not)\b|\bexplain|\bcaused by|\bunderstand that",
            # An offer names its subject, and no result.
            r"\bto help(?!(?: you)?(?: with)?$|(?: you)? with (?:your|the)\b)",
            # What is not there to point at, and what is not to be asked for.
            r"\b(?:following|below|attached|you ever)\b|\bthis (?:link|article|guide|page)",
            r"\b(?:tell|know|share|describe|which|what)\b[^.?!]*"
            r"\b(?:password|pin\b|personal|bank|card\b|account (?:num|det|info))",
        ]
    )
)
_VAGUE = (  # an opening that has not named the problem
    r"^(?:\S+ ){0,7}\S*[.!]|^[^.!?]*(?:"
    r"\b(?:experiencing|facing|having|feeling|with|about|for|through) (?:this|these|that)\b"
    r"|\b(?:the|any) (?:issue|confusion|inconvenience|delay in)\b|\bpatience|\bfor sharing)"
)
_MALFORMED = [
    r"^(?:[^\s.!?]+ ){2,}(?:[^\s.!?]*[,–—]|-|(?:and|so) (?:we|I|you|let|would|ap\w+)\b)",  # a second clause
    rf"(?:^|[.!?] )(?:{'|'.join(_QUESTIONS)})\b(?: a\b| you\b|[^?]*[.!](?!\w))",  # no question after all
]
_NO_SUBJECT = re.compile(r"(?i)issues?|problems?|help|refunds?|repairs?|replacements?|\w{1,3}")
_POSITIVE_PHRASE = r"\bkind\b|\bglad (?:to hear|that|you)"
_WAITING = re.compile(r"delay|\blate|wait|still|\byet|long|slow|ages|(?:hour|day|week|month)s?\b|arriv")
_OUTCOMES = {"cancelled", "canceled", "refunded", "approved", "denied", "processed", "shipped", "closed"}
_MAX_ECHO_WORDS = 9  # words in a row


def build_banned_pattern(
    style: str,
    replies: list[str],
    words: list[str],
    *,
    is_happy: bool,
    requires_team_opening: bool,
    is_brief: bool,
) -> str:
    """Return the pattern that a draft must never match. It must open with a question, or like the `replies`.

    Without `requires_team_opening` the default openers are allowed too, and the LM nearly always uses them.
    An offer of help must name one of the customer's `words`.
    """
    team_prefixes = [
        start
        for reply in replies
        for start in _extract_reply_prefixes(reply)
        if not re.search(_BANNED, start)
    ]
    if style == "informational":
        first_sentence, later_prefixes = _build_prefix_guard(_REQUESTS), _OFFERS
    else:
        first_sentence = _build_prefix_guard(
            [] if requires_team_opening and team_prefixes else _OPENERS, rare=team_prefixes
        )
        later_prefixes = _CLOSINGS if is_happy else _QUESTIONS
    offer = f"help (?:you )?with (?:your|the)(?:[^\\w ]| (?i:{_build_prefix_guard(select_subjects(words))}))"
    patterns = [
        _BANNED,
        f"^{first_sentence}",
        f"[.!?] {_build_prefix_guard(later_prefixes)}",
        offer,
        *_MALFORMED,
    ]
    return "|".join(patterns + ([] if is_happy else [_POSITIVE_PHRASE]) + ([] if is_brief else [_VAGUE]))


def select_subjects(words: list[str]) -> list[str]:
    """Return the words that an offer of help can name."""
    return [word for word in words if not _NO_SUBJECT.fullmatch(word)]


def find_flaw(draft: str, message: str) -> str | None:
    words, message_text = split_words(draft), " ".join(split_words(message))
    if any(
        " ".join(words[index : index + _MAX_ECHO_WORDS]) in message_text
        for index in range(len(words) - _MAX_ECHO_WORDS + 1)
    ):
        return "the draft repeats the message"
    if any(
        word in _OUTCOMES and word.replace("ll", "l") not in message_text.replace("ll", "l") for word in words
    ):
        return "the draft reports an outcome that the message does not"
    if "delay" in words and not _WAITING.search(message_text):
        return "the draft owns up to a delay that the message does not mention"
    return None


def _extract_reply_prefixes(reply: str) -> list[str]:
    """Return the first two words of `reply`. Any text can follow a greeting, so ours is appended to one."""
    if greeting := _GREETING.match(reply):
        return [f"{greeting[0]}, {start}" for start in _AFTER_GREETING]
    return [" ".join(reply.split()[:2])] if reply and not _CLAIM_PREFIX.match(reply) else []


def _build_prefix_guard(common: Iterable[str], rare: Iterable[str] = ()) -> str:
    """Return a lookahead that matches unless the text continues with a prefix, or ends inside one.

    A common word is one token, so only a `rare` prefix may end in the middle of a word.
    """
    allowed = {"$"}
    for starts, boundary_pattern in ((common, r"\W"), (rare, ".")):
        for start in starts:
            allowed |= {
                re.escape(start[: boundary.start()]) + "$"
                for boundary in re.finditer(boundary_pattern, start)
            }
            allowed.add(re.escape(start) + r"(?![\w'])")
    return f"(?!{'|'.join(sorted(allowed))})"
