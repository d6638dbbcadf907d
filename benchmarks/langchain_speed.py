"""Compares LangChain's batch with the direct call, and our example selector with LangChain's semantic one.

The targets are at most 1.2 times the direct call's time, and 10 times the selections per second.
"""

import argparse
import asyncio
import statistics
import time
from collections.abc import Callable

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.example_selectors import SemanticSimilarityExampleSelector
from langchain_core.runnables import RunnableLambda
from langchain_core.vectorstores import InMemoryVectorStore

import emotune
from benchmarks.corpora import load_corpus, sample_rows
from benchmarks.measures import print_row
from emotune.integrations.langchain import EmotuneEmbeddings, EmotuneExampleSelector, EmotuneRunnable

Clock = Callable[[], float]


def measure_seconds(clock: Clock, function: Callable[..., object], *arguments: object) -> float:
    start_time = clock()
    function(*arguments)
    return clock() - start_time


def benchmark_batches(texts: list[str], space: str, repeat_count: int, clock: Clock) -> None:
    program = emotune.EICL(space=space, lm="none")
    runnable, traced_config = EmotuneRunnable(program), {"callbacks": [BaseCallbackHandler()]}
    methods = {
        "predict_many": program.predict_many,
        "batch": runnable.batch,
        "abatch": lambda texts: asyncio.run(runnable.abatch(texts)),
        "batch, with a callback handler": lambda texts: runnable.batch(texts, traced_config),
        "batch, in a chain of two steps": (runnable | RunnableLambda(lambda result: result["emotion"])).batch,
    }
    runnable.batch(texts[:50])
    rounds = [
        {name: measure_seconds(clock, method, texts) for name, method in methods.items()}
        for _ in range(repeat_count)
    ]
    print_row(
        f"{len(texts):,} texts, {space}, no LM",
        "rows a second",
        f"times the direct call ({repeat_count} rounds)",
    )
    print_row(*["---"] * 3)
    for name in methods:
        ratios = [timings[name] / timings["predict_many"] for timings in rounds]
        ratio_summary = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print_row(
            name, round(len(texts) / statistics.median(timings[name] for timings in rounds)), ratio_summary
        )


def benchmark_selectors(examples: list[dict[str, str]], queries: list[str], space: str, clock: Clock) -> None:
    """Compare the selectors. Both encode each query with the same space, and both searches are exact."""
    emotune_selector = EmotuneExampleSelector(examples, k=5, space=space, escape_braces=False)
    langchain_selector = SemanticSimilarityExampleSelector.from_examples(
        examples, EmotuneEmbeddings(space), InMemoryVectorStore, k=5, input_keys=["text"]
    )
    selections: list[list[set[str]]] = []

    def measure_throughput(selector: object) -> float:
        def select_all() -> None:
            selections.append(
                [
                    {example["text"] for example in selector.select_examples({"text": text})}
                    for text in queries
                ]
            )

        selector.select_examples({"text": "A first call loads and fits."})
        return len(queries) / measure_seconds(clock, select_all)

    langchain_rate, emotune_rate = (
        measure_throughput(langchain_selector),
        measure_throughput(emotune_selector),
    )
    emotune_selector.add_example({"text": "One more, added later.", "label": examples[0]["label"]})
    print()
    print_row(
        f"{len(examples):,} examples, {len(queries)} queries", "selections a second", "times LangChain's"
    )
    print_row(*["---"] * 3)
    rates = {
        "SemanticSimilarityExampleSelector": langchain_rate,
        "ours": emotune_rate,
        "ours, after add_example": measure_throughput(emotune_selector),
    }
    for name, selection_rate in rates.items():
        print_row(name, f"{selection_rate:.1f}", f"{selection_rate / langchain_rate:.1f}")
    overlap = sum(len(a & b) for a, b in zip(*selections[:2], strict=True)) / (5 * len(queries))
    print(f"\nThe two select the same examples {overlap:.1%} of the time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the directory of the public corpora")
    parser.add_argument("--rows", type=int, default=2_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--examples", type=int, default=40_000)
    parser.add_argument("--queries", type=int, default=20)
    parser.add_argument("--space", default="mini")
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    train = {row.text: row.labels[0] for row in load_corpus("goemotions", "train", multi_label=True)}
    test = [row.text for row in load_corpus("goemotions", "test") if row.text not in train]
    examples = [
        {"text": text, "label": label} for text, label in sample_rows([*train.items()], arguments.examples)
    ]
    benchmark_batches(sample_rows(test, arguments.rows), arguments.space, arguments.repeats, clock)
    benchmark_selectors(examples, sample_rows(test, arguments.queries), arguments.space, clock)


if __name__ == "__main__":
    main()
