"""Compares a store with the default search: the cost of the head's sample and of approximate search.

python -m benchmarks.stores DATA [EXAMPLES [SAMPLE [TEST_ROWS]]]
"""

import sys
import tempfile
import time

import emotune
from benchmarks.corpora import load_corpus, sample_rows
from benchmarks.measures import predict_emotions, print_row, score_predictions
from emotune.metrics.intervals import estimate_paired_difference, estimate_proportion
from emotune.retrievers.stores import statistics as store_statistics
from emotune.retrievers.stores.langchain import LangChainStore

QUERY_COUNT = 200


def retrieve_examples(program: emotune.EICL, rows: list) -> tuple[list[set[str]], float]:
    """Return each row's five nearest examples, and the CPU milliseconds per row."""
    start_time = time.process_time()
    neighbours = [{example.text for example in program.retriever(row.text, 5)} for row in rows]
    return neighbours, 1000 * (time.process_time() - start_time) / len(rows)


def main(
    example_count: int = 25_000, sample_size: int = store_statistics.SAMPLE_SIZE, test_count: int = 4_000
) -> None:
    store_statistics.SAMPLE_SIZE = sample_size
    examples, rows = (
        sample_rows(load_corpus("intents", "train"), example_count),
        sample_rows(load_corpus("intents", "test"), test_count),
    )
    default_program = emotune.EICL(examples, lm="none")
    default_correct = score_predictions(rows, predict_emotions(default_program, rows))
    exact, milliseconds = retrieve_examples(default_program, rows[:QUERY_COUNT])
    print_row(
        "store", "examples", "fitted to", "n", "accuracy", "gain", "share of the exact five", "ms a query"
    )
    print_row(
        "default",
        default_program.bank.total_count,
        len(default_program.bank),
        len(rows),
        estimate_proportion(default_correct),
        "",
        1.0,
        milliseconds,
    )
    with tempfile.TemporaryDirectory() as directory:
        store = LangChainStore.chroma(directory)
        store.add(iter(examples))
        store_program = emotune.EICL(store=store, lm="none")
        correct = score_predictions(rows, predict_emotions(store_program, rows))
        neighbours, milliseconds = retrieve_examples(store_program, rows[:QUERY_COUNT])
    recall = sum(len(actual & expected) for actual, expected in zip(neighbours, exact, strict=True)) / (
        5 * len(exact)
    )
    sizes = store_program.bank.total_count, len(store_program.bank), len(rows)
    print_row(
        "Chroma",
        *sizes,
        estimate_proportion(correct),
        estimate_paired_difference(correct, default_correct),
        recall,
        milliseconds,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[2:]))
