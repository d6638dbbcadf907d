"""AER's paraphrases. Each is generated when a row first needs it, and then cached."""

import re
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import dspy

from emotune.core.storage import compute_fingerprint
from emotune.lm.client.outcome import Outcome
from emotune.lm.client.response_cache import get_response_cache
from emotune.lm.client.text import TextClient
from emotune.lm.embedded.engine import SUFFIX_MESSAGES_OPTION
from emotune.lm.execution import acquire_lock, run_blocking
from emotune.lm.prompts.paraphrase import ParaphrasePrompt
from emotune.lm.providers.lm_properties import get_lm_identity
from emotune.retrievers.bank import Bank
from emotune.retrievers.example_caches import ParaphraseKey, open_paraphrase_cache
from emotune.spaces.heads.classifier import Classifier

_TEMPERATURE = 0.8
_PREFIX_OR_QUOTE = re.compile(r'\A(?:(?:Reword(?:ed)?|Paraphrase): *)?["“]?|["”]\Z', re.IGNORECASE)


@dataclass(frozen=True)
class SavedParaphrases:
    """A saved program's paraphrases. They apply to any LM, until an optimizer changes the prompt."""

    prompt_fingerprint: str
    texts: dict[ParaphraseKey, str]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # optimizers copy programs many times


class Paraphraser:
    """Generates and caches paraphrases. `classifier` checks that a paraphrase has the same emotion."""

    def __init__(
        self,
        predict: dspy.Predict,
        lm: dspy.BaseLM,
        classifier: Classifier,
        saved: SavedParaphrases | None = None,
    ) -> None:
        self.client = TextClient(predict, lm, ParaphrasePrompt(), is_auxiliary=True)
        self.identity = get_lm_identity(lm), predict.signature.instructions, self.client.demos
        demo_texts = [demo["paraphrase"] for demo in predict.demos if demo.get("paraphrase")]
        self.prompt_fingerprint = compute_fingerprint(predict.signature.instructions, demo_texts)
        self._classifier = classifier
        self._cache = open_paraphrase_cache(lm.model, self.identity)
        self._saved = saved.texts if saved and saved.prompt_fingerprint == self.prompt_fingerprint else {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def get_existing_texts(self, keys: list[ParaphraseKey]) -> dict[ParaphraseKey, str]:
        cached_texts = self._cache.get_many(key for key in keys if key not in self._saved)
        return {key: self._saved[key] for key in keys if key in self._saved} | cached_texts

    async def get_or_generate(self, key: ParaphraseKey) -> Outcome[str]:
        if key in self._saved:
            return Outcome(self._saved[key])
        if (response_cache := get_response_cache()) is None:
            return await self._generate_if_uncached(key)

        async def generate_without_text() -> Outcome[Any]:
            outcome: Outcome[Any] = await self._generate_if_uncached(key)
            return replace(outcome, value=None if outcome.value is None else ())

        # A tuner's budget counts a paraphrase once, across resumes too, and no configuration's cost has it.
        cache_key = compute_fingerprint(self.identity, key)
        charged = await response_cache.get_or_query(
            cache_key, generate_without_text, tuple, is_persistent=True
        )
        if charged.error:
            return Outcome(None, charged.error)
        return Outcome((await self._generate_if_uncached(key)).value)

    async def paraphrase_bank(
        self, bank: Bank, count: int, on_outcomes: Callable[[list[Outcome[str]]], object]
    ) -> None:
        """Generate `count` paraphrases of each example in `bank`."""

        async def paraphrase_example(example: dspy.Example) -> list[Outcome[str]]:
            paraphraser = RowParaphraser(self)
            for index in range(count):
                await paraphraser.get_paraphrase(example, index)
            return paraphraser.outcomes

        for keys in bank.iterate_key_batches():
            [examples] = bank.build_examples([keys], self._classifier, k1=0, alpha=0)
            await self.client.map_concurrently(
                paraphrase_example, examples, lambda _, outcomes: on_outcomes(outcomes)
            )

    def has_same_emotion(self, text: str, example: dspy.Example) -> bool:
        """Return True if `text` is classified as the gold label, or else as the original text is."""
        label_index = self._classify_text(text)
        is_gold_label = label_index == self._classifier.labels.find_index(example.label)
        return is_gold_label or label_index == self._classify_text(example.text)

    async def _generate_if_uncached(self, key: ParaphraseKey) -> Outcome[str]:
        original, label, index = key
        async with acquire_lock(self._locks[original]):  # neighbouring turns often retrieve the same example
            # 0.2.1 cached a server's truncated paraphrase as "".
            if (text := self._cache.get(key)) or (text == "" and self.client.provider.is_embedded):
                return Outcome(text)
            options = self._get_sampling_options(original, index)
            outcome = await self.client.query({"emotion": label, "text": original}, **options)
            if completion := outcome.value:
                text = "" if completion.is_truncated else _PREFIX_OR_QUOTE.sub("", completion.text).strip()
                self._cache.put(key, text, group=original)
            return Outcome(text, outcome.error, outcome.calls, outcome.prompt_tokens)

    def _get_sampling_options(self, text: str, index: int) -> Mapping[str, object]:
        if not self.client.provider.is_embedded:  # some providers reject a seed
            return self.client.get_sampling_options(_TEMPERATURE)
        return {
            "temperature": _TEMPERATURE,
            "seed": zlib.crc32(ascii((text, index)).encode()),
            "max_tokens": 128,
            "stop": ["\n"],
            SUFFIX_MESSAGES_OPTION: 1,
        }

    def _classify_text(self, text: str) -> int:
        return int(self._classifier(self._classifier.space.encode([text])).argmax())


class RowParaphraser:
    """Filters the paraphrases for one row. `outcomes` has their costs, with no value for a dropped one."""

    def __init__(self, paraphraser: Paraphraser) -> None:
        self._paraphraser = paraphraser
        self._wordings_by_example: dict[str, set[str]] = {}
        self.outcomes: list[Outcome[Any]] = []

    async def get_paraphrase(self, example: dspy.Example, index: int) -> str | None:
        """Return paraphrase `index` of `example`, or None if it failed, repeats one, or changed emotion."""
        paraphraser = self._paraphraser
        outcome = await paraphraser.get_or_generate((example.text, example.label, index))
        text = outcome.value or ""
        wordings = self._wordings_by_example.setdefault(example.text, {_normalize_wording(example.text), ""})
        is_new = (wording := _normalize_wording(text)) not in wordings
        wordings.add(wording)
        if not (is_new and await run_blocking(paraphraser.has_same_emotion, text, example)):
            self.outcomes.append(replace(outcome, value=None))
            return None
        paraphraser.client.record_trace({"emotion": example.label, "text": example.text}, text)
        self.outcomes.append(outcome)
        return text


def _normalize_wording(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
