"""The papers' baselines: E-ICL and AER in paper mode, with their steps turned off."""

import random

from emotune.core.labels import LabelSource
from emotune.core.records import Row, RowSource
from emotune.programs.aer import AER
from emotune.programs.eicl import EICL
from emotune.programs.lm_selection import LMArgument
from emotune.programs.paraphrases import RowParaphraser
from emotune.programs.results import Demos, EncodedBatch
from emotune.retrievers.bank import Bank
from emotune.retrievers.nearest import EmotionRetriever, Retriever, SemanticRetriever


def zero_shot(
    examples: RowSource | Bank | None = None,
    labels: LabelSource | None = None,
    *,
    lm: LMArgument = None,
    context: int | None = None,
    min_confidence: float = 0.0,
) -> EICL:
    """Create the baseline in which the LM sees only the labels and the text.

    Args:
        examples: Labelled texts, of which only the labels are used.
        labels: The labels, as for `EICL`.
        lm: A `dspy.LM` or "provider/model".
        context: The maximum number of earlier turns to read.
        min_confidence: A row with a lower confidence gets no label, and is marked for review.
    """
    return _create_baseline(EmotionRetriever(examples, k=0, labels=labels), lm, context, min_confidence)


def semantic_icl(
    examples: RowSource | Bank | None = None,
    labels: LabelSource | None = None,
    k: int = 5,
    *,
    lm: LMArgument = None,
    context: int | None = None,
    min_confidence: float = 0.0,
) -> EICL:
    """Create the baseline in which the LM also sees the examples that are nearest in meaning.

    Args:
        examples: Labelled texts, as for `EICL`.
        labels: The labels, as for `EICL`.
        k: The number of examples in the prompt.
        lm: A `dspy.LM` or "provider/model".
        context: The maximum number of earlier turns to read.
        min_confidence: A row with a lower confidence gets no label, and is marked for review.
    """
    return _create_baseline(SemanticRetriever(examples, k=k, labels=labels), lm, context, min_confidence)


def _create_baseline(
    retriever: Retriever, lm: LMArgument, context: int | None, min_confidence: float
) -> EICL:
    return EICL(
        retriever=retriever,
        space=retriever.bank.space,
        k1=0,
        k3=0,
        paper=True,
        lm=lm,
        context=context,
        min_confidence=min_confidence,
    )


class ZeroShotTurns(AER):
    """The baseline in which the LM sees only the labels, the earlier turns and the turn.

    Args:
        examples: Labelled turns, of which only the labels are used.
        labels: The labels. This and the other arguments are those of `AER`, with `paper` always True.
    """

    is_baseline = True

    def retrieve_demos(self, batch: EncodedBatch) -> list[Demos]:
        return [[] for _ in batch.rows]


class RandomExamples(AER):
    """The baseline in which the LM sees one random example of each label, an original or a paraphrase.

    Args:
        examples: Labelled turns.
        labels: The labels. This and the other arguments are those of `AER`, with `paper` always True.
        rounds: The number of wordings of each example, the original included. The LM is asked once.
    """

    is_baseline = True

    def retrieve_demos(self, batch: EncodedBatch) -> list[Demos]:
        key_groups = [self.bank.sample_keys(range(len(self.labels)), row.text) for row in batch.rows]
        return self.bank.build_examples(key_groups, self.classifier, k1=0, alpha=0)

    async def build_round(
        self, row: Row, demos: Demos, round_index: int, paraphraser: RowParaphraser
    ) -> Demos | None:
        if round_index:
            return None
        rng, sampled_demos = random.Random(ascii(row.text)), []
        for demo in demos:
            wording_index = rng.randrange(self.rounds)
            text = await paraphraser.get_paraphrase(demo, wording_index - 1) if wording_index else None
            sampled_demos.append(demo.copy(text=text or demo.text))
        return rng.sample(sampled_demos, len(sampled_demos))
