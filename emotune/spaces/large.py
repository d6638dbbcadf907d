"""The `large` space: a chat model's hidden state at the point where it would name the writer's feeling."""

from dataclasses import replace

import numpy as np

from emotune.core.storage import compute_fingerprint
from emotune.runtime.model import load_chat_model
from emotune.runtime.revision import get_revision
from emotune.runtime.sequence import InputSequence
from emotune.spaces.encoders.encoder import Encoder
from emotune.spaces.space import Space, list_reference_texts

_INSTRUCTION = "Say how the writer of each text feels."
_TEMPLATE = 'Text: "{}"\nThe writer feels'


def load_hidden_state_space(name: str, model_name: str) -> Space:
    """The prompt names no labels, so a vector serves any label set. The later layers are never loaded."""
    model = load_chat_model(model_name)
    layer, prefix = model.feature_layer, model.chat.build_prompt(_INSTRUCTION, [("user", "")]).shared_prefix
    [prefix_output] = model.run_decoder([InputSequence(prefix, {}, returns_cache=True)], layer)

    def tokenize_texts(texts: list[str]) -> list[list[int]]:
        return [list(model.chat.encode(_TEMPLATE.format(" ".join(text.split())))) for text in texts]

    def compute_hidden_states(token_ids: np.ndarray) -> np.ndarray:
        sequences = [
            InputSequence(tuple(tokens), prefix_output.cache, hidden_layers=(layer,))
            for tokens in token_ids.tolist()
        ]
        return np.array([output.hidden_states[0] for output in model.run_decoder(sequences, layer)])

    encoder = Encoder(tokenize_texts, compute_hidden_states, model.width, max_tokens=1024, batch_tokens=256)
    identity = compute_fingerprint(get_revision(model_name), layer, _INSTRUCTION, _TEMPLATE)
    # A few dimensions are far larger than the rest, and would dominate every cosine.
    reference = Space(name, f"{identity}-raw", encoder, is_slow=True).encode_constants(list_reference_texts())
    mean, deviation = reference.mean(axis=0), reference.std(axis=0) + 1e-6
    encoder = replace(encoder, run=lambda token_ids: (compute_hidden_states(token_ids) - mean) / deviation)
    space = Space(name, identity, encoder, is_slow=True)
    space.mean_vector = np.zeros_like(mean)
    return space
