"""The objective for a user's own `dspy.Module`: its metric, as a function of the programs that it holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import dspy
import numpy as np
from dspy.utils.exceptions import AdapterParseError

from emotune.core.errors import InputError
from emotune.core.records import Row, RowSource
from emotune.lm.client.concurrency import map_concurrently
from emotune.lm.client.outcome import Outcome, sum_costs
from emotune.lm.client.response_cache import Query, get_response_cache, use_response_cache
from emotune.lm.execution import run_sync
from emotune.lm.meter import metering
from emotune.optimizers import splits
from emotune.optimizers.objectives import Hyperparameters, Measurement, Objective, SearchSpace
from emotune.optimizers.scoring import FunctionScorer
from emotune.programs.notices import print_notice
from emotune.programs.program import Program


def find_programs[Held: Program](module: dspy.Module, program_class: type[Held]) -> dict[str, Held]:
    """Return the programs in `module` that are not frozen, by the prefix of their hyperparameters' names."""
    if isinstance(module, program_class):
        return {"": module}
    predictor_ids = set(map(id, module.predictors()))
    programs = {
        f"{path.removeprefix('self.')}.": program
        for path, program in module.named_sub_modules(program_class)
        if id(program.predict) in predictor_ids
    }
    return {"": programs.popitem()[1]} if len(programs) == 1 else programs


def remove_prefix(name: str) -> str:
    return name.rpartition(".")[2]


def select_hyperparameters(hyperparameters: Hyperparameters, prefix: str) -> Hyperparameters:
    """Return the `hyperparameters` of the program that has `prefix`, under their own names."""
    items = hyperparameters.items()
    return {remove_prefix(name): value for name, value in items if name == prefix + remove_prefix(name)}


def create_module_objective(
    tuner: Any, student: dspy.Module, trainset: RowSource, valset: RowSource | None
) -> tuple[Objective, splits.TuningSplit]:
    """The counterpart of `tuner.create_objective`. The programs in `student` gain no examples."""
    if not callable(tuner.metric):
        raise InputError(
            f"To tune {type(student).__name__}, metric must be a function of an example and the module's "
            f"prediction, got {tuner.metric!r}."
        )
    train = splits.read_module_examples(trainset, "trainset")
    dev = splits.read_module_examples([] if valset is None else valset, "valset")
    programs = find_programs(module := student.deepcopy(), tuner.program_class)
    example_rows = {prefix: tuner.get_examples(program) for prefix, program in programs.items()}
    all_example_rows = [row for rows in example_rows.values() for row in rows]
    dev_rows, examples = splits.select_module_dev_rows(train, dev, all_example_rows, tuner.seed), train | dev
    input_rows, overlap_count = splits.get_input_rows(examples[row] for row in dev_rows), 0
    initial_values: Hyperparameters = {}
    for prefix, program in programs.items():
        values = tuner.get_initial_hyperparameters(program)
        initial_values |= {prefix + name: value for name, value in values.items()}
        split = splits.split_examples(example_rows[prefix], input_rows, tuner.seed)
        tuner.prepare_search_program(program, split.example_rows)
        overlap_count += split.overlap_count
    scorer, search_space = FunctionScorer(tuner.metric, examples), tuner.build_search_space(initial_values)
    objective = ModuleObjective(module, programs, scorer, search_space, initial_values)
    return objective, splits.TuningSplit([], dev_rows, overlap_count)


class ModuleObjective(Objective):
    """Calls `module` on each example. It must be a private copy, since its `programs` are modified.

    No hyperparameter is post hoc, since the module may do anything with a program's result.
    """

    scorer: FunctionScorer

    def __init__(
        self,
        module: dspy.Module,
        programs: Mapping[str, Program],
        scorer: FunctionScorer,
        search_space: SearchSpace,
        initial_hyperparameters: Hyperparameters,
    ) -> None:
        super().__init__(module, scorer, search_space, initial_hyperparameters)
        self._programs = programs
        self._original_values = {prefix: program.get_tunable_values() for prefix, program in programs.items()}
        self._results: dict[tuple[Any, Row], tuple[float, int, int]] = {}  # the score, calls and tokens

    @property
    def programs(self) -> Mapping[str, Program]:
        return self._programs

    def create_variant(self, hyperparameters: Hyperparameters) -> dspy.Module:
        for prefix, program in self._programs.items():
            values = select_hyperparameters(hyperparameters, prefix)
            program.set_hyperparameters(self._original_values[prefix] | values)
        return self.program

    def evaluate(self, hyperparameters: Hyperparameters, rows: list[Row]) -> list[Measurement]:
        module, key = self.create_variant(hyperparameters), frozenset(hyperparameters.items())

        async def evaluate_row(row: Row) -> None:
            self._results[key, row] = self._evaluate_example(module, self.scorer.user_fields[row])

        new_rows = [row for row in rows if (key, row) not in self._results]
        run_sync(map_concurrently(evaluate_row, new_rows, lambda *_: None, dspy.settings.num_threads))
        results = np.array([self._results[key, row] for row in rows], float)
        counts = np.column_stack([results[:, 0], np.ones(len(rows))])
        return [self._create_measurement(hyperparameters, counts, results[:, 1:])]

    def _evaluate_example(self, module: dspy.Module, example: dspy.Example) -> tuple[float, int, int]:
        cache: Any = _HitRecordingCache(get_response_cache())
        with metering() as meter, use_response_cache(cache):
            try:
                prediction = module(**example.inputs())
            except AdapterParseError:
                print_notice("A predictor of the module could not parse a response. Such rows score 0.")
                prediction = None
        score = 0.0 if prediction is None else self.scorer.call_metric(example, prediction)
        cached_calls, cached_tokens = sum_costs(cache.hits)
        return score, meter.calls + cached_calls, meter.prompt_tokens + cached_tokens


@dataclass
class _HitRecordingCache:
    """Records the outcomes that `cache` serves, which are part of a row's cost but reach no meter."""

    cache: Any
    hits: list[Outcome[Any]] = field(default_factory=list)

    async def get_or_query(self, key: str, query: Query[Any], *arguments: Any) -> Outcome[Any]:
        is_hit = True

        async def send_query() -> Outcome[Any]:
            nonlocal is_hit
            is_hit = False
            return await query()

        outcome: Outcome[Any] = await self.cache.get_or_query(key, send_query, *arguments)
        if is_hit:
            self.hits.append(outcome)
        return outcome
