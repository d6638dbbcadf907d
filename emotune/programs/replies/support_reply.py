"""Support-style example selection: drafts a reply from similar messages whose replies have one style."""

from collections.abc import Sequence
from typing import Any, Literal

import dspy

from emotune.core.errors import InputError, format_argument, format_assignment
from emotune.core.limits import DEFAULT_REPLY_TURNS
from emotune.core.records import Row, RowSource
from emotune.core.storage import compute_fingerprint
from emotune.data.options import ReadOptions
from emotune.lm.client.text import TextClient
from emotune.lm.execution import run_blocking, run_sync
from emotune.lm.prompts.inputs import MAX_TEXT_CHARACTERS, sanitize_prompt_text
from emotune.lm.prompts.reply import DialoguePrompt, ReplyPrompt
from emotune.lm.providers.lm_properties import get_lm_identity, is_embedded
from emotune.programs.columns import ReplyColumns
from emotune.programs.escalation import SMALL_LM_NAME
from emotune.programs.lm_selection import LMArgument, resolve_lm
from emotune.programs.modes import DEFAULT_REPLY, PAPER_REPLY
from emotune.programs.program import Program
from emotune.programs.recognizer import TurnArgument
from emotune.programs.replies.cases import ReplyCase, find_skip_reasons
from emotune.programs.replies.drafter import Drafter
from emotune.programs.replies.guided import GuidedDrafter
from emotune.programs.replies.length import LengthLimit
from emotune.programs.replies.styles import StyleLabeller, select_style
from emotune.programs.results import OnResult, build_reply_result
from emotune.retrievers.pool import Pool, Styles
from emotune.retrievers.reply_features import predict_emotion_soft_labels
from emotune.retrievers.stores.store import Store
from emotune.retrievers.style import STYLE_CHOICES, StyleRetriever
from emotune.signatures.reply import DraftReply, ReplyExample

MIN_WORD_LIMIT = 8
_ADVICE_BY_STYLE = {
    "emotional": "Open by acknowledging their feelings about it.",
    "informational": "Open with a question or information about it.",
}


class SupportReply(Program):
    """Drafts replies to customers' messages, in the voice of past replies.

    Args:
        examples: Past messages with their replies, or conversations. The default is a model-written pool.
        style: The kind of support in the examples that the LM sees. "auto" selects it by the emotion.
        shots: The number of examples in the prompt.
        guidelines: The text of the team's tone and facts. Only this can authorize a promise in a draft.
        opening: If True, draft only the opening sentence.
        max_words: The maximum length of a draft. The default comes from the examples.
        lm: A `dspy.LM` or "provider/model".
        style_lm: The LM that labels the examples' styles. The default is `lm`.
        seed: The embedded LM's sampling seed.
        paper: If True, run the method as published: one sentence, with no emotions or advice in the prompt.
        store: A vector store that holds the examples, or is filled with them.
    """

    tunable = ("style", "shots")
    lm_role = "reply"

    def __init__(
        self,
        examples: RowSource | None = None,
        *,
        style: Literal["auto", "emotional", "informational", "all"] = "auto",
        shots: int = 3,
        guidelines: str = "",
        opening: bool = False,
        max_words: int | None = None,
        lm: LMArgument = None,
        style_lm: LMArgument = None,
        seed: int = 0,
        paper: bool = False,
        store: Store | None = None,
    ) -> None:
        if "none" in (lm, style_lm):
            raise InputError(
                f"Drafts are written by an LM. Drop `{format_assignment('lm', 'none')}`, or name an LM."
            )
        if store is not None and style_lm is not None:
            raise InputError("A store's replies got their styles when they were added. Drop the style LM.")
        super().__init__(dspy.Predict(DraftReply), lm, paper)
        self.mode = PAPER_REPLY if paper else DEFAULT_REPLY
        self.style, self.shots, self.guidelines = style, shots, guidelines or ""
        self.opening, self.max_words, self.seed = opening, max_words, seed
        self._validate_settings()
        self.retriever = StyleRetriever(examples, store=store)
        self.labeller, self.style_lm = StyleLabeller(self.mode.uses_encoder_styles), resolve_lm(style_lm)

    def forward(self, message: str, context: Sequence[TurnArgument] = ()) -> dspy.Prediction:
        """Draft one reply.

        Args:
            message: The customer's message.
            context: The earlier turns, oldest first: texts, `(speaker, text)` pairs or dicts.
        """
        return self.predict_many([self._build_input(message, context=context)])[0]

    async def _aforward_on_loop(self, message: str, context: Sequence[TurnArgument] = ()) -> dspy.Prediction:
        return await self._apredict_row(self._build_input(message, context=context))

    async def run(self, rows: list[Row], explain: bool, on_result: OnResult) -> None:
        self._validate_settings()
        skip_reasons = await run_blocking(find_skip_reasons, rows)
        for index, reason in skip_reasons.items():
            on_result(index, build_reply_result(review=reason))
        if not (indices := [index for index in range(len(rows)) if index not in skip_reasons]):
            return

        # 1 and 2. The examples' styles are identified, and each message gets the most similar of one style.
        cases = dict(
            zip(indices, await self.select_examples([rows[index] for index in indices]), strict=True)
        )

        # 3. The LM generates the reply, through `self.predict`. The drafter retries a draft that is unsafe.
        drafter = self.create_drafter()

        async def draft_reply(index: int) -> dspy.Prediction:
            case = cases[index]
            fields = await drafter.draft_reply(case, self.build_inputs(case))
            return build_reply_result(style=case.style, emotions=case.emotions, demos=case.demos, **fields)

        await drafter.client.map_concurrently(draft_reply, indices, on_result, drafter.concurrency_factor)

    async def select_examples(self, rows: list[Row]) -> list[ReplyCase]:
        # Our addition: the customer's emotions go into the prompt, and select the style.
        emotions: list[dict[str, float]] = [{} for _ in rows]
        if self.mode.reads_emotions:
            emotions = await run_blocking(predict_emotion_soft_labels, [row.text for row in rows])
        row_styles = [select_style(weights) if self.style == "auto" else self.style for weights in emotions]

        # 1. An LM labels each example reply's opening sentence as emotional or informational support.
        pool = await self._load_pool()
        needs_styles = self.shots and set(row_styles) - {"all"}
        styles = await self._label_styles() if needs_styles else pool.explicit_styles

        # 2. The `shots` most similar messages are retrieved, among those whose replies have the row's style.
        def retrieve_cases() -> list[ReplyCase]:
            nearest = self.retriever.search(rows, row_styles, self.shots, styles)
            demos = self.retriever.build_examples(nearest, styles)
            pairs = [[(e.row.text, e.row.reply) for e in pool.get_entries(keys, styles)] for keys in nearest]
            columns = zip(rows, row_styles, emotions, demos, pairs, strict=True)
            return [ReplyCase(*fields, has_team_examples=not pool.is_starter) for fields in columns]

        return await run_blocking(retrieve_cases)

    def build_inputs(self, case: ReplyCase) -> dict[str, Any]:
        """Return the input fields of `DraftReply`."""
        return {
            "guidelines": self.guidelines,
            "length": str(self.length),
            "examples": [
                ReplyExample(
                    message=sanitize_prompt_text(demo.text, MAX_TEXT_CHARACTERS),
                    reply=sanitize_prompt_text(demo.reply, MAX_TEXT_CHARACTERS),
                )
                for demo in reversed(case.demos)
            ],
            "context": case.context,
            "emotions": case.emotions,
            "advice": _ADVICE_BY_STYLE.get(case.style, "") if self.mode.adds_guidance else "",
            "message": case.row.text,
        }

    def create_drafter(self) -> Drafter:
        if not is_embedded(lm := self.language_model):
            return Drafter(TextClient(self.predict, lm, ReplyPrompt()), self.guidelines, self.length)
        client = TextClient(self.predict, lm, DialoguePrompt(self.mode.adds_guidance))
        return GuidedDrafter(client, self.guidelines, self.length, self.seed, self.mode.adds_guidance)

    @property
    def styles(self) -> Styles:
        """The style of each of the pool's replies. The first access labels them."""
        return run_sync(self._label_styles())

    @property
    def cached_styles(self) -> Styles:
        """`styles` without labelling: None where neither the examples nor an earlier access gave one."""
        return self.labeller.get_cached_styles(self.retriever.pool)

    @property
    def length(self) -> LengthLimit:
        if self.mode.fixed_length:
            return LengthLimit(*self.mode.fixed_length, is_opening=True)
        return LengthLimit.from_pool(self.retriever.pool, self.opening, self.max_words)

    @property
    def default_lm_name(self) -> str:
        return SMALL_LM_NAME

    def get_read_options(self) -> ReadOptions:
        return ReadOptions(replies="open", context=DEFAULT_REPLY_TURNS)

    def get_deduplication_key(self, row: Row) -> Row:
        return Row(row.text, (), row.context, conversation=row.conversation, aside=row.aside)

    def create_columns(self, explain: bool) -> ReplyColumns:
        return ReplyColumns(explain)

    def compute_identity(self) -> str:
        settings = self.style, self.shots, self.guidelines, str(self.length), self.seed, self.paper
        style_lm = self._get_style_lm()
        lms = self.get_prompt_identity(), style_lm and get_lm_identity(style_lm)
        return compute_fingerprint(type(self).__name__, self.retriever.pool.identity, settings, lms)

    async def _label_styles(self) -> Styles:
        return await self.labeller.label_pool(
            await self._load_pool(), self._get_style_lm() or self.language_model
        )

    async def _load_pool(self) -> Pool:
        """Return the pool, which is reloaded if its store has changed."""
        return await run_blocking(lambda: self.retriever.pool)

    def _get_style_lm(self) -> dspy.BaseLM | None:
        """Return the style role's LM, or None if the LM of `predict` has that role too."""
        lm = self.get_role_lm("style", self.style_lm)
        return lm if lm is self.style_lm or lm not in ("none", self.configured_lm) else None

    def _validate_settings(self) -> None:
        if self.style not in ("auto", *STYLE_CHOICES):
            raise InputError(f"style is auto, {', '.join(STYLE_CHOICES)}, but got {self.style!r}.")
        for name, value, minimum in (
            ("shots", self.shots, 0),
            ("seed", self.seed, 0),
            ("max_words", MIN_WORD_LIMIT if self.max_words is None else self.max_words, MIN_WORD_LIMIT),
        ):
            if not isinstance(value, int) or value < minimum:
                raise InputError(
                    f"{format_argument(name)} is a whole number from {minimum} up, but got {value!r}."
                )
        if self.mode.fixed_length and self.max_words:
            raise InputError(
                f"Paper mode asks for {self.mode.fixed_length[1]} words at most. "
                f"Drop {format_argument('max_words')}, or leave paper mode."
            )
        if not isinstance(self.guidelines, str):
            raise InputError("guidelines takes the text itself, such as Path(...).read_text().")

    def __repr__(self) -> str:
        return self._format_repr(examples=self.retriever.pool.total_count, style=self.style, shots=self.shots)
