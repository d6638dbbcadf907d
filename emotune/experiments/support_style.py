"""The support style experiments: ten example selection modes, compared with the agents' replies."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from emotune.core.records import Row
from emotune.experiments import published
from emotune.experiments.corpora import get_split_path, read_reply_pairs
from emotune.experiments.study import Study
from emotune.jobs.drafting import DraftingTask
from emotune.metrics import intervals
from emotune.metrics.diversity import Distinct, tokenize_words
from emotune.metrics.empathy import score_pairs
from emotune.programs.replies.support_reply import SupportReply
from emotune.reports.paper import Panel, Plot, ResultItem, ResultTable
from emotune.text.sentences import extract_opening_sentence

_STYLES = {"ALL": "all", "ES": "emotional", "IS": "informational"}
_MODES = {"ZERO": ("all", 0)} | {
    f"{abbreviation}{n}": (style, n) for abbreviation, style in _STYLES.items() for n in (1, 3, 5)
}
_MEASURES = {
    "interpretation": "interpretation",
    "exploration": "exploration",
    "reaction": "emotional_reaction",
}
_CLAIMS = [
    ("reaction", "ZERO", "agents"),
    ("reaction", "ES5", "ZERO"),
    ("reaction", "ES5", "ALL5"),
    ("exploration", "ALL5", "ZERO"),
    ("exploration", "IS5", "ZERO"),
    ("exploration", "IS5", "ALL5"),
]


def run_protocol(study: Study) -> Iterator[ResultItem]:
    pool_file = get_split_path(study.data_directory, "twitter-support", "train")
    pool = read_reply_pairs(pool_file)
    pool_pairs = {(row.text, row.reply) for row in pool}
    test_rows = read_reply_pairs(get_split_path(study.data_directory, "twitter-support", "test"))
    rows = study.sample_test_rows([row for row in test_rows if (row.text, row.reply) not in pool_pairs])

    pool, lms = study.sample_examples(pool), {"lm": study.lms["reply"], "style_lm": study.lms["style"]}
    program, replies = SupportReply(pool, paper=True, **lms), {"agents": [row.reply for row in rows]}
    for mode, (style, shots) in _MODES.items():
        replies[mode] = _draft_replies(
            study, mode, program.set_hyperparameters({"style": style, "shots": shots}), rows
        )
    replies["default"] = _draft_replies(study, "Our default", SupportReply(pool, **lms), rows)
    openings = {
        mode: [extract_opening_sentence(reply) for reply in mode_replies]
        for mode, mode_replies in replies.items()
    }

    styles = Counter(style or "unsorted" for style in program.styles)
    pool_description = (
        f"The pool is {len(pool):,} conversations from {pool_file.name}, against the paper's 3,969. Its "
        f"distinct replies are {', '.join(f'{count:,} {style}' for style, count in styles.most_common())}."
    )
    yield from _compare_empathy(study, rows, openings, pool_description)
    yield _compare_diversity(openings)


def _draft_replies(study: Study, title: str, program: SupportReply, rows: list[Row]) -> list[str]:
    messages = [Row(row.text, conversation=row.conversation) for row in rows]
    return [answer.details[0] or "" for answer in study.run_task(title, DraftingTask(program), messages)]


def _compare_empathy(
    study: Study, rows: list[Row], openings: dict[str, list[str]], pool_description: str
) -> Iterator[ResultItem]:
    table = ResultTable(
        "Empathy",
        f"{pool_description} "
        "Every reply is cut to its opening sentence, and scored from 0 to 2 by emotune's scorer, "
        "which is not the paper's. A missing draft scores 0 here, and is left out of the claims. "
        "`default` is emotune's own, with the same pool.",
        ["mode", "n", "no draft", *(name for key in _MEASURES for name in (key, f"{key}, paper"))],
    )
    levels: dict[str, dict[str, np.ndarray]] = {measure: {} for measure in _MEASURES}
    for mode, texts in openings.items():
        ratings = score_pairs(zip((row.text for row in rows), texts, strict=True))
        cells: list[object] = [mode, len(texts), texts.count("")]
        for index, (measure, name) in enumerate(_MEASURES.items()):
            levels[measure][mode] = np.array([getattr(rating, name) or 0 for rating in ratings])
            cells += [intervals.estimate_mean(levels[measure][mode]), _get_published_score(mode, index)]
        table.rows.append(cells)
    for measure, better, worse in _CLAIMS:
        paired = enumerate(zip(openings[better], openings[worse], strict=True))
        if paired_indices := [index for index, pair in paired if all(pair)]:
            difference = intervals.estimate_paired_difference(
                levels[measure][better][paired_indices], levels[measure][worse][paired_indices]
            )
            study.record_claim(f"{better} shows more {measure} than {worse}", len(paired_indices), difference)
    yield table
    for index, measure in list(enumerate(_MEASURES))[1:]:
        scores, published_scores = (
            list(map(intervals.estimate_mean, levels[measure].values())),
            [_get_published_score(key, index) for key in openings],
        )
        yield Plot(
            measure,
            "mean level",
            [Panel(measure, list(openings), {"ours": scores, "paper": published_scores}, False)],
        )


def _compare_diversity(openings: dict[str, list[str]]) -> ResultTable:
    table = ResultTable(
        "Diversity and length",
        "dist-1 and dist-2 are the means of each reply's own ratio, as in the paper. "
        "Over the corpus, they fall when replies repeat each other. Lengths are in words.",
        [
            "mode",
            "n",
            "dist-1",
            "dist-2",
            "mean length",
            "longest",
            "the same in the paper",
            "corpus dist-1",
            "corpus dist-2",
        ],
    )
    for mode, texts in openings.items():
        dist_1, dist_2 = Distinct(1, texts), Distinct(2, texts)
        lengths = [len(tokenize_words(text)) for text in texts if text]
        length = (intervals.estimate_mean(lengths), max(lengths)) if lengths else (None, None)
        published_scores = " / ".join(map(str, published.SUPPORT.get(mode, ())[len(_MEASURES) :]))
        table.rows.append(
            [
                mode,
                len(lengths),
                dist_1.per_reply,
                dist_2.per_reply,
                *length,
                published_scores,
                dist_1.corpus,
                dist_2.corpus,
            ]
        )
    return table


def _get_published_score(mode: str, index: int) -> float | None:
    return published.SUPPORT[mode][index] if mode in published.SUPPORT else None
