"""AER on MELD and EmoryNLP: python -m benchmarks.conversations DATA [frozen trained:roberta paper speed]"""

import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import emotune
from benchmarks.corpora import load_turns, sample_rows
from benchmarks.measures import predict_emotions, print_row
from benchmarks.stock_dspy import run_stock_dspy
from emotune.core.records import Row, Turn
from emotune.metrics.classification import ConfusionCounts
from emotune.metrics.intervals import estimate_by_bootstrap
from emotune.programs.baselines import RandomExamples, ZeroShotTurns
from emotune.training.noise import ASRNoiseAugmenter

PAPER_TURN_COUNT, TIMED_TURN_COUNT, STOCK_CALL_COUNT = 100, 40, 8


def format_f1(
    rows: list[Row], predictions: list, baseline: list | None = None, metric: str = "macro_f1"
) -> str:
    """Return `metric`, or its gain over the `baseline` predictions, with a 95% bootstrap interval."""

    def compute_score(indices) -> float:
        score_value, *baseline_scores = (
            getattr(
                ConfusionCounts(
                    (rows[index].labels, filter(None, [system_predictions[index]])) for index in indices
                ),
                metric,
            )
            for system_predictions in filter(None, [predictions, baseline])
        )
        return score_value - sum(baseline_scores)

    return str(estimate_by_bootstrap(compute_score, len(rows), signed=bool(baseline)))


def add_asr_noise(rows: list[Row]) -> list[Row]:
    """Add transcription errors, seeded by text, so that a text is the same as a turn and as context."""
    augment = ASRNoiseAugmenter(row.text for row in rows)

    def add_noise(text: str) -> str:
        return augment(text, random.Random(text))

    return [
        replace(
            row,
            text=add_noise(row.text),
            context=tuple(Turn(turn.speaker, add_noise(turn.text)) for turn in row.context),
        )
        for row in rows
    ]


def print_scores(
    name: str, program, rows: list[Row], metric: str = "macro_f1", with_noise: bool = False
) -> None:
    predictions, no_context_predictions = (
        predict_emotions(program, rows),
        predict_emotions(program, [Row(row.text) for row in rows]),
    )
    noise_gain = (
        format_f1(rows, predict_emotions(program, add_asr_noise(rows)), predictions, metric)
        if with_noise
        else ""
    )
    print_row(
        name,
        len(rows),
        format_f1(rows, predictions, metric=metric),
        format_f1(rows, predictions, no_context_predictions, metric),
        noise_gain,
    )


def benchmark_frozen_encoder(space: str) -> None:
    for name in ("meld", "emorynlp"):
        program = emotune.AER(load_turns(name, "train"), space=space)
        print_scores(
            f"{name}, {space}, examples", program, load_turns(name, "test"), with_noise=name == "meld"
        )


def benchmark_trained_encoder(space: str) -> None:
    is_mini = space == "mini"

    def train_program(names: list[str], labels: str | None = "four", **settings) -> emotune.AER:
        examples, dev = (
            [row for name in names for row in load_turns(name, split, labels)] for split in ("train", "dev")
        )
        emotune.train(
            examples,
            space_directory,
            dev=dev,
            space=space,
            epochs=3 if is_mini else 2,
            force=True,
            **settings,
        )
        return emotune.AER(space=space_directory)

    with tempfile.TemporaryDirectory() as temporary_directory:
        space_directory = Path(temporary_directory) / "space"
        joint_program = train_program(["meld", "emorynlp"])
        print_scores(
            f"meld, {space}, trained on both", joint_program, load_turns("meld", "test"), with_noise=is_mini
        )
        print_scores(f"emorynlp, {space}, trained on both", joint_program, load_turns("emorynlp", "test"))
        seven_label_rows = load_turns("meld", "test", None)
        print_scores(
            f"meld, seven labels, weighted F1, {space}",
            train_program(["meld"], None),
            seven_label_rows,
            "weighted_f1",
        )
        if is_mini:
            noise_trained_program = train_program(["meld"], asr_noise=True)
            print_scores(
                f"meld, {space}, trained with noise",
                noise_trained_program,
                load_turns("meld", "test"),
                with_noise=True,
            )


def benchmark_paper_mode(_space: str) -> None:
    """Compare the methods with context 0, the paper's setting for MELD."""
    examples, rows = load_turns("meld", "train"), sample_rows(load_turns("meld", "test"), PAPER_TURN_COUNT)
    programs = {
        "default": emotune.AER(examples),
        "paper mode": emotune.AER(examples, context=0, paper=True),
        "zero-shot": ZeroShotTurns(examples, context=0),
        "random examples, no paraphrases": RandomExamples(examples, context=0, rounds=1),
    }
    for name, program in programs.items():
        print_row(name, len(rows), format_f1(rows, predict_emotions(program, rows)))


def benchmark_speed(_space: str) -> None:
    examples, rows = (
        load_turns("meld", "train"),
        sample_rows(load_turns("meld", "test"), PAPER_TURN_COUNT)[:TIMED_TURN_COUNT],
    )
    program = emotune.AER(examples, context=0, paper=True)
    early_exit_predictions = predict_emotions(program, rows)  # also caches the paraphrases
    start_time = time.perf_counter()
    results = program.predict_many(rows)
    seconds = (time.perf_counter() - start_time) / len(rows)
    emotune.programs.aer.is_majority_final = lambda *_: False
    agreement = np.mean(
        [
            early_label == full_label
            for early_label, full_label in zip(
                early_exit_predictions, predict_emotions(program, rows), strict=True
            )
        ]
    )
    demos = [(row.text, row.labels[0]) for row in sample_rows(examples, 4)]
    stock_seconds = (
        run_stock_dspy(demos, program.labels, [row.text for row in rows[:STOCK_CALL_COUNT]]).seconds
        / STOCK_CALL_COUNT
    )
    print_row("seconds a turn", "rounds a turn", "five plain calls", "share", "same label as all rounds")
    print_row(
        seconds,
        np.mean([result.lm_calls for result in results]),
        5 * stock_seconds,
        seconds / (5 * stock_seconds),
        agreement,
    )


if __name__ == "__main__":
    print_row("test turns", "n", "F1", "of which context", "change when misheard")
    parts = sys.argv[2:] or ["frozen", "frozen:roberta", "trained", "trained:roberta", "paper", "speed"]
    for part in parts:
        name, _, space = part.partition(":")
        {
            "frozen": benchmark_frozen_encoder,
            "trained": benchmark_trained_encoder,
            "paper": benchmark_paper_mode,
            "speed": benchmark_speed,
        }[name](space or "mini")
