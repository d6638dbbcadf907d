"""Runs the programs for the routes, with one queue for each kind of workload."""

import asyncio
import copy
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import dspy

from emotune.core.errors import EmotuneError, InputError
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.records import Row
from emotune.data.source import ReadOptions, read_rows
from emotune.jobs.provenance import get_provenance
from emotune.jobs.scoring import ScoringTask
from emotune.lm.client.provider_state import get_provider_state
from emotune.lm.meter import metering
from emotune.programs.replies.support_reply import SupportReply
from emotune.programs.results import build_label_result
from emotune.web.batch_queue import BatchHandler, BatchQueue, compute_weight
from emotune.web.corrected_program import CorrectedProgram
from emotune.web.corrections import CorrectionStore
from emotune.web.encoder_handler import EncoderHandler
from emotune.web.metrics import ServerMetrics

DEFAULT_QUEUE_CAPACITY = 50_000  # texts
LARGE_BATCH_SIZE = 4096
_SMALL_BATCH_SIZE = 256
_MAX_SMALL_REQUEST_WEIGHT = 16  # requests up to this weight do not queue behind larger ones


class InferenceService:
    """Sends every row through an encoder queue, and then only the low-confidence rows through the LM queue.

    It uses the DSPy settings and the budget that are active when it is constructed.

    Args:
        correction_store: Provides the labelling program, with the current corrections applied.
        reply_program_factory: Builds the reply program. It is called at the first reply request.
        upload_options: The options for reading uploaded files.
        queue_capacity: The maximum number of pending texts in each queue.
    """

    def __init__(
        self,
        correction_store: CorrectionStore,
        reply_program_factory: Callable[[], SupportReply] = SupportReply,
        upload_options: ReadOptions | None = None,
        queue_capacity: int = DEFAULT_QUEUE_CAPACITY,
    ) -> None:
        self.correction_store, self.upload_options = correction_store, upload_options or ReadOptions()
        self.text_options = ReadOptions(raw=self.upload_options.raw)  # for texts that are not in a file
        self._get_reply_program, self._get_scoring_task = cache(reply_program_factory), cache(ScoringTask)
        self._classify_reply_styles = cache(lambda: self._get_reply_program().styles)
        self._reply_program_lock = threading.Lock()
        program = correction_store.program.base_program
        self._lm_by_role = {
            "predict": program.configured_lm,
            "paraphrase": getattr(program, "paraphrase_lm", None),
        }
        self.label_provenance = get_provenance(program)
        self.reply_provenance = {"program": SupportReply.__name__, "space": SEMANTIC_MODEL, "lm": None}
        with dspy.context(disable_history=True), metering() as meter:
            self.metrics = ServerMetrics(meter)
            self._small_queue = BatchQueue(_SMALL_BATCH_SIZE, queue_capacity)
            self._large_queue = BatchQueue(LARGE_BATCH_SIZE, queue_capacity)
            self._score_queue = BatchQueue(_SMALL_BATCH_SIZE, queue_capacity)
            self._lm_queue = BatchQueue(1, queue_capacity, worker_count=dspy.settings.num_threads)

    async def parse_inputs(self, inputs: list[Any], **options: Any) -> list[Row]:
        """Convert strings or dicts to cleaned rows. `inputs` is a list, so it is never read as a path."""
        self._large_queue.validate_size(len(inputs))
        return await asyncio.to_thread(read_rows, inputs, replace(self.text_options, **options))

    async def label_texts(self, inputs: list[Any], explain: bool, **options: Any) -> list[dspy.Prediction]:
        """Label `inputs`, which are strings or dicts. For dicts, `options` override `ReadOptions` fields."""
        self._large_queue.validate_size(len(inputs))
        program = self.correction_store.program
        if any(isinstance(value, dict) for value in inputs):
            rows = await self.parse_inputs(inputs, **options)
            handler = EncoderHandler(program, explain)
        else:
            rows = [Row(text or "") for text in inputs]
            handler = EncoderHandler(program, explain, self.text_options)
        max_weight = _MAX_SMALL_REQUEST_WEIGHT
        is_small = len(rows) <= max_weight and sum(map(compute_weight, rows)) <= max_weight
        encoded = await (self._small_queue if is_small else self._large_queue).submit_rows(handler, rows)
        escalated_rows = [row for row, _, needs_lm in encoded if needs_lm]
        lm_results = await self._predict_with_lm(program.predict_many, escalated_rows)
        results = [lm_results[row] if needs_lm else result for row, result, needs_lm in encoded]
        self.metrics.record_labels(results, len(escalated_rows))
        return results

    async def encode_upload_rows(self, program: CorrectedProgram, rows: list[Row]) -> list[Row]:
        """Encode an upload's `rows`, even if the queue is full, and return those that need the LM."""
        encoded = await self._large_queue.submit_rows(EncoderHandler(program), rows, ignore_capacity=True)
        return [row for row, _, needs_lm in encoded if needs_lm]

    async def escalate_upload_rows(
        self, program: CorrectedProgram, rows: list[Row], on_row_done: Callable[[], object]
    ) -> dict[Row, dspy.Prediction]:
        """Label an upload's `rows` with the LM, even if the queue is full."""
        return await self._predict_with_lm(program.predict_many, rows, on_row_done, ignore_capacity=True)

    async def draft_replies(self, rows: list[Row], style: str | None) -> list[dspy.Prediction]:
        def draft_batch(batch: list[Row]) -> list[dspy.Prediction]:
            return self._configure_reply_program(style).predict_many(batch)

        drafts = await self._predict_with_lm(draft_batch, rows)
        return [drafts[row] for row in rows]

    async def score_replies(self, rows: list[Row]) -> list[Mapping[str, Any]]:
        return await self._score_queue.submit_rows(self._score_batch, rows)

    def get_outages(self) -> dict[str, str]:
        """Return the cause for each role whose LM was down at its latest call."""
        states = {role: get_provider_state(lm) for role, lm in list(self._lm_by_role.items()) if lm}
        return {
            role: cause for role, state in states.items() if (cause := state.circuit_breaker.outage_cause)
        }

    def close(self) -> None:
        self._lm_queue.close()  # does not wait, because a provider may never respond
        for queue in (self._small_queue, self._large_queue, self._score_queue):
            queue.close(timeout=30)

    def _configure_reply_program(self, style: str | None) -> SupportReply:
        # Without the lock, each worker would build the program and pay an LM to classify its examples.
        with self._reply_program_lock:
            program = copy.copy(self._get_reply_program()).set_hyperparameters(
                {"style": style} if style else {}
            )
            self._lm_by_role |= {"reply": program.configured_lm, "style": program.style_lm}
            self.reply_provenance |= get_provenance(program)
            if program.shots and program.style != "all":
                self._classify_reply_styles()
        return program

    def _score_batch(self, rows: list[Row]) -> list[Mapping[str, Any]]:
        task, cells_by_index = self._get_scoring_task(), {}
        task.answer_rows(
            rows, lambda index, result, *_: cells_by_index.update({index: task.get_cells(result)})
        )
        return [dict(zip(task.columns, cells_by_index[index], strict=True)) for index in range(len(rows))]

    async def _predict_with_lm(
        self,
        predict: BatchHandler,
        rows: list[Row],
        on_row_done: Callable[[], object] | None = None,
        ignore_capacity: bool = False,
    ) -> dict[Row, dspy.Prediction]:
        """After a provider outage or an exhausted budget, the remaining `rows` fail without an LM call."""
        fatal_errors: list[str] = []

        def predict_row(batch: list[Row]) -> list[dspy.Prediction]:
            try:
                results = [] if fatal_errors else list(predict(batch))
            except InputError:
                raise
            except EmotuneError as error:
                fatal_errors.append(str(error))
                results = []
            if on_row_done:
                on_row_done()
            results = results or [build_label_result(error=fatal_errors[0])]
            self.metrics.record_lm_result(results[0])
            return results

        unique_rows = list(dict.fromkeys(rows))
        results = await self._lm_queue.submit_rows(predict_row, unique_rows, ignore_capacity)
        return dict(zip(unique_rows, results, strict=True))
