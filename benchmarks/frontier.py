"""Accuracy on GoEmotions against throughput, for emotune and its peers. Writes docs/images/speed.png."""

import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

from matplotlib.figure import Figure

import emotune
from benchmarks import EMOTUNE_COMMAND
from benchmarks.corpora import load_corpus, load_unseen_texts, sample_rows, write_csv
from benchmarks.measures import measure_command, predict_emotions, print_row, score_predictions
from benchmarks.peers import FITTED_PEERS, ROBERTA_PEERS
from emotune.metrics.intervals import Estimate, estimate_proportion

PLOT_PATH = Path(__file__).parents[1] / "docs" / "images" / "speed.png"
ROW_COUNTS = {
    "tiny": 20_000,
    "mini": 20_000,
    "roberta": 3000,
    "onnx": 3000,
    "pipeline": 400,
    "minilm": 3000,
    "tfidf": 20_000,
}
MINILM_EXAMPLE_COUNT = 10_000


class Point(NamedTuple):
    name: str
    speed: float
    accuracy: Estimate
    megabytes: float


def measure_accuracy(space: str) -> Estimate:
    test = load_corpus("goemotions", "test")
    return estimate_proportion(
        score_predictions(test, predict_emotions(emotune.EICL(space=space, lm="none"), test))
    )


def measure_space(space: str, work_directory: Path, accuracy: Estimate) -> Point:
    """Measure the whole `label` command, from file to file, including start-up."""
    path = write_csv(work_directory / "in.csv", ["text"], zip(load_unseen_texts()[: ROW_COUNTS[space]]))
    measurement = measure_command(
        *EMOTUNE_COMMAND,
        "label",
        path,
        "-o",
        work_directory / "out.csv",
        "--force",
        "--lm",
        "none",
        "--space",
        space,
    )
    return Point(
        f"emotune, {space}", ROW_COUNTS[space] / measurement.seconds, accuracy, measurement.megabytes
    )


def measure_peer(peer_name: str, work_directory: Path, accuracy: Estimate) -> Point:
    """Measure a peer, timing only its labelling. A peer that is not fitted here is assigned `accuracy`."""
    write_csv(work_directory / "in.csv", ["text"], zip(load_unseen_texts()[: ROW_COUNTS[peer_name]]))
    train, test = load_corpus("goemotions", "train"), load_corpus("goemotions", "test")
    train = sample_rows(train, MINILM_EXAMPLE_COUNT) if peer_name == "minilm" else train
    for name, rows in (("train", train), ("test", test)):
        write_csv(
            work_directory / f"{name}.csv", ["text", "label"], ((row.text, *row.labels) for row in rows)
        )
    measurement = measure_command(sys.executable, "-m", "benchmarks.peers", peer_name, work_directory)
    if peer_name in FITTED_PEERS:
        accuracy = estimate_proportion(
            score_predictions(test, (work_directory / "answers").read_text().split())
        )
    name = (ROBERTA_PEERS | FITTED_PEERS)[peer_name][0]
    return Point(
        name,
        ROW_COUNTS[peer_name] / float((work_directory / "seconds").read_text()),
        accuracy,
        measurement.megabytes,
    )


def plot_frontier(points: list[Point]) -> None:
    figure = Figure((7.5, 4), layout="constrained")
    axes = figure.add_subplot(
        xscale="log", xlabel="rows a second, on two cores", ylabel="accuracy on GoEmotions"
    )
    for name, speed, (value, low, high, _), _ in points:
        is_accuracy_assumed, colour = (
            name.startswith("roberta-base"),
            "#1f6fb2" if name.startswith("emotune") else "#777777",
        )
        error_bars = None if is_accuracy_assumed else [[value - low], [high - value]]
        axes.errorbar(
            speed,
            value,
            error_bars,
            color=colour,
            marker="o",
            fillstyle="none" if is_accuracy_assumed else "full",
        )
        offset = (0, -42) if is_accuracy_assumed else (0, 26)
        text = name.removeprefix("emotune, ").replace(", ", ",\n")
        axes.annotate(
            text, (speed, value), offset, textcoords="offset points", ha="center", color=colour, size=9
        )
    axes.set_title("emotune's spaces in blue, and peers in grey", loc="left", size=10)
    axes.margins(0.12, 0.3)
    axes.spines[["top", "right"]].set_visible(False)
    PLOT_PATH.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT_PATH, dpi=110)


def measure_speedup(work_directory: Path, accuracy: Estimate, round_count: int = 5) -> None:
    """Alternate `tiny` and int8 ONNX, since a shared machine's speed drifts between minutes."""
    ratios = [
        measure_space("tiny", work_directory, accuracy).speed
        / measure_peer("onnx", work_directory, accuracy).speed
        for _ in range(round_count)
    ]
    print_row("tiny over int8 ONNX", f"median {median(ratios):.1f}", *(f"{ratio:.1f}" for ratio in ratios))


def main(work_directory: Path) -> None:
    points = [
        measure_space(space, work_directory, measure_accuracy(space)) for space in ("tiny", "mini", "roberta")
    ]
    measure_command(sys.executable, "-m", "benchmarks.peers", "export", work_directory)
    points += [
        measure_peer(peer_name, work_directory, points[2].accuracy)
        for peer_name in (*ROBERTA_PEERS, *FITTED_PEERS)
    ]
    print_row("", "rows a second", "times int8 ONNX", "accuracy", "peak MB")
    for point in points:
        print_row(
            point.name,
            round(point.speed),
            f"{point.speed / points[3].speed:.2f}",
            point.accuracy,
            round(point.megabytes),
        )
    plot_frontier(points)
    measure_speedup(work_directory, points[0].accuracy)
