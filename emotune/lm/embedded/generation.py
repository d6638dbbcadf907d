"""Generates an answer token by token, as steps for the batcher."""

import threading
from collections.abc import Generator
from dataclasses import dataclass, replace

from emotune.lm.embedded.sampling import TokenSampler
from emotune.runtime.sequence import DecoderOutput, InputSequence, KVCache, Tokens


@dataclass
class GenerationState:
    """A prompt's `tokens` after its `past`. `is_prefilled` is True once all but the last are processed."""

    tokens: Tokens
    past: KVCache
    size: int  # the maximum number of tokens in the prompt and the answer
    is_prefilled: bool = False


def generate_tokens(
    state: GenerationState, sampler: TokenSampler, max_tokens: int
) -> Generator[InputSequence, DecoderOutput, bool]:
    """Generate the answer into `sampler`, and return whether it is complete."""
    if not state.is_prefilled and len(state.tokens) > 1:
        _, state.past, _ = yield InputSequence(
            state.tokens[:-1], state.past, vocabulary=[0], returns_cache=True
        )
    state.is_prefilled = True
    sequence = InputSequence(state.tokens[-1:], state.past, returns_cache=True)
    for _ in range(max_tokens):
        logits, past, _ = yield sequence
        if (token := sampler(logits[0])) is None:
            return True
        sequence = replace(sequence, tokens=(token,), past=past)
    return False


class GenerationStateCache:
    """The most recent states, up to a total of `tokens`, so that a retry skips the prompt's prefill."""

    def __init__(self, tokens: int) -> None:
        self._max_tokens = tokens
        self._states: dict[object, GenerationState] = {}
        self._lock = threading.Lock()

    def pop_state(self, key: object) -> GenerationState | None:
        with self._lock:
            return self._states.pop(key, None)

    def put_state(self, key: object, state: GenerationState) -> None:
        with self._lock:
            self._states[key] = state
            while sum(state.size for state in self._states.values()) > self._max_tokens:
                del self._states[next(iter(self._states))]
