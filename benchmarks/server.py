"""Compares `emotune serve --lm none` with the direct call, and measures how corrections affect other rows.

The clients are raw sockets in this process, so that they take little CPU time from the server.
"""

import argparse
import asyncio
import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks import EMOTUNE_COMMAND
from benchmarks.corpora import load_corpus, load_distinct_texts, sample_per_label, sample_rows
from benchmarks.measures import predict_emotions, print_row, score_predictions
from emotune.metrics.intervals import estimate_paired_difference
from emotune.programs.eicl import EICL
from emotune.web.corrections import CorrectionStore

CLIENT_COUNT, REPEAT_COUNT = 64, 3
REQUEST_HEAD = b"POST /label HTTP/1.1\r\nHost: localhost\r\n"
REQUEST_HEAD += b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"


@contextmanager
def start_server(work_directory: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [*EMOTUNE_COMMAND, "serve", "--lm", "none", "--port", "0", "--corrections", work_directory]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(match[1] for log_line in process.stderr if (match := re.search(r":(\d+)/", log_line)))
            yield int(port), psutil.Process(process.pid)
        finally:
            process.terminate()


async def run_client(
    port: int, bodies: Iterator[dict], deadline: float = float("inf")
) -> list[tuple[float, bool]]:
    """Send `bodies` sequentially until `deadline`, and return each request's latency and success."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    results = []
    while (start_time := time.perf_counter()) < deadline and (body := next(bodies, None)):
        content = json.dumps(body).encode()
        writer.write(REQUEST_HEAD % len(content) + content)
        headers = await reader.readuntil(b"\r\n\r\n")
        response = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1])))
        results.append(
            (
                time.perf_counter() - start_time,
                headers.startswith(b"HTTP/1.1 200") and not response.get("error"),
            )
        )
    writer.close()
    return results


async def run_load_test(
    port: int, server: psutil.Process, texts: list[str], seconds: float
) -> tuple[list, list[int]]:
    """Return all clients' results, and the server's memory in megabytes after each sixth of `seconds`."""
    bodies, deadline = ({"text": text} for text in itertools.cycle(texts)), time.perf_counter() + seconds
    clients, memory = asyncio.gather(*(run_client(port, bodies, deadline) for _ in range(CLIENT_COUNT))), []
    for _ in range(6):
        await asyncio.sleep(seconds / 6)
        memory.append(round(server.memory_info().rss / 1e6))
    return [request for results in await clients for request in results], memory


def benchmark_speed(row_count: int, seconds: float, work_directory: str) -> None:
    texts, program = sample_rows(load_distinct_texts(), row_count), EICL(lm="none")
    program.predict_many(texts[:10], explain=False)
    with start_server(work_directory) as (port, server):

        def read_clocks() -> np.ndarray:
            """Return the wall time, and the combined CPU time of this process and the server."""
            return np.array([time.perf_counter(), time.process_time() + sum(server.cpu_times()[:2])])

        def measure_call(call) -> tuple[np.ndarray, object]:
            start_time, result = read_clocks(), call()
            return read_clocks() - start_time, result

        single_client_time, single_client_results = measure_call(
            lambda: asyncio.run(run_client(port, ({"text": text} for text in texts[:500])))
        )
        direct_time, route_time = [], []
        for _ in range(REPEAT_COUNT):
            direct_time.append(measure_call(lambda: len(program.predict_many(texts, explain=False)))[0])
            elapsed, [(_, succeeded)] = measure_call(
                lambda: asyncio.run(run_client(port, iter([{"texts": texts}])))
            )
            assert succeeded
            route_time.append(elapsed)
        elapsed, (requests, memory) = measure_call(
            lambda: asyncio.run(run_load_test(port, server, texts, seconds))
        )
    direct_time, route_time, concurrent_time = (
        np.median(direct_time, axis=0) / row_count,
        np.median(route_time, axis=0) / row_count,
        elapsed / len(requests),
    )
    print_row(
        "what", "texts", "rows a second", "of the direct call's", "processor ms a row, clients included"
    )
    for name, count, (wall, processor) in (
        ("predict_many", row_count, direct_time),
        ("the batch route", row_count, route_time),
        (f"{CLIENT_COUNT} clients", len(requests), concurrent_time),
        ("one client", len(single_client_results), single_client_time / len(single_client_results)),
    ):
        print_row(name, count, round(1 / wall), f"{direct_time[0] / wall:.0%}", 1000 * processor)
    print(f"The batch route takes {route_time[0] / direct_time[0]:.2f} times the direct call's time.")
    error_count = sum(not succeeded for _, succeeded in requests + single_client_results)
    print(f"{CLIENT_COUNT} clients: {error_count} errors; megabytes: {memory}.")
    median_seconds = statistics.median(latency for latency, _ in single_client_results)
    print(f"One client: a median of {1000 * median_seconds:.1f} ms, n={len(single_client_results)}.")


def benchmark_corrections(row_count: int, work_directory: str) -> None:
    """Correct the lowest-confidence dev rows one at a time, and measure the effect on test rows."""
    print_row("labels", "corrections", "test rows", "changed", "gain in accuracy")
    for name, program in (
        ("goemotions", EICL(lm="none")),
        ("support", EICL(labels="support", lm="none")),
        ("intents", EICL(sample_per_label(load_corpus("intents", "train"), 8), lm="none")),
    ):
        dev, test = (sample_rows(load_corpus(name, split), row_count) for split in ("dev", "test"))
        confidences = [result.confidence or 1 for result in program.predict_many(dev, explain=False)]
        store, before = CorrectionStore(program, Path(work_directory)), predict_emotions(program, test)
        for count, index in enumerate(np.argsort(confidences)[:30], 1):
            store.set_label(dev[index].text, dev[index].labels[0])
            if count in (2, 30):
                after = predict_emotions(store.program, test)
                changed = f"{np.mean([old != new for old, new in zip(before, after, strict=True)]):.1%}"
                print_row(
                    name,
                    count,
                    len(test),
                    changed,
                    estimate_paired_difference(
                        score_predictions(test, after), score_predictions(test, before)
                    ),
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    parser.add_argument("--rows", type=int, default=10_000, help="rows per batch; 0 skips the speed part")
    parser.add_argument("--seconds", type=float, default=60, help="duration of the load test")
    parser.add_argument("--test-rows", type=int, default=1500, help="rows for corrections; 0 skips that part")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        if arguments.rows:
            benchmark_speed(arguments.rows, arguments.seconds, temporary_directory)
        if arguments.test_rows:
            benchmark_corrections(arguments.test_rows, temporary_directory)
