"""Accuracy with label names and no examples, compared with facebook/bart-large-mnli."""

import time

import torch
import transformers

import emotune
from benchmarks.accuracy import load_label_names
from benchmarks.corpora import load_corpus, sample_rows
from benchmarks.measures import predict_emotions, print_row, score_predictions
from emotune.core.hub import fetch_model
from emotune.core.labels import load_preset
from emotune.metrics.intervals import estimate_paired_difference, estimate_proportion


def main() -> None:
    # BART gets its fastest dtype, and a hypothesis template that suits emotions better than its default.
    dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    bart = transformers.pipeline(
        "zero-shot-classification", str(fetch_model("facebook/bart-large-mnli")), dtype=dtype
    )
    cases = {
        "EmpatheticDialogues": (
            sample_rows(load_corpus("dialogues", "test"), 100),
            load_label_names("dialogues"),
            load_label_names("dialogues"),
        ),
        "support messages": (load_corpus("support", "test"), "support", load_preset("support").names),
    }
    print_row("task", "n", "model", "accuracy", "gain over bart", "rows a second")
    for name, (rows, labels, label_names) in cases.items():
        start_time = time.perf_counter()
        outputs = bart(
            [row.text for row in rows],
            label_names,
            hypothesis_template="I feel {}.",
            batch_size=len(label_names),
        )
        bart_correct = score_predictions(rows, [output["labels"][0] for output in outputs])
        print_row(
            name,
            len(rows),
            "bart",
            estimate_proportion(bart_correct),
            "",
            len(rows) / (time.perf_counter() - start_time),
        )
        for space in ("mini", "roberta"):
            program = emotune.EICL(labels=labels, space=space, lm="none")
            program(text="Loading is left out of both timings.")
            start_time = time.perf_counter()
            correct = score_predictions(rows, predict_emotions(program, rows))
            print_row(
                name,
                len(rows),
                space,
                estimate_proportion(correct),
                estimate_paired_difference(correct, bart_correct),
                len(rows) / (time.perf_counter() - start_time),
            )


if __name__ == "__main__":
    main()
