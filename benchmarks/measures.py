"""Helpers that score predictions, measure subprocesses and print table rows."""

import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emotune.core.records import Row
from emotune.metrics.calibration import Calibration
from emotune.metrics.classification import ConfusionCounts

# A child process inherits its parent's peak memory, so a small launcher process starts the command.
_LAUNCHER_SCRIPT = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
sys.exit(status)
"""


class ProcessMeasurement(NamedTuple):
    seconds: float
    megabytes: float


def score_predictions(rows: Sequence[Row], predictions: Sequence[str | None]) -> np.ndarray:
    """Return 1.0 for each prediction that is a gold label of its row, and 0.0 for the others."""
    return np.array(
        [prediction in row.labels for row, prediction in zip(rows, predictions, strict=True)], float
    )


def predict_emotions(program, rows: Sequence[Row]) -> list[str | None]:
    return [result.emotion for result in program.predict_many(rows, explain=False)]


def evaluate_program(program, rows: Sequence[Row]) -> tuple[ConfusionCounts, float]:
    """Return the confusion counts and the expected calibration error of `program` on `rows`."""
    pairs = list(zip(rows, program.predict_many(rows, explain=False), strict=True))
    confidences = (
        (result.confidence, result.emotion in row.labels) for row, result in pairs if result.emotion
    )
    return ConfusionCounts((row.labels, result.emotions) for row, result in pairs), Calibration(
        confidences
    ).error


def measure_command(*command: object) -> ProcessMeasurement:
    """Return the wall time and peak memory of a process that runs `command`. Linux only."""
    process = subprocess.run(
        [sys.executable, "-Sc", _LAUNCHER_SCRIPT, *map(str, command)], capture_output=True, check=False
    )
    if process.returncode:
        raise SystemExit(f"{command} failed: {process.stderr.decode()[-2000:]}")
    return ProcessMeasurement(*map(float, process.stdout.split()))


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )
