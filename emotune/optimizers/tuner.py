"""The base tuner: search on half of the dev rows, and apply the result if the other half shows a gain."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import dspy
from dspy.teleprompt import Teleprompter

from emotune.core.errors import InputError, format_argument, select_message
from emotune.core.records import Row, RowSource
from emotune.core.storage import compute_fingerprint
from emotune.lm.meter import metering
from emotune.lm.rehearsal import get_dry_run
from emotune.optimizers import splits
from emotune.optimizers.budget import enforce_budget, enforce_only_time_limit, record_search_spending
from emotune.optimizers.module_objective import (
    create_module_objective,
    find_programs,
    remove_prefix,
    select_hyperparameters,
)
from emotune.optimizers.objectives import Hyperparameters, Objective, SearchSpace
from emotune.optimizers.phases import run_tuning
from emotune.optimizers.progress import print_warning
from emotune.optimizers.report import TuningReport
from emotune.programs.compile_detection import disable_compile_detection
from emotune.programs.program import Program


class Tuner(Teleprompter):
    """The base class of the tuners. `__init__` lists their arguments."""

    program_class: ClassVar[type[Program]]
    metric_names: ClassVar[tuple[str, ...]]
    default_search_space: ClassVar[SearchSpace]
    default_hyperparameters: ClassVar[Hyperparameters]  # evaluated right after the student's values
    default_max_calls: ClassVar[int]

    def __init__(
        self,
        metric: str | Callable[..., Any] | None = None,
        *,
        max_calls: int | None = None,
        max_cost: float | None = None,
        max_seconds: float | None = None,
        within: float | None = None,
        knobs: SearchSpace | None = None,
        trials: int = 24,
        seed: int = 0,
        on_trial: Callable[[dict[str, Any]], object] | None = None,
    ) -> None:
        """Configure the search. It stops at the first of `max_calls`, `max_cost` and `max_seconds`.

        Args:
            metric: One of `metric_names`, the first by default, or a DSPy metric function. Your own module
                needs a function.
            max_calls: The budget in LM calls. If no limit is set, it is `default_max_calls`.
            max_cost: The budget in dollars.
            max_seconds: The budget in seconds.
            within: Select the cheapest configuration whose score is at most this far below the best.
            knobs: The values to try for some hyperparameters, such as `{"k2": [3, 5]}`.
            trials: The maximum number of prompt configurations to evaluate.
            seed: The random seed of the splits and the search.
            on_trial: A callback that receives each record of `report.trials`.
        """
        self.metric = self.metric_names[0] if metric is None else metric
        if not callable(self.metric) and self.metric not in self.metric_names:
            raise InputError(
                f"{format_argument('metric')} must be one of {', '.join(self.metric_names)}"
                f"{select_message(python=', or a function', command_line='')}, got {metric!r}."
            )
        limits = {"max_calls": max_calls, "max_cost": max_cost, "max_seconds": max_seconds, "within": within}
        for name, limit in limits.items():
            if limit is not None and not (isinstance(limit, Real) and 0 <= limit < math.inf):
                raise InputError(f"{format_argument(name)} must be a finite number >= 0, got {limit!r}.")
        if not (isinstance(trials, int) and trials > 0 and isinstance(seed, int) and seed >= 0):
            raise InputError(
                f"trials must be an integer >= 1 and seed an integer >= 0, got {trials!r} and {seed!r}."
            )
        for name, values in (knobs or {}).items():
            has_values = isinstance(values, list | tuple | range) and len(values) > 0
            if name not in self.default_search_space or not has_values:
                raise InputError(
                    f"knobs must map names from {', '.join(self.default_search_space)} to non-empty lists, "
                    f"got {name!r}: {values!r}."
                )
        self.limits = max_calls, max_cost, max_seconds
        self.within, self.knobs, self.trials, self.seed = within, dict(knobs or {}), trials, seed
        self.on_trial = on_trial
        self.report: TuningReport | None = None

    def __repr__(self) -> str:
        arguments = {
            "metric": getattr(self.metric, "__name__", self.metric),
            **dict(zip(("max_calls", "max_cost", "max_seconds"), self.limits, strict=True)),
            "within": self.within,
            "trials": self.trials,
        }
        formatted = ", ".join(f"{name}={value!r}" for name, value in arguments.items() if value is not None)
        return f"{type(self).__name__}({formatted})"

    def create_objective(
        self, student: Any, trainset: RowSource, valset: RowSource | None
    ) -> tuple[Objective, splits.TuningSplit]:
        """Add `trainset` to `student`, which is a copy, and return the objective and the split.

        The objective's program excludes the dev rows from its examples.
        """
        raise NotImplementedError

    def get_examples(self, program: Any) -> list[Row]:
        """Return the examples that the user gave to `program`."""
        raise NotImplementedError

    def prepare_search_program(self, program: Any, example_rows: list[Row]) -> None:
        """Make `example_rows`, a subset of `get_examples`, the examples of `program`, which is a copy."""
        raise NotImplementedError

    def fit_search_programs(self, objective: Objective) -> None:
        """Do the local work that all trials share. It counts against no limit but `max_seconds`."""

    def get_initial_hyperparameters(self, student: Any) -> Hyperparameters:
        return {name: getattr(student, name) for name in self.default_search_space}

    def apply_hyperparameters(self, program: Any, hyperparameters: Hyperparameters) -> None:
        program.set_hyperparameters(hyperparameters)

    def compile[Student: dspy.Module](
        self, student: Student, *, trainset: RowSource, valset: RowSource | None = None, teacher: None = None
    ) -> Student:
        """Return a tuned copy of `student`, with the result of the search as its `report`.

        Args:
            student: The program to tune, or your own module that holds such programs. It is not modified.
            trainset: Examples to add to the student's, in any form that `examples=` accepts. For your own
                module, `dspy.Example`s of its inputs, which are only tuned on.
            valset: The dev rows. By default, 30% of the examples are held out during tuning.
            teacher: Must be None. DSPy's `Teleprompter` declares it.
        """
        programs = find_programs(student, self.program_class) if isinstance(student, dspy.Module) else {}
        if not programs:
            raise InputError(
                f"{type(self).__name__} tunes an emotune.{self.program_class.__name__}, or a dspy.Module "
                f"that holds one that is not frozen, but got {type(student).__name__}."
            )
        if teacher is not None:
            raise InputError("Tuners do not use a teacher. Remove the teacher argument.")
        trainset = list(trainset) if isinstance(trainset, Iterator) else trainset
        valset = list(valset) if isinstance(valset, Iterator) else valset
        identities = [program.compute_identity() for program in programs.values()]
        search_id = compute_fingerprint(*identities, self.seed, _get_texts(trainset), _get_texts(valset))
        is_program = isinstance(student, self.program_class)
        create_objective = self.create_objective if is_program else partial(create_module_objective, self)
        with metering(*self.limits) as meter, record_search_spending(search_id), disable_compile_detection():
            objective, split = create_objective(tuned := student.deepcopy(), trainset, valset)
            if split.overlap_count:
                print_warning(
                    f"Examples that are also dev rows are left out while tuning: {split.overlap_count:,}."
                )
            with enforce_only_time_limit():
                self.fit_search_programs(objective)
            is_unbounded = self.limits == (None, None, None) or (get_dry_run() and self.limits[0] is None)
            with enforce_budget(self.default_max_calls if is_unbounded else None) as budget:
                report = run_tuning(self, objective, split, budget)
        for prefix, program in find_programs(tuned, self.program_class).items():
            self.apply_hyperparameters(
                program, {} if report.kept else select_hyperparameters(report.found, prefix)
            )
        report.lm_calls, report.recalled_calls = meter.calls, budget.recalled_calls
        is_cost_unknown = meter.unpriced or (meter.unreported and not meter.cost)
        report.cost, report.seconds = None if is_cost_unknown else meter.cost, meter.seconds
        self.report = report
        if isinstance(
            getattr(tuned, "report", None), TuningReport | None
        ):  # a module may use the name itself
            tuned.report = report
        return tuned

    def build_search_space(self, initial_values: Hyperparameters) -> dict[str, list[Any]]:
        """Return the values to try for each name in `initial_values`, the initial one first to win ties."""
        if unsupported_names := [
            name for name in self.knobs if name not in map(remove_prefix, initial_values)
        ]:
            raise InputError(
                f"{unsupported_names[0]} cannot be tuned, since the program is in paper mode, has no LM "
                "or uses the short prompt. Remove it from knobs."
            )
        candidates = {
            name: self.knobs.get(remove_prefix(name))
            or [initial_value, *self.default_search_space[remove_prefix(name)]]
            for name, initial_value in initial_values.items()
        }
        return {
            name: sorted(dict.fromkeys(candidates[name]), key=lambda value: value != initial_value)
            for name, initial_value in initial_values.items()
        }

    def get_initial_configurations(self, objective: Objective) -> list[Hyperparameters]:
        """Return the student's and the default configuration, restricted to the search space."""
        initial, defaults = objective.initial_hyperparameters, self.default_hyperparameters
        allowed = [(name, objective.search_space[name]) for name in objective.prompt_names]
        return [
            {
                name: configuration[name] if configuration[name] in values else values[0]
                for name, values in allowed
            }
            for configuration in (
                initial,
                {name: defaults.get(remove_prefix(name), value) for name, value in initial.items()},
            )
        ]


def _get_texts(rows: Any) -> Any:
    """The repr of a `dspy.Example` differs between processes, so it cannot identify a search."""
    if not isinstance(rows, list | tuple):
        return rows
    return [getattr(row, "text", dict(row.items()) if isinstance(row, dspy.Example) else row) for row in rows]
