"""What the protocols share: sampling, journalled runs, and significance tests of claims."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from emotune.core.records import Row
from emotune.data.source import open_source
from emotune.experiments.corpora import sample_rows
from emotune.jobs.journal import Journal
from emotune.jobs.labelling import LabellingTask
from emotune.jobs.runner import JobSummary, Runner
from emotune.jobs.task import Answer, Task
from emotune.lm.rehearsal import DryRunComplete
from emotune.metrics import intervals
from emotune.metrics.classification import ConfusionCounts
from emotune.metrics.intervals import Estimate
from emotune.programs.recognizer import Recognizer
from emotune.reports.paper import ResultTable


@dataclass
class LabelledRun:
    """A program's answers for `rows`. A row without an answer counts as incorrect."""

    rows: list[Row]
    answers: list[Answer]

    @property
    def is_correct(self) -> np.ndarray:
        pairs = zip(self.rows, self.answers, strict=True)
        return np.array([answer.labels == list(row.labels) for row, answer in pairs])

    @property
    def accuracy(self) -> Estimate:
        return intervals.estimate_proportion(self.is_correct)

    @property
    def macro_f1(self) -> Estimate:
        estimate = intervals.estimate_by_bootstrap(self._compute_macro_f1, len(self.rows))
        return estimate._replace(high=min(1.0, estimate.high))

    def compare_accuracy(self, other: LabelledRun) -> Estimate:
        return intervals.estimate_paired_difference(self.is_correct, other.is_correct)

    def compare_macro_f1(self, other: LabelledRun) -> Estimate:
        return intervals.estimate_by_bootstrap(
            lambda indices: self._compute_macro_f1(indices) - other._compute_macro_f1(indices),
            len(self.rows),
            signed=True,
        )

    def select_rows(self, indices: Sequence[int]) -> LabelledRun:
        return LabelledRun(
            [self.rows[index] for index in indices], [self.answers[index] for index in indices]
        )

    def _compute_macro_f1(self, indices: Sequence[int]) -> float:
        return ConfusionCounts(
            (self.rows[index].labels, self.answers[index].labels) for index in indices
        ).macro_f1

    def __add__(self, other: LabelledRun) -> LabelledRun:
        return LabelledRun(self.rows + other.rows, self.answers + other.answers)


@dataclass
class Study:
    """The configuration and state of one reproduction.

    It samples `sample_size` rows of each test split and `pool_size` examples of each corpus. None means all.
    """

    data_directory: Path
    lms: Mapping[str, Any]
    journal: Journal
    log: Callable[[str], None]
    sample_size: int | None = None
    pool_size: int | None = None
    seed: int = 0
    summary: JobSummary = field(default_factory=JobSummary)
    claims: ResultTable = field(
        default_factory=lambda: ResultTable(
            "The paper's claims",
            "A claim holds, or is reversed, only where the 95% interval of the difference leaves out zero.",
            ["claim", "n", "difference", "here"],
        )
    )

    def sample_test_rows(self, rows: list[Row], fraction: float = 1.0) -> list[Row]:
        return sample_rows(rows, self.sample_size and max(2, round(self.sample_size * fraction)), self.seed)

    def sample_examples(self, rows: list[Row]) -> list[Row]:
        return rows if self.pool_size is None else sample_rows(rows, self.pool_size, self.seed)

    def run_task(self, title: str, task: Task, rows: list[Row]) -> list[Answer]:
        self.log(f"{title} ({len(rows):,} rows)")
        runner, answers = Runner(task), []
        runner.summary = self.summary
        with open_source(rows) as source, suppress(DryRunComplete):  # a dry run continues with other tables
            for _, [answer] in runner.iter_answers(source, source, self.journal):
                answers.append(answer)
        return answers

    def label_rows(
        self, title: str, program: Recognizer, rows: list[Row], explain: bool = False
    ) -> LabelledRun:
        return LabelledRun(rows, self.run_task(title, LabellingTask(program, explain), rows))

    def record_claim(self, text: str, row_count: int, difference: Estimate) -> None:
        """Record whether `difference` is significantly above zero, which is what the claim `text` asserts."""
        verdict = "holds" if difference.low > 0 else "reversed" if difference.high < 0 else "not shown"
        self.claims.rows.append([text, row_count, difference, verdict])
