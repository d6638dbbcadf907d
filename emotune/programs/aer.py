"""AER: augmented example retrieval. The LM votes once with the nearest example, and once per paraphrase."""

import random
from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar

import dspy
import numpy as np

from emotune.core.errors import InputError, format_argument
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.labels import LabelSource
from emotune.core.limits import MAX_ROUNDS
from emotune.core.records import Row, RowSource
from emotune.lm.batching import run_batched
from emotune.lm.client.failures import UNPARSEABLE
from emotune.lm.client.labels import LabelClient, LabelPrediction
from emotune.lm.client.outcome import Outcome, sum_costs
from emotune.lm.embedded.engine import SUFFIX_MESSAGES_OPTION
from emotune.lm.execution import run_sync
from emotune.lm.models import get_default_lm
from emotune.lm.prompts.emotion import ShortTurnPrompt, TurnPrompt
from emotune.programs.escalating_program import Escalate, OnLMError, PromptKind
from emotune.programs.escalation import Escalation
from emotune.programs.lm_selection import LMArgument, resolve_lm
from emotune.programs.modes import DEFAULT_AER, PAPER_AER, AERMode
from emotune.programs.paraphrases import Paraphraser, RowParaphraser, SavedParaphrases
from emotune.programs.recognizer import Recognizer, build_soft_examples
from emotune.programs.results import Demos, EncodedBatch, OnResult
from emotune.programs.voting import combine_predictions, is_majority_final
from emotune.retrievers.bank import Bank, create_reloading_property
from emotune.retrievers.examples import open_bank
from emotune.retrievers.nearest import SemanticRetriever
from emotune.retrievers.stores.store import Store
from emotune.signatures import Paraphrase, RecognizeTurn
from emotune.spaces.heads.context_weighting import DEFAULT_CONTEXT_TURNS
from emotune.spaces.loading import SpaceName

_OTHER_EXAMPLE_COUNT = 3
_ALPHA = 0.2


class AER(Recognizer):
    """Labels each turn of a conversation, given the earlier turns and their speakers.

    Args:
        examples: Labelled turns: a list of dicts, a data frame, a dataset or a file. The default is a
            model-written starter bank.
        labels: A preset's name, a list of names, a mapping from name to description, or a YAML file.
        space: The emotion encoder. The default is `mini`.
        context: The maximum number of earlier turns to read.
        rounds: The number of votes: one with the nearest example, and the others with its paraphrases.
        paraphrase_lm: The LM that writes the paraphrases. The default is `lm`.
        store: A vector store that holds the examples, or is filled with them. It is in the semantic space,
            whatever `space` is.
        lm: A `dspy.LM`, "provider/model", "local" for the embedded LM, or "none" for the encoder alone.
        escalate: "all" sends every row to the LM, and "auto" only those under `threshold`.
        threshold: The encoder confidence under which a row goes to the LM. The default depends on the LM.
        blend: The LM's weight against the encoder's, from 0 to 1. The default depends on the LM.
        paper: If True, run the method as published: a majority vote of the LM decides every row.
        prompt: "full" shows the LM examples and candidates, and "short" only the labels and the text. "auto"
            is short for the embedded LM, unless you change `rounds` or `paraphrase_lm`.
        multi_label: If True, `emotions` has every label that applies.
        min_confidence: A row with a lower confidence gets no label, and is marked for review.
        on_lm_error: If the LM fails, "fail" gives the row an error, and "encoder" keeps the encoder's label.
    """

    tunable = ("context", "rounds", "threshold", "blend", "tuned_for")
    is_baseline: ClassVar[bool] = False  # a baseline always runs in paper mode
    bank: Bank = create_reloading_property("bank")
    mode: AERMode
    short_adapter = ShortTurnPrompt()
    full_prompt_defaults: ClassVar = {"rounds": 5}
    off_list_label: str | None = None  # the vote of an answer that is no label, as in the paper's tables

    def __init__(
        self,
        examples: RowSource | Bank | None = None,
        labels: LabelSource | None = None,
        *,
        space: SpaceName | None = None,
        context: int = DEFAULT_CONTEXT_TURNS,
        rounds: int = 5,
        paraphrase_lm: LMArgument = None,
        store: Store | None = None,
        lm: LMArgument = None,
        escalate: Escalate = "auto",
        threshold: float | None = None,
        blend: float | None = None,
        prompt: PromptKind = "auto",
        paper: bool = False,
        multi_label: bool = False,
        min_confidence: float = 0.0,
        on_lm_error: OnLMError = "fail",
    ) -> None:
        super().__init__(
            dspy.Predict(RecognizeTurn),
            context=context,
            lm=lm,
            escalate=escalate,
            threshold=threshold,
            blend=blend,
            prompt=prompt,
            paper=paper or self.is_baseline,
            multi_label=multi_label,
            min_confidence=min_confidence,
            on_lm_error=on_lm_error,
        )
        self.mode, self.rounds = PAPER_AER if self.paper else DEFAULT_AER, rounds
        self.paraphrase = dspy.Predict(Paraphrase)
        self.paraphrase_lm = None if paraphrase_lm == "none" else resolve_lm(paraphrase_lm)
        if store is not None:
            examples = open_bank(examples, labels, SEMANTIC_MODEL, store=store)
        self.bank = open_bank(examples, labels, space, context=context, default_preset="four")
        self.saved_paraphrases: SavedParaphrases | None = None
        self._validate_settings()

    async def recognize(
        self, rows: list[Row], escalation: Escalation, explain: bool, on_result: OnResult
    ) -> EncodedBatch:
        # Our addition: the encoder decides the rows where it is confident. In paper mode it decides none.
        batch = await run_batched(self.encode, rows)
        batch.candidates = batch.find_top_labels(self.mode.candidate_count)
        escalated, short_indices = await self.select_lm_rows(batch, escalation)

        # 1. The example nearest in meaning is retrieved, with one example each of three other emotions.
        if indices := list(range(len(rows))) if explain else escalated:
            demos = await run_batched(self.retrieve_demos, batch.select_rows(indices))
            batch.demos = dict(zip(indices, demos, strict=True))
        batch.emit_encoder_results(escalated + short_indices, on_result)
        await self.label_with_short_prompt(batch, short_indices, escalation, on_result)
        if not escalated:
            return batch

        client = LabelClient(
            self.predict,
            self.language_model,
            TurnPrompt(),
            batch.label_names,
            extra_instructions=self.label_definitions,
        )
        if client.provider.is_embedded:
            client.config[SUFFIX_MESSAGES_OPTION] = TurnPrompt.suffix_message_count
        paraphraser = self.create_paraphraser()

        async def vote_on_row(index: int) -> dspy.Prediction:
            row, demos, row_paraphraser = rows[index], batch.demos[index], RowParaphraser(paraphraser)
            inputs = {
                "labels": batch.label_names,
                "examples": build_soft_examples(demos),
                "candidates": batch.candidates[index],
                "context": list(map(str, row.context)),
                "speaker": row.speaker,
                "text": row.text,
            }
            outcomes, predictions = [], []
            for round_index in range(self.rounds):
                # 2. After the first round, a paraphrase replaces the nearest example. The others stay fixed.
                if (round_demos := await self.build_round(row, demos, round_index, row_paraphraser)) is None:
                    continue

                # 3. The LM predicts the emotion, through `self.predict`.
                outcome = await client.query(inputs | {"examples": build_soft_examples(round_demos)})
                outcomes.append(outcome)
                if outcome.value:
                    predictions.append(outcome.value)
                elif self.off_list_label and str(outcome.error).endswith(UNPARSEABLE.cause):
                    predictions.append(LabelPrediction(self.off_list_label))
                if self.mode.uses_majority_vote and is_majority_final(
                    predictions, self.rounds - round_index - 1
                ):
                    break

            # 4. The rounds vote.
            winner = combine_predictions(predictions, self.mode.uses_majority_vote) if predictions else None
            if winner:
                batch.votes[index] = dict(Counter(prediction.label for prediction in predictions))
                client.record_trace(inputs, winner.label)
            error = None if winner else outcomes[-1].error
            batch.outcomes[index] = Outcome(winner, error, *sum_costs(outcomes + row_paraphraser.outcomes))
            return batch.build_lm_result(index, escalation)

        await client.map_concurrently(vote_on_row, escalated, on_result)
        return batch

    def retrieve_demos(self, batch: EncodedBatch) -> list[Demos]:
        retriever = SemanticRetriever(self.bank)
        nearest = retriever.search([row.text for row in batch.rows], k=1)
        nearest = self.bank.convert_keys(nearest, retriever.bank)
        labelled_texts = self.bank.get_labelled_texts([key for keys in nearest for key in keys])
        key_groups = []
        for row, keys, probabilities in zip(batch.rows, nearest, batch.probabilities, strict=True):
            nearest_labels = {labelled_texts[key][1] for key in keys if key in labelled_texts}
            ranked_labels = np.argsort(-probabilities, kind="stable").tolist()
            other_labels = [label for label in ranked_labels if label not in nearest_labels]
            if not self.mode.uses_encoder and len(other_labels) <= _OTHER_EXAMPLE_COUNT:
                # The order would otherwise reveal the encoder's ranking.
                other_labels = random.Random(ascii(row.text)).sample(sorted(other_labels), len(other_labels))
            key_groups.append(keys + self.bank.sample_keys(other_labels, row.text)[:_OTHER_EXAMPLE_COUNT])
        return self.bank.build_examples(key_groups, self.classifier, self.mode.soft_label_count, _ALPHA)

    async def build_round(
        self, row: Row, demos: Demos, round_index: int, paraphraser: RowParaphraser
    ) -> Demos | None:
        """Return the examples for round `round_index`, or None if it has no usable paraphrase."""
        if round_index == 0:
            return demos
        text = await paraphraser.get_paraphrase(demos[0], round_index - 1) if demos else None
        return [demos[0].copy(text=text), *demos[1:]] if text else None

    def create_paraphraser(self) -> Paraphraser:
        lm = self.paraphrase.lm or self.get_role_lm("paraphrase", self.paraphrase_lm)
        if lm in (None, "none"):
            lm = self.configured_lm or get_default_lm(self.default_lm_name)
        return Paraphraser(self.paraphrase, lm, self.bank.classifier, self.saved_paraphrases)

    def precompute_paraphrases(self, on_outcomes: Callable[[list[Outcome[str]]], object]) -> None:
        """Paraphrase the whole bank, and call `on_outcomes` with each example's outcomes."""
        run_sync(self.create_paraphraser().paraphrase_bank(self.bank, self.rounds - 1, on_outcomes))

    @property
    def uses_encoder(self) -> bool:
        return self.mode.uses_encoder

    @property
    def has_default_full_prompt(self) -> bool:
        has_other_lm = self.paraphrase_lm is not None and self.paraphrase_lm.model != self.lm_name
        return super().has_default_full_prompt and not has_other_lm

    def get_prompt_identity(self) -> tuple[Any, ...]:
        return *super().get_prompt_identity(), self.create_paraphraser().identity

    def get_hyperparameters(self) -> dict[str, Any]:
        return {"rounds": self.rounds} | ({"off_list": self.off_list_label} if self.off_list_label else {})

    def _validate_settings(self) -> None:
        super()._validate_settings()
        if not (isinstance(self.rounds, int) and 1 <= self.rounds <= MAX_ROUNDS):
            raise InputError(f"rounds is a whole number from 1 to {MAX_ROUNDS}, but got {self.rounds}.")
        if self.uses_encoder:
            self.bank.validate_label_meanings(self.mode.fits_head)
        elif self.multi_label:
            raise InputError(
                f"A vote gives one label a turn. Drop {format_argument('multi_label')}, or leave paper mode."
            )
