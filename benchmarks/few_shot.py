"""Accuracy with 16 examples per label, compared with SetFit on MiniLM."""

import sys
import tempfile
import time

import datasets
import setfit
import torch

import emotune
from benchmarks.corpora import load_corpus, sample_per_label
from benchmarks.measures import predict_emotions, print_row, score_predictions
from emotune.core.hub import SEMANTIC_MODEL, fetch_model
from emotune.metrics.intervals import estimate_paired_difference, estimate_proportion
from emotune.spaces.loading import load_space


def run_setfit(examples: list, rows: list) -> tuple[list[str], float]:
    """Return SetFit's predictions and training seconds, with the 20 iterations of its paper.

    Its default, which uses every pair, takes hours on 41 labels.
    """
    model = setfit.SetFitModel.from_pretrained(str(fetch_model(SEMANTIC_MODEL)))
    model.model_body[0].auto_model.set_attn_implementation("eager")  # faster for CPU training
    data = datasets.Dataset.from_list([{"text": row.text, "label": row.labels[0]} for row in examples])
    with tempfile.TemporaryDirectory() as temporary_directory:
        settings = setfit.TrainingArguments(
            temporary_directory, num_iterations=20, save_strategy="no", report_to="none"
        )
        start_time = time.perf_counter()
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported(), cache_enabled=False):
            setfit.Trainer(model=model, args=settings, train_dataset=data).train()
        seconds = time.perf_counter() - start_time
    return list(model.predict([row.text for row in rows])), seconds


def main() -> None:
    print_row("task", "n", "model", "accuracy", "gain over SetFit", "seconds to fit")
    for name in sys.argv[2:] or ("meld", "intents"):
        examples, rows = sample_per_label(load_corpus(name, "train"), 16, seed=3), load_corpus(name, "test")
        predictions, seconds = run_setfit(examples, rows)
        setfit_correct = score_predictions(rows, predictions)
        print_row(name, len(rows), "SetFit", estimate_proportion(setfit_correct), "", seconds)
        for space in map(load_space, ("mini", "roberta")):
            start_time = time.perf_counter()
            program = emotune.EICL(examples, space=space, lm="none")
            program(text="The first call fits the head.")
            seconds = time.perf_counter() - start_time
            correct = score_predictions(rows, predict_emotions(program, rows))
            print_row(
                name,
                len(rows),
                space.name,
                estimate_proportion(correct),
                estimate_paired_difference(correct, setfit_correct),
                seconds,
            )


if __name__ == "__main__":
    main()
