"""Model files from the Hugging Face hub. A model that is already on disk costs no network call."""

import re
import sys
import textwrap
from pathlib import Path

from emotune.core.errors import ModelUnavailable
from emotune.core.storage import compute_fingerprint

EMBEDDED_MODEL = "ibm-granite/granite-3.3-2b-instruct"
SMALL_EMBEDDED_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"  # drafts replies
ROBERTA_MODEL = "FacebookAI/roberta-base"
SEMANTIC_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Any other model is one that the user named, and comes from its main branch.
PINNED_REVISIONS = {
    EMBEDDED_MODEL: "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
    SMALL_EMBEDDED_MODEL: "a10cc1512eabd3dde888204e902eca88bddb4951",
    ROBERTA_MODEL: "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    SEMANTIC_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

_DOWNLOAD_SIZES = {
    EMBEDDED_MODEL: "5.1 GB, and 3 GB more for its conversion",
    SMALL_EMBEDDED_MODEL: "730 MB",
}

# Safetensors only: the other weight formats are pickles.
_ALLOW_PATTERNS = ["*.json", "*.txt", "*.jinja", "*.model", "*.safetensors"]
_IGNORE_PATTERNS = ["onnx/*", "openvino/*", "runs/*"]


def find_local_model(name: str) -> Path | None:
    """Return the directory of the model `name`, a hub name or a path, if it needs no download."""
    if Path(name).is_dir():
        return Path(name)
    try:
        directory = _get_snapshot(name, local_files_only=True)
    except OSError, ValueError:  # not cached, or not a hub name
        return None
    return directory if _has_all_weights(directory) else None


def fetch_model(name: str, alternative: str = "") -> Path:
    """Return the directory of the model `name`, downloading it if necessary.

    `alternative` is a sentence for the error message. It names no option, since any command may get here.
    """
    if directory := find_local_model(name):
        return directory
    from huggingface_hub import model_info

    try:
        # Without a network this fails at once, whereas the download of a pinned revision retries for 23 s.
        model_info(name, revision=PINNED_REVISIONS.get(name), timeout=30)
        if name in _DOWNLOAD_SIZES:
            print(f"Downloading {name}, once: {_DOWNLOAD_SIZES[name]}.", file=sys.stderr)
        directory = _get_snapshot(name, local_files_only=False)
    except Exception as error:  # the hub's errors share no base: HTTP, socket, validation and disk
        raise ModelUnavailable(
            f"The model {name} is not on this machine, and its download failed ({_describe_failure(error)}). "
            f"Fix that cause and try again. {alternative}".strip()
        ) from error
    if not any(directory.glob("*.safetensors")):
        raise ModelUnavailable(
            f"The model {name} has no safetensors weights, and emotune loads no other format. "
            "Name a model that has them."
        )
    return directory


def compute_model_identity(directory: Path) -> str:
    """Return a fingerprint that changes when the weights are rewritten, without reading them."""
    weights = sorted(directory.glob("*.safetensors"))
    return compute_fingerprint([(path.name, path.stat().st_size, path.stat().st_mtime) for path in weights])


def _has_all_weights(directory: Path) -> bool:
    """An interrupted download leaves only some of a large model's shards, such as `model-00001-of-00002`."""
    paths = list(directory.glob("*.safetensors"))
    shard_counts = [int(match[1]) for path in paths if (match := re.search(r"-of-(\d+)$", path.stem))]
    return bool(paths) and len(shard_counts) >= max(shard_counts, default=0)


def _get_snapshot(name: str, local_files_only: bool) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            name,
            revision=PINNED_REVISIONS.get(name),
            allow_patterns=_ALLOW_PATTERNS,
            ignore_patterns=_IGNORE_PATTERNS,
            local_files_only=local_files_only,
        )
    )


def _describe_failure(error: BaseException) -> str:
    """Return one line about `error`, without the query strings of URLs, which may hold signatures."""
    from huggingface_hub.errors import LocalEntryNotFoundError

    if isinstance(error, LocalEntryNotFoundError):  # the hub's wrapper for a connection that failed
        error = error.__cause__ or error
    message = re.sub(r"(https?://)(?:[^\s/@]*@)?([^\s?]*)\S*", r"\1\2", " ".join(str(error).split()))
    return f"{type(error).__name__}: {textwrap.shorten(message, 300).rstrip('.')}"
