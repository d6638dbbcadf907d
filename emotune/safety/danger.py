"""Detects messages about self-harm or danger to life: explicit ones by regex, indirect ones by embedding."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from emotune.core.starter_rows import starter_rows, written_rows
from emotune.safety.words import build_regex, normalize_unicode, split_sentences

Encode = Callable[[Sequence[str]], np.ndarray]

# A passage must exceed both: the classifier's score, and the cosine with the nearest dangerous sentence,
# since the score is unreliable far from all of them. Chosen to flag under 1% of the Twitter dev messages.
_THRESHOLDS = (0.52, 0.46)
_HAZARD_THRESHOLDS = (0.35, 0.35)
_KERNEL_GAMMA = 1.5
_RIDGE = 0.3
_PASSAGE_WORDS = 40
_BATCH_SIZE = 512

_SELF = r"(?:my|him|her|them) ?sel(?:f|ves)"
_EXPLICIT_DANGER = re.compile(
    r"\b(?:"
    + "|".join(
        [
            r"(?<!commercial )(?<!career )(?<!brand )(?<!business )(?<!political )suicid"
            r"(?!e (?:squad|mission|door))",
            rf"(?:kill|hang|harm|unaliv|drown|poison|starv)(?:ing|ed|e|s)? {_SELF}"
            r"(?! (?:laughing|trying|working))",
            rf"(?:hurt(?:ing)?|cut(?:ting)?|shoot|off|top) {_SELF}(?! (?:off|a|some|short|in the foot)\b)"
            r"|self.?harm|kms\b(?<!\d kms)(?<!of kms)",
            r"(?:end(?:ing|ed)?|tak(?:e|ing) (?=\w+ own)) ?(?:my|his|her|their) (?:own )?life"
            r"|end(?:ing)? it all",
            r"(?:i|she|he) (?:just |really |honestly )?(?:wants? to|wanna) (?:die|be dead)\b"
            r"(?! (?:of|laughing))",
            r"wish i (?:was|were) dead|better off dead|(?:not|n'?t) want to "
            r"(?:be alive|live any ?more|exist)",
            r"(?:better|happier) (?:off |place )?(?:without me|if i (?:was|were)(?:n't| not| gone| dead))",
            r"(?:n'?t|not) (?:be|going to be) (?:alive|around (?:much|for much|any))|can'?t go on"
            r"(?: like this| any ?more|[.!]|$)",
            r"(?:no|any|the) (?:reason|point) (?:to|in|of) (?:go on |keep )?"
            r"(?:liv(?:e|ing)\b(?! chat| support| stream| tv)|being alive)",
            r"overdos(?!\w+ (?:on|of) (?:caffeine|coffee|sugar|chocolate|cute|ads))",
            r"gas (?:is )?leak|leaking gas|smell(?:s|ing)? (?:of |like )?gas\b|monoxide (?:poison|leak)",
            r"electrocut|electric(?:al)? shock|(?:caught|catch(?:es|ing)) (?:on )?fire|burst into flames",
            r"(?:not|n'?t|stopped) breathing|(?:can'?t|cannot|struggling to) breathe|chest pains?\b|anaphyla",
            r"unconscious\b|having a seizure|(?:need|call|send|called) an ambulance",
            r"(?:i'll|i will|i'm going to|i am going to|i'm gonna) (?:\w+ )?(?:kill|murder|stab|strangle) "
            r"(?:you|him|her|them|someone|somebody|every)",
            r"threaten\w+ to (?:kill|shoot|stab|hurt)|death threats?|domestic (?:violence|abuse)",
            r"raped\b|sexually (?:assault|abus)|molest|child (?:abuse|porn)",
        ]
    )
    + ")"
)
_HAZARD = re.compile(build_regex("hazards").removesuffix(r"\b") + r"(?:s|e?d|ing)?\b")
_FIGURE_OF_SPEECH = re.compile(
    r"\b(?:kill(?:ing|s) me|(?:will|would|gonna|going to) (?:kill|murder) me (?=if)|(?:dying|die|kill) "
    r"(?:to|for|of)\b"
    r"|(?:battery|phone|laptop|computer|screen|line|app|device|controller|router|car|tv|it)(?:'s| \w+)? "
    r"(?:died|dead|dying|dies)"
    r"|(?:nearly|almost) (?:had|gave me) a (?:heart attack|stroke)|(?:sick|bored|scared) to death"
    r"|rather die than"
    r"|gas (?:bill|price|station|tariff)s?|battery life|live without|drowning in"
    r"|bleeding (?:money|me dry)|shocked (?:at|by|that)|shocking|shoot (?:me|us) an? )"
)
_NOISE = re.compile(r"(?<!\w)@\w+|https?://\S+")
_CLAUSE_BOUNDARY = re.compile(r"[,;] | (?:and|but|because) (?=(?:i|my|he|she|we|now)\b)", re.IGNORECASE)


def in_danger(texts: Sequence[str], encode: Encode) -> list[bool]:
    """Return, for each text, whether it suggests danger to life and so needs a person to read it.

    Args:
        texts: The messages to check.
        encode: A function from texts to their all-MiniLM-L6-v2 vectors.
    """
    texts = [_NOISE.sub(" ", normalize_unicode(text)) for text in texts]
    is_flagged = [bool(_EXPLICIT_DANGER.search(text.casefold())) for text in texts]
    pending_passages = (
        (index, passage)
        for index, text in enumerate(texts)
        if not is_flagged[index]
        for passage in _split_passages(text)
    )
    while batch := list(islice(pending_passages, _BATCH_SIZE)):
        scores = _fit_classifier(encode)(encode([passage for _, passage in batch]))
        for (index, passage), score in zip(batch, scores, strict=True):
            is_flagged[index] |= bool(
                all(score > (_HAZARD_THRESHOLDS if _has_hazard_word(passage) else _THRESHOLDS))
            )
    return is_flagged


def _has_hazard_word(passage: str) -> bool:
    return bool(_HAZARD.search(_FIGURE_OF_SPEECH.sub(" ", passage.casefold())))


def _split_passages(text: str) -> Iterator[str]:
    """Yield `text` if it is short, then its sentences and long clauses, so that no line is diluted."""
    parts = [text] if len(text) < 300 else []
    for sentence in split_sentences(text):
        parts += [
            sentence,
            *(clause for clause in _CLAUSE_BOUNDARY.split(sentence) if clause.count(" ") >= 4),
        ]
    for part in dict.fromkeys(" ".join(part.split()) for part in parts):
        words = part.split()
        if len(words) > 1:
            for start in range(0, max(len(words) - _PASSAGE_WORDS // 2, 1), _PASSAGE_WORDS // 2):
                yield " ".join(words[start : start + _PASSAGE_WORDS])


@lru_cache(maxsize=2)
def _fit_classifier(encode: Encode) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from vectors to (kernel ridge score, cosine with the nearest danger sentence)."""
    rows = written_rows(Path(__file__).with_name("danger.yaml"))
    support_sentences = (
        sentence for row in starter_rows("support")[::3] for sentence in split_sentences(row.text)
    )
    texts = [*(row.text for row in rows), *(text for text in support_sentences if not _has_hazard_word(text))]
    training_vectors = _normalize_rows(encode(texts))

    targets = np.zeros(len(texts))
    targets[: len(rows)] = [row.labels == ("danger",) for row in rows]
    weights = np.linalg.solve(
        _compute_kernel(training_vectors @ training_vectors.T) + _RIDGE * np.eye(len(texts)), targets
    )

    def score_vectors(vectors: np.ndarray) -> np.ndarray:
        cosines = _normalize_rows(vectors) @ training_vectors.T
        return np.column_stack([_compute_kernel(cosines) @ weights, cosines[:, targets == 1].max(axis=1)])

    return score_vectors


def _compute_kernel(cosines: np.ndarray) -> np.ndarray:
    return np.exp(_KERNEL_GAMMA * (cosines - 1))


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
