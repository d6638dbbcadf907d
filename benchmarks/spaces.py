"""Every accuracy target of a space, with no LM: `python -m benchmarks.spaces DATA --space X --split dev`."""

import argparse
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

import emotune
from benchmarks import suite
from benchmarks.conversations import add_asr_noise
from benchmarks.corpora import get_corpus_directory, load_corpus, sample_rows
from benchmarks.measures import predict_emotions, print_row, score_predictions
from emotune.core.labels import load_preset
from emotune.core.records import Row
from emotune.core.yaml_files import read_yaml
from emotune.metrics.classification import ConfusionCounts
from emotune.metrics.intervals import estimate_proportion
from emotune.spaces.heads.classifier import Classifier
from emotune.spaces.loading import load_space, resolve_space_directory
from emotune.spaces.serialization import read_heads
from recipes.annotations import FLAGS, MAX_VALENCE, compute_text_hash, read_annotations, read_hard_texts
from recipes.customers import read_csv_rows, read_customer_texts

type Measurement = tuple[str, int, object]  # its name, its row count and its value

LABEL_DIRECTORY = Path(__file__).with_name("labels")
NEGATIVE_VALENCE = -0.2
MAX_DEV_REVIEWS = 300


def predict_labels(space: str, labels: Sequence[str] | str, rows: Sequence[Row]) -> list[str | None]:
    return predict_emotions(emotune.EICL(labels=labels, space=space, lm="none"), rows)


def measure_accuracy(name: str, space: str, labels: Sequence[str] | str, rows: Sequence[Row]) -> Measurement:
    return name, len(rows), estimate_proportion(score_predictions(rows, predict_labels(space, labels, rows)))


def run_suite(space: str, split: str, use_examples: bool) -> list[suite.TaskResult]:
    results = []
    for task in suite.load_suite():
        examples = task.examples if use_examples else None
        program = emotune.EICL(examples, labels=task.labels, space=space, lm="none")
        results.append(suite.TaskResult(task.rows[split], predict_emotions(program, task.rows[split])))
    return results


def measure_suite(space: str, split: str, baseline: str | None) -> Iterator[Measurement]:
    for mode, use_examples in (("names", False), ("examples", True)):
        results = run_suite(space, split, use_examples)
        for task, result in zip(suite.load_suite(), results, strict=True):
            scores = f"{result.compute_macro_f1():.3f}; {result.is_correct.mean():.3f}"
            yield f"suite, {mode}, {task.name}: macro-F1; accuracy", len(result.gold), scores
        row_count = sum(len(result.gold) for result in results)
        yield f"suite, {mode}: score", row_count, suite.compute_suite_score(results)
        if baseline:
            gain = suite.format_gain(results, run_suite(baseline, split, use_examples))
            yield f"suite, {mode}: points over {baseline}", row_count, gain


def measure_hard_texts(space: str, split: str, cases_path: Path | None) -> Iterator[Measurement]:
    """Dev is a held-out tenth of the written training texts, so it overestimates the test score."""
    if split == "dev":
        texts = read_hard_texts("dev").items()
        groups = {"dev": [{"kind": "", "text": text, "label": labels.sentiment} for text, labels in texts]}
    else:
        paths = filter(None, [LABEL_DIRECTORY / "hard-texts-test.model-written.csv", cases_path])
        groups = {path.name: read_csv_rows(path) for path in paths}
    for name, cases in groups.items():
        for labels in ("sentiment", ["negative", "neutral", "positive"]):
            predictions = predict_labels(space, labels, [Row(case["text"]) for case in cases])
            is_correct = [
                prediction == case["label"] or (prediction is None and case["kind"] == "foreign")
                for case, prediction in zip(cases, predictions, strict=True)
            ]
            mode = "the preset" if labels == "sentiment" else "three names"
            yield f"hard texts, {name}, {mode}", len(cases), estimate_proportion(is_correct)


def compute_valences(space: str, texts: list[str]) -> np.ndarray:
    """Return the valence head's expected value, or P(positive) - P(negative) if `space` has no such head."""
    if head := read_heads(resolve_space_directory(space)).get("valence"):
        return head(load_space(space).encode(texts)) @ np.array(head.labels, float) / MAX_VALENCE
    classifier = Classifier(load_space(space), load_preset("sentiment"))
    signs = [{"positive": 1, "negative": -1}.get(name, 0) for name in classifier.labels.names]
    return classifier(classifier.space.encode(texts)) @ signs


def measure_valence(space: str, split: str) -> Iterator[Measurement]:
    for name in ("ride-app", "theme-park"):
        rows = [
            row for row in suite.read_unseen_file(name) if suite.is_dev_text(row["text"]) == (split == "dev")
        ]
        for stars in (("1", "2"), ("5",)):
            texts = [row["text"] for row in rows if row["stars"] in stars]
            texts = sample_rows(texts, MAX_DEV_REVIEWS) if split == "dev" else texts
            share = estimate_proportion(compute_valences(space, texts) < NEGATIVE_VALENCE)
            yield f"negative valence, {name}, stars {' or '.join(stars)}", len(texts), share


def measure_swaps(space: str, split: str) -> Iterator[Measurement]:
    """Yield the share of pairs of sentences that differ in one term and get different labels."""
    variants = [
        [Row(template.format(term)) for term in group["terms"]]
        for group in read_yaml(LABEL_DIRECTORY / "swaps.model-written.yaml").values()
        for template in group["templates"][split == "test" :: 2]
    ]
    for labels in ("sentiment", "support", "goemotions"):
        program, rates = emotune.EICL(labels=labels, space=space, lm="none"), []
        for rows in variants:
            counts = Counter(predict_emotions(program, rows)).values()
            rates.append(1 - sum(math.comb(count, 2) for count in counts) / math.comb(len(rows), 2))
        yield f"label changes after a swap, {labels}", sum(map(len, variants)), float(np.mean(rates))


def measure_corpora(space: str, split: str) -> Iterator[Measurement]:
    yield measure_accuracy("support tweets", space, "support", load_corpus("support", split))
    yield measure_accuracy("GoEmotions", space, "goemotions", load_corpus("goemotions", split))
    yield measure_accuracy("EDOS", space, "empathetic", load_corpus("edos", split))
    rows = load_corpus("meld", split)
    clean, noisy = (
        ConfusionCounts(
            (row.labels, filter(None, [prediction]))
            for row, prediction in zip(rows, predict_labels(space, "four", variant), strict=True)
        ).macro_f1
        for variant in (rows, add_asr_noise(rows))
    )
    yield "MELD, names: macro-F1; loss as a transcript", len(rows), f"{clean:.3f}; {clean - noisy:.3f}"


def measure_customer_texts(space: str) -> Iterator[Measurement]:
    """Yield agreement with the model's labels, which exist for dev and not for test."""
    annotations = read_annotations()
    texts = {
        row.text: annotations[text_hash]
        for row in read_customer_texts(get_corpus_directory())
        if row.split == "dev" and (text_hash := compute_text_hash(row.text)) in annotations
    }
    for labels in ("support", "sentiment", "goemotions"):
        rows = [Row(text, (getattr(annotation, labels),)) for text, annotation in texts.items()]
        yield measure_accuracy(f"customers' texts, {labels}", space, labels, rows)
    heads = read_heads(resolve_space_directory(space))
    if flags := [flag for flag in FLAGS if flag in heads]:
        vectors = load_space(space).encode(list(texts))
        for flag in flags:
            predicted = heads[flag](vectors)[:, heads[flag].labels.index("yes")] > 0.5
            gold = np.array([flag in annotation.flags for annotation in texts.values()])
            f1 = float(2 * (predicted & gold).sum() / (predicted.sum() + gold.sum()))
            yield f"customers' texts, {flag}: F1 on {gold.sum()} positive rows", len(texts), f1


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spaces", description=__doc__)
    parser.add_argument("data", help="the directory of the public corpora; it must be the first argument")
    parser.add_argument("--space", default="mini", help="a shipped space or a space's directory")
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--baseline", help="a space to compare with on the evaluation suite")
    parser.add_argument("--hard-texts", type=Path, help="a test file with kind, text and label columns")
    arguments = parser.parse_args()
    space, split = arguments.space, arguments.split
    print_row(f"{space}, {split}", "n", "value")
    for measurement in chain(
        measure_suite(space, split, arguments.baseline),
        measure_hard_texts(space, split, arguments.hard_texts),
        measure_valence(space, split),
        measure_swaps(space, split),
        measure_corpora(space, split),
        measure_customer_texts(space) if split == "dev" else (),
    ):
        print_row(*measurement)


if __name__ == "__main__":
    main()
