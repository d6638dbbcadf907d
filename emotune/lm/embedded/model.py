"""Scores options and generates text with a chat model. The steps of concurrent threads are batched."""

from functools import lru_cache

import numpy as np
from dspy.lm15 import Config

from emotune.lm.embedded.forms import OutputSlot
from emotune.lm.embedded.generation import GenerationState, GenerationStateCache, generate_tokens
from emotune.lm.embedded.label_tree import LabelTree
from emotune.lm.embedded.sampling import TokenSampler, Vocabulary
from emotune.runtime.chat import TokenizedPrompt
from emotune.runtime.model import ChatModel
from emotune.runtime.sequence import InputSequence

MAX_NEW_TOKENS = 256


class AnswerModel:
    def __init__(self, model: ChatModel) -> None:
        self._model, self.chat = model, model.chat
        self._state_cache = GenerationStateCache(model.max_cache_tokens // 3)
        self._get_label_tree = lru_cache(maxsize=16)(self._build_label_tree)
        self._vocabulary = Vocabulary(self.chat, model.end_tokens)

    def score_options(
        self, prompt: TokenizedPrompt, answer_prefix: str, options: list[str], closing: str
    ) -> tuple[list[float], np.ndarray]:
        """Return each option's probability after `answer_prefix`, and the hidden state at that position."""
        tree = self._get_label_tree(tuple(options), closing)
        sequence = InputSequence(
            prompt.suffix + self.chat.encode_after(answer_prefix),
            self._model.get_prefix_cache(prompt),
            tree.tokens,
            tree.parents,
            tree.output_indices,
            tree.vocabulary,
            hidden_layers=(self._model.feature_layer,),
        )
        logits, _, [hidden_state] = self._model.batcher(sequence)
        return tree.compute_probabilities(logits), hidden_state

    def generate_text(
        self, prompt: TokenizedPrompt, answer_prefix: str, slot: OutputSlot, config: Config
    ) -> tuple[str, int, bool]:
        """Return the continuation of `answer_prefix`, its token count, and whether it is complete."""
        tokens = prompt.suffix + self.chat.encode_after(answer_prefix)
        max_tokens = config.max_tokens or MAX_NEW_TOKENS
        key = prompt, answer_prefix, max_tokens
        size = len(prompt.shared_prefix + prompt.group_prefix + tokens) + max_tokens
        state = self._state_cache.pop_state(key) or GenerationState(
            tokens, self._model.get_prefix_cache(prompt), size
        )
        sampler = TokenSampler(self._vocabulary, slot, config, tokens)
        is_complete = self._model.batcher.run_steps(generate_tokens(state, sampler, max_tokens), size)
        self._state_cache.put_state(key, state)
        return sampler.text, len(sampler.tokens), is_complete

    def _build_label_tree(self, options: tuple[str, ...], closing: str) -> LabelTree:
        after = [self.chat.encode_after(text) for text in (closing, "\n", ".", ",", " (")]
        endings = self._model.end_tokens | {tokens[0] for tokens in after if tokens}
        return LabelTree([self.chat.encode_after(option) for option in options], endings)
