"""Times concurrent `acall`s: to a mock LM beside `dspy.Predict`, and with no LM beside `predict_many`.

The targets are at most 1.2 times `dspy.Predict`'s time, and at least half of `predict_many`'s rows a second.
"""

import argparse
import asyncio
import json
import multiprocessing
import re
import socket
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import cycle, islice

import dspy

import emotune
from benchmarks.measures import print_row
from emotune.lm.models import make_lm
from emotune.programs.recognizer import build_soft_examples
from emotune.signatures import RecognizeEmotion
from tests.fakes import format_response

LM_CALL_COUNT, ENCODER_CALL_COUNT, LATENCY_SECONDS = 200, 1_000, 0.2
LM_NAME, LABEL = "openai/mock", "neutral"

type Method = Callable[[list[str]], Awaitable[list[dspy.Prediction]]]


def serve_mock(listener: socket.socket) -> None:
    """Answer chat completions on `listener`. It has its own process, so that it holds no client's GIL."""

    async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                headers = await reader.readuntil(b"\r\n\r\n")
                prompt = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", headers)[1]))
                await asyncio.sleep(LATENCY_SECONDS)
                message = {"role": "assistant", "content": format_response(prompt.decode(), LABEL)}
                body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    async def serve_forever() -> None:
        server = await asyncio.start_server(handle_connection, sock=listener, backlog=ENCODER_CALL_COUNT)
        await server.serve_forever()

    asyncio.run(serve_forever())


def create_concurrent_method(module: dspy.Module) -> Method:
    return lambda texts: asyncio.gather(*(module.acall(text=text) for text in texts))


def create_prepared_method(program: emotune.EICL, texts: list[str]) -> Method:
    """Return a method that sends `program`'s inputs through a plain predictor, with no encoder pass."""
    predict = dspy.Predict(RecognizeEmotion)
    predict.lm = program.language_model
    inputs_by_text = {
        text: {"examples": build_soft_examples(result.demos), "candidates": result.candidates, "text": text}
        for text, result in zip(texts, emotune.EICL(lm="none").predict_many(texts), strict=True)
    }
    return lambda texts: asyncio.gather(
        *(predict.acall(labels=program.labels, context=[], **inputs_by_text[text]) for text in texts)
    )


async def compare_methods(title: str, methods: dict[str, Method], texts: list[str], round_count: int) -> None:
    """Print each method's median times, and its ratio to the first method's time in the same round."""
    wall_seconds, cpu_seconds = ({name: [] for name in methods} for _ in range(2))
    for _ in range(round_count + 1):
        for name, method in methods.items():
            wall_start, cpu_start = time.perf_counter(), time.process_time()
            results = await method(texts)
            wall_seconds[name].append(time.perf_counter() - wall_start)
            cpu_seconds[name].append(time.process_time() - cpu_start)
            if error := next(filter(None, (result.get("error") for result in results)), None):
                raise SystemExit(f"{name} failed: {error}")
    print_row(title, "seconds", "CPU seconds", "rows a second", f"times the first ({round_count} rounds)")
    _, *baseline = next(iter(wall_seconds.values()))  # the first round loads models and opens connections
    for name, (_, *times) in wall_seconds.items():
        ratios = [
            seconds / baseline_seconds for seconds, baseline_seconds in zip(times, baseline, strict=True)
        ]
        median = statistics.median(times)
        ratio_range = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print_row(
            name, median, statistics.median(cpu_seconds[name][1:]), round(len(texts) / median), ratio_range
        )


async def run_benchmarks(url: str, texts: list[str], round_count: int) -> None:
    predict = dspy.Predict("text -> emotion")
    predict.lm = make_lm(LM_NAME, url)
    predict.lm.masks_prompts = False  # like a plain `dspy.LM`, which would also download a price list
    program = emotune.EICL(lm=make_lm(LM_NAME, url), escalate="all")
    methods = {
        "dspy.Predict": create_concurrent_method(predict),
        "dspy.Predict, given E-ICL's inputs": create_prepared_method(program, texts[:LM_CALL_COUNT]),
        "EICL": create_concurrent_method(program),
    }
    title = f"{LM_CALL_COUNT} acalls, {LATENCY_SECONDS * 1000:.0f} ms of latency"
    await compare_methods(title, methods, texts[:LM_CALL_COUNT], round_count)

    encoder_program = emotune.EICL(lm="none")

    async def predict_many(texts: list[str]) -> list[dspy.Prediction]:
        return encoder_program.predict_many(texts)

    methods = {"predict_many": predict_many, "acall": create_concurrent_method(encoder_program)}
    await compare_methods(f"{len(texts):,} texts, no LM", methods, texts, round_count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="unused: the texts come from the starter examples")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    rows = islice(cycle(emotune.EmotionRetriever().bank.rows), ENCODER_CALL_COUNT)
    texts = [f"{row.text} (ticket {index})" for index, row in enumerate(rows)]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        multiprocessing.Process(target=serve_mock, args=(listener,), daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        asyncio.run(run_benchmarks(url, texts, arguments.rounds))


if __name__ == "__main__":
    main()
