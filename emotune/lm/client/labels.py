"""The client that asks an LM for one of a list of labels."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import dspy
import numpy as np
from dspy.lm15 import Response

from emotune.compat.dspy import get_response_text
from emotune.lm.client.base import LMClient
from emotune.lm.client.capabilities import TOP_LOGPROBS, build_label_schema
from emotune.lm.client.failures import REFUSED, Failure, classify_responses
from emotune.lm.embedded.engine import HIDDEN_STATE_KEY, LABELS_OPTION, SCORES_KEY
from emotune.lm.parsing.answers import parse_label
from emotune.lm.parsing.logprobs import compute_label_scores
from emotune.lm.prompts.adapter import CompactAdapter
from emotune.lm.prompts.inputs import sanitize_prompt_text
from emotune.spaces.heads.hidden_state import HiddenStateHead


class LabelPrediction(NamedTuple):
    """`scores` are the labels' measured probabilities, or None if the LM gave only a label."""

    label: str
    scores: dict[str, float] | None = None


class LabelClient(LMClient[LabelPrediction]):
    value_type, is_value_text_free = LabelPrediction, True

    def __init__(
        self,
        predict: dspy.Predict,
        lm: dspy.BaseLM,
        compact_adapter: CompactAdapter,
        labels: Sequence[str],
        *,
        is_auxiliary: bool = False,
        extra_instructions: str = "",
    ) -> None:
        super().__init__(
            predict, lm, compact_adapter, is_auxiliary=is_auxiliary, extra_instructions=extra_instructions
        )
        self.head: HiddenStateHead | None = None  # replaces the embedded LM's scores
        self._label_by_prompt_text = {sanitize_prompt_text(label): label for label in labels}
        if self.provider.is_embedded:
            self.config[LABELS_OPTION] = list(self._label_by_prompt_text)

    def get_optional_config(self, previous_failures: list[Failure]) -> dict[str, Any]:
        """A small model needs a schema of the labels. A hosted one bills for it, so it is a last resort."""
        output_field = self.compact_adapter.output_field
        needs_schema = self.provider.is_self_hosted or any(
            failure.is_row_specific for failure in previous_failures
        )
        if needs_schema and list(self.predict.signature.output_fields) == [output_field]:
            schema = build_label_schema(output_field, self._label_by_prompt_text)
            return {"logprobs": TOP_LOGPROBS, "response_format": schema}
        return {"logprobs": TOP_LOGPROBS}

    def parse_responses(
        self, prediction: dspy.Prediction | None, responses: list[Response]
    ) -> LabelPrediction | None:
        if self.provider.is_embedded and responses:
            data = responses[0].provider_data
            return self._select_top_label(self.head(_pack_output(data)) if self.head else data[SCORES_KEY])
        if classify_responses(responses) is REFUSED:
            return None
        output_field, labels = self.compact_adapter.output_field, list(self._label_by_prompt_text)
        answers = [
            (get_response_text(response) or "", response.finish_reason == "length") for response in responses
        ]
        # A custom adapter may parse what `parse_label` cannot, but DSPy's would also repair truncated JSON.
        if prediction is not None and not any(is_truncated for _, is_truncated in answers):
            answers.insert(0, (str(prediction[output_field]), False))
        for answer, is_truncated in answers:
            if label := parse_label(answer, labels, is_truncated, output_field):
                if scores := compute_label_scores(responses[-1].logprobs or (), label, labels):
                    return self._select_top_label(scores.values())
                return LabelPrediction(self._label_by_prompt_text[label])
        return None

    def _compute_cache_key(self, inputs: dict, demos: list, config: dict) -> str:
        head_config = {"head": self.head.identity} if self.head else {}
        return super()._compute_cache_key(inputs, demos, config | head_config)

    def _select_top_label(self, probabilities: Iterable[float]) -> LabelPrediction:
        scores = dict(zip(self._label_by_prompt_text.values(), probabilities, strict=True))
        return LabelPrediction(max(scores, key=scores.__getitem__), scores)


class OutputVectorClient(LabelClient):
    """Returns the embedded LM's label scores and hidden state, to which a `HiddenStateHead` is fitted."""

    def parse_responses(self, prediction: dspy.Prediction | None, responses: list[Response]) -> Any:
        return _pack_output(responses[0].provider_data) if responses else None


def _pack_output(provider_data: dict[str, Any]) -> np.ndarray:
    return np.array(provider_data[SCORES_KEY] + provider_data[HIDDEN_STATE_KEY], np.float32)
