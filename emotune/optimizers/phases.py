"""A tuning run: the search, the ablation of its best configuration, and the holdout evaluation."""

from typing import Any

from emotune.optimizers import splits
from emotune.optimizers.ablation import ablate_best_configuration
from emotune.optimizers.budget import Budget
from emotune.optimizers.holdout_evaluation import decide_outcome, evaluate_holdout
from emotune.optimizers.objectives import Objective
from emotune.optimizers.progress import show_budget_progress
from emotune.optimizers.report import TuningReport, create_trial_record
from emotune.optimizers.search import Search, Trial

# The cumulative fractions of the budget. The remainder pays for the holdout evaluation.
_SEARCH_BUDGET_FRACTION, _ABLATION_BUDGET_FRACTION = 0.5, 0.7


def run_tuning(tuner: Any, objective: Objective, split: splits.TuningSplit, budget: Budget) -> TuningReport:
    """Run the three phases with the settings of `tuner`, a `Tuner`."""
    report = TuningReport(
        objective.scorer.name,
        objective.initial_hyperparameters,
        objective.initial_hyperparameters,
        lm=objective.get_lm_name(),
        in_both=split.overlap_count,
    )
    for name, values in objective.search_space.items():
        for value in values:
            objective.create_variant({name: value})  # rejects an invalid value before any LM call
    search_rows, holdout_rows = splits.split_dev_rows(split.dev_rows, tuner.seed)

    def record_trial(trial: Trial) -> None:
        report.trials.append({"trial": trial.number, **create_trial_record(trial.get_best_measurement())})
        update_progress()
        if tuner.on_trial:
            tuner.on_trial(report.trials[-1])

    with show_budget_progress(budget) as update_progress:
        search = Search(objective, budget, _SEARCH_BUDGET_FRACTION, tuner.seed, record_trial)
        if objective.search_space and search_rows and holdout_rows:
            search.run_trials(search_rows, tuner.get_initial_configurations(objective), tuner.trials)
        if finalists := search.finalists:
            found, report.effects = ablate_best_configuration(
                search,
                search_rows[: len(search.rows)],
                _ABLATION_BUDGET_FRACTION,
                tuner.within,
                update_progress,
            )
            report.found = objective.reset_unused_hyperparameters(found)
            report.searched, report.finalists = (
                len(finalists[0].counts),
                list(map(create_trial_record, finalists)),
            )
        holdout_rows += splits.exclude_related_rows(search_rows, search.rows)
        evaluate_holdout(objective, report, holdout_rows, budget, tuner.seed, update_progress)
    report.kept, report.why = decide_outcome(report, len(holdout_rows), tuner.within)
    return report
