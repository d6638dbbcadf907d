"""Generates a draft for one message, checks it, and retries."""

import re
from typing import Any

from emotune.lm.client.outcome import Outcome, sum_costs
from emotune.lm.client.text import Completion, TextClient
from emotune.programs.replies.cases import ReplyCase
from emotune.programs.replies.length import LengthLimit
from emotune.safety.drafts import fault_in
from emotune.safety.masking import mask_example

NO_SAFE_DRAFT = "no safe draft"
TOO_LONG = "the draft has no whole sentence within the length limit"
MAX_ATTEMPTS = 4
_RETRY_TEMPERATURE = 0.7
_PREFIX = re.compile(r"\A(?:.*</think>)?\s*(?:(?:Reply|Response|Agent): *)?", re.DOTALL)


class Drafter:
    concurrency_factor = 1

    def __init__(self, client: TextClient, guidelines: str, length: LengthLimit) -> None:
        self.client, self.guidelines, self.length = client, guidelines, length
        # An optimizer's demos are other customers' conversations too, so they are masked and checked.
        self._demo_pairs = [(demo["message"], demo["reply"]) for demo in client.demos]
        masked_pairs = (mask_example(*pair) for pair in self._demo_pairs)
        client.demos = [{"message": message, "reply": reply} for message, reply in masked_pairs]

    async def draft_reply(self, case: ReplyCase, inputs: dict[str, Any]) -> dict[str, Any]:
        """Return the result's `reply`, `review` or `error` field, with `lm_calls` and `prompt_tokens`."""
        inputs, outcomes = self.adapt_inputs(inputs), list[Outcome[Completion]]()
        draft, fault = await self.run_attempts(case, inputs, outcomes)
        costs = dict(zip(("lm_calls", "prompt_tokens"), sum_costs(outcomes), strict=True))
        if outcomes[-1].value is None:
            return {"error": outcomes[-1].error, **costs}
        if not draft:
            return {"review": f"{NO_SAFE_DRAFT}: {fault}", **costs}
        self.client.record_trace(inputs, draft)
        return {"reply": draft, **costs}

    def adapt_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return inputs

    async def run_attempts(
        self, case: ReplyCase, inputs: dict[str, Any], outcomes: list[Outcome[Completion]]
    ) -> tuple[str, str | None]:
        """Return a safe draft, or else "" and the last fault. Each query is appended to `outcomes`."""
        advice, options, fault = inputs["advice"], dict[str, float](), None
        for attempt in range(1, MAX_ATTEMPTS + 1):
            outcomes.append(outcome := await self.client.query(inputs | {"advice": advice}, **options))
            if outcome.value is None:
                break
            draft = self.extract_draft(outcome.value)
            if not (fault := self.find_fault(draft, case)):
                return draft, None
            advice = f"{advice} Attempt {attempt} was refused: {fault}.".strip()
            options = self.client.get_sampling_options(_RETRY_TEMPERATURE)
        return "", fault

    def extract_draft(self, completion: Completion) -> str:
        text = _PREFIX.sub("", completion.text)
        is_quoted = text.startswith(('"', "“")) and not re.search('["”]', text[1:-1])
        return self.length.truncate_draft(text.strip('"“”') if is_quoted else text, completion.is_truncated)

    def find_fault(self, draft: str, case: ReplyCase) -> str | None:
        if not draft:
            return TOO_LONG
        examples = case.unmasked_pairs + self._demo_pairs
        return fault_in(
            draft, message=case.row.text, guidelines=self.guidelines, context=case.context, examples=examples
        )
