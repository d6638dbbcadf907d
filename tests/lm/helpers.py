"""Helpers that put texts through a `LabelClient`."""

from types import SimpleNamespace

import dspy

from emotune.lm.client.labels import LabelClient, LabelPrediction
from emotune.lm.execution import run_sync
from emotune.lm.prompts.emotion import EmotionPrompt
from emotune.signatures import RecognizeEmotion

LABELS = ["joy", "sadness", "anger"]
SMALL_LM = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
ADAPTERS = [None, dspy.ChatAdapter(), dspy.JSONAdapter(), dspy.XMLAdapter()]


def build_inputs(text, labels=LABELS, **fields) -> dict:
    return {"labels": labels, "examples": [], "candidates": [], "context": [], "text": text, **fields}


def run_queries(lm, texts, on_outcome, labels=LABELS, predict=None, **fields):
    """Call `on_outcome(index, outcome)` for each of `texts`, in completion order."""
    client = LabelClient(predict or dspy.Predict(RecognizeEmotion), lm, EmotionPrompt(), labels)

    async def query_text(index):
        return await client.query(build_inputs(texts[index], labels, **fields))

    run_sync(client.map_concurrently(query_text, range(len(texts)), on_outcome))


def query_labels(lm, *texts, **options):
    """Return, for each of `texts`, the fields of its outcome and of its prediction."""
    outcomes = {}
    run_queries(lm, texts, outcomes.__setitem__, **options)
    return [
        SimpleNamespace(**(outcome.value or LabelPrediction(None))._asdict(), **vars(outcome))
        for _, outcome in sorted(outcomes.items())
    ]
