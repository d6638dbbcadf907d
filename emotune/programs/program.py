"""The base class of the programs: input, deduplication, the choice of LM, and DSPy's state and copying."""

import copy
import inspect
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import dspy
from dspy.utils import with_callbacks

from emotune.compat.dspy import ModuleSignature, expose_forward_signature
from emotune.core.errors import InputError
from emotune.core.records import Row, RowSource
from emotune.data.columns.errors import ColumnSelectionError
from emotune.data.options import ReadOptions
from emotune.data.plain_texts import read_plain_texts
from emotune.data.source import read_rows
from emotune.lm.execution import has_sync_override, run_blocking, run_cancellable, run_sync
from emotune.programs import columns
from emotune.programs.compile_detection import CompileIds, get_compile_ids
from emotune.programs.escalation import get_lm_name
from emotune.programs.hyperparameter_state import HyperparameterState
from emotune.programs.lm_selection import LMArgument, get_connect_id, get_connected_lms, resolve_lm
from emotune.programs.results import OnResult, copy_result


class Program(dspy.Module):
    """A subclass sets `predict`, and implements `run`. Every interface goes through that one method."""

    __signature__ = ModuleSignature()
    tunable: ClassVar[tuple[str, ...]] = ()  # the attributes that a tuner may set
    lm_role: ClassVar[str]  # the role in the settings file that names the LM of `predict`
    report: Any = None  # set by a tuner, on the program that it returns

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if vars(cls).keys() & {"forward", "__call__", "acall"} == {"forward"}:
            expose_forward_signature(cls)

    def __init__(self, predict: dspy.Predict, lm: LMArgument, paper: bool) -> None:
        super().__init__()
        self.__doc__ = inspect.getdoc(self.__call__)  # `dspy.Tool` would describe the constructor instead
        self.predict, self.paper = predict, paper
        # Not stored on the predictor, whose LM DSPy's optimizers reset and DSPy's `save` writes out.
        self.named_lm = resolve_lm(lm)
        self.default_instructions = predict.signature.instructions
        self.saved_knobs = HyperparameterState(self)  # DSPy's state files use this attribute's name as a key
        self._compile_ids: CompileIds = ()
        self._connect_id = get_connect_id()

    async def run(self, rows: list[Row], explain: bool, on_result: OnResult) -> None:
        """Call `on_result(index, result)` for each of the distinct `rows`, as soon as it is decided."""
        raise NotImplementedError

    def get_deduplication_key(self, row: Row) -> Row:
        """Return the part of `row` that the result depends on."""
        raise NotImplementedError

    def compute_identity(self) -> str:
        """Return a fingerprint of everything that could change a result."""
        raise NotImplementedError

    def create_columns(self, explain: bool) -> columns.Columns:
        raise NotImplementedError

    def get_read_options(self) -> ReadOptions:
        raise NotImplementedError

    def find_unknown_labels(self, names: list[str]) -> list[str]:
        """Return the `names` that the program cannot predict, if it predicts labels."""
        return []

    def _validate_settings(self) -> None:
        raise NotImplementedError

    async def _aforward_on_loop(self, *arguments: Any, **keywords: Any) -> dspy.Prediction:
        """The async equivalent of the `forward` that the same class defines."""
        raise NotImplementedError

    async def aforward(self, *arguments: Any, **keywords: Any) -> dspy.Prediction:
        """Return the result of `forward`. An overridden `forward` or `predict_many` runs in a thread."""
        method_pairs = ("forward", "_aforward_on_loop"), ("predict_many", "_predict_rows")
        if not any(has_sync_override(self, *names) for names in method_pairs):
            return await self._aforward_on_loop(*arguments, **keywords)
        forward = object.__getattribute__(self, "forward")  # DSPy logs a warning for `self.forward`
        return await run_cancellable(partial(forward, *arguments, **keywords))

    def predict_many(
        self, rows: RowSource, *, explain: bool = True, on_result: OnResult | None = None
    ) -> list[dspy.Prediction]:
        """Return a result for each row, in order. Identical rows are computed once.

        Args:
            rows: A list of texts or of dicts, a data frame, a dataset, or the `Path` of a file.
            explain: If False, skip the retrieval of `demos` for the rows that no LM sees.
            on_result: Called with each row's index and result, as soon as that is decided.
        """
        return run_sync(self._predict_source(rows, explain, on_result))

    async def apredict_many(
        self, rows: RowSource, *, explain: bool = True, on_result: OnResult | None = None
    ) -> list[dspy.Prediction]:
        """The async equivalent of `predict_many`. An overridden `predict_many` runs in a thread."""
        if has_sync_override(self, "predict_many", "apredict_many"):
            return await run_cancellable(
                partial(self.predict_many, rows, explain=explain, on_result=on_result)
            )
        return await self._predict_source(rows, explain, on_result)

    async def _predict_source(
        self, source: RowSource, explain: bool, on_result: OnResult | None
    ) -> list[dspy.Prediction]:
        """Report the rows to DSPy's callbacks as one module call, unless `forward` is already reported."""
        if isinstance(source, str):
            raise InputError("predict_many takes rows or a Path. For one text, call the program itself.")
        rows, callers = await run_blocking(self.read_rows, source), dspy.settings.caller_modules or []
        if callers and callers[-1] is self:
            return await self._predict_rows(rows, explain, on_result)

        @with_callbacks
        async def predict_rows(instance: Program, rows: list[Row]) -> list[dspy.Prediction]:
            with dspy.context(caller_modules=[*callers, instance]):
                return await instance._predict_rows(rows, explain, on_result)

        return await predict_rows(self, rows)

    def predict_dataframe[Frame](
        self,
        dataframe: Frame,
        text_column: str | None = None,
        *,
        conversation_column: str | None = None,
        speaker_column: str | None = None,
        explain: bool = False,
    ) -> Frame:
        """Return a copy of `dataframe`, with its index, and with the columns that the command line adds.

        Args:
            dataframe: A pandas or Polars data frame.
            text_column: The column with the texts. By default it is chosen as for a file.
            conversation_column: The column with each row's conversation id. EICL needs `context` for it.
            speaker_column: The column with each row's speaker.
            explain: If True, also add the columns of `--explain`.
        """
        dataframe = columns.collect_dataframe(dataframe)
        options = replace(
            self.get_read_options(),
            text_columns=() if text_column is None else (str(text_column),),
            conversation_column=conversation_column,
            speaker_column=speaker_column,
        )
        if conversation_column is not None and not options.context:
            raise InputError(
                f"conversation_column={conversation_column!r} has no effect, since this program reads no "
                f"earlier turns. Build it with a context, such as {type(self).__name__}(context=3)."
            )
        try:
            rows = read_rows(dataframe, options)
        except ColumnSelectionError as error:
            if error.argument_name not in ("text_column", "conversation_column", "speaker_column"):
                raise
            raise InputError(f"{error.problem} Pass the column's name as {error.argument_name}.") from None
        columns.validate_row_count(dataframe, len(rows))
        results = self.predict_many(rows, explain=explain)
        return columns.append_columns(dataframe, self.create_columns(explain), results)

    def read_rows(self, rows: RowSource) -> list[Row]:
        return read_plain_texts(rows) or read_rows(rows, self.get_read_options())

    @staticmethod
    def _build_input(text: str, **fields: Any) -> Any:
        """Return the arguments of `forward` as an item for `predict_many`: a bare text, where possible."""
        is_bare = type(text) is str and all(
            isinstance(v, str | list | tuple) and not v for v in fields.values()
        )
        return text if is_bare else {"text": text, **fields}

    async def _apredict_row(self, row: Any) -> dspy.Prediction:
        return (await self._predict_rows(self.read_rows([row]), True, None))[0]

    async def _predict_rows(
        self, rows: list[Row], explain: bool, on_result: OnResult | None
    ) -> list[dspy.Prediction]:
        indices_by_key: dict[Row, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            indices_by_key[self.get_deduplication_key(row)].append(index)
        index_groups = list(indices_by_key.values())
        results: list[Any] = [None] * len(rows)

        def store_result(key_index: int, result: dspy.Prediction) -> None:
            for is_duplicate, index in enumerate(index_groups[key_index]):
                results[index] = copy_result(result) if is_duplicate else result
                if on_result:
                    on_result(index, results[index])

        await self.run(list(indices_by_key), explain, store_result)
        return results

    def get_tunable_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.tunable}

    def set_hyperparameters(self, values: Mapping[str, Any]) -> Self:
        for name, value in values.items():
            setattr(self, name, value)
        self._validate_settings()
        return self

    @property
    def is_optimized(self) -> bool:
        return bool(self.predict.demos) or self.predict.signature.instructions != self.default_instructions

    def get_role_lm(self, role: str, named_lm: dspy.BaseLM | None) -> Any:
        """Return `named_lm`, or the enclosing `connect` block's entry for `role`, which may be "none".

        A program that has an LM of its own takes none from the block, for any role.
        """
        lms = None if self.predict.lm else get_connected_lms([self.named_lm, named_lm], self._connect_id)
        return named_lm if lms is None else lms[role]

    @property
    def is_lm_disabled(self) -> bool:
        return self.get_role_lm(self.lm_role, self.named_lm) == "none"

    @property
    def configured_lm(self) -> dspy.BaseLM | None:
        """The LM of `predict`, or None if the user named none."""
        lm = self.predict.lm or self.get_role_lm(self.lm_role, self.named_lm) or dspy.settings.lm
        return None if lm == "none" else lm

    @property
    def default_lm_name(self) -> str:
        """The embedded LM that the program uses if none is named."""
        raise NotImplementedError

    @property
    def lm_name(self) -> str:
        """The name of `language_model`, without any address or path."""
        return get_lm_name(lm) if (lm := self.configured_lm) else self.default_lm_name

    @property
    def language_model(self) -> dspy.BaseLM:
        from emotune.lm.models import get_default_lm

        if self.is_lm_disabled:
            raise InputError(
                f"{type(self).__name__} needs an LM here, but connect set lm to none. Name an LM."
            )
        return self.configured_lm or get_default_lm(self.default_lm_name)

    def get_prompt_identity(self) -> tuple[Any, ...]:
        """Return the LM's identity with the predictor's instructions and demos, for `compute_identity`."""
        from emotune.lm.providers.lm_properties import get_lm_identity

        return get_lm_identity(self.language_model), self.predict.signature.instructions, self.predict.demos

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the LMs, and so their provider state, and record the optimizers that make the copy."""
        values = [*vars(self).values(), *(predictor.lm for predictor in self.predictors())]
        memo |= {
            id(value): value for value in values if isinstance(value, dspy.BaseLM) or value is self.report
        }
        clone = memo[id(self)] = type(self).__new__(type(self))
        clone.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        clone._compile_ids = get_compile_ids()
        return clone

    def _format_repr(self, **fields: Any) -> str:
        lm = self.configured_lm
        fields |= {"lm": fields.get("lm") or (lm and lm.model), "paper": self.paper or None}
        arguments = ", ".join(f"{name}={value!r}" for name, value in fields.items() if value is not None)
        return f"{type(self).__name__}({arguments})"
