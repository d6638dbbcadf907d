"""AER's experiments: context size, random against retrieved examples, and ASR transcripts."""

from collections.abc import Iterator
from pathlib import Path

from emotune.core.records import Row
from emotune.experiments import published
from emotune.experiments.corpora import get_split_path, read_turns
from emotune.experiments.study import LabelledRun, Study
from emotune.programs.aer import AER
from emotune.programs.baselines import RandomExamples, ZeroShotTurns
from emotune.reports.paper import Panel, Plot, ResultItem, ResultTable
from emotune.retrievers.examples import open_bank
from emotune.spaces.heads.context_weighting import DEFAULT_CONTEXT_TURNS

_CORPORA = {"MELD": "meld", "EmoryNLP": "emorynlp"}
_CONTEXT_SIZES = (0, 5, 10, 15, 20)
_BEST_CONTEXT_SIZE = {"MELD": 0, "EmoryNLP": 0, "IEMOCAP": 10}  # in the paper
_OVERLAP_NOTE = "Both corpora come from Friends, and some of each one's test turns are in the other's pool."
_METHODS: dict[str, type[AER]] = {"zero-shot": ZeroShotTurns, "random": RandomExamples, "AER": AER}


class _ConditionRunner:
    """Runs one experimental condition: a corpus, a method, a context size and an example pool."""

    def __init__(self, study: Study, iemocap: Path | None) -> None:
        self.study = study
        paths = {
            name: get_split_path(study.data_directory, dataset_name, "test")
            for name, dataset_name in _CORPORA.items()
        }
        paths |= {"IEMOCAP": iemocap} if iemocap else {}
        self.test_rows = {
            name: study.sample_test_rows(read_turns(path, max(_CONTEXT_SIZES)))
            for name, path in paths.items()
        }
        columns = published.AER_BY_TRANSCRIPT
        self.asr_rows = {
            name: study.sample_test_rows(read_turns(iemocap, max(_CONTEXT_SIZES), column=name))
            for name in columns
            if iemocap
        }
        pools = {
            name: study.sample_examples(
                read_turns(get_split_path(study.data_directory, dataset_name, "train"), DEFAULT_CONTEXT_TURNS)
            )
            for name, dataset_name in _CORPORA.items()
        }
        pools["both"] = [row for rows in pools.values() for row in rows]
        self.pools = {name: open_bank(rows, "four", "mini") for name, rows in pools.items()}

    def __call__(
        self,
        corpus: str,
        method: str,
        context_size: int | None = None,
        pool: str = "both",
        rows: list[Row] | None = None,
    ) -> LabelledRun:
        context_size, lms = (
            _BEST_CONTEXT_SIZE[corpus] if context_size is None else context_size,
            self.study.lms,
        )
        program = _METHODS[method](
            self.pools[pool],
            context=context_size,
            paper=True,
            lm=lms["predict"],
            paraphrase_lm=lms["paraphrase"],
        )
        program.off_list_label = "neutral"
        title = f"{corpus}, {method}, context {context_size}" + (
            "" if pool == "both" else f", examples from {pool}"
        )
        return self.study.label_rows(title, program, rows or self.test_rows[corpus])

    def run_default(self, corpus: str) -> LabelledRun:
        lms = self.study.lms
        program = AER(self.pools["both"], lm=lms["predict"], paraphrase_lm=lms["paraphrase"])
        return self.study.label_rows(f"{corpus}, our default", program, self.test_rows[corpus])


def run_protocol(study: Study, iemocap: Path | None) -> Iterator[ResultItem]:
    runner = _ConditionRunner(study, iemocap)
    yield from _compare_context_sizes(runner)
    yield from _compare_methods(runner)
    yield _compare_domains(runner)
    if iemocap:
        yield _compare_transcripts(runner)


def _compare_context_sizes(runner: _ConditionRunner) -> Iterator[ResultItem]:
    table = ResultTable(
        "Size of the context",
        "Zero-shot. In the paper, MELD and EmoryNLP fall to about 0.5 by 10 turns, and IEMOCAP rises.",
        ["corpus", "earlier turns", "n", "macro-F1", "paper"],
    )
    panels = []
    for corpus, rows in runner.test_rows.items():
        results = {context_size: runner(corpus, "zero-shot", context_size) for context_size in _CONTEXT_SIZES}
        scores, published_scores = (
            [result.macro_f1 for result in results.values()],
            list(map(published.AER_BY_CONTEXT[corpus].get, _CONTEXT_SIZES)),
        )
        table.rows += [
            [corpus, context_size, len(rows), *pair]
            for context_size, *pair in zip(_CONTEXT_SIZES, scores, published_scores, strict=True)
        ]
        panels.append(
            Panel(f"{corpus}, by earlier turns", _CONTEXT_SIZES, {"ours": scores, "paper": published_scores})
        )
        better, worse = (10, 0) if _BEST_CONTEXT_SIZE[corpus] else (0, 10)
        claim = f"On {corpus}, {better} earlier turns beat {worse}"
        runner.study.record_claim(claim, len(rows), results[better].compare_macro_f1(results[worse]))
    yield from (table, Plot("context", "macro-F1", panels))


def _compare_methods(runner: _ConditionRunner) -> Iterator[ResultItem]:
    table = ResultTable(
        "Main results",
        f"The pool is the train splits of MELD and EmoryNLP: {len(runner.pools['both'].rows):,} turns, "
        "against the paper's 15,210. The context is 0, or 10 for IEMOCAP. As there, an answer off the list "
        "counts as neutral. `default` is emotune's own, with the same pool and 10 earlier turns. "
        + _OVERLAP_NOTE
        + ("" if runner.asr_rows else " IEMOCAP needs a licence, and was not given."),
        ["corpus", "method", "n", "macro-F1", "paper"],
    )
    panels = []
    for corpus, rows in runner.test_rows.items():
        results = {method: runner(corpus, method) for method in _METHODS} | {
            "default": runner.run_default(corpus)
        }
        scores, published_scores = (
            [result.macro_f1 for result in results.values()],
            list(map(published.AER[corpus].get, results)),
        )
        table.rows += [
            [corpus, method, len(rows), *pair]
            for method, *pair in zip(results, scores, published_scores, strict=True)
        ]
        panels.append(
            Panel(corpus, list(results), {"ours": scores, "paper": published_scores}, connect_points=False)
        )
        for other in ("zero-shot", "random"):
            runner.study.record_claim(
                f"On {corpus}, AER beats {other}", len(rows), results["AER"].compare_macro_f1(results[other])
            )
    yield from (table, Plot("main-results", "macro-F1", panels))


def _compare_domains(runner: _ConditionRunner) -> ResultTable:
    table = ResultTable(
        "In-domain and out-of-domain examples",
        "AER's macro-F1 with each train split alone as the pool. The paper gives no figures for this. "
        + _OVERLAP_NOTE,
        ["corpus", "n", "its own examples", "the other's", "difference"],
    )
    for corpus, other in zip(_CORPORA, reversed(_CORPORA), strict=True):
        in_domain, out_of_domain = runner(corpus, "AER", pool=corpus), runner(corpus, "AER", pool=other)
        table.rows.append(
            [
                corpus,
                len(in_domain.rows),
                in_domain.macro_f1,
                out_of_domain.macro_f1,
                in_domain.compare_macro_f1(out_of_domain),
            ]
        )
    return table


def _compare_transcripts(runner: _ConditionRunner) -> ResultTable:
    table = ResultTable(
        "IEMOCAP from speech recognizers", "", ["transcript", "method", "n", "macro-F1", "paper"]
    )
    for column, published_scores in published.AER_BY_TRANSCRIPT.items():
        rows = runner.asr_rows[column]
        results = {method: runner("IEMOCAP", method, rows=rows) for method in published_scores}
        table.rows += [
            [column, method, len(rows), results[method].macro_f1, published_scores[method]]
            for method in published_scores
        ]
        runner.study.record_claim(
            f"On {column}, AER beats zero-shot",
            len(rows),
            results["AER"].compare_macro_f1(results["zero-shot"]),
        )
    return table
