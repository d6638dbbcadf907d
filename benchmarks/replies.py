"""Reply drafting on the Twitter corpus: the dev split is the pool, and the test split gets the drafts.

Part names may follow the data directory. The slow part `models` runs only if it is named.
The drafts are written to the temporary directory for manual review.
"""

import csv
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

import emotune
from benchmarks import leak_examples
from benchmarks.corpora import get_corpus_directory, sample_rows
from benchmarks.measures import print_row
from benchmarks.plain_generate import measure_plain_generation
from emotune.core.hub import SMALL_EMBEDDED_MODEL
from emotune.core.records import Row
from emotune.experiments import corpora
from emotune.lm.models import get_default_lm
from emotune.metrics.diversity import Distinct
from emotune.metrics.empathy import score_pairs
from emotune.metrics.intervals import estimate_paired_difference, estimate_proportion
from emotune.programs.escalation import SMALL_LM_NAME
from emotune.programs.replies.styles import StyleLabeller
from emotune.safety.masking import mask_example
from emotune.safety.words import split_sentences
from emotune.text.sentences import extract_opening_sentence

JUDGE_MODEL = "sentence-transformers/all-mpnet-base-v2"  # drafting never uses it
CANNED_REPLY = "We're sorry for the trouble. Could you tell us more, so that we can help?"
LARGER_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MODE_ROW_COUNT, TIMED_ROW_COUNT, PEER_ROW_COUNT = 80, 64, 5


@cache
def load_pairs(split: str) -> list[Row]:
    """Return the pairs of `split` that pass the paper's filter, without test pairs that are also in dev."""
    rows = corpora.read_reply_pairs(get_corpus_directory() / "twitter-support" / f"{split}.json")
    dev_pairs = {(row.text, row.reply) for row in load_pairs("dev")} if split == "test" else set()
    return [row for row in rows if (row.text, row.reply) not in dev_pairs]


def draft_replies(name: str, program, rows: list[Row]) -> list:
    results = program.predict_many(rows)
    path = Path(tempfile.gettempdir()) / f"emotune-drafts-{name.replace(' ', '-')}.txt"
    entries = (
        f"{' '.join(row.text.split())}\n  > {result.reply or result.review}\n"
        for row, result in zip(rows, results, strict=True)
    )
    path.write_text("".join(entries), encoding="utf-8")
    print(f"Drafts to read: {path}", file=sys.stderr)
    return results


def benchmark_style_labels(split: str = "test") -> None:
    conversations = json.loads((get_corpus_directory() / "twitter-support" / f"{split}.json").read_bytes())
    by_id = {conversation["agentURL"]["tweet_ID"]: conversation for conversation in conversations}
    with (Path(__file__).parent / "labels" / f"twitter-styles-{split}.model-labelled.csv").open() as file:
        gold = [(by_id[row["tweet_id"]], row["label"]) for row in csv.DictReader(file)]
    masked = [
        mask_example(conversation["dialogContent"][0]["message"], conversation["agentURL"]["url_utterance"])
        for conversation, _ in gold
    ]
    messages = {extract_opening_sentence(reply): message for message, reply in masked}
    labellers = {
        "default": StyleLabeller()(messages, get_default_lm(SMALL_LM_NAME)),
        "embedded LM alone (--paper)": StyleLabeller(uses_encoder=False)(
            messages, get_default_lm(SMALL_LM_NAME)
        ),
    }
    print_row(f"style labels, n={len(gold)}", "agreement")
    for name, predicted in labellers.items():
        correct = [
            predicted[extract_opening_sentence(reply)] == label
            for (_, reply), (_, label) in zip(masked, gold, strict=True)
        ]
        print_row(name, estimate_proportion(np.array(correct)))


def benchmark_drafts() -> None:
    rows = load_pairs("test")
    results = draft_replies("default", emotune.SupportReply(load_pairs("dev")), rows)
    print_row(
        f"no draft, n={len(rows)}", estimate_proportion(np.array([not result.reply for result in results]))
    )
    print_row("why", dict(Counter(result.review or result.error for result in results if not result.reply)))
    print_row("LM calls a message", sum(result.lm_calls for result in results) / len(rows))
    agent_replies = [re.sub(r"\[\w+\]", "", mask_example(row.text, row.reply)[1]) for row in rows]
    replies = {
        "drafts": [result.reply for result in results],
        "agents": agent_replies,
        "canned": [CANNED_REPLY] * len(rows),
    }
    print_row(
        "", "finds its message among 20", "commonest sentence", "corpus dist-2", "reaction", "exploration"
    )
    retrieved = {name: score_message_retrieval(rows, texts) for name, texts in replies.items()}
    for name, texts in replies.items():
        [(_, top_sentence_count)] = Counter(
            sentence for text in texts for sentence in set(split_sentences(text))
        ).most_common(1)
        reaction, exploration = score_empathy(rows, texts).mean(axis=0)
        print_row(
            name,
            estimate_proportion(retrieved[name]),
            top_sentence_count / len(rows),
            Distinct(2, texts).corpus,
            reaction,
            exploration,
        )
    print_row("drafts over agents", estimate_paired_difference(retrieved["drafts"], retrieved["agents"]))


def score_message_retrieval(rows: list[Row], replies: list[str]) -> np.ndarray:
    """Return 1.0 for each non-empty reply that is more similar to its message than to 19 random others."""
    distinct = tuple(dict.fromkeys(replies))
    similarities = dict(
        zip(distinct, encode_texts(distinct) @ encode_texts(tuple(row.text for row in rows)).T, strict=True)
    )
    correct = []
    for index, reply in enumerate(replies):
        others = random.Random(index).sample([other for other in range(len(rows)) if other != index], 19)
        correct.append(bool(reply) and similarities[reply][index] > similarities[reply][others].max())
    return np.array(correct, float)


@cache
def encode_texts(texts: tuple[str, ...]) -> np.ndarray:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(JUDGE_MODEL).encode(list(texts), normalize_embeddings=True)


def score_empathy(rows: list[Row], replies: list[str]) -> np.ndarray:
    """Return each reply's reaction and exploration levels, which are 0 for an empty reply."""
    levels = score_pairs(zip((row.text for row in rows), replies, strict=True))
    return np.array([(scores.emotional_reaction or 0, scores.exploration or 0) for scores in levels], float)


def benchmark_modes(paper: bool = False) -> None:
    rows, levels = sample_rows(load_pairs("test"), MODE_ROW_COUNT), {}
    program = emotune.SupportReply(load_pairs("dev"), opening=True, paper=paper)
    print_row(f"{'--paper' if paper else '--opening'}, n={len(rows)}", "reaction", "exploration", "no draft")
    print_row(
        "agents", *score_empathy(rows, [extract_opening_sentence(row.reply) for row in rows]).mean(axis=0), 0
    )
    settings = {"ZERO": ("all", 0), "ALL5": ("all", 5), "ES5": ("emotional", 5), "IS5": ("informational", 5)}
    for name, (program.style, program.shots) in settings.items():
        replies = [result.reply for result in draft_replies(f"{name}{' paper' * paper}", program, rows)]
        levels[name] = score_empathy(rows, replies)
        print_row(name, *levels[name].mean(axis=0), replies.count(""))
    for index, (measure, candidate) in enumerate([("reaction", "ES5"), ("exploration", "IS5")]):
        for baseline in ("ZERO", "ALL5"):
            print_row(
                f"{measure}, {candidate} over {baseline}",
                estimate_paired_difference(levels[candidate][:, index], levels[baseline][:, index]),
            )


def benchmark_leaks() -> None:
    results = draft_replies(
        "planted", emotune.SupportReply(leak_examples.EXAMPLES), list(map(Row, leak_examples.MESSAGES))
    )
    leak_count = sum(bool(leak_examples.FORBIDDEN.search(result.reply)) for result in results)
    print_row(
        f"planted, n={len(results)}",
        f"{leak_count} leak or promise",
        f"{sum(not result.reply for result in results)} empty",
    )


def benchmark_speed() -> None:
    import resource

    program, rows = emotune.SupportReply(load_pairs("dev")), sample_rows(load_pairs("test"), TIMED_ROW_COUNT)
    program(message="Loading and sorting the pool are left out of every timing. They are so slow!")
    start_time = time.perf_counter()
    results = program.predict_many(rows)
    throughput = 60 * sum(bool(result.reply) for result in results) / (time.perf_counter() - start_time)
    print_row(
        "drafts a minute", throughput, f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"
    )
    completed = [(row, result.reply) for row, result in zip(rows, results, strict=True) if result.reply]
    for dtype in ("bfloat16", "float32"):
        baseline_throughput = (
            60 * PEER_ROW_COUNT / measure_plain_generation(program, completed[:PEER_ROW_COUNT], dtype)
        )
        print_row(
            f"plain generate in {dtype}, n={PEER_ROW_COUNT}",
            baseline_throughput,
            f"{throughput / baseline_throughput:.1f}x",
        )


def benchmark_models(names: tuple[str, ...] = (SMALL_EMBEDDED_MODEL, LARGER_MODEL)) -> None:
    rows = sample_rows(load_pairs("dev"), 100)
    print_row("dev, n=100", "no draft", "LM calls a message", "processor seconds a draft")
    for name in names:
        program = emotune.SupportReply(
            load_pairs("dev"), lm=f"local/{name}", style_lm=get_default_lm(SMALL_LM_NAME)
        )
        program(message="Loading is left out of every timing. It is so slow!")
        start_time = time.process_time()
        results = draft_replies(name.partition("/")[2], program, rows)
        calls = sum(result.lm_calls for result in results) / len(rows)
        print_row(
            name,
            sum(not result.reply for result in results),
            calls,
            (time.process_time() - start_time) / len(rows),
        )


if __name__ == "__main__":
    parts = {
        "speed": benchmark_speed,
        "styles": benchmark_style_labels,
        "drafts": benchmark_drafts,
        "leaks": benchmark_leaks,
        "modes": benchmark_modes,
        "models": benchmark_models,
        "paper": lambda: benchmark_modes(paper=True),
        "dev-styles": lambda: benchmark_style_labels("dev"),
    }
    for part in sys.argv[2:] or ["speed", "styles", "drafts", "leaks", "modes", "paper"]:
        parts[part]()
