"""Decides which rows a labelling program sends to the LM, with which prompt and with what weight."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

import dspy

from emotune.core.errors import format_assignment
from emotune.core.records import Row
from emotune.lm.batching import run_batched
from emotune.lm.execution import run_sync
from emotune.lm.prompts.adapter import CompactAdapter
from emotune.lm.prompts.emotion import format_label_definitions
from emotune.programs.compile_detection import is_compiling
from emotune.programs.escalation import (
    EMBEDDED_LM_NAME,
    EVERY_ROW,
    LM_ALONE,
    NO_LM,
    SMALL_LM_NAME,
    Escalation,
    get_default_escalation,
)
from emotune.programs.lm_selection import LMArgument
from emotune.programs.modes import RecognizerMode
from emotune.programs.notices import print_notice
from emotune.programs.program import Program
from emotune.programs.results import EncodedBatch, OnResult
from emotune.programs.short_prompt import ShortPromptLabeller
from emotune.programs.validation import resolve_escalation
from emotune.retrievers.bank import Bank
from emotune.text.language import detect_foreign_language

type Escalate = Literal["auto", "all"]
type PromptKind = Literal["auto", "short", "full"]
type OnLMError = Literal["fail", "encoder"]


class EscalatingProgram(Program):
    """The LM's side of a `Recognizer`. Its properties follow the current LM, which can change at any call."""

    bank: Bank
    mode: RecognizerMode
    short_adapter: ClassVar[CompactAdapter]
    full_prompt_defaults: ClassVar[Mapping[str, Any]]
    on_lm_error: OnLMError = "fail"
    prompt: PromptKind = "auto"

    def __init__(
        self,
        predict: dspy.Predict,
        lm: LMArgument,
        paper: bool,
        escalate: Escalate,
        threshold: float | None,
        blend: float | None,
        prompt: PromptKind,
        on_lm_error: OnLMError,
    ) -> None:
        super().__init__(predict, None if lm == "none" else lm, paper)
        self.use_lm = lm != "none"
        self.threshold, self.blend = resolve_escalation(self.use_lm, escalate, threshold, blend, paper)
        self.saved_knobs.initial_values = {"threshold": self.threshold, "blend": self.blend}
        self.on_lm_error, self.prompt = on_lm_error, prompt
        self.tuned_for: dict[str, Any] | None = None  # an LM's name, with its tuned threshold and blend

    @property
    def escalation(self) -> Escalation:
        """The threshold and blend for the current LM, which `connect` and `dspy.context` can change."""
        if not self.use_lm or (self.threshold != EVERY_ROW and self.is_lm_disabled):
            return NO_LM
        if is_compiling(self._compile_ids):  # an optimizer must see each prompt's effect on every row
            return LM_ALONE
        overrides, lm_name = {"threshold": self.threshold, "blend": self.blend}, self.lm_name
        if (tuned := self.tuned_for) and tuned["lm"] != lm_name:
            overrides = {name: value for name, value in overrides.items() if value != tuned.get(name)}
            print_notice(
                f"The threshold and blend were tuned for {tuned['lm']}, so {lm_name} gets its usual ones. "
                "Name that LM, or tune again."
            )
        default = get_default_escalation(lm_name, self.has_calibrated_lm, self.bank)
        is_tuned_for_lm = tuned is not None and tuned["lm"] == lm_name
        if not (self.configured_lm or self.is_optimized or is_tuned_for_lm):  # so nothing is downloaded
            default = replace(default, threshold=0.0)
        return replace(default, **{name: value for name, value in overrides.items() if value is not None})

    @property
    def has_encoder_fallback(self) -> bool:
        """False under an optimizer, which would credit a failing prompt with the encoder's score."""
        return self.on_lm_error == "encoder" and not is_compiling(self._compile_ids)

    def _detect_foreign_language(self, row: Row) -> str | None:
        checks_language = self.mode.detects_foreign_text and self.bank.space.english_only
        return detect_foreign_language(row.text) if checks_language else None

    async def select_lm_rows(
        self, batch: EncodedBatch, escalation: Escalation
    ) -> tuple[list[int], list[int]]:
        """Return the indices of the rows for the full prompt, and of those for the short one.

        A row in another language always gets the short one, since the encoder cannot select its examples.
        """
        if not escalation.threshold:
            return [], []
        languages = await run_batched(self._detect_foreign_languages, batch.rows)
        batch.foreign_indices = {index for index, language in enumerate(languages) if language}
        escalated = set(escalation.select_rows(batch.probabilities))
        short_indices = batch.foreign_indices | (escalated if self.uses_short_prompt else set())
        return sorted(escalated - short_indices), sorted(short_indices)

    def _detect_foreign_languages(self, rows: list[Row]) -> list[str | None]:
        return list(map(self._detect_foreign_language, rows))

    async def label_with_short_prompt(
        self, batch: EncodedBatch, indices: list[int], escalation: Escalation, on_result: OnResult
    ) -> None:
        if indices:
            await self._create_short_prompt_labeller().label_rows(batch, indices, escalation, on_result)

    def fit_lm_head(self) -> None:
        """Have the embedded LM read the examples now, instead of before the first row that it gets."""
        if self.use_lm and not self.is_lm_disabled:
            run_sync(self._create_short_prompt_labeller().get_or_fit_head())

    def _create_short_prompt_labeller(self) -> ShortPromptLabeller:
        # An optimizer tries many prompts, each of which would have to read every example again.
        fits_head = self.uses_short_prompt and not is_compiling(self._compile_ids)
        arguments = self.predict, self.language_model, self.short_adapter, self.bank
        return ShortPromptLabeller(*arguments, self.label_definitions, fits_head)

    @property
    def label_definitions(self) -> str:
        return format_label_definitions(self.bank.labels) if self.mode.defines_labels else ""

    @property
    def uses_short_prompt(self) -> bool:
        if self.prompt != "auto":
            return self.prompt == "short"
        return not self.paper and self.lm_name == EMBEDDED_LM_NAME and self.has_default_full_prompt

    @property
    def has_default_full_prompt(self) -> bool:
        """False if the user changed a setting that only the full prompt uses, and so expects that prompt."""
        return all(getattr(self, name) == value for name, value in self.full_prompt_defaults.items())

    @property
    def has_calibrated_lm(self) -> bool:
        return self.uses_short_prompt and self.lm_name == EMBEDDED_LM_NAME

    @property
    def default_lm_name(self) -> str:
        if (self.tuned_for or {}).get("lm") != SMALL_LM_NAME:
            return EMBEDDED_LM_NAME
        print_notice(
            f"The program was tuned for {SMALL_LM_NAME}, and keeps that LM. The default is now "
            f"{EMBEDDED_LM_NAME}, which is more accurate: set `{format_assignment('lm', 'local')}`."
        )
        return SMALL_LM_NAME

    def get_prompt_identity(self) -> tuple[Any, ...]:
        additions = [self.label_definitions, self.uses_short_prompt]
        return *super().get_prompt_identity(), *filter(None, additions)
