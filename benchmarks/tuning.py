"""EICLTuner's accuracy gain and LM calls with the embedded LM, from 16 examples per label.

Further arguments name the parts to run. The parts share cached responses, and each counts them as calls.
"""

import sys
from itertools import product
from statistics import fmean

import emotune
from benchmarks.corpora import load_corpus, sample_per_label, sample_rows
from benchmarks.measures import predict_emotions, print_row, score_predictions
from emotune.core.cache import get_cache_directory
from emotune.core.records import Row
from emotune.metrics.intervals import estimate_paired_difference
from emotune.optimizers.budget import enforce_budget
from emotune.optimizers.report import TuningReport, format_hyperparameters
from emotune.optimizers.search import Search, select_cheapest

MAX_CALLS = 400
TEST_ROW_COUNT = 100  # for a program that sends every row to the LM
BAD_HYPERPARAMETERS = {"k1": 20, "k2": 1, "k3": 0, "alpha": 1.0}
GRID = {"k1": [0, 3], "k2": [1, 3, 5], "k3": [0, 1, 2, 3], "alpha": [0.2]}
GRID_ROW_COUNT = 50
GRID_LM = "local/HuggingFaceTB/SmolLM2-135M-Instruct"  # small, since a grid needs many calls


def score_program(program, rows: list[Row]):
    with enforce_budget():
        return score_predictions(rows, predict_emotions(program, rows))


def tune_program(name: str, tuner: emotune.EICLTuner, **settings) -> tuple[emotune.EICL, emotune.EICL]:
    student = emotune.EICL(sample_per_label(load_corpus(name, "train"), 16), **settings)
    tuned = tuner.compile(student, trainset=[], valset=sample_rows(load_corpus(name, "dev"), 1000))
    print(tuned.report, file=sys.stderr)
    return student, tuned


def count_calls(report: TuningReport) -> int:
    return report.lm_calls + report.recalled_calls


def benchmark_gain(name: str) -> None:
    student, tuned = tune_program(name, emotune.EICLTuner(max_calls=MAX_CALLS))
    report, test = tuned.report, load_corpus(name, "test")
    test = test if report.kept else sample_rows(test, 4 * TEST_ROW_COUNT)
    before, after = score_program(student, test), score_program(tuned, test)
    outcome = "start kept" if report.kept else format_hyperparameters(report.knobs)
    print_row(
        f"{name}, tuned",
        f"{count_calls(report)} calls",
        outcome,
        f"test n={len(test)}",
        before.mean(),
        after.mean(),
        estimate_paired_difference(after, before),
    )


def benchmark_cost_reduction(name: str) -> None:
    _, tuned = tune_program(name, emotune.EICLTuner(max_calls=MAX_CALLS, within=0.01), escalate="all")
    report, test = tuned.report, load_corpus(name, "test")
    escalation_rate = tuned.escalation.compute_mask(tuned.encode(test).probabilities).mean()
    low, high = report.interval
    print_row(
        f"{name}, cheapest within 0.01",
        f"{count_calls(report)} calls",
        format_hyperparameters(report.knobs),
        f"{escalation_rate:.0%} of {len(test)} test rows go to the LM",
        f"against every row, on unseen dev rows, n={report.checked}",
        f"{report.gain:+.3f} ({low:+.3f} to {high:+.3f})",
    )


def benchmark_paper_mode(name: str) -> None:
    student, tuned = tune_program(name, emotune.EICLTuner(), paper=True, **BAD_HYPERPARAMETERS)
    tuned.report.write(plot_directory := get_cache_directory() / f"tuning-{name}")
    default_program = emotune.EICL(student.bank, paper=True)
    test = sample_rows(load_corpus(name, "test"), TEST_ROW_COUNT)
    bad_correct, default_correct, tuned_correct = (
        score_program(program, test) for program in (student, default_program, tuned)
    )
    print_row(
        f"{name}, paper mode from {format_hyperparameters(BAD_HYPERPARAMETERS)}",
        f"{count_calls(tuned.report)} calls",
        format_hyperparameters(tuned.report.knobs),
        f"test n={len(test)}",
        f"bad {bad_correct.mean():.3f}, usual {default_correct.mean():.3f}, tuned {tuned_correct.mean():.3f}",
        estimate_paired_difference(tuned_correct, bad_correct),
        f"{(tuned_correct - bad_correct).sum() / (default_correct - bad_correct).sum():.0%} recovered",
    )
    print(f"The plots are in {plot_directory}.", file=sys.stderr)


def benchmark_grid_search(name: str) -> None:
    """Compare a grid with a search that has a tenth of its calls, on the dev rows and on test rows."""
    tuner = emotune.EICLTuner(knobs=GRID)
    student = emotune.EICL(sample_per_label(load_corpus(name, "train"), 16), k1=3, lm=GRID_LM, threshold=0)
    objective, split = tuner.create_objective(
        student, [], sample_rows(load_corpus(name, "dev"), GRID_ROW_COUNT)
    )
    settings = [dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    with enforce_budget() as budget:
        measurements = [
            measurement
            for hyperparameters in settings
            for measurement in objective.evaluate(hyperparameters, split.dev_rows)
        ]
    calls, best = budget.meter.calls + budget.recalled_calls, select_cheapest(measurements, 0)
    selections = []
    for seed in range(5):
        with enforce_budget(calls // 10) as budget:
            search = Search(objective, budget, 1.0, seed, on_trial=lambda trial: None)
            search.run_trials(
                sample_rows(split.dev_rows, GRID_ROW_COUNT, seed),
                tuner.get_initial_configurations(objective),
                tuner.trials,
            )
        selections.append(
            next(
                measurement
                for measurement in measurements
                if measurement.hyperparameters == select_cheapest(search.finalists, 0).hyperparameters
            )
        )
    scores = ", ".join(f"{selection.score:.3f}" for selection in selections)
    print_row(
        f"{name}, a grid of {len(settings)} prompts",
        f"{calls} calls",
        f"dev n={len(split.dev_rows)}",
        f"grid {best.score:.3f}",
        f"search with {calls // 10} calls, five seeds: {scores}",
        f"mean gap {best.score - fmean(selection.score for selection in selections):.3f}",
    )
    test = sample_rows(load_corpus(name, "test"), TEST_ROW_COUNT)
    search_correct, grid_correct = (
        score_program(objective.create_variant(measurement.hyperparameters), test)
        for measurement in (selections[0], best)
    )
    print_row(
        "",
        "",
        f"test n={len(test)}",
        f"grid {grid_correct.mean():.3f}",
        f"first seed {search_correct.mean():.3f}",
        estimate_paired_difference(search_correct, grid_correct),
    )


PARTS = {
    "meld": lambda: (benchmark_gain("meld"), benchmark_cost_reduction("meld")),
    "intents": lambda: (benchmark_gain("intents"), benchmark_cost_reduction("intents")),
    "paper": lambda: benchmark_paper_mode("intents"),
    "grid": lambda: benchmark_grid_search("meld"),
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part]()
