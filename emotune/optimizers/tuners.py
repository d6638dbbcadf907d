"""The tuners of EICL, AER and SupportReply: their search spaces, and how each adds examples."""

import copy
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from emotune.core.errors import BudgetSpent, InputError, select_message
from emotune.core.records import Row, RowSource
from emotune.data.source import ReadOptions
from emotune.metrics import empathy
from emotune.optimizers.examples import STORE_TRAINSET_ERROR, extend_bank, normalize_row_labels, read_messages
from emotune.optimizers.objectives import Hyperparameters, LabellingObjective, Objective, SearchSpace
from emotune.optimizers.progress import print_warning
from emotune.optimizers.scoring import LABEL_METRICS, FunctionScorer, create_scorer
from emotune.optimizers.splits import TuningSplit, read_rows_with_fields, split_examples
from emotune.optimizers.tuner import Tuner
from emotune.programs.aer import AER
from emotune.programs.eicl import EICL
from emotune.programs.escalation import EMBEDDED_LM_NAME, EVERY_ROW
from emotune.programs.recognizer import Recognizer
from emotune.programs.replies.support_reply import SupportReply
from emotune.retrievers.bank import Bank
from emotune.retrievers.style import StyleRetriever

_ESCALATION_SEARCH_SPACE = {
    "threshold": (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, EVERY_ROW),
    "blend": (0.1, 0.2, 0.35, 0.5, 0.75, 1.0),
}


class _LabelTuner(Tuner):
    metric_names = LABEL_METRICS

    def create_objective(
        self, student: Recognizer, trainset: RowSource, valset: RowSource | None
    ) -> tuple[Objective, TuningSplit]:
        initial_values = self.get_initial_hyperparameters(student)
        search_space = self.build_search_space(initial_values)
        if "context" in search_space and student.bank.is_stored and valset is None:
            raise InputError(
                "A store has no earlier turns to tune AER on. "
                f"Add {select_message(python='a valset', command_line='--dev FILE')}."
            )
        options = ReadOptions(context=max(search_space.get("context", [student.context or 0])))
        train_items = read_rows_with_fields(trainset, options)
        full_bank = extend_bank(student.bank, [row for row, _ in train_items])
        dev_items = train_items if valset is None else read_rows_with_fields(valset, options)
        user_fields = {normalize_row_labels(row, full_bank): fields for row, fields in dev_items}
        student.set_bank(full_bank)
        dev_rows = None if valset is None else [normalize_row_labels(row, full_bank) for row, _ in dev_items]
        split = split_examples(self.get_examples(student), dev_rows, self.seed)
        self.prepare_search_program(search_program := copy.copy(student), split.example_rows)
        is_multi_label = student.multi_label
        usable_rows = [
            row
            for row in split.dev_rows
            if row.labels and (is_multi_label or len(row.labels) == 1) and not student.get_skip_reason(row)
        ]
        if valset is not None and not usable_rows:
            raise InputError("No dev row has a text and one of the examples' labels. Check its label column.")
        if excluded_count := len(split.dev_rows) - len(usable_rows):
            print_warning(
                f"Dev rows without a readable text and one known label are left out: {excluded_count:,}."
            )
        scorer = create_scorer(self.metric, student.labels, user_fields)
        objective = LabellingObjective(search_program, scorer, search_space, initial_values)
        return objective, replace(split, dev_rows=usable_rows)

    def get_examples(self, program: Recognizer) -> list[Row]:
        return [] if program.bank.is_starter else program.bank.get_labelled_rows()

    def prepare_search_program(self, program: Recognizer, example_rows: list[Row]) -> None:
        bank = program.bank
        rows = bank.rows if bank.is_starter else example_rows
        program.set_bank(
            Bank(rows, bank.labels, bank.space, bank.is_starter, bank.has_explicit_labels, cache_vectors=True)
        )
        program.tuned_for = {"lm": program.lm_name}
        self._select_prompt(program)

    def fit_search_programs(self, objective: Objective) -> None:
        for prefix, program in objective.programs.items():
            if isinstance(program, Recognizer) and any(objective.search_space.get(f"{prefix}threshold", ())):
                program.fit_lm_head()

    def apply_hyperparameters(self, program: Recognizer, hyperparameters: Hyperparameters) -> None:
        names = LabellingObjective.post_hoc_names
        if post_hoc_values := {name: hyperparameters[name] for name in names if name in hyperparameters}:
            tuned_for = {"lm": program.lm_name, **post_hoc_values}
            hyperparameters = hyperparameters | {"tuned_for": tuned_for}
        self._select_prompt(program)
        _imply_embedded_lm(program)
        program.set_hyperparameters(hyperparameters)

    def _select_prompt(self, program: Recognizer) -> None:
        """Keep one kind of prompt, since "auto" would become short at the full prompt's default values."""
        has_prompt_knobs = self.knobs.keys() & program.full_prompt_defaults.keys()
        is_full = has_prompt_knobs or not program.uses_short_prompt
        if program.prompt == "auto" and program.lm_name == EMBEDDED_LM_NAME and is_full:
            program.prompt = "full"

    def get_initial_hyperparameters(self, student: Recognizer) -> Hyperparameters:
        self._select_prompt(student := copy.copy(student))
        _imply_embedded_lm(student)
        initial_values = super().get_initial_hyperparameters(student)
        initial_values |= {
            name: getattr(student.escalation, name) for name in LabellingObjective.post_hoc_names
        }
        if not student.use_lm:
            return {name: initial_values[name] for name in ("context",) if name in initial_values}
        unused_names = tuple(student.full_prompt_defaults) if student.uses_short_prompt else ()
        unused_names = LabellingObjective.post_hoc_names if student.paper else unused_names
        return {name: value for name, value in initial_values.items() if name not in unused_names}


class EICLTuner(_LabelTuner):
    """Searches E-ICL's `k1`, `k2`, `k3` and `alpha`, and outside paper mode its `threshold` and `blend`."""

    program_class, default_max_calls = EICL, 600
    default_search_space: ClassVar[SearchSpace] = {
        "k1": (0, 2, 3, 5, 8),
        "k2": (1, 3, 5, 8),
        "k3": (0, 1, 2, 3, 5),
        "alpha": (0.1, 0.2, 0.4),
        **_ESCALATION_SEARCH_SPACE,
    }
    default_hyperparameters: ClassVar[Hyperparameters] = {"k1": 5, "k2": 5, "k3": 2, "alpha": 0.2}


class AERTuner(_LabelTuner):
    """Searches AER's `context` and `rounds`, and outside paper mode its `threshold` and `blend`."""

    program_class, default_max_calls = AER, 1500
    default_search_space: ClassVar[SearchSpace] = {
        "context": (0, 2, 5, 10),
        "rounds": (1, 3, 5),
        **_ESCALATION_SEARCH_SPACE,
    }
    default_hyperparameters: ClassVar[Hyperparameters] = {"rounds": 1}


class ReplyTuner(Tuner):
    """Searches SupportReply's `style` and `shots`. The named metrics are EPITOME's, and their mean."""

    program_class, default_max_calls = SupportReply, 300
    metric_names = ("empathy", "emotional_reaction", "interpretation", "exploration")
    default_search_space: ClassVar[SearchSpace] = {
        "style": ("auto", "emotional", "informational", "all"),
        "shots": (0, 1, 3, 5),
    }
    default_hyperparameters: ClassVar[Hyperparameters] = {"style": "emotional", "shots": 3}

    def create_objective(
        self, student: SupportReply, trainset: RowSource, valset: RowSource | None
    ) -> tuple[Objective, TuningSplit]:
        pool, train_items, dev_rows = student.retriever.pool, read_messages(trainset), read_messages(valset)
        if not any(row.reply for row in train_items):  # messages without replies can only be dev rows
            train_items, dev_rows = {}, train_items | dev_rows
        if valset is not None and not dev_rows:
            raise InputError("No dev row has a customer's message. Check its text column.")
        examples = [row for row in dict.fromkeys([*self.get_examples(student), *train_items]) if row.reply]
        split = split_examples(examples, list(dev_rows) or None, self.seed)
        if pool.is_stored and train_items:
            raise InputError(STORE_TRAINSET_ERROR)
        if examples and not pool.is_stored:
            student.retriever = StyleRetriever(examples)
        search_program = copy.copy(student)
        with suppress(BudgetSpent):
            _ = student.styles  # computed once, for saving
        self.prepare_search_program(search_program, split.example_rows)
        metric = self.metric if callable(self.metric) else getattr(empathy, self.metric)
        initial_values = self.get_initial_hyperparameters(student)
        scorer = FunctionScorer(metric, dev_rows or train_items)
        return Objective(
            search_program, scorer, self.build_search_space(initial_values), initial_values
        ), split

    def get_examples(self, program: SupportReply) -> list[Row]:
        return [] if program.retriever.pool.is_starter else list(program.retriever.pool.rows)

    def prepare_search_program(self, program: SupportReply, example_rows: list[Row]) -> None:
        if example_rows:
            program.retriever = StyleRetriever(example_rows)
        with suppress(BudgetSpent):
            _ = program.styles  # computed once for all trials


def _imply_embedded_lm(program: Recognizer) -> None:
    """With no LM named, tuning starts from the embedded LM's defaults, which a tuned program then has."""
    if program.use_lm and not (program.tuned_for or program.configured_lm or program.is_lm_disabled):
        program.tuned_for = {"lm": program.lm_name}
