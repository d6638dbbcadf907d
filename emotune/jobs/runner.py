"""Runs a task over a source in batches, and saves each answer to the journal."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from emotune.core.progress import show_progress
from emotune.core.records import Row, parse_lm_failure
from emotune.data.source import Record, TableSource
from emotune.jobs.journal import Journal
from emotune.jobs.task import Answer, Task
from emotune.lm.rehearsal import NOT_SENT, DryRunComplete, get_dry_run
from emotune.programs.escalation import EMBEDDED_LM

_BATCH_TEXTS = 4096
_BATCH_CHARACTERS = 2_000_000


@dataclass
class JobSummary:
    """Counts of texts. A row with several text columns counts once for each."""

    text_count: int = 0
    label_counts: Counter[str] = field(default_factory=Counter)
    review_counts: Counter[str] = field(default_factory=Counter)
    fallback_counts: Counter[str] = field(default_factory=Counter)  # by the cause of the LM's failure
    error_counts: Counter[str] = field(default_factory=Counter)
    first_failed_rows: list[int] = field(default_factory=list)  # at most five row numbers
    escalated_count: int = 0
    lm_decided_count: int = 0
    overruled_count: int = 0
    low_confidence_count: int = 0  # of the rows that the encoder decided
    reused_count: int = 0
    lm_calls: int = 0
    prompt_tokens: int = 0
    start_time: float = field(default_factory=time.monotonic)

    @property
    def elapsed_seconds(self) -> float:
        return max(time.monotonic() - self.start_time, 1e-6)

    def add_answer(self, record: Record, answer: Answer) -> None:
        self.text_count += 1
        self.escalated_count += answer.decided_by == "lm" or answer.is_retryable
        self.lm_decided_count += answer.decided_by == "lm"
        self.overruled_count += answer.is_overruled
        if answer.decided_by == "encoder":
            self.low_confidence_count += (answer.confidence or 0) < EMBEDDED_LM.threshold
        for label in answer.labels:
            self.label_counts[label] += 1
        if answer.review:
            self.review_counts[answer.review.partition(":")[0]] += 1
            if cause := parse_lm_failure(answer.review):
                self.fallback_counts[cause] += 1
        if answer.error:
            self.error_counts[answer.error] += 1
            self.first_failed_rows = [*self.first_failed_rows, record.number][:5]


class Runner:
    """Calls `on_record` for each record, in order. `batch_multiplier` scales the batch size limits."""

    def __init__(
        self,
        task: Task,
        on_record: Callable[[Record, list[Answer]], object] | None = None,
        batch_multiplier: int = 1,
    ) -> None:
        self.task, self.on_record, self.batch_multiplier = task, on_record, batch_multiplier
        self.summary = JobSummary()

    def iter_answers(
        self, records: Iterable[Record], source: TableSource, journal: Journal
    ) -> Iterator[tuple[Record, list[Answer]]]:
        """Yield each record, in order, with one answer per text. A dry run then raises DryRunComplete."""
        record_count, dry_run = source.row_count, get_dry_run()
        with show_progress(self.task.title, record_count and record_count * len(source.fields)) as advance:
            for batch in batch_records(records, self.batch_multiplier):
                rows = [row for record in batch for row in record.rows]
                keys = [self._compute_key(row) for row in rows]
                answers_by_key = journal.get_answers(keys)
                pending_rows = {
                    key: row for key, row in zip(keys, rows, strict=True) if key not in answers_by_key
                }
                self.summary.reused_count += len(keys) - len(pending_rows)
                advance(len(keys) - len(pending_rows))
                answers_by_key |= self._compute_answers(pending_rows, journal, advance)
                ordered_answers = map(answers_by_key.__getitem__, keys)
                for record in batch:
                    answers = list(islice(ordered_answers, len(record.rows)))
                    for answer in answers:
                        self.summary.add_answer(record, answer)
                    if self.on_record and not dry_run:
                        self.on_record(record, answers)
                    yield record, answers
        if dry_run:
            dry_run.texts, dry_run.rows = self.summary.text_count, self.summary.error_counts[NOT_SENT]
            dry_run.first_rows = self.summary.first_failed_rows
            raise DryRunComplete

    def _compute_key(self, row: Row) -> bytes:
        content = ascii((self.task.identity, row.text, row.context, row.speaker, row.reply, row.aside))
        return hashlib.blake2b(content.encode(), digest_size=16).digest()

    def _compute_answers(
        self, rows: dict[bytes, Row], journal: Journal, advance: Callable[[int], object]
    ) -> dict[bytes, Answer]:
        keys, answers = list(rows), {}
        unsaved_answers: list[tuple[bytes, Answer]] = []

        def handle_answer(index: int, answer: Answer, lm_calls: int, prompt_tokens: int) -> None:
            answers[keys[index]] = answer
            unsaved_answers.append((keys[index], answer))
            advance(1)
            if lm_calls or answer.error:  # expensive to recompute, so save it before the batch ends
                self.summary.lm_calls += lm_calls
                self.summary.prompt_tokens += prompt_tokens
                journal.save_answers(unsaved_answers)
                unsaved_answers.clear()

        if rows:
            self.task.answer_rows(list(rows.values()), handle_answer)
            journal.save_answers(unsaved_answers)
        return answers


def batch_records(records: Iterable[Record], batch_multiplier: int = 1) -> Iterator[list[Record]]:
    batch: list[Record] = []
    text_count = character_count = 0
    for record in records:
        batch.append(record)
        text_count += len(record.rows)
        character_count += sum(
            len(cell) + 20 if isinstance(cell, str) else len(str(cell)) for cell in record.cells
        )
        if (
            text_count >= batch_multiplier * _BATCH_TEXTS
            or character_count >= batch_multiplier * _BATCH_CHARACTERS
        ):
            yield batch
            batch, text_count, character_count = [], 0, 0
    if batch:
        yield batch
