"""E-ICL's experiments."""

from collections.abc import Iterator

from emotune.experiments.eicl import analyses, tables
from emotune.experiments.eicl.settings import create_settings
from emotune.experiments.study import Study
from emotune.reports.paper import ResultItem


def run_protocol(study: Study, base: str) -> Iterator[ResultItem]:
    settings = create_settings(study, base)
    yield tables.tabulate_settings(settings.values(), base)
    yield from tables.compare_methods(study, settings.values())
    yield tables.tabulate_unseen_rows(settings["EI", "ED"])
    yield from analyses.run_ablations(study, [settings["EI", corpus] for corpus in ("EDOS", "ED", "GE")])
    yield from analyses.run_sweeps(study, {"strong": settings["EI", "EDOS"], "weak": settings["GE", "EDOS"]})
    yield from analyses.run_pilot_study(
        study, [*(settings["EI", corpus] for corpus in ("EDOS", "ED", "GE")), settings["GE", "EI"]]
    )
    yield tables.tabulate_case_study(settings["EI", "EDOS"])
