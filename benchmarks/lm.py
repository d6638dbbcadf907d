"""The embedded LM's speed and memory with every row escalated, beside other runtimes of the same weights.

The peers get emotune's own short prompt, and generate one token. llama.cpp and Ollama cache its prefix.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.request import Request, urlopen

import emotune
from benchmarks.corpora import sample_rows, write_csv
from benchmarks.gguf_export import export_gguf_files
from benchmarks.measures import measure_command, print_row
from benchmarks.stock_dspy import run_stock_dspy
from benchmarks.suite import load_suite
from emotune.core.device import count_cores
from emotune.core.hub import EMBEDDED_MODEL, fetch_model
from emotune.lm.prompts.adapter import ANSWER_CUE
from emotune.runtime.template import ChatTemplate
from tests.fakes import create_scripted_lm
from tests.ollama import OLLAMA_MODEL, serve_ollama

ROW_COUNT, TRANSFORMERS_ROW_COUNT, STOCK_ROW_COUNT = 32, 6, 1
SLOT_COUNT = 4  # of llama.cpp's server, which batches their prompts
WARM_UP_TEXTS = [f"This is text {index}, which loads the model." for index in range(SLOT_COUNT)]


def render_prompts(labels: list[str], texts: list[str]) -> list[str]:
    template, recorder = ChatTemplate(fetch_model(EMBEDDED_MODEL)), create_scripted_lm(labels[0])
    for text in texts:
        emotune.EICL(labels=labels, escalate="all", prompt="short", lm=recorder)(text=text)
    return [
        template.render_messages(
            [
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.messages[0].text},
            ]
        )
        + ANSWER_CUE
        for request in recorder.engine.requests
    ]


def measure_throughput(
    complete: Callable[[str], str], prompts: list[str], concurrency: int = 1
) -> tuple[float, str]:
    """Return the rows a second after the warm-up prompts, and the first answers as a check of the weights."""
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(complete, prompts[:concurrency]))
        start_time, answers = time.perf_counter(), list(pool.map(complete, prompts[SLOT_COUNT:]))
    return len(answers) / (time.perf_counter() - start_time), "".join(answers[:6])


def post_json(url: str, body: dict) -> dict:
    return json.load(urlopen(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})))


def measure_llama_cpp(path: Path, prompts: list[str]) -> tuple[float, str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -t {count_cores()} -c 4096 -np {SLOT_COUNT}".split()
    with subprocess.Popen(["llama-server", "-m", path, *options], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            url, body = f"http://127.0.0.1:{port}/completion", {"n_predict": 1, "temperature": 0}
            return measure_throughput(
                lambda prompt: post_json(url, body | {"prompt": prompt})["content"], prompts, SLOT_COUNT
            )
        finally:
            server.terminate()


def measure_ollama(path: Path, prompts: list[str]) -> tuple[float, str]:
    body = {
        "model": OLLAMA_MODEL,
        "raw": True,
        "stream": False,
        "options": {"num_predict": 1, "temperature": 0},
    }
    with serve_ollama(path, count_cores()) as base_url:
        url = f"{base_url}/api/generate"
        return measure_throughput(
            lambda prompt: post_json(url, body | {"prompt": prompt})["response"], prompts
        )


def measure_transformers(prompts: list[str]) -> tuple[float, str]:
    from transformers import pipeline

    generate = pipeline("text-generation", str(fetch_model(EMBEDDED_MODEL)), dtype="float32")
    options = {"max_new_tokens": 1, "do_sample": False, "return_full_text": False}
    return measure_throughput(lambda prompt: generate(prompt, **options)[0]["generated_text"], prompts)


def measure_command_line(labels: list[str], texts: list[str]) -> None:
    command = [sys.executable, "-m", "emotune", "label", "--labels", ",".join(labels), "--escalate", "all"]
    print_row("command line", "seconds", "peak MB")
    with tempfile.TemporaryDirectory() as directory:
        path = write_csv(Path(directory, "texts.csv"), ["text"], ([text] for text in texts))
        print_row(
            "one text, converting the model",
            *measure_command("env", f"EMOTUNE_CACHE={directory}", *command, "--text", texts[0]),
        )
        print_row("one text, cached", *measure_command(*command, "--text", texts[0]))
        print_row(f"{len(texts)} rows", *measure_command(*command, path))


def main() -> None:
    suite = load_suite()
    labels, examples = suite[-1].labels, suite[-1].examples
    texts = [row.text for row in sample_rows([row for task in suite for row in task.rows["test"]], ROW_COUNT)]
    prompts, program = (
        render_prompts(labels, WARM_UP_TEXTS + texts),
        emotune.EICL(labels=labels, escalate="all"),
    )
    program(text=WARM_UP_TEXTS[0])
    start_time, results = time.perf_counter(), program.predict_many(texts, explain=False)
    throughput = len(results) / (time.perf_counter() - start_time)
    print_row(f"n={ROW_COUNT}", "rows a second", "emotune's ratio", "first answers")
    print_row("emotune", throughput, 1.0, " ".join(result.emotion for result in results[:6]))

    def print_peer(name: str, peer_throughput: float, answers: str) -> None:
        print_row(name, peer_throughput, throughput / peer_throughput, answers)

    for name, path in export_gguf_files().items() if shutil.which("llama-server") else ():
        print_peer(f"llama.cpp, {name}", *measure_llama_cpp(path, prompts))
        if shutil.which("ollama"):
            print_peer(f"Ollama, {name}", *measure_ollama(path, prompts))
    transformers_prompts = prompts[: SLOT_COUNT + TRANSFORMERS_ROW_COUNT]
    print_peer(
        f"transformers, float32, n={TRANSFORMERS_ROW_COUNT}", *measure_transformers(transformers_prompts)
    )
    demos = [(row.text, row.labels[0]) for row in sample_rows(examples, 5)]
    stock = run_stock_dspy(demos, labels, texts[:STOCK_ROW_COUNT])
    print_peer(
        f"stock DSPy, n={STOCK_ROW_COUNT}",
        STOCK_ROW_COUNT / stock.seconds,
        f"{stock.unreadable_rate:.0%} unreadable",
    )
    measure_command_line(labels, texts)


if __name__ == "__main__":
    main()
