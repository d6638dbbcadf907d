"""python -m benchmarks.report DATA [ROWS [LABELLED]]: the report's time and size on a large labelled file.

The encoder labels only LABELLED GoEmotions test rows (3,000). They are repeated to make ROWS (100,000),
each with a unique id and timestamp, and with synthetic groups and conversations.
"""

import csv
import random
import sys
import tempfile
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

from benchmarks import EMOTUNE_COMMAND
from benchmarks.corpora import get_corpus_directory
from benchmarks.measures import measure_command, print_row

GROUP_OPTIONS = ["--by", "channel", "--by", "customer"]
CASES = {
    "gold labels": (False, []),
    "gold labels, two groupings and ISO times": (False, [*GROUP_OPTIONS, "--date-column", "created_at"]),
    "the same, with times as 31/01/2024 9:05 PM": (False, [*GROUP_OPTIONS, "--date-column", "local"]),
    "ISO times, and conversations of eight turns": (True, [*GROUP_OPTIONS, "--date-column", "created_at"]),
}


def label_sample(work_directory: Path, row_count: int) -> list[dict[str, str]]:
    with (get_corpus_directory() / "goemotions" / "test.tsv").open("rb") as file:
        (work_directory / "texts.tsv").write_bytes(b"".join(islice(file, row_count)))
    measure_command(
        *EMOTUNE_COMMAND,
        "label",
        work_directory / "texts.tsv",
        "--lm",
        "none",
        "-o",
        work_directory / "labelled.csv",
    )
    with (work_directory / "labelled.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_repeated_results(
    path: Path, results: list[dict[str, str]], row_count: int, has_conversations: bool
) -> Path:
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for index, result in zip(range(row_count), cycle(results)):
            timestamp = datetime(2024, 1, 1) + timedelta(seconds=index * 63_000_000 // row_count)
            row = {
                "ticket_id": index // 8 if has_conversations else index,
                "speaker": ("customer", "agent")[index % 2],
                "created_at": timestamp.isoformat(),
                "local": f"{timestamp:%d/%m/%Y %I:%M %p}",
                "channel": rng.choice(["email", "chat", "phone", "social"]),
                "customer": f"person{rng.randrange(5_000)}@example.com",
                **result,
                "id": index,
                "text": f"{result['text']} #{index}",
            }
            writer.writerows([row.values()] if index else [row, row.values()])
    return path


if __name__ == "__main__":
    row_count, labelled_count = (
        int(size) for size in [*sys.argv[2:4], *["100000", "3000"][len(sys.argv[2:4]) :]]
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        results, page_path = label_sample(work_directory, labelled_count), work_directory / "report.html"
        print_row(
            f"report on {row_count:,} rows ({len(results):,} results, repeated)",
            "seconds",
            "page MB",
            "peak MB",
        )
        for name, (has_conversations, options) in CASES.items():
            table_path = write_repeated_results(
                work_directory / "large.csv", results, row_count, has_conversations
            )
            measurement = measure_command(
                *EMOTUNE_COMMAND, "report", table_path, "-o", page_path, "--force", *options
            )
            print_row(name, measurement.seconds, page_path.stat().st_size / 1e6, round(measurement.megabytes))
