"""A loaded chat model: its tokenizer, its decoder and the caches of its prompts' prefixes."""

import json
import threading
from functools import cache
from pathlib import Path
from typing import Any

from cachetools import LRUCache, cached

from emotune.core.cache import get_cache_directory, get_or_build_entry
from emotune.core.device import select_device
from emotune.core.errors import EmotuneError, ModelUnavailable
from emotune.core.extras import require_extra
from emotune.core.storage import compute_fingerprint
from emotune.runtime.architecture import parse_architecture
from emotune.runtime.batcher import StepBatcher
from emotune.runtime.chat import MAX_PROMPT_TOKENS, ChatTokenizer, TokenizedPrompt
from emotune.runtime.revision import fetch_weights, get_revision, read_config
from emotune.runtime.sequence import (
    Decoder,
    DecoderOutput,
    InputSequence,
    KVCache,
    Tokens,
    count_cached_tokens,
)

CONVERSION_VERSION = 1
FEATURE_DEPTH = 0.75  # the fraction of the layers after which the hidden state best predicts a label
BATCH_TOKENS = 256
KV_CACHE_BYTES = 600_000_000  # for the answers being generated, and again for the prompts' prefixes
_load_lock = threading.Lock()


class ChatModel:
    """Any number of threads may submit sequences to `batcher`."""

    def __init__(self, directory: Path, name: str) -> None:
        config = read_config(directory)
        self.chat = ChatTokenizer(directory)
        self.layer_count: int = config["num_hidden_layers"]
        self.width: int = config["hidden_size"]
        self.feature_layer = max(1, round(FEATURE_DEPTH * self.layer_count))
        self.end_tokens = {*self.chat.end_tokens, *_read_end_tokens(directory, config)}
        self._decoder, self._decoder_lock = _load_decoder(directory, name, config), threading.Lock()
        [output] = self.run_decoder([InputSequence((0,), {}, returns_cache=True)], layer_count=1)
        token_bytes = sum(part.nbytes for part in output.cache[0]) * self.layer_count
        self.max_cache_tokens = KV_CACHE_BYTES // token_bytes
        self.batcher = StepBatcher(self.run_decoder, BATCH_TOKENS, self.max_cache_tokens)
        # The longest prefix must fit, or it would be computed again for every row.
        prefix_caches: LRUCache[Any, KVCache] = LRUCache(
            max(self.max_cache_tokens, MAX_PROMPT_TOKENS * 9 // 8), getsizeof=count_cached_tokens
        )
        self._get_cache = cached(prefix_caches, condition=threading.Condition())(self._compute_cache)

    def run_decoder(
        self, sequences: list[InputSequence], layer_count: int | None = None
    ) -> list[DecoderOutput]:
        with self._decoder_lock:
            return self._decoder(sequences, layer_count)

    def get_prefix_cache(self, prompt: TokenizedPrompt) -> KVCache:
        # Always a separate pass, so that a row's sums do not depend on whether it came first.
        if prompt.group_prefix:
            return self._get_cache(prompt.group_prefix, prompt.shared_prefix)
        return self._get_cache(prompt.shared_prefix, ()) if prompt.shared_prefix else {}

    def _compute_cache(self, tokens: Tokens, after: Tokens) -> KVCache:
        past = self._get_cache(after, ()) if after else {}
        return self.batcher(InputSequence(tokens, past, vocabulary=[0], returns_cache=True)).cache


def load_chat_model(name: str) -> ChatModel:
    """Return the one instance of the model `name`, a hub name or a directory, downloading it if necessary."""
    with _load_lock:
        return _load_cached_model(name)


@cache
def _load_cached_model(name: str) -> ChatModel:
    directory = fetch_weights(name)
    try:
        return ChatModel(directory, name)
    except EmotuneError:
        raise
    except Exception as error:  # safetensors, tokenizers, ONNX Runtime and torch share no base error
        cause = str(error).partition("\n")[0][:200].rstrip(". ")
        raise ModelUnavailable(
            f"The model {name} cannot be loaded ({cause}). Download it again, or name another LM."
        ) from error


def _load_decoder(directory: Path, name: str, config: dict[str, Any]) -> Decoder:
    if (device := select_device()) != "cpu" or not (architecture := parse_architecture(config)):
        require_extra("local", f"The architecture of {name}", "The default embedded LM needs no extra.")
        from emotune.runtime.torch_decoder import load_torch_decoder

        return load_torch_decoder(directory, device)
    from emotune.runtime.onnx_decoder import OnnxDecoder

    def build_entry(output_directory: Path) -> str:
        from emotune.runtime.conversion import convert_model

        convert_model(directory, architecture, output_directory)
        return f"the LM {revision} in 8 bits"

    revision = get_revision(name)
    try:
        entry = get_or_build_entry("graphs", compute_fingerprint(revision), CONVERSION_VERSION, build_entry)
    except OSError as error:
        raise ModelUnavailable(
            f"The model {name} cannot be converted in the cache directory {get_cache_directory()} "
            f"({error.strerror or error}). Set EMOTUNE_CACHE to a writable directory with enough free space."
        ) from error
    return OnnxDecoder(entry, architecture)


def _read_end_tokens(directory: Path, config: dict[str, Any]) -> list[int]:
    path = directory / "generation_config.json"
    tokens = (json.loads(path.read_bytes()) if path.exists() else config).get("eos_token_id")
    return [tokens] if isinstance(tokens, int) else tokens or []
