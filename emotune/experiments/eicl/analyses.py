"""E-ICL's ablations, sweeps and pilot study, which the paper reports only as plots."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from emotune.experiments.corpora import sample_rows
from emotune.experiments.eicl.settings import TransferSetting
from emotune.experiments.study import LabelledRun, Study
from emotune.metrics import intervals
from emotune.programs.baselines import semantic_icl
from emotune.reports.paper import Panel, Plot, ResultItem, ResultTable

_ABLATIONS: dict[str, dict[str, Any]] = {
    "soft labels": {"k1": 0},
    "emotion retrieval": {"semantic": True},
    "candidates": {"k3": 0},
}
_SWEEP_FRACTION = 0.5
_PUBLISHED_TRENDS = {
    ("alpha", "strong"): "nearly flat",
    ("alpha", "weak"): "rises, then falls",
    ("k1", "strong"): "falls, then rises",
    ("k1", "weak"): "peaks early, then falls",
    ("k3", "strong"): "some labels beat all",
    ("k3", "weak"): "some labels beat all",
}
_PILOT_SET_COUNT, _PILOT_OVERSAMPLING = 8, 10
_QUARTILES = ("least", "less", "more", "most")


def run_ablations(study: Study, settings: Sequence[TransferSetting]) -> Iterator[ResultItem]:
    table = ResultTable(
        "Ablations",
        "",
        ["setting", "without", "n", "accuracy", "what the step adds", "in the paper, the step"],
    )
    panels = []
    for setting in settings:
        complete = setting.results["E-ICL"]
        results = {step: setting.run_eicl(**changes) for step, changes in _ABLATIONS.items()}
        for step, ablated in results.items():
            published_trend = "hurts" if setting.corpus == "GE" and step != "emotion retrieval" else "helps"
            gain = complete.compare_accuracy(ablated)
            table.rows.append(
                [setting.name, step, len(complete.rows), ablated.accuracy, gain, published_trend]
            )
        ticks = ["E-ICL", *("no " + step.replace(" ", "\n") for step in results)]
        panels.append(
            Panel(
                setting.name,
                ticks,
                {"ours": [result.accuracy for result in (complete, *results.values())]},
                False,
            )
        )
    improved_settings = [setting for setting in settings if setting.corpus != "GE"]
    complete = sum((setting.results["E-ICL"] for setting in improved_settings), LabelledRun([], []))
    for step, changes in _ABLATIONS.items():
        ablated = sum((setting.run_eicl(**changes) for setting in improved_settings), LabelledRun([], []))
        study.record_claim(
            f"E-ICL gains from its {step}, on EDOS and ED",
            len(complete.rows),
            complete.compare_accuracy(ablated),
        )
    yield from (table, Plot("ablations", "accuracy", panels))


def run_sweeps(study: Study, settings: dict[str, TransferSetting]) -> Iterator[ResultItem]:
    table = ResultTable(
        "Sweeps",
        "Accuracy as one knob moves, with the others as chosen. The paper's strong encoder is EI's, and its "
        "weak one GE's. The last value of k1 and k3 is all the labels. The plot has the intervals.",
        ["encoder", "knob", "n", "value: accuracy", "last over first", "in the paper"],
    )
    panels = []
    for strength, setting in settings.items():
        rows, label_count = (
            study.sample_test_rows(setting.all_test_rows, _SWEEP_FRACTION),
            len(setting.labels),
        )
        grids: dict[str, Sequence[float]] = {
            "alpha": (0.1, 0.2, 0.5, 0.8),
            "k1": (2, 5, 10, label_count),
            "k3": (1, 2, 4, label_count),
        }
        for name, values in grids.items():
            results = [setting.run_eicl(rows, **{name: value}) for value in values]
            scores = [result.accuracy for result in results]
            curve = "; ".join(
                f"{value}: {score.value:.3f}" for value, score in zip(values, scores, strict=True)
            )
            change, published_trend = (
                results[-1].compare_accuracy(results[0]),
                _PUBLISHED_TRENDS[name, strength],
            )
            table.rows.append(
                [f"{strength}, {setting.name}", name, len(rows), curve, change, published_trend]
            )
            panels.append(Panel(f"{name}, {strength} encoder", values, {"ours": scores}))
        with_candidates, with_all_labels = setting.run_eicl(rows), setting.run_eicl(rows, k3=label_count)
        study.record_claim(
            f"A few candidates beat all labels, with the {strength} encoder",
            len(rows),
            with_candidates.compare_accuracy(with_all_labels),
        )
    yield from (table, Plot("sweeps", "accuracy", panels))


def run_pilot_study(study: Study, settings: Sequence[TransferSetting]) -> Iterator[ResultItem]:
    """Measure accuracy with eight fixed sets of five examples, by quartile of query similarity."""
    table = ResultTable(
        "Pilot study",
        "ICL's accuracy with fixed examples, by how similar in meaning the query is to them. "
        "In the paper, it rises with similarity.",
        ["corpus", "n", *(f"{quartile} similar" for quartile in _QUARTILES)],
    )
    panels, pooled = [], []
    for setting in settings:
        is_correct = np.array(
            [_run_pilot_set(study, setting, set_index) for set_index in range(_PILOT_SET_COUNT)]
        )
        pooled.append(quartiles := [part.ravel() for part in np.split(is_correct, len(_QUARTILES), axis=1)])
        scores = list(map(intervals.estimate_proportion, quartiles))
        table.rows.append([setting.corpus, is_correct.size, *scores])
        panels.append(Panel(f"{setting.corpus}, by similarity", _QUARTILES, {"ours": scores}))
    lowest_quartile, *_, highest_quartile = (
        np.concatenate(quartile) for quartile in zip(*pooled, strict=True)
    )
    study.record_claim(
        "ICL is more accurate on the queries most like its examples",
        2 * len(highest_quartile),
        intervals.estimate_paired_difference(highest_quartile, lowest_quartile),
    )
    yield from (table, Plot("pilot", "accuracy", panels))


def _run_pilot_set(study: Study, setting: TransferSetting, set_index: int) -> np.ndarray:
    examples = sample_rows(setting.bank.get_labelled_rows(), 5, study.seed + set_index)
    program = semantic_icl(examples, setting.labels, lm=setting.lm)
    query_count = len(_QUARTILES) * max(1, len(setting.test_rows) // (_PILOT_SET_COUNT * len(_QUARTILES)))
    queries = sample_rows(setting.all_test_rows, query_count * _PILOT_OVERSAMPLING, study.seed + set_index)
    similarities = program.bank.space.encode([row.text for row in queries]) @ program.bank.unit_vectors.mean(
        axis=0
    )
    indices = np.argsort(similarities)[np.linspace(0, len(queries) - 1, query_count).astype(int)]
    return study.label_rows(
        f"Pilot study, {setting.corpus}, set {set_index + 1}", program, [queries[index] for index in indices]
    ).is_correct
