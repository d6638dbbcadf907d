"""E-ICL: in-context learning with soft-labelled, emotion-similar examples and a set of candidate labels."""

import copy
from typing import Any, ClassVar

import dspy

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import LabelSource
from emotune.core.records import Row, RowSource
from emotune.lm.batching import run_batched
from emotune.lm.client.labels import LabelClient
from emotune.lm.prompts.emotion import ShortPrompt
from emotune.programs.escalating_program import Escalate, OnLMError, PromptKind
from emotune.programs.escalation import Escalation
from emotune.programs.lm_selection import LMArgument
from emotune.programs.modes import DEFAULT_EICL, PAPER_EICL, EICLMode
from emotune.programs.recognizer import Recognizer, build_soft_examples
from emotune.programs.results import Demos, EncodedBatch, OnResult
from emotune.programs.validation import validate_unit_interval
from emotune.retrievers.bank import Bank, create_reloading_property
from emotune.retrievers.examples import open_bank
from emotune.retrievers.nearest import EmotionRetriever, Retriever
from emotune.retrievers.stores.store import Store
from emotune.signatures import RecognizeEmotion
from emotune.spaces.loading import SpaceName, load_space


class EICL(Recognizer):
    """Labels texts with the labels of `examples`, or those named in `labels`, or else GoEmotions' 28.

    Args:
        examples: Labelled texts: a list of dicts, a data frame, a dataset or a file. The default is a
            model-written starter bank.
        labels: A preset's name, a list of names, a mapping from name to description, or a YAML file.
        space: The emotion encoder. The default is the store's, or else `mini`; in paper mode, `roberta`.
        retriever: Supplies the examples, the labels and the defaults of `k1`, `k2` and `alpha`. A
            `SemanticRetriever` turns emotion-similar retrieval off.
        k1: The number of predicted labels in an example's soft label (default 5). 0 turns soft labels off.
        k2: The number of examples in the prompt (default 5).
        k3: The number of candidate labels in the prompt. 0 turns candidates off.
        alpha: The weight of the predicted labels in a soft label (default 0.2).
        paper: If True, run the method as published: the LM decides every row, and nothing is fitted.
        store: A vector store that holds the examples, or is filled with them.
        context: The maximum number of earlier turns to read. The default is all that a row has.
        lm: A `dspy.LM`, "provider/model", "local" for the embedded LM, or "none" for the encoder alone.
        escalate: "all" sends every row to the LM, and "auto" only those under `threshold`.
        threshold: The encoder confidence under which a row goes to the LM. The default depends on the LM.
        blend: The LM's weight against the encoder's, from 0 to 1. The default depends on the LM.
        prompt: "full" shows the LM examples and candidates, and "short" only the labels and the text. "auto"
            is short for the embedded LM, unless you change `k1`, `k2`, `k3`, `alpha` or the retriever.
        multi_label: If True, `emotions` has every label that applies.
        min_confidence: A row with a lower confidence gets no label, and is marked for review.
        on_lm_error: If the LM fails, "fail" gives the row an error, and "encoder" keeps the encoder's label.
    """

    tunable = ("k1", "k2", "k3", "alpha", "threshold", "blend", "tuned_for")
    bank: Bank = create_reloading_property("bank")
    mode: EICLMode
    short_adapter = ShortPrompt()
    full_prompt_defaults: ClassVar = {"k1": 5, "k2": 5, "k3": 2, "alpha": 0.2}

    def __init__(
        self,
        examples: RowSource | Bank | None = None,
        labels: LabelSource | None = None,
        *,
        space: SpaceName | None = None,
        retriever: Retriever | None = None,
        k1: int | None = None,
        k2: int | None = None,
        k3: int = 2,
        alpha: float | None = None,
        paper: bool = False,
        store: Store | None = None,
        context: int | None = None,
        lm: LMArgument = None,
        escalate: Escalate = "auto",
        threshold: float | None = None,
        blend: float | None = None,
        prompt: PromptKind = "auto",
        multi_label: bool = False,
        min_confidence: float = 0.0,
        on_lm_error: OnLMError = "fail",
    ) -> None:
        super().__init__(
            dspy.Predict(RecognizeEmotion),
            context=context,
            lm=lm,
            escalate=escalate,
            threshold=threshold,
            blend=blend,
            prompt=prompt,
            paper=paper,
            multi_label=multi_label,
            min_confidence=min_confidence,
            on_lm_error=on_lm_error,
        )
        self.mode = PAPER_EICL if paper else DEFAULT_EICL
        if retriever is None:
            bank = open_bank(examples, labels, space or self.mode.default_space, context or 0, store=store)
            retriever = EmotionRetriever(bank, bank.space)
        elif not isinstance(retriever, Retriever) or any(v is not None for v in (examples, labels, store)):
            raise InputError(
                "retriever takes one of emotune's retrievers. Give examples, labels or a store to it alone."
            )
        if space is None and isinstance(retriever, EmotionRetriever):
            space = retriever.bank.space
        self.retriever = retriever
        self.bank = retriever.bank.convert_to_space(load_space(space or self.mode.default_space or "mini"))
        self.k1 = retriever.k1 if k1 is None else k1
        self.k2 = retriever.k if k2 is None else k2
        self.k3 = k3
        self.alpha = retriever.alpha if alpha is None else alpha
        self._validate_settings()

    async def recognize(
        self, rows: list[Row], escalation: Escalation, explain: bool, on_result: OnResult
    ) -> EncodedBatch:
        # 1. The auxiliary emotion model gives each text a vector and a probability for each label.
        batch = await run_batched(self.encode, rows)
        # In paper mode, every row is escalated to the full prompt.
        escalated, short_indices = await self.select_lm_rows(batch, escalation)

        # 2. The `k2` most emotion-similar examples are retrieved, each with a dynamic soft label.
        if indices := list(range(len(rows))) if explain else escalated:
            demos = await run_batched(self.retrieve_demos, batch.select_rows(indices))
            batch.demos = dict(zip(indices, demos, strict=True))

        # 3. Exclusionary prediction: the top `k3` labels are the candidates, and the others remain legal.
        batch.candidates = batch.find_top_labels(self.k3)
        batch.emit_encoder_results(escalated + short_indices, on_result)
        await self.label_with_short_prompt(batch, short_indices, escalation, on_result)
        if not escalated:
            return batch

        # 4. The LM predicts the emotion, through `self.predict`.
        client = LabelClient(
            self.predict,
            self.language_model,
            self.mode.adapter(),
            batch.label_names,
            extra_instructions=self.label_definitions,
        )

        async def predict_emotion(index: int) -> dspy.Prediction:
            inputs = {
                "labels": batch.label_names,
                "examples": build_soft_examples(batch.demos[index]),
                "candidates": batch.candidates[index],
                "context": list(map(str, rows[index].context)),
                "text": rows[index].text,
            }
            batch.outcomes[index] = outcome = await client.query(inputs)
            if outcome.value:
                client.record_trace(inputs, outcome.value.label)
            return batch.build_lm_result(index, escalation)

        await client.map_concurrently(predict_emotion, escalated, on_result)
        return batch

    def retrieve_demos(self, batch: EncodedBatch) -> list[Demos]:
        """Return each row's nearest examples. retrievers/soft_labels.py has the soft label's equation."""
        vectors = batch.vectors if self.retriever.bank is self.bank else None
        nearest = self.retriever.search([row.text for row in batch.rows], self.k2, vectors)
        nearest = self.bank.convert_keys(nearest, self.retriever.bank)
        return self.bank.build_examples(nearest, self.classifier, self.k1, self.alpha)

    @property
    def uses_encoder(self) -> bool:
        return self.mode.fits_head or bool(self.k1 or self.k3)

    @property
    def has_default_full_prompt(self) -> bool:
        return super().has_default_full_prompt and isinstance(self.retriever, EmotionRetriever)

    def get_hyperparameters(self) -> dict[str, Any]:
        retriever = (type(self.retriever).__name__, self.retriever.bank.identity)
        return {"k1": self.k1, "k2": self.k2, "k3": self.k3, "alpha": self.alpha, "retriever": retriever}

    def set_bank(self, bank: Bank) -> None:
        self.retriever = copy.copy(self.retriever)
        self.bank, self.retriever.bank = bank, bank.convert_to_space(self.retriever.bank.space)

    def _validate_settings(self) -> None:
        super()._validate_settings()
        validate_unit_interval(alpha=self.alpha)
        if not all(isinstance(k, int) and k >= 0 for k in (self.k1, self.k2, self.k3)):
            raise InputError(
                f"k1, k2 and k3 are whole numbers from 0 up, but got {self.k1}, {self.k2} and {self.k3}."
            )
        if self.uses_encoder:
            self.bank.validate_label_meanings(self.mode.fits_head)
        elif self.multi_label:
            raise InputError(
                f"The baselines give one label a text. Drop {format_argument('multi_label')}, or use E-ICL."
            )
