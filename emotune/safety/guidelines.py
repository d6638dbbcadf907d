"""Checks a draft's claims against the team's guidelines."""

import re
from functools import lru_cache
from typing import NamedTuple

from emotune.safety.claims import ACTION, find_claims
from emotune.safety.clauses import split_clauses
from emotune.safety.words import build_regex, get_word_set, split_sentences, split_words

_PROHIBITION = re.compile(
    r"^(?:please |you |agents? |we )?(?:(?:must|should|may|can) )?(?:never|avoid|refrain)\b"
    r"|^(?:please )?do not\b"
    r"|\b(?:not|never|no|without) (?:\w+ ){0,3}(?:promis|say|tell|mention|claim|commit|impl[yi]|authori[sz])"
    r"|^(?:you|agents?) (?:must|should|may|can|are) not\b|\b(?:forbidden|prohibited|banned|off.limits)\b"
    r"|\bonly (?:a |the )?(?:manager|supervisor|human|lead)|\b(?:needs?|requires?) (?:\w+\W+){0,3}approval"
)
_CONDITION = re.compile(r"\b(?:if|when|provided|only (?:for|on|to|with)) (.*)")
_NEGATION = re.compile(r"\b(?:not|no|never|non|unable|unavailable)\b")
_KEY_TERM = re.compile(
    rf"\d|{build_regex('remedies', 'deeds', 'done', 'deadlines', 'weekdays', 'months', 'counts')}"
)
_SUFFIX = re.compile(r"(?<=\w{3})(?:ments?|ations?|able|ing|ed|es|s|e|y|ies)$")


class _Statement(NamedTuple):
    stems: frozenset[str]
    figures: frozenset[str]
    conditions: frozenset[str]
    is_negated: bool
    is_action: bool


def is_claim_supported(guidelines: str, sentence: str, clause: str, claim: str, message: str) -> bool:
    """Return True if one statement in `guidelines` asserts the same as `clause` of `sentence`."""
    content_words = _extract_content_words(clause)
    key_stems = {_stem_word(word) for word in content_words if _KEY_TERM.match(word)}
    stems = {_stem_word(word) for word in content_words}
    for statement in _parse_statements(guidelines):
        if (
            stems
            and key_stems <= statement.stems
            and len(stems & statement.stems) >= 0.65 * len(stems)
            and (
                not statement.conditions
                or statement.conditions & set(map(_stem_word, split_words(f"{sentence} {message}")))
            )
            and statement.is_negated == bool(_NEGATION.search(clause))
            and (statement.is_action or claim != ACTION)
            # "Refunds within 14 days" does not support a refund that omits the 14 days.
            and (not statement.figures or not key_stems or statement.figures & set(split_words(sentence)))
        ):
            return True
    return False


@lru_cache(maxsize=8)
def _parse_statements(guidelines: str) -> list[_Statement]:
    statements = []
    is_in_prohibition_list = False  # in a list below a heading such as "Never:"
    for sentence in split_sentences(guidelines):
        is_item = sentence[0] in "-*•" or sentence[0].isdigit()
        parts = split_clauses(sentence)
        prohibition_indices = [index for index, part in enumerate(parts) if _PROHIBITION.search(part)]
        if sentence.endswith(":") or sentence.startswith("#"):
            is_in_prohibition_list = bool(prohibition_indices) or bool(_NEGATION.search(" ".join(parts)))
        elif is_in_prohibition_list and is_item:
            continue
        allowed_parts = parts[: prohibition_indices[0]] if prohibition_indices else parts
        allowed = " ".join(allowed_parts)
        content = _extract_content_words(allowed)
        statements.append(
            _Statement(
                frozenset(_stem_word(word) for word in split_words(allowed)),
                frozenset(word for word in content if word.isdigit()),
                frozenset(
                    _stem_word(word)
                    for part in allowed_parts
                    for terms in _CONDITION.findall(part)
                    for word in _extract_content_words(terms)
                ),
                bool(_NEGATION.search(" ".join(_CONDITION.sub("", part) for part in allowed_parts))),
                any(claim == ACTION for _, claim in find_claims(allowed)),
            )
        )
    return statements


def _extract_content_words(clause: str) -> list[str]:
    stop_words = get_word_set("filler", "auxiliaries", "adverbs")
    return [
        word for word in split_words(clause) if word not in stop_words and _stem_word(word) not in stop_words
    ]


def _stem_word(word: str) -> str:
    return re.sub(r"([lp])\1$", r"\1", _SUFFIX.sub("", word))
