"""Encoders that run on torch: any Hugging Face classifier or sentence-transformers model."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from emotune.core.device import select_device
from emotune.core.errors import ModelUnavailable
from emotune.spaces.encoders.encoder import Encoder
from emotune.spaces.encoders.files import TOKENIZER_FILE
from emotune.text.tokenization import TextTokenizer

_LOAD_OPTIONS = {"use_safetensors": True, "dtype": torch.float32}
_MAX_TOKENS = 256


def load_pretrained_encoder(name: str, directory: Path) -> tuple[Encoder, list[str]]:
    """Return the encoder in `directory` and, for a classifier, its labels.

    A classifier's vector is the mean of its last layer, followed by one logit for each label.
    """
    try:
        with suppress_loading_output():
            config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
            architectures = config.architectures or ()
            if any(architecture.endswith("ForSequenceClassification") for architecture in architectures):
                return _load_classifier(directory)
            return _load_sentence_encoder(directory), []
    except (OSError, ValueError) as error:
        raise ModelUnavailable(
            f"Cannot load {name} as a space ({str(error).splitlines()[0][:160]}). "
            "Use tiny, mini, roberta, a directory from `emotune train`, or a classifier or "
            "sentence-transformers model with safetensors weights."
        ) from None


def build_torch_encoder(base_directory: Path, weights: Mapping[str, np.ndarray], device: str) -> Encoder:
    """Return an encoder with `weights`, and the architecture and tokenizer in `base_directory`."""
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.from_pretrained(base_directory), add_pooling_layer=False
    )
    model.load_state_dict({name: torch.from_numpy(weights[name]) for name in model.state_dict()})
    model.to(device).eval()
    tokenizer = Tokenizer.from_file(str(base_directory / TOKENIZER_FILE))
    return _wrap_model(
        tokenizer, lambda token_ids: model(input_ids=token_ids).last_hidden_state.mean(1), device
    )


@contextmanager
def suppress_loading_output() -> Iterator[None]:
    """Silence transformers' progress bars and its warnings about unused weights."""
    logging = transformers.utils.logging
    verbosity, had_progress_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bars:
            logging.enable_progress_bar()


def _load_classifier(directory: Path) -> tuple[Encoder, list[str]]:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(directory, **_LOAD_OPTIONS)
    model.to(select_device()).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)

    def run_model(token_ids: torch.Tensor) -> torch.Tensor:
        output = model(input_ids=token_ids, output_hidden_states=True)
        layers = output.get("hidden_states") or output.encoder_hidden_states
        return torch.cat([layers[-1].mean(1), output.logits], dim=1)

    encoder = _wrap_model(tokenizer.backend_tokenizer, run_model, select_device(), tokenizer.model_max_length)
    return encoder, [model.config.id2label[index] for index in range(model.config.num_labels)]


def _load_sentence_encoder(directory: Path) -> Encoder:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(
        str(directory), device=select_device(), local_files_only=True, model_kwargs=_LOAD_OPTIONS
    )
    model.eval()

    def run_model(token_ids: torch.Tensor) -> torch.Tensor:
        inputs = {"input_ids": token_ids, "attention_mask": torch.ones_like(token_ids)}
        return model(inputs)["sentence_embedding"]

    return _wrap_model(model.tokenizer.backend_tokenizer, run_model, select_device(), model.max_seq_length)


def _wrap_model(
    tokenizer: Tokenizer,
    forward: Callable[[torch.Tensor], torch.Tensor],
    device: str,
    max_tokens: int = _MAX_TOKENS,
) -> Encoder:
    def run_batch(token_ids: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return forward(torch.from_numpy(token_ids).to(device)).float().cpu().numpy()

    tokenize = TextTokenizer(tokenizer)
    width = run_batch(np.array(tokenize(["width"]), np.int64)).shape[1]
    return Encoder(tokenize, run_batch, width, min(_MAX_TOKENS, max_tokens))
