"""What `paper=True` changes in each program. A constructor selects one of these, and the method reads it."""

from dataclasses import dataclass

from emotune.lm.prompts.emotion import EmotionPrompt, PaperPrompt


@dataclass(frozen=True, kw_only=True)
class RecognizerMode:
    fits_head: bool  # to the examples; otherwise the space's own heads are matched to the labels by name
    weights_context: bool  # earlier turns affect the encoder's probabilities
    detects_foreign_text: bool  # which the LM decides alone, or a person if there is no LM
    defines_labels: bool  # the prompt has their descriptions and synonyms


@dataclass(frozen=True, kw_only=True)
class EICLMode(RecognizerMode):
    default_space: str | None  # None stands for the store's space, or else mini
    adapter: type[EmotionPrompt]


@dataclass(frozen=True, kw_only=True)
class AERMode(RecognizerMode):
    uses_encoder: bool
    soft_label_count: int
    candidate_count: int
    uses_majority_vote: bool  # otherwise the rounds' scores are averaged


@dataclass(frozen=True, kw_only=True)
class ReplyMode:
    reads_emotions: bool
    adds_guidance: bool  # our advice on the opening, and the embedded LM's coaching and steering
    uses_encoder_styles: bool  # for the embedded LM, and where an LM call fails
    fixed_length: tuple[int, int] | None  # the mean and maximum words of one sentence, instead of the pool's


_DEFAULT = {"fits_head": True, "weights_context": True, "detects_foreign_text": True, "defines_labels": True}
_PAPER = dict.fromkeys(_DEFAULT, False)

DEFAULT_EICL = EICLMode(**_DEFAULT, default_space=None, adapter=EmotionPrompt)
PAPER_EICL = EICLMode(**_PAPER, default_space="roberta", adapter=PaperPrompt)

DEFAULT_AER = AERMode(
    **_DEFAULT, uses_encoder=True, soft_label_count=3, candidate_count=2, uses_majority_vote=False
)
PAPER_AER = AERMode(
    **_PAPER, uses_encoder=False, soft_label_count=0, candidate_count=0, uses_majority_vote=True
)

DEFAULT_REPLY = ReplyMode(
    reads_emotions=True, adds_guidance=True, uses_encoder_styles=True, fixed_length=None
)
PAPER_REPLY = ReplyMode(
    reads_emotions=False, adds_guidance=False, uses_encoder_styles=False, fixed_length=(11, 37)
)
