"""Rates the empathy of replies on EPITOME's scales (Sharma et al. 2020), in batches or as DSPy metrics."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from emotune.core.errors import InputError
from emotune.metrics.replies import get_message, get_reply
from emotune.metrics.scorer import LEVELS, MECHANISMS, predict_levels
from emotune.text.language import detect_foreign_language

_STRONG_LEVEL_DESCRIPTIONS = {
    "emotional_reaction": "A strong one names the feeling that the writer has for the other person.",
    "interpretation": "A strong one says what the other person must be going through, or shares the like.",
    "exploration": "A strong one asks about a particular feeling or event that the message left unsaid.",
}


class Empathy(NamedTuple):
    """The empathy levels of one reply: 0 (none), 1 (weak) or 2 (strong), or None if it was not rated.

    Args:
        emotional_reaction: How far the reply expresses warmth or concern.
        interpretation: How far it shows an understanding of the other person's feelings.
        exploration: How far it asks about feelings or events that the message does not state.
        review: The reason why the reply was not rated, or None.
    """

    emotional_reaction: int | None = None
    interpretation: int | None = None
    exploration: int | None = None
    review: str | None = None


def score_pairs(pairs: Iterable[tuple[str | None, str | None]]) -> list[Empathy]:
    """Return the empathy levels of each pair, in order. They do not depend on the other pairs.

    Args:
        pairs: (message, reply) tuples. None or NaN counts as an empty text.
    """
    texts = [_parse_pair(pair, number) for number, pair in enumerate(pairs, 1)]
    reviews = [_get_review_reason(reply) for _, reply in texts]
    levels = iter(
        predict_levels([pair for pair, review in zip(texts, reviews, strict=True) if not review]).tolist()
    )
    return [Empathy(review=review) if review else Empathy(*next(levels)) for review in reviews]


def _parse_pair(pair: object, number: int) -> tuple[str, str]:
    if isinstance(pair, tuple | list) and len(pair) == 2:
        # pandas stores an empty cell as NaN, the only value that is not equal to itself.
        message, reply = ("" if text is None or text != text else text for text in pair)
        if isinstance(message, str) and isinstance(reply, str):
            return message, reply
    raise InputError(f"Pair {number} of pairs must be a (message, reply) tuple of two strings.")


def _get_review_reason(reply: str) -> str | None:
    if not reply.strip():
        return "no reply"
    language = detect_foreign_language(reply)
    return language and f"not English: it looks like {language}"


class _EmpathyMetric:
    """A DSPy metric: the mean level of `mechanisms`, halved, since optimizers treat 1 as a perfect score."""

    def __init__(self, name: str, *mechanisms: str) -> None:
        self.__name__, self.mechanisms = name, mechanisms or (name,)

    def __repr__(self) -> str:
        return f"<DSPy metric {self.__name__}>"

    def __call__(
        self,
        example: object,
        prediction: object,
        trace: object = None,
        pred_name: str | None = None,
        pred_trace: object = None,
    ) -> Any:
        """Return the score from 0 to 1, or a `dspy.Prediction` with `score` and `feedback` for GEPA.

        Args:
            example: An object with a `message` or `text` field.
            prediction: An object with a `reply` field.
            trace: Unused.
            pred_name: The name of a predictor, which GEPA passes to request feedback.
            pred_trace: Unused. GEPA passes it.
        """
        [rating] = score_pairs([(get_message(example), get_reply(prediction))])
        levels = {name: getattr(rating, name) or 0 for name in self.mechanisms}
        score = sum(levels.values()) / (2 * len(levels))
        if pred_name is None:
            return score
        import dspy

        feedback_lines = (
            f"{name}: {LEVELS[level]}. {_STRONG_LEVEL_DESCRIPTIONS[name]}" for name, level in levels.items()
        )
        return dspy.Prediction(score=score, feedback=rating.review or "\n".join(feedback_lines))


emotional_reaction, interpretation, exploration = map(_EmpathyMetric, MECHANISMS)
empathy = _EmpathyMetric("empathy", *MECHANISMS)
