"""Labels rows from a prompt without retrieved examples or candidates, which the LM reads far faster.

The embedded LM also returns its hidden state in the same pass, and a head fitted to the examples reads that.
"""

import base64
import threading
from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import dspy
import numpy as np

from emotune.core.progress import show_progress
from emotune.core.records import Row
from emotune.core.storage import compute_fingerprint
from emotune.lm.client.labels import LabelClient, OutputVectorClient
from emotune.lm.execution import acquire_lock, run_blocking
from emotune.lm.prompts.adapter import CompactAdapter
from emotune.lm.providers.lm_properties import is_embedded
from emotune.lm.rehearsal import get_dry_run
from emotune.programs.escalation import Escalation
from emotune.programs.results import EncodedBatch, OnResult
from emotune.retrievers.bank import MAX_SLOW_EXAMPLES, Bank, LMOutputs
from emotune.retrievers.example_caches import open_hidden_state_cache
from emotune.spaces.heads.hidden_state import HiddenStateHead

CONTEXT_TURNS = 2

_heads: WeakKeyDictionary[Bank, HiddenStateHead] = WeakKeyDictionary()  # each bank's most recent one
_head_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


@dataclass
class ShortPromptLabeller:
    predict: dspy.Predict
    lm: dspy.BaseLM
    adapter: CompactAdapter
    bank: Bank
    label_definitions: str
    fits_head: bool

    async def label_rows(
        self, batch: EncodedBatch, indices: list[int], escalation: Escalation, on_result: OnResult
    ) -> None:
        client = self._create_client(LabelClient)
        if client.provider.is_embedded:
            client.head = await self.get_or_fit_head() or HiddenStateHead(self.bank.labels)

        async def predict_emotion(index: int) -> dspy.Prediction:
            inputs = self._build_inputs(batch.rows[index])
            batch.outcomes[index] = outcome = await client.query(inputs)
            if outcome.value:
                client.record_trace(inputs, outcome.value.label)
            return batch.build_lm_result(index, escalation)

        await client.map_concurrently(predict_emotion, indices, on_result)

    async def get_or_fit_head(self) -> HiddenStateHead | None:
        """Return the head for this LM and prompt, or None if there is none to fit."""
        if not (self.fits_head and is_embedded(self.lm)) or self.bank.is_starter or get_dry_run():
            return None
        client = self._create_client(OutputVectorClient, is_auxiliary=True)
        prompt_fingerprint = client.compute_prompt_fingerprint(self._build_inputs(Row("")))
        identity = compute_fingerprint(prompt_fingerprint, self.bank.identity)
        async with acquire_lock(_head_locks[identity]):
            if (head := _heads.get(self.bank)) is None or head.identity != identity:
                rows = await run_blocking(self.bank.sample_balanced_rows, MAX_SLOW_EXAMPLES)
                # The prompt would show the label of an example that is also an optimizer's demo.
                rows = [row for row in rows if not client.is_demo(row.text)]
                lm_outputs = self.bank.lm_outputs
                if lm_outputs is None or lm_outputs.prompt_fingerprint != prompt_fingerprint:
                    lm_outputs = LMOutputs(prompt_fingerprint, await self._read_examples(client, rows))
                outputs_by_text = lm_outputs.outputs_by_text
                outputs = {row: outputs_by_text[row.text] for row in rows if row.text in outputs_by_text}
                head = await run_blocking(HiddenStateHead, self.bank.labels, outputs, identity)
                if len(outputs) == len(rows):  # otherwise the next call retries the examples that failed
                    _heads[self.bank], self.bank.lm_outputs = head, lm_outputs
            return head

    async def _read_examples(self, client: LabelClient, rows: list[Row]) -> dict[str, np.ndarray]:
        """Return the LM's output for each row's text. Each is cached, so an interrupted run loses nothing."""
        cache, outputs = open_hidden_state_cache(), dict[str, np.ndarray]()

        async def read_example(row: Row) -> None:
            key = client.compute_prompt_fingerprint(inputs := self._build_inputs(row))
            if encoded_output := cache.get(key):
                outputs[row.text] = np.frombuffer(base64.b64decode(encoded_output), np.float32)
            elif (output := (await client.query(inputs)).value) is not None:
                outputs[row.text] = vector = np.asarray(output)
                cache.put(key, base64.b64encode(vector.tobytes()).decode(), group=row.text.strip())

        with show_progress("The LM is reading the examples, once", len(rows)) as advance:
            await client.map_concurrently(read_example, rows, lambda *_: advance(1))
        return {row.text: outputs[row.text] for row in rows if row.text in outputs}

    def _create_client(self, client_type: type[LabelClient], is_auxiliary: bool = False) -> LabelClient:
        arguments = self.predict, self.lm, self.adapter, self.bank.labels.names
        return client_type(*arguments, is_auxiliary=is_auxiliary, extra_instructions=self.label_definitions)

    def _build_inputs(self, row: Row) -> dict[str, Any]:
        inputs = {
            "labels": self.bank.labels.names,
            "examples": [],
            "candidates": [],
            "context": list(map(str, row.context[-CONTEXT_TURNS:])),
            "speaker": row.speaker,
            "text": row.text,
        }
        return {name: value for name, value in inputs.items() if name in self.adapter.signature.input_fields}
