"""Labels a source that has gold labels, and scores the answers."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from importlib.metadata import version
from itertools import compress
from typing import Any

from emotune.core.errors import InputError, format_argument
from emotune.data.source import Record, TableSource
from emotune.jobs.journal import Journal
from emotune.jobs.provenance import get_provenance
from emotune.jobs.runner import Runner, batch_records
from emotune.metrics.classification import compute_wilson_interval
from emotune.metrics.comparison import LabelPair
from emotune.metrics.gold import GoldScorer, get_exclusion_reason
from emotune.programs.recognizer import Recognizer
from emotune.retrievers.bank import Bank
from emotune.spaces.space import compute_checksums


class ExampleTracker:
    """Finds the records whose text is an example. It queries in batches: `bank` may be remote."""

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        self._example_texts: set[str] = set()

    def scan_records(self, records: Iterable[Record]) -> Iterator[Record]:
        for batch in batch_records(records):
            texts = [record.rows[0].text for record in batch if record.rows[0].labels]
            if texts and not self._bank.is_starter:
                self._example_texts.update(compress(texts, self._bank.has_texts(texts)))
            yield from batch

    def is_example(self, record: Record) -> bool:
        """`record` must have passed through `scan_records`."""
        return record.rows[0].text in self._example_texts


def evaluate_program(
    program: Recognizer,
    runner: Runner,
    source: TableSource,
    label_pairs: dict[Hashable, LabelPair] | None = None,
) -> dict[str, Any]:
    """Return the metrics. A row with no predicted label, or with an unknown gold label, counts as incorrect.

    `without_examples` has the scores of the rows that are not examples, which match those of the report.
    If `label_pairs` is given, it receives each scored row's labels, for `compare_predictions`.
    """
    summary, bank = runner.summary, program.bank
    if len(source.fields) > 1:
        raise InputError(
            f"Gold labels require one text per row, got {len(source.fields)}. "
            f"Pass one {format_argument('text_column')}, or add {format_argument('join')}."
        )
    exclusion_counts: Counter[str] = Counter(blank_text=0, blank_label=0, several_labels=0, context_only=0)
    scorer, held_out_scorer = GoldScorer(bank.labels), GoldScorer(bank.labels)
    examples, training_checksums, seen_count = ExampleTracker(bank), set(bank.space.training_checksums), 0

    def select_scorable_records() -> Iterator[Record]:
        for record in source:
            if reason := get_exclusion_reason(record.rows[0], bank.labels, program.multi_label):
                exclusion_counts[reason] += 1
            else:
                yield record

    distinct_pairs: dict[LabelPair, LabelPair] = {}  # equal pairs share one object, to save memory
    with Journal(None) as journal:
        records = examples.scan_records(select_scorable_records())
        for record, [answer] in runner.iter_answers(records, source, journal):
            gold = scorer.normalize_gold(record.rows[0].labels)
            scorer.add_row(gold, answer.labels, answer.confidence)
            if label_pairs is not None:
                pair = frozenset(gold), frozenset(answer.labels)
                label_pairs[record.number, hash(record.rows[0].text)] = distinct_pairs.setdefault(pair, pair)
            if examples.is_example(record):
                seen_count += 1
            else:
                held_out_scorer.add_row(gold, answer.labels, answer.confidence)
                seen_count += compute_checksums([record.rows[0].text.strip()])[0] in training_checksums
    confusion_counts = scorer.confusion_counts
    if not confusion_counts.row_count:
        raise InputError(
            f"{source.name} has no row with a text and one gold label. "
            f"Check {format_argument('label_column')}."
        )
    return {
        **get_provenance(program),
        "version": version("emotune"),
        **_summarize_scores(scorer),
        "failed": summary.error_counts.total(),
        "review": summary.review_counts.total(),
        "lm_failed": summary.fallback_counts.total(),
        "escalated": summary.escalated_count / confusion_counts.row_count,
        "lm_calls": summary.lm_calls,
        "prompt_tokens": summary.prompt_tokens,
        "rows_per_second": confusion_counts.row_count / summary.elapsed_seconds,
        "left_out": dict(exclusion_counts),
        "unknown_labels": {name: confusion_counts.gold[name] for name in scorer.unknown_labels},
        "also_examples": seen_count,
        "without_examples": _summarize_scores(held_out_scorer)
        if held_out_scorer.confusion_counts.row_count
        else None,
        "per_label": confusion_counts.summarize_labels(),
    }


def _summarize_scores(scorer: GoldScorer) -> dict[str, Any]:
    confusion_counts = scorer.confusion_counts
    return {
        "accuracy": confusion_counts.accuracy,
        "accuracy_interval": compute_wilson_interval(
            confusion_counts.correct_count, confusion_counts.row_count
        ),
        "macro_f1": confusion_counts.macro_f1,
        "weighted_f1": confusion_counts.weighted_f1,
        "calibration_error": scorer.calibration.error,
        "n": confusion_counts.row_count,
    }
