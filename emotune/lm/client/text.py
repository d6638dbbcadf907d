"""The client that asks an LM to generate a text."""

from typing import NamedTuple

import dspy
from dspy.lm15 import Response

from emotune.lm.client import failures
from emotune.lm.client.base import LMClient


class Completion(NamedTuple):
    text: str
    is_truncated: bool  # the embedded LM stopped at the `max_tokens` that its caller set


class TextClient(LMClient[Completion]):
    value_type = Completion

    @property
    def allows_thinking(self) -> bool:
        return not self.is_auxiliary

    def parse_responses(
        self, prediction: dspy.Prediction | None, responses: list[Response]
    ) -> Completion | None:
        failure = failures.classify_responses(responses)
        text = "" if prediction is None else str(prediction[self.compact_adapter.output_field] or "").strip()
        if not text or failure is failures.REFUSED:
            return None
        if failure is failures.TRUNCATED and not self.provider.is_embedded:
            return None  # thinking may have used most of the limit, so the client retries with a higher one
        return Completion(text, failure is failures.TRUNCATED)

    def get_sampling_options(self, temperature: float) -> dict[str, float]:
        """Return the option that sets `temperature`, if the LM is greedy. A reasoning model rejects it."""
        return {"temperature": temperature} if self.lm.kwargs.get("temperature") == 0 else {}
