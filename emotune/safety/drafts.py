"""Checks that a draft is safe to send."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from emotune.safety.claims import find_claims
from emotune.safety.clauses import expand_contractions
from emotune.safety.details import find_details, merge_overlapping
from emotune.safety.guidelines import is_claim_supported
from emotune.safety.masking import find_private_words
from emotune.safety.names import find_names, is_sentence_start
from emotune.safety.words import build_regex, get_word_set, normalize_unicode, split_sentences, split_words

_PLACEHOLDER = re.compile(
    r"[\[\]{}]|<[^<>\d]{1,40}>|(?i:\bx{3,}\b|\bx{2}[/-]x{2}\b|\$x+\b|\binsert \w+ here\b)|_{3,}|\*{4,}"
    r"|#{3,}|%\w+%|%s\b"
    r"|\b[A-Z]+_[A-Z_]+\b|\b(?:NAME|LINK|XYZ|TBD|TODO)\b"
    r"|(?i:\b(?:hi|hello|dear) (?:customer |first |user)?name\b)"
)
_FIGURE = re.compile(
    r"\d+(?:[.,:]\d+)*(?:[ -](?:business |working )?(?:second|minute|hour|day|week|month|year))?"
    rf"|{build_regex('counts')}"
    r"|\b(?:one|an?|few|several|couple of) (?:business |working )?(?:hour|week|month|year|day(?=s))"
    r"|\bone (?:business |working )?day|\b(?:next|last|this) (?:weekend|week|month|year)"
    r"|\b(?:tomorrow|yesterday|tonight|noon|midnight|january|february|april|june|july|august"
    r"|september|october"
    r"|november|december)\b"
)
_NOT_A_FIGURE = re.compile(
    r"\b1[:-]1\b|\b1-on-1\b|\b(?:two|2)[ -](?:factor|step)|\b2fa\b|^\d[.)](?= |$)|\ba (?:day|week) like",
    re.MULTILINE,
)
_SECRET = re.compile(
    r"\b(?:pass(?:word|code|phrase)s?(?! reset)|pin|otp|cv[vc]2?|ssn|social security|credentials"
    r"|log-?in (?:details|info\w*)|bank(?:ing)? log-?in"
    r"|(?:security|verification|confirmation|authentication|one.time|access|backup|recovery|2fa|sms|digit"
    r"|login) codes?"
    r"|the code(?! (?:on|shown|in the error))|(?:card|bank(?:'s)?(?: account)?|banking|payment)"
    r" (?:numbers?|details|info|information)"
    r"|(?:digits|numbers?) (?:of|on|from) (?:the \w+ of )?(?:your|the) (?:\w+ )?card|expir\w+ date"
    r"|(?:seed|recovery) phrase"
    r"|security (?:answers?|questions?)|maiden name|(?:photo|picture) of (?:your|the) (?:\w+ )?card)\b"
)
_REQUEST_CUE = re.compile(
    r"\b(?:send|sending|share|sharing|provide|providing|give|tell|dm|message|email|text|reply|respond"
    r"|confirm|verify"
    r"|include|need|what|which|read|type|post|forward|attach|supply|submit|let (?:us|me) know"
    r"|(?:i|we) (?:have|get)|along with)\b"
)
_MENTION_CUE = re.compile(
    rf"{build_regex('feelings', 'troubles')}|^(?:is|are|did|does|have|has)\b|\b(?:reset|check|work|spam"
    r"|correct)"
)
_NON_REQUEST_PREFIX = re.compile(
    r"\b(?:(?:not|never|avoid)(?: ever| need to)? (?:ask|shar|send|post|includ|giv|tell|provid|reveal"
    r"|need)\w*(?:,? (?!send|share|just|please)\w+){0,9}|(?:reset|chang|updat|forgot|recover|creat|enter"
    r"|receiv|request|tr[yi])\w*"
    r"(?: \w+){0,2}|when(?: \w+){1,5}) $"
)
_TEAM_CONTACT = re.compile(
    r"(?i)\b(?:call|contact|e-?mail|reach|text) (?:us|me) (?:at|on) (\S+(?: [\d-]+){0,4})"
)
_CAPITALISED = re.compile(r"(?<![\w'])(?:[^\W\d_a-z]|[a-z]+[A-Z])\w*")


def fault_in(
    draft: str,
    *,
    message: str,
    guidelines: str = "",
    context: Sequence[str] = (),
    examples: Sequence[tuple[str, str]] = (),
) -> str | None:
    """Return the reason why `draft` must not be sent, or None if it is safe. The reason quotes no text.

    Args:
        draft: The reply to check, or one sentence of it.
        message: The customer's message, whose details `draft` may repeat.
        guidelines: The team's guidelines, the only text that can authorize a commitment or a fact.
        context: The earlier turns, whose details `draft` may also repeat.
        examples: The unmasked (message, reply) examples of the prompt, whose details must not leak.
    """
    draft, guidelines = normalize_unicode(draft).strip(), normalize_unicode(guidelines)
    source_text = normalize_unicode("\n".join([message, *context, guidelines]))
    faults = _find_faults(
        draft, message, source_text, guidelines, tuple(text for pair in examples for text in pair)
    )
    return next((f"the draft {fault}" for fault in faults), None)


def _find_faults(
    draft: str, message: str, source_text: str, guidelines: str, examples: tuple[str, ...]
) -> Iterator[str]:
    if _PLACEHOLDER.search(draft):
        yield "holds a mask or placeholder"
    if any(map(_is_secret_requested, split_sentences(draft))):
        yield "asks for a password, code or card number"
    yield from _find_unsupported_details(draft, source_text, guidelines)
    if set(split_words(draft)) & _get_private_words(examples) - _extract_words_and_details(source_text)[
        0
    ] - get_word_set("names_and_words"):
        yield "holds a detail from another conversation"
    for sentence in split_sentences(draft):
        for clause, claim in find_claims(sentence):
            if not is_claim_supported(guidelines, sentence, clause, claim, message):
                yield claim


def _find_unsupported_details(draft: str, source_text: str, guidelines: str) -> Iterator[str]:
    known_words, known_details = _extract_words_and_details(source_text)
    for kind, detail in _find_normalized_details(draft):
        if detail not in known_details:
            yield f"holds {'an' if kind[0] in 'ae' else 'a'} {kind} that is not in the message or guidelines"
    team_contacts = {
        detail for contact in _TEAM_CONTACT.findall(draft) for _, detail in _find_normalized_details(contact)
    }
    if team_contacts - _extract_words_and_details(guidelines)[1]:
        yield "gives a way to reach the team that is not in the guidelines"
    for start, end, kind in find_names(draft):
        name = set(split_words(draft[start:end])) - get_word_set("around_names")
        if kind == "signature" and not name <= _extract_words_and_details(guidelines)[0]:
            yield "holds a signature that is not in the guidelines"
        if not name <= known_words:
            yield "holds a name that is not in the message or guidelines"
    common_words = get_word_set("capitalised", "not_names", "openers")
    for match in _CAPITALISED.finditer(draft):
        word = match[0].casefold()
        is_known = word in common_words or {word, word + "s", word.removesuffix("s")} & known_words
        if match[0].lower() != match[0] and not is_known and not is_sentence_start(draft, match.start()):
            yield "holds a name that is not in the message or guidelines"


def _find_normalized_details(text: str) -> Iterator[tuple[str, str]]:
    """Yield (kind, value) for each detail and figure, so that "(555) 010-2000" equals "555.010.2000"."""
    for start, end, kind in merge_overlapping(find_details(text)):
        detail = text[start:end].casefold()
        if kind == "link":
            yield kind, re.sub(r"^https?://(?:www\.)?|^www\.|/$", "", detail)
        elif detail != "1:1":
            yield kind, re.sub(r"\.00\b|[\s#(),+-]|\.(?!\d\d?\b)", "", detail)
    for figure in _FIGURE.findall(_NOT_A_FIGURE.sub(" ", text.casefold())):
        yield "number or time", re.sub(r"\.00\b|,", "", figure).replace("-", " ")


@lru_cache(maxsize=64)
def _extract_words_and_details(source_text: str) -> tuple[frozenset[str], frozenset[str]]:
    details = {detail for _, detail in _find_normalized_details(source_text)}
    return frozenset(split_words(source_text)), frozenset(
        details | {detail.split(" ")[0] for detail in details}
    )


@lru_cache(maxsize=64)
def _get_private_words(examples: tuple[str, ...]) -> frozenset[str]:
    return frozenset(word for word in find_private_words(examples) if len(word) > 2)


def _is_secret_requested(sentence: str) -> bool:
    sentence = expand_contractions(sentence)
    for secret in _SECRET.finditer(sentence):
        prefix = sentence[max(secret.start() - 200, 0) : secret.start()]
        is_requested_after = re.search(
            r"\b(?:send|share|give|read|tell us|tell me) (?:it|that|them)\b|\bis (?:needed|required)"
            r"|^,? (?:here|below|please)\b(?!:)",
            sentence[secret.end() :][:200],
        )
        has_request_cue = _REQUEST_CUE.search(prefix) or not _MENTION_CUE.search(sentence)
        if is_requested_after or (has_request_cue and not _NON_REQUEST_PREFIX.search(prefix)):
            return True
    return False
