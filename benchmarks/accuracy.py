"""The encoder's accuracy and calibration on the test splits. Space names may follow the data directory."""

import sys

import numpy as np

import emotune
from benchmarks.corpora import load_corpus, load_labelled_columns, sample_per_label
from benchmarks.measures import evaluate_program, print_row
from emotune.metrics.classification import compute_wilson_interval


def main() -> None:
    intents, meld = load_corpus("intents", "train"), load_corpus("meld", "train")
    epitome = [
        load_labelled_columns(f"epitome/explorations-{split}.csv", "response_post", "level")
        for split in ("train", "test")
    ]
    cases = {
        "GoEmotions, one label": (load_corpus("goemotions", "test"), [{}]),
        "GoEmotions, multi-label": (
            load_corpus("goemotions", "test", multi_label=True),
            [{"multi_label": True}],
        ),
        "EDOS, its train split": (load_corpus("edos", "test"), [{"examples": load_corpus("edos", "train")}]),
        "EmpatheticIntents, its train split": (load_corpus("intents", "test"), [{"examples": intents}]),
        "EmpatheticIntents, 16 a label": (load_corpus("intents", "test"), sample_example_sets(intents)),
        "EmpatheticDialogues, 32 names": (
            load_corpus("dialogues", "test"),
            [{"labels": load_label_names("dialogues")}],
        ),
        "MELD four labels, its train split": (load_corpus("meld", "test"), [{"examples": meld}]),
        "MELD four labels, 16 a label": (load_corpus("meld", "test"), sample_example_sets(meld)),
        "EPITOME exploration 0-2, 16 a label": (epitome[1], sample_example_sets(epitome[0])),
        "support messages, the preset": (load_corpus("support", "test"), [{"labels": "support"}]),
    }
    print_row("task", "space", "n", "accuracy", "macro-F1", "calibration error")
    for space in sys.argv[2:] or ("tiny", "mini", "roberta"):
        for name, (rows, argument_sets) in cases.items():
            runs = [
                evaluate_program(emotune.EICL(space=space, lm="none", **arguments), rows)
                for arguments in argument_sets
            ]
            accuracy, f1, error = np.mean(
                [
                    (confusion_counts.accuracy, confusion_counts.macro_f1, error)
                    for confusion_counts, error in runs
                ],
                axis=0,
            )
            low, high = compute_wilson_interval(round(accuracy * len(rows)), len(rows))
            print_row(name, space, len(rows), f"{accuracy:.3f} ({low:.3f} to {high:.3f})", f1, error)


def sample_example_sets(rows: list) -> list[dict]:
    return [{"examples": sample_per_label(rows, 16, seed)} for seed in range(3)]


def load_label_names(name: str) -> list[str]:
    return sorted({row.labels[0] for row in load_corpus(name, "dev")})


if __name__ == "__main__":
    main()
