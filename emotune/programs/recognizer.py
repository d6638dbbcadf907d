"""The base class of the labelling programs: their common settings and the encoder pass."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import dspy

from emotune.core.errors import InputError, format_argument
from emotune.core.limits import MAX_CONTEXT_TURNS
from emotune.core.records import NO_TEXT, Row
from emotune.core.storage import compute_fingerprint
from emotune.data.options import ReadOptions
from emotune.lm.batching import run_batched
from emotune.lm.client.outages import tolerate_outages
from emotune.programs.columns import LabelColumns
from emotune.programs.escalating_program import Escalate, EscalatingProgram, OnLMError, PromptKind
from emotune.programs.escalation import (
    EVERY_ROW,
    NO_LM,
    Escalation,
)
from emotune.programs.lm_selection import LMArgument
from emotune.programs.results import NOT_ENGLISH, Demos, EncodedBatch, OnResult, build_label_result
from emotune.programs.validation import (
    validate_on_lm_error,
    validate_prompt,
    validate_unit_interval,
)
from emotune.retrievers.bank import Bank
from emotune.signatures import SoftExample
from emotune.spaces.heads.classifier import Classifier

type TurnArgument = str | tuple[str, str] | Mapping[str, Any]


class Recognizer(EscalatingProgram):
    """A subclass sets `bank` and `mode`, and implements its paper's method in `recognize`."""

    lm_role = "predict"

    def __init__(
        self,
        predict: dspy.Predict,
        *,
        context: int | None,
        lm: LMArgument,
        escalate: Escalate,
        threshold: float | None,
        blend: float | None,
        prompt: PromptKind,
        paper: bool,
        multi_label: bool,
        min_confidence: float,
        on_lm_error: OnLMError,
    ) -> None:
        super().__init__(predict, lm, paper, escalate, threshold, blend, prompt, on_lm_error)
        self.context, self.multi_label, self.min_confidence = context, multi_label, min_confidence
        Recognizer._validate_settings(self)

    async def recognize(
        self, rows: list[Row], escalation: Escalation, explain: bool, on_result: OnResult
    ) -> EncodedBatch:
        """Label `rows`. The returned batch has the LM's answers, which a tuner weighs with other blends."""
        raise NotImplementedError

    def retrieve_demos(self, batch: EncodedBatch) -> list[Demos]:
        """Return each row's examples, nearest first."""
        raise NotImplementedError

    def get_hyperparameters(self) -> dict[str, Any]:
        """Return the method's own settings. Their names are part of a job's fingerprint."""
        raise NotImplementedError

    @property
    def uses_encoder(self) -> bool:
        """Whether the encoder's probabilities affect the result of a row that the LM sees."""
        raise NotImplementedError

    def forward(self, text: str, context: Sequence[TurnArgument] = (), speaker: str = "") -> dspy.Prediction:
        """Label one text.

        Args:
            text: The text, or the last turn of a conversation.
            context: The earlier turns, oldest first: texts, `(speaker, text)` pairs or dicts.
            speaker: The speaker of `text`.
        """
        return self.predict_many([self._build_input(text, context=context, speaker=speaker)])[0]

    async def _aforward_on_loop(
        self, text: str, context: Sequence[TurnArgument] = (), speaker: str = ""
    ) -> dspy.Prediction:
        return await self._apredict_row(self._build_input(text, context=context, speaker=speaker))

    async def run(self, rows: list[Row], explain: bool, on_result: OnResult) -> None:
        indices, escalation = [], self.escalation
        get_skip_reasons = self._get_skip_reasons_with_lm if escalation.threshold else self._get_skip_reasons
        # `get_skip_reason` reads `bank`, which reloads a store that has changed.
        for index, reason in enumerate(await run_batched(get_skip_reasons, rows)):
            if reason:
                on_result(index, build_label_result(review=reason))
            else:
                indices.append(index)
        with tolerate_outages(self.has_encoder_fallback):
            await self.recognize(
                [rows[index] for index in indices],
                escalation,
                explain,
                lambda position, result: on_result(indices[position], result),
            )

    def _get_skip_reasons(self, rows: list[Row]) -> list[str | None]:
        return list(map(self.get_skip_reason, rows))

    def _get_skip_reasons_with_lm(self, rows: list[Row]) -> list[str | None]:
        return list(map(_get_exclusion_reason, rows))

    def get_skip_reason(self, row: Row) -> str | None:
        """Return the `review` of a row that the encoder cannot label, and None for any other."""
        if reason := _get_exclusion_reason(row):
            return reason
        language = self._detect_foreign_language(row)
        return language and f"{NOT_ENGLISH}: it looks like {language}"

    def encode(self, rows: list[Row]) -> EncodedBatch:
        classifier = self.classifier
        inputs = rows if self.mode.weights_context else [Row(row.text) for row in rows]
        vectors, probabilities = classifier.classify_rows(inputs)
        present = list(classifier.predict_multi_label(vectors)) if self.multi_label else [None] * len(rows)
        settings = self.min_confidence, self.uses_encoder, self.has_encoder_fallback
        return EncodedBatch(rows, vectors, probabilities, present, self.labels, *settings)

    @property
    def labels(self) -> list[str]:
        return self.bank.labels.names

    @property
    def classifier(self) -> Classifier:
        return self.bank.classifier if self.mode.fits_head else self.bank.prior_classifier

    def set_bank(self, bank: Bank) -> None:
        self.bank = bank

    def compute_identity(self) -> str:
        escalation = self.escalation
        prompt_identity = self.get_prompt_identity() if escalation.threshold else None
        if not escalation.threshold and escalation is not NO_LM:
            escalation = replace(escalation, blend=0.1)  # unused, and the value in format 1 progress files
        settings = (self.paper, self.context, self.multi_label, self.min_confidence, astuple(escalation))
        return compute_fingerprint(
            type(self).__name__, self.bank.identity, self.get_hyperparameters(), settings, prompt_identity
        )

    def get_deduplication_key(self, row: Row) -> Row:
        if not (row.labels or row.context or row.conversation or row.reply):
            return row
        context = row.context if self.context is None else row.context[::-1][: self.context][::-1]
        return Row(row.text, (), context, row.speaker, aside=row.aside)

    def get_read_options(self) -> ReadOptions:
        return ReadOptions(context=self.context or 0)

    def create_columns(self, explain: bool) -> LabelColumns:
        return LabelColumns(explain, has_votes="rounds" in self.get_hyperparameters())

    def find_unknown_labels(self, names: list[str]) -> list[str]:
        labels = self.bank.labels
        return [name for name in labels.split_joined_labels(names) if labels.find_index(name) is None]

    def _validate_settings(self) -> None:
        threshold = None if self.threshold == EVERY_ROW else self.threshold
        validate_unit_interval(threshold=threshold, blend=self.blend, min_confidence=self.min_confidence)
        validate_on_lm_error(self.on_lm_error, self.paper)
        validate_prompt(self.prompt, self.paper)
        context = self.context
        if not (context is None or (isinstance(context, int) and 0 <= context <= MAX_CONTEXT_TURNS)):
            raise InputError(
                f"{format_argument('context')} is a number of turns, from 0 to {MAX_CONTEXT_TURNS}, "
                f"but got {context}."
            )

    def __repr__(self) -> str:
        labels = self.labels
        settings = {name: value for name, value in self.get_hyperparameters().items() if name != "retriever"}
        return self._format_repr(
            labels=labels if repr(labels) == reprlib.repr(labels) else len(labels),
            examples=self.bank.total_count,
            space=Path(self.bank.space.name).name,
            **settings,
            lm=None if self.use_lm else "none",
        )


def _get_exclusion_reason(row: Row) -> str | None:
    """Return the `review` of a row that no model may read, and None for any other."""
    return row.aside or (None if row.text.strip() else NO_TEXT)


def build_soft_examples(demos: Demos) -> list[SoftExample]:
    """Return `demos` in a signature's order: the nearest last, next to the text."""
    return [SoftExample(text=demo.text, soft_label=demo.soft_label) for demo in reversed(demos)]
