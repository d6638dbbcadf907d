"""The sentences of the guidelines that a draft can quote verbatim."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from emotune.core.hub import SEMANTIC_MODEL
from emotune.safety.words import split_sentences
from emotune.spaces.loading import load_space
from emotune.spaces.space import normalize_vectors

_MIN_SIMILARITY = 0.4  # the cosine between a fact and a message that it answers
_LIST_MARKUP = re.compile(r"^(?:[-*•]|\d+[.)]) +|\*\*|^(?:[\w ]{1,24}):(?:\*\*)? +(?=[A-Z])")
_PRIVATE = re.compile(
    r"(?i)\b(?:internal\w*|confidential|secret|private|agents?|staff|never|(?<!we )do(?: not|n't))\b"
)
_FOR_AGENTS = re.compile(
    r"(?i)\b(?:customers?|clients?|users?|managers?|supervisors?|they|them|their|escalat\w+|tone|polite"
    r"|friendly|warm|apologi[sz]e|promise|disclose|reveal|mention|sign.?off|you are an?"
    r"|(?:may|can) (?:offer|give))\b"
    r"|^(?:always|avoid|be|keep|use|say|tell|ask|offer|give|send|point|refer|direct|write|reply|answer|sign"
    r"|thank|start|end|if|when|only|for|no|it|this|that|these|otherwise)\b"
)


class FactIndex:
    """A small LM distorts a fact when it paraphrases it. Instructions for the agents are never quoted."""

    def __init__(self, guidelines: str) -> None:
        self._facts = list(_find_quotable_facts(guidelines))
        self._vectors = embed_texts(self._facts)

    def find_nearest_fact(self, topic: np.ndarray) -> str:
        """Return the fact most similar to the unit vector `topic`, or "" if none is similar enough."""
        similarities = self._vectors @ topic
        return (
            self._facts[similarities.argmax()]
            if self._facts and similarities.max() >= _MIN_SIMILARITY
            else ""
        )


load_facts = lru_cache(maxsize=4)(FactIndex)


def _find_quotable_facts(guidelines: str) -> Iterator[str]:
    is_private_section = False  # under a heading such as "Internal" or "Never say:"
    for sentence in split_sentences(guidelines):
        text = _LIST_MARKUP.sub("", sentence).strip("# ")
        if sentence.startswith("#") or text.endswith(":"):
            is_private_section = bool(_PRIVATE.search(text))
            continue
        is_internal = is_private_section or _PRIVATE.search(sentence) or _FOR_AGENTS.search(text)
        if not is_internal and text.count(" ") >= 3 and not text.endswith("?"):
            yield text if text.endswith((".", "!")) else f"{text}."


def embed_texts(texts: list[str]) -> np.ndarray:
    return normalize_vectors(load_space(SEMANTIC_MODEL).encode(texts))
