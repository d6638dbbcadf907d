"""Selects the rows that go to the LM, and blends its answer with the encoder's probabilities."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import dspy
import numpy as np

from emotune.core.hub import EMBEDDED_MODEL, SMALL_EMBEDDED_MODEL
from emotune.retrievers.bank import Bank

EVERY_ROW = 2.0  # a threshold above any confidence


@dataclass(frozen=True)
class Escalation:
    threshold: float  # a row goes to the LM if the encoder's confidence is under this
    blend: float  # the LM's weight: 0 keeps the encoder's answer, and 1 lets the LM decide

    def compute_mask(self, probabilities: np.ndarray) -> np.ndarray:
        """Return True for each row of `probabilities` that goes to the LM."""
        return probabilities.max(axis=1) < self.threshold

    def select_rows(self, probabilities: np.ndarray) -> list[int]:
        return np.flatnonzero(self.compute_mask(probabilities)).tolist()

    def blend_prediction(
        self, encoder_probabilities: np.ndarray | None, lm_scores: np.ndarray | None, lm_label: int
    ) -> tuple[np.ndarray | None, int]:
        """Return the row's probabilities and label index.

        Without `lm_scores` the LM measured nothing, so the probabilities remain the encoder's, and `lm_label`
        wins if its weighted probability plus `blend` is the highest.
        """
        if encoder_probabilities is None:
            return lm_scores, lm_label
        if lm_scores is None:
            one_hot = np.arange(len(encoder_probabilities)) == lm_label
            votes = (1 - self.blend) * encoder_probabilities + self.blend * one_hot
            return encoder_probabilities, int(votes.argmax())
        blended = encoder_probabilities.clip(1e-9) ** (1 - self.blend) * lm_scores.clip(1e-9) ** self.blend
        return blended / blended.sum(), int(blended.argmax())


NO_LM = Escalation(threshold=0.0, blend=0.0)
LM_ALONE = Escalation(threshold=EVERY_ROW, blend=1.0)
# These were chosen on dev data with `benchmarks/escalation.py`.
EMBEDDED_LM = Escalation(threshold=0.5, blend=0.6)
NAMED_LM = Escalation(threshold=0.6, blend=1.0)
_BLENDS_BY_SIZE = ((1.0, 0.1), (6.0, 0.2))  # for a named LM under so many billion parameters
_TRAINED_HEAD_FACTOR = 1 / 3
# Midway between that factor and 1. It was not tuned.
_LARGE_BANK_FACTOR, _LARGE_BANK_SIZE = 2 / 3, 1_000

EMBEDDED_LM_NAME = f"local/{EMBEDDED_MODEL}"
SMALL_LM_NAME = f"local/{SMALL_EMBEDDED_MODEL}"
DIRECTORY_SUFFIX = " (a folder)"  # saved programs contain this text

# Such as 8b, 1.7B or 360M, but not the 7b of 8x7b, nor the 1m of a context window.
_PARAMETER_COUNT = re.compile(r"(?<![a-z\d.])(?:(\d+(?:\.\d+)?)b|(\d{2,3})m)(?![a-z\d])", re.IGNORECASE)


def get_default_escalation(lm_name: str, has_calibrated_scores: bool, bank: Bank) -> Escalation:
    """A small LM is often confidently wrong, so an LM whose name states a small size gets a small weight.

    That weight is smaller still where the encoder has learned the labels from many examples.
    """
    default = EMBEDDED_LM
    if not has_calibrated_scores:
        matches = _PARAMETER_COUNT.findall(lm_name)
        size = max(
            (float(billions or int(millions) / 1000) for billions, millions in matches), default=math.inf
        )
        if not (blends := [blend for limit, blend in _BLENDS_BY_SIZE if size < limit]):
            return NAMED_LM
        default = replace(NAMED_LM, blend=blends[0])
    if bank.is_starter and bank.prior_classifier.head:
        return replace(default, blend=round(default.blend * _TRAINED_HEAD_FACTOR, 2))
    if bank.total_count > _LARGE_BANK_SIZE:
        return replace(default, blend=round(default.blend * _LARGE_BANK_FACTOR, 2))
    return default


def get_lm_name(lm: dspy.BaseLM) -> str:
    """Return the name under which a threshold and a blend are tuned. It has no address or path."""
    provider, _, model = (name := str(lm.model)).partition("/")
    if Path(model).is_absolute() or (provider == "local" and Path(model).is_dir()):
        return f"{provider}/{Path(model).resolve().name}{DIRECTORY_SUFFIX}"
    return name
