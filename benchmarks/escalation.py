"""What an LM adds to the encoder: python -m benchmarks.escalation DATA [SECTION ...]

`suite`, `large`, `conversations` and `tuner` use test rows. `sweep`, `named` and `prompts` use dev rows,
and determine the defaults.
"""

import sys
from dataclasses import replace

import numpy as np

import emotune
from benchmarks.conversations import format_f1
from benchmarks.corpora import load_corpus, load_turns, sample_rows
from benchmarks.lm_answers import AnswerReplay
from benchmarks.measures import predict_emotions, print_row
from benchmarks.suite import SuiteTask, TaskResult, compute_suite_score, format_gain, load_suite
from emotune.metrics.calibration import Calibration
from emotune.metrics.intervals import estimate_paired_difference
from emotune.programs.escalation import EMBEDDED_LM_NAME, EVERY_ROW, LM_ALONE, SMALL_LM_NAME

SETTINGS = {"names alone": False, "16 a label": True}
NAMED_LMS = (
    SMALL_LM_NAME,
    "local/HuggingFaceTB/SmolLM2-1.7B-Instruct",
    EMBEDDED_LM_NAME,
    "local/HuggingFaceTB/SmolLM3-3B",
)
NAMED_ROW_COUNT, FULL_PROMPT_ROW_COUNT, PRESET_ROW_COUNT, TURN_COUNT = 80, 30, 100, 1000


def create_replays(
    split: str,
    has_examples: bool,
    row_count: int | None = None,
    tasks: list[SuiteTask] | None = None,
    **settings,
) -> list[AnswerReplay]:
    replays = []
    for task in tasks or load_suite():
        program = emotune.EICL(
            task.examples if has_examples else None, task.labels, **{"lm": "local", **settings}
        )
        name = program.lm_name.rpartition("/")[2].lower()
        replays.append(AnswerReplay(name, program, task.rows[split][:row_count]))
    return replays


def load_preset_tasks() -> list[SuiteTask]:
    """Return the tasks whose labels have a trained head in the shipped spaces."""
    return [
        SuiteTask(name, name, [], {"dev": sample_rows(load_corpus(name, "dev"), PRESET_ROW_COUNT)})
        for name in ("goemotions", "support")
    ]


def score_encoder(replays: list[AnswerReplay]) -> list[TaskResult]:
    programs = [emotune.EICL(replay.program.bank, lm="none") for replay in replays]
    return [
        TaskResult(replay.rows, predict_emotions(program, replay.rows))
        for replay, program in zip(replays, programs, strict=True)
    ]


def print_header(title: str) -> None:
    print_row(
        title, "macro-F1", "gain", "accuracy", "its gain", "sent", "overruled", "calibration error", "by task"
    )


def print_scores(name: str, results: list[TaskResult], baselines: list[TaskResult], *cells: object) -> None:
    is_correct, is_baseline_correct = (
        np.concatenate([part.is_correct for part in parts]).astype(float) for parts in (results, baselines)
    )
    print_row(
        name,
        compute_suite_score(results),
        format_gain(results, baselines),
        float(is_correct.mean()),
        estimate_paired_difference(is_correct, is_baseline_correct),
        *(cells or [""] * 3),
        " ".join(f"{result.compute_macro_f1():.2f}" for result in results),
    )


def print_replays(
    name: str,
    replays: list[AnswerReplay],
    baselines: list[TaskResult],
    uses_scores: bool = True,
    **changes: float,
) -> None:
    groups = [
        replay.predict_rows(replace(replay.program.escalation, **changes), uses_scores) for replay in replays
    ]
    results = [
        TaskResult(replay.rows, [result.emotion for result in group])
        for replay, group in zip(replays, groups, strict=True)
    ]
    pairs = [
        pair
        for group, result in zip(groups, results, strict=True)
        for pair in zip(group, result.is_correct.tolist(), strict=True)
    ]
    lm_pairs = [(result, is_correct) for result, is_correct in pairs if result.decided_by == "lm"]
    calibration = Calibration(
        (result.confidence, is_correct) for result, is_correct in lm_pairs if result.confidence
    )
    overruled_share = float(np.mean([bool(result.overruled) for result, _ in lm_pairs]))
    print_scores(name, results, baselines, len(lm_pairs) / len(pairs), overruled_share, calibration.error)


def benchmark_suite() -> None:
    for name, has_examples in SETTINGS.items():
        baselines = score_encoder(replays := create_replays("test", has_examples))
        print_header(f"{name}, n={sum(len(replay.rows) for replay in replays)}")
        print_scores("mini", baselines, baselines)
        print_replays("--lm local", replays, baselines)
        print_replays("--escalate all", replays, baselines, threshold=EVERY_ROW)
        print_replays("the LM alone", replays, baselines, **vars(LM_ALONE))
        if has_examples:
            scores_only = create_replays("test", has_examples, prompt="full", k2=0, k3=0)
            print_replays("every row, without the head", scores_only, baselines, threshold=EVERY_ROW)


def benchmark_large() -> None:
    print_header("--space large")
    for name, has_examples in SETTINGS.items():
        results = {
            space: [
                TaskResult(
                    task.rows["test"],
                    predict_emotions(
                        emotune.EICL(task.examples if has_examples else None, task.labels, space=space),
                        task.rows["test"],
                    ),
                )
                for task in load_suite()
            ]
            for space in ("large", "mini")
        }
        print_scores(name, results["large"], results["mini"])


def benchmark_conversations() -> None:
    rows, examples = sample_rows(load_turns("meld", "test"), TURN_COUNT), load_turns("meld", "train")
    program = emotune.AER(examples, lm="local")
    results = AnswerReplay("meld-conversations", program, rows).predict_rows()
    predictions, baseline = (
        [result.emotion for result in results],
        predict_emotions(emotune.AER(program.bank, lm="none"), rows),
    )
    print_row(f"AER on MELD, n={len(rows)}", "encoder", "--lm local", "gain", "sent")
    sent_share = float(np.mean([result.decided_by == "lm" for result in results]))
    print_row(
        "macro-F1",
        format_f1(rows, baseline),
        format_f1(rows, predictions),
        format_f1(rows, predictions, baseline),
        sent_share,
    )


def benchmark_tuner() -> None:
    """Tune a program that names no LM on each task's dev rows. This calls the LM, and stores no answers."""
    print_header("EICLTuner")
    for name, has_examples in SETTINGS.items():
        replays = create_replays("test", has_examples)
        baselines, results = score_encoder(replays), []
        for task, replay in zip(load_suite(), replays, strict=True):
            student = emotune.EICL(task.examples if has_examples else None, task.labels)
            tuned = emotune.EICLTuner("macro_f1").compile(student, trainset=[], valset=task.rows["dev"])
            predictions = [result.emotion for result in replay.predict_rows(tuned.escalation)]
            results.append(TaskResult(replay.rows, predictions))
            print(task.name, tuned.escalation, file=sys.stderr)
        print_scores(name, results, baselines)


def benchmark_sweep() -> None:
    groups = {name: create_replays("dev", has_examples) for name, has_examples in SETTINGS.items()}
    for name, replays in (
        groups | {"trained heads": create_replays("dev", False, tasks=load_preset_tasks())}
    ).items():
        print_header(name)
        print_scores("mini", baselines := score_encoder(replays), baselines)
        for threshold in (0.4, 0.5, 0.6, 0.7, EVERY_ROW):
            print_replays(f"threshold {threshold}", replays, baselines, threshold=threshold)
        for blend in (0.1, 0.2, 0.4, 0.6, 0.8):
            print_replays(f"blend {blend}", replays, baselines, blend=blend)


def benchmark_named() -> None:
    """The prompts have no examples or candidates, which would cost five times as much."""
    for lm in NAMED_LMS:
        settings = {"lm": lm, "prompt": "full", "k2": 0, "k3": 0}
        groups = {
            name: create_replays("dev", has_examples, NAMED_ROW_COUNT, **settings)
            for name, has_examples in SETTINGS.items()
        }
        print_header(lm)
        for name, replays in groups.items():
            baselines = score_encoder(replays)
            for kind, uses_scores in (("scores", True), ("plain", False)):
                print_replays(f"{name}, {kind}, default", replays, baselines, uses_scores)
                for blend in (0.1, 0.2, 1.0):
                    print_replays(
                        f"{name}, {kind}, blend {blend}", replays, baselines, uses_scores, blend=blend
                    )


def benchmark_prompts() -> None:
    print_header("16 a label, dev rows under the threshold")
    for prompt in ("short", "full"):
        replays = create_replays("dev", True, FULL_PROMPT_ROW_COUNT, prompt=prompt)
        print_replays(prompt, replays, score_encoder(replays), threshold=0.5)


if __name__ == "__main__":
    for section in sys.argv[2:] or ("suite", "large", "conversations", "tuner", "sweep", "named", "prompts"):
        globals()[f"benchmark_{section}"]()
