"""The drafter for the embedded LM, which is too small to follow instructions and needs steering."""

import re
from typing import Any

import numpy as np

from emotune.lm.client.outcome import Outcome
from emotune.lm.client.text import Completion, TextClient
from emotune.lm.embedded.steering import STEERING_OPTION, Steering
from emotune.lm.execution import run_blocking
from emotune.lm.prompts.adapter import collapse_whitespace
from emotune.programs.replies import voice
from emotune.programs.replies.cases import ReplyCase
from emotune.programs.replies.drafter import Drafter
from emotune.programs.replies.facts import embed_texts, load_facts
from emotune.programs.replies.length import LengthLimit, find_sentence_ends
from emotune.safety.drafts import fault_in
from emotune.safety.masking import mask_example
from emotune.safety.words import split_sentences
from emotune.signatures.reply import ReplyExample

_TEMPERATURES = (0.2, 0.6, 0.8, 0.9, 1.0)
_ON_TOPIC_ATTEMPTS = 2  # after these, any safe draft is accepted
_MIN_TOPIC_SIMILARITY = 0.3  # the cosine between a draft and its message
_KEYWORD_COUNT, _KEYWORD_BIAS = 4, 2.5
_MAX_EXAMPLE_WORDS = 10  # of an example's message, since processing the prompt takes most of the time
_MAX_TOKENS = 48
_BRIEF_WORD_LIMIT = 20  # under this limit, an opening need not name the problem
_MIN_HAPPY_WEIGHT = 0.7
_RESERVATION = re.compile(r"(?i)\b(?:but|however|though|please)\b|\?")
_HANDLES = re.compile(r"(?<!\w)\.?@\w+ ?")
_SENTENCE = r"(?:\S+ ){3,}?\S*?(?:\?|[.!](?= ))"


class GuidedDrafter(Drafter):
    """If `is_steered` is False, generation is only stopped at the end of a sentence."""

    concurrency_factor = 3  # a decoding step reads all the weights, however many drafts are in its batch

    def __init__(
        self, client: TextClient, guidelines: str, length: LengthLimit, seed: int, is_steered: bool
    ) -> None:
        super().__init__(client, guidelines, length)
        self.seed, self.is_steered, self._facts = seed, is_steered, load_facts(guidelines)

    def adapt_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        message = _HANDLES.sub("", inputs["message"]).strip() or inputs["message"]
        return inputs | {"message": message, "examples": list(map(self._shorten_example, inputs["examples"]))}

    async def run_attempts(
        self, case: ReplyCase, inputs: dict[str, Any], outcomes: list[Outcome[Completion]]
    ) -> tuple[str, str | None]:
        """Cut each draft before its first faulty sentence, and return the most relevant remainder."""
        [topic] = await run_blocking(embed_texts, [case.subject])
        keywords = await run_blocking(_rank_keywords, case.subject, topic) if self.is_steered else []
        best_draft, best_score, fault = "", -np.inf, None
        for attempt, temperature in enumerate(_TEMPERATURES):
            options = {
                "temperature": temperature,
                "seed": self.seed * len(_TEMPERATURES) + attempt,
                "max_tokens": _MAX_TOKENS,
                "stop": ["\n"],
                STEERING_OPTION: self._build_steering(case, keywords, attempt)._asdict(),
            }
            outcomes.append(outcome := await self.client.query(inputs, **options))
            if outcome.value is None:
                return "", None
            draft, fault = self._extract_safe_prefix(self.extract_draft(outcome.value), case)
            if draft:
                [vector] = await run_blocking(embed_texts, [draft])
                if (score := vector @ topic - 0.3 * bool(fault)) > best_score:
                    best_draft, best_score = draft, score
            is_relevant = not self.is_steered or best_score >= _MIN_TOPIC_SIMILARITY
            if best_draft and (is_relevant or attempt + 1 >= _ON_TOPIC_ATTEMPTS):
                break
        return self._insert_fact(best_draft, topic, case), fault

    def _build_steering(self, case: ReplyCase, keywords: list[str], attempt: int) -> Steering:
        # With no subject for an offer of help, a second sentence would go off topic.
        lacks_subject = (
            case.style == "informational" and self.is_steered and len(voice.select_subjects(keywords)) < 4
        )
        stop_pattern = _SENTENCE if self.length.is_opening or lacks_subject else f"{_SENTENCE} {_SENTENCE}"
        if not self.is_steered:
            return Steering(until=stop_pattern, favoured=[])  # a request option takes lists, and no tuples
        replies = [demo.reply for demo in case.demos if case.has_team_examples]
        is_happy = case.emotions.get("happy", 0) >= _MIN_HAPPY_WEIGHT and not _RESERVATION.search(
            case.row.text
        )
        is_brief = self.length.max_words < _BRIEF_WORD_LIMIT
        banned_pattern = voice.build_banned_pattern(
            case.style,
            replies,
            keywords,
            is_happy=is_happy,
            requires_team_opening=not attempt,
            is_brief=is_brief,
        )
        bias = 0.0 if is_brief and attempt else _KEYWORD_BIAS
        return Steering(banned_pattern, stop_pattern, keywords[:_KEYWORD_COUNT], bias)

    def _extract_safe_prefix(self, draft: str, case: ReplyCase) -> tuple[str, str | None]:
        prefix = ""
        for end in find_sentence_ends(draft) or [0]:
            if fault := self.find_fault(draft[:end], case) or voice.find_flaw(draft[:end], case.subject):
                return (prefix if len(prefix.split()) > 3 else ""), fault
            prefix = draft[:end]
        return prefix, None

    def _insert_fact(self, draft: str, topic: np.ndarray, case: ReplyCase) -> str:
        """Insert the guidelines' nearest fact at the start of `draft`, or after its acknowledgement."""
        if not draft or self.length.is_opening or not (fact := self._facts.find_nearest_fact(topic)):
            return draft
        offset = 0 if case.style == "informational" else [*find_sentence_ends(draft), len(draft)][0]
        extended = self.length.truncate_draft(f"{draft[:offset]} {fact} {draft[offset:].lstrip()}")
        return extended if fact in extended and not self.find_fault(extended, case) else draft

    def _shorten_example(self, example: ReplyExample) -> ReplyExample:
        """Also drop the sentences that would be rejected in a draft, since the LM would imitate them."""
        opening, *rest = split_sentences(collapse_whitespace(example.reply)) or [""]
        safe_sentences = [sentence for sentence in rest[:5] if not fault_in(sentence, message=sentence)]
        reply = " ".join([opening, *([] if self.length.is_opening else safe_sentences[:1])])
        return ReplyExample(message=" ".join(example.message.split()[:_MAX_EXAMPLE_WORDS]), reply=reply)


def _rank_keywords(message: str, topic: np.ndarray) -> list[str]:
    """Return the words of `message`, in descending order of similarity to `topic`."""
    masked_message, _ = mask_example(message[:2000], "")
    words = list(dict.fromkeys(re.findall(r"(?<![\w\['])[^\W\d_]{3,}(?![\w'])", masked_message)))[:60]
    return [words[index] for index in np.argsort(-embed_texts(words) @ topic)]
