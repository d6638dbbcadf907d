"""The task of `emotune score`, and its summary statistics."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from emotune.core.records import Row
from emotune.data.source import Record
from emotune.jobs.task import Answer, AnswerCallback
from emotune.metrics.diversity import Distinct, compute_distinct_ratio, tokenize_words
from emotune.metrics.empathy import Empathy, score_pairs
from emotune.metrics.scorer import EPITOME_DIRECTORY, MECHANISMS
from emotune.spaces.loading import load_space

_NGRAM_SIZES = (1, 2)


class ScoringTask:
    title = "Scoring"

    def __init__(self) -> None:
        self.identity = f"score-{load_space(EPITOME_DIRECTORY).identity}"
        self.columns: dict[str, type] = dict.fromkeys([*MECHANISMS, "reply_length"], int)
        self.columns |= {f"dist_{n}": float for n in _NGRAM_SIZES} | {"review": str}

    def answer_rows(self, rows: list[Row], on_answer: AnswerCallback) -> None:
        scores = score_pairs((row.text, _get_reply(row)) for row in rows)
        for index, (row, empathy) in enumerate(zip(rows, scores, strict=True)):
            on_answer(index, _build_answer(row, empathy), 0, 0)

    def get_cells(self, answer: Answer) -> list[Any]:
        return [*answer.details, answer.review]


def _get_reply(row: Row) -> str:
    return "" if row.aside else row.reply.strip()


def _build_answer(row: Row, empathy: Empathy) -> Answer:
    reply = _get_reply(row)
    ratios = (compute_distinct_ratio(reply, n) for n in _NGRAM_SIZES)
    measures = [
        len(tokenize_words(reply)) if reply else None,
        *(ratio and round(ratio, 4) for ratio in ratios),
    ]
    return Answer([], None, None, row.aside or empathy.review, None, [*empathy[:3], *measures])


class ReplyStatistics:
    """Statistics of the scored replies. Pass `add_record` to `Runner` as `on_record`."""

    def __init__(self) -> None:
        self.level_sums: Counter[str] = Counter()
        self.length_counts: Counter[int] = Counter()
        self.diversity = [Distinct(n) for n in _NGRAM_SIZES]

    def add_record(self, record: Record, answers: list[Answer]) -> None:
        for row, answer in zip(record.rows, answers, strict=True):
            if not answer.review:
                self.level_sums.update(dict(zip(MECHANISMS, answer.details, strict=False)))
                self.length_counts[len(tokenize_words(row.reply))] += 1
                for metric in self.diversity:
                    metric.add(row.reply)

    def format_notes(self) -> Iterator[str]:
        if not (reply_count := self.length_counts.total()):
            return
        means = ", ".join(f"{name} {self.level_sums[name] / reply_count:.3f}" for name in MECHANISMS)
        yield f"Means of {reply_count:,} {'reply' if reply_count == 1 else 'replies'}, from 0 to 2: {means}"
        mean_length = sum(self.length_counts.elements()) / reply_count
        yield f"Length in words: mean {mean_length:.1f}, longest {max(self.length_counts):,}"
        for metric in self.diversity:
            if metric.corpus:
                yield (
                    f"dist-{metric.n}: {metric.per_reply:.3f} within a reply, "
                    f"{metric.corpus:.3f} across replies"
                )
