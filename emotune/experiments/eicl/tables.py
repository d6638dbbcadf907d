"""E-ICL's main tables and its case study."""

from collections.abc import Collection, Iterator

import numpy as np

from emotune.experiments import published
from emotune.experiments.eicl.settings import TransferSetting
from emotune.experiments.study import LabelledRun, Study
from emotune.reports.paper import Panel, Plot, ResultItem, ResultTable
from emotune.retrievers.pool import normalize_wording

_MIN_JACCARD_SIMILARITY = 0.5


def tabulate_settings(settings: Collection[TransferSetting], base: str) -> ResultTable:
    return ResultTable(
        "Settings",
        f"Each encoder is {base} with an adapter, trained for one epoch on EmpatheticIntents (EI) or "
        "GoEmotions (GE). ED is EmpatheticDialogues. k1 and k3 are chosen on dev; k2 is 5 and alpha 0.2.",
        ["encoder on corpus", "labels", "examples", "dev rows", "k1", "k3"],
        [
            [
                setting.name,
                len(setting.labels),
                len(setting.bank),
                len(setting.dev_rows),
                setting.hyperparameters["k1"],
                setting.hyperparameters["k3"],
            ]
            for setting in settings
        ],
    )


def compare_methods(study: Study, settings: Collection[TransferSetting]) -> Iterator[ResultItem]:
    table = ResultTable(
        "Main results",
        "The paper's figures are accuracy / macro-F1. `default` is emotune's own, with the same examples. "
        "Its space was trained on the train splits of GE and EDOS, which the paper's encoders never see.",
        ["setting", "method", "n", "accuracy", "macro-F1", "paper, Claude Haiku", "paper, ChatGPT"],
    )
    panels = []
    for setting in settings:
        published_scores, method_results = (
            published.get_eicl_scores(setting.encoder, setting.corpus),
            setting.results,
        )
        for method, result in method_results.items():
            published_cells = [
                "{:.3f} / {:.3f}".format(*lm_scores[method]) if method in lm_scores else None
                for lm_scores in published_scores.values()
            ]
            table.rows.append(
                [setting.name, method, len(result.rows), result.accuracy, result.macro_f1, *published_cells]
            )
        panel = Panel(
            setting.name,
            list(method_results),
            {"ours": [result.accuracy for result in method_results.values()]},
            False,
        )
        panel.series |= {
            f"paper, {lm}": [score for score, _ in lm_scores.values()]
            for lm, lm_scores in published_scores.items()
        }
        panels.append(panel)
    for encoder in dict.fromkeys(setting.encoder for setting in settings):  # the encoders share test rows
        encoder_results = [setting.results for setting in settings if setting.encoder == encoder]
        pooled = {
            method: sum((results[method] for results in encoder_results), LabelledRun([], []))
            for method in method_results
        }
        for better, worse in (("ICL", "zero-shot"), ("E-ICL", "ICL"), ("E-ICL", "encoder")):
            claim = f"{better} is more accurate than {worse}, in {encoder}'s three settings"
            study.record_claim(
                claim, len(pooled[better].rows), pooled[better].compare_accuracy(pooled[worse])
            )
    yield from (table, Plot("main-results", "accuracy", panels))


def tabulate_unseen_rows(setting: TransferSetting) -> ResultTable:
    """Score without near-duplicates: an opening turn of ED often repeats a situation of EI."""
    training_word_sets = [set(normalize_wording(row.text).split()) for row in setting.encoder_training_rows]

    def is_near_duplicate(text: str) -> bool:
        words = set(normalize_wording(text).split())
        return any(
            len(words & other) >= _MIN_JACCARD_SIMILARITY * len(words | other) for other in training_word_sets
        )

    unseen_indices = [index for index, row in enumerate(setting.test_rows) if not is_near_duplicate(row.text)]
    method_results = {
        method: result.select_rows(unseen_indices)
        for method, result in setting.results.items()
        if unseen_indices
    }
    return ResultTable(
        f"{setting.name}, without the rows that the encoder saw",
        f"EI is drawn from ED. {len(setting.test_rows) - len(unseen_indices):,} of "
        f"{len(setting.test_rows):,} test rows are "
        "left out: those that have half of their words, or more, in common with a training text of EI.",
        ["method", "n", "accuracy", "macro-F1"],
        [
            [method, len(unseen_indices), result.accuracy, result.macro_f1]
            for method, result in method_results.items()
        ],
    )


def tabulate_case_study(setting: TransferSetting) -> ResultTable:
    eicl_correct, icl_correct = setting.results["E-ICL"].is_correct, setting.results["ICL"].is_correct
    index = int(np.argmax(eicl_correct & ~icl_correct))
    row = setting.test_rows[index]
    table = ResultTable(
        "A worked case",
        f"From {setting.name}, where only E-ICL is right on {(eicl_correct & ~icl_correct).sum()} rows, "
        f"and only ICL on {(icl_correct & ~eicl_correct).sum()}. "
        "This is the first of E-ICL's, if there is one.",
        ["method", "part", "content"],
        [[None, "text", row.text], [None, "gold label", row.labels[0]]],
    )
    for method in ("E-ICL", "ICL", "zero-shot"):
        answer = setting.results[method].answers[index]
        candidates, examples = answer.details[1:] or (None, None)
        table.rows += [[method, "example", line] for line in (examples or "").splitlines()]
        table.rows += [[method, "candidates", candidates]] if candidates else []
        table.rows.append([method, "answer", "; ".join(answer.labels)])
    return table
