"""A trained space on disk: its manifest, heads, and either an ONNX graph or an adapter for a hub model."""

import json
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from emotune.core.cache import get_or_build_entry
from emotune.core.device import select_device
from emotune.core.errors import InputError
from emotune.core.hub import fetch_model
from emotune.core.labels import Label, LabelSet
from emotune.core.progress import show_progress
from emotune.core.storage import (
    MANIFEST,
    compute_file_digest,
    compute_fingerprint,
    read_manifest,
    write_manifest,
)
from emotune.spaces.encoders.encoder import Encoder, load_onnx_encoder
from emotune.spaces.encoders.files import (
    ADAPTER_FILE,
    CONFIG_FILE,
    GRAPH_FILE,
    GRAPH_VERSION,
    HEADS_FILE,
    TOKENIZER_FILE,
)
from emotune.spaces.fitted_space import create_fitted_space
from emotune.spaces.heads.classifier import Classifier
from emotune.spaces.space import DEFAULT_HOSTILE_NAME_THRESHOLD, Head, Space
from emotune.text.normalization import DEFAULT_NORMALIZATION, NORMALIZERS

# Heads whose classes are not emotions, so they contribute to neither features nor zero-shot labels.
AUXILIARY_HEADS = ("valence", "complaint", "churn_risk", "urgent")


def open_space(directory: Path, name: str) -> Space:
    manifest = read_manifest(directory, "space")
    try:
        files = manifest["files"]
        is_intact = all(compute_file_digest(directory / file) == digest for file, digest in files.items())
    except OSError, KeyError:
        is_intact = False
    if not is_intact:
        raise InputError(f"The space in {directory} is damaged: a file is missing or changed. Copy it again.")
    normalize = NORMALIZERS[get_normalization(manifest)]
    arrays = load_file(directory / HEADS_FILE)
    heads = {
        name: head for name, head in _create_heads(manifest, arrays).items() if name not in AUXILIARY_HEADS
    }
    role_head = heads.pop("role", None)
    if manifest["base"]:
        encoder = _load_adapter_encoder(directory, manifest)
    else:
        encoder = load_onnx_encoder(directory / GRAPH_FILE, directory / TOKENIZER_FILE)
    space = Space(
        name,
        # The manifest has an explicit identity if its files were rewritten with the same weights.
        manifest.get("identity") or f"v{manifest['version']}-{compute_fingerprint(manifest)}",
        encoder,
        heads,
        role_head,
        english_only=manifest["english_only"],
        normalize=normalize,
        training_checksums=arrays["seen"],
        hostile_name_threshold=manifest.get("hostile_name", DEFAULT_HOSTILE_NAME_THRESHOLD),
    )
    for entry in manifest.get("classifiers", ()):
        labels = LabelSet(
            Label(label["name"], label["description"], tuple(label["synonyms"])) for label in entry["labels"]
        )
        space = create_fitted_space(Classifier(space, labels, load_file(directory / entry["file"])))
    return space


def get_normalization(manifest: Mapping[str, Any]) -> int:
    """Return the key in `NORMALIZERS` of the input normalization that the space was trained with."""
    normalization = manifest.get("normalization", DEFAULT_NORMALIZATION)
    if normalization not in tuple(NORMALIZERS):
        raise InputError(
            f"Unsupported space: expected a normalization in {list(NORMALIZERS)}, got {normalization!r}. "
            "Upgrade emotune."
        )
    return int(normalization)


def read_heads(directory: Path) -> dict[str, Head]:
    """Return every head of the space in `directory`, including `role` and any `AUXILIARY_HEADS`."""
    return _create_heads(read_manifest(directory, "space"), load_file(directory / HEADS_FILE))


def write_heads_and_manifest(
    directory: Path, heads: Mapping[str, Head], training_checksums: np.ndarray, **manifest_fields: Any
) -> None:
    """Complete the space in `directory`, which already contains the encoder's files."""
    arrays = {
        f"{name}.{field}": np.ascontiguousarray(array, np.float32)
        for name, head in heads.items()
        for field, array in head.get_arrays().items()
    }
    save_file({**arrays, "seen": np.unique(training_checksums)}, directory / HEADS_FILE)
    paths = (path for path in sorted(directory.iterdir()) if path.name != MANIFEST)
    files = {path.name: compute_file_digest(path) for path in paths}
    labels = {name: list(head.labels) for name, head in heads.items()}
    write_manifest(directory, "space", {**manifest_fields, "heads": labels, "files": files})


def merge_adapter(base_directory: Path, adapter_path: Path) -> dict[str, np.ndarray]:
    """Return the base model's weights plus the adapter's low-rank updates, and its activation peaks."""
    prefix = f"{json.loads((base_directory / CONFIG_FILE).read_bytes())['model_type']}."
    base_weights = load_file(base_directory / "model.safetensors")
    weights = {name.removeprefix(prefix): values for name, values in base_weights.items()}
    adapter = {name: values.astype(np.float32) for name, values in load_file(adapter_path).items()}
    layers = [name.removesuffix(".up") for name in adapter if name.endswith(".up")]
    with show_progress("Merging the adapter", len(layers)) as advance:
        for layer in layers:
            weights[f"{layer}.weight"] += adapter.pop(f"{layer}.up") @ adapter.pop(f"{layer}.down")
            advance(1)
    return weights | adapter


def _create_heads(manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Head]:
    return {
        head: Head(labels, **{key.split(".")[1]: arrays[key] for key in arrays if key.startswith(f"{head}.")})
        for head, labels in manifest["heads"].items()
    }


def _load_adapter_encoder(directory: Path, manifest: dict[str, Any]) -> Encoder:
    base_name, adapter_path = manifest["base"], directory / ADAPTER_FILE

    def fetch_base_model() -> Path:
        return fetch_model(base_name, "The spaces mini and tiny need no download.")

    if (device := select_device()) != "cpu":
        from emotune.spaces.encoders.pretrained import build_torch_encoder

        base_directory = fetch_base_model()
        return build_torch_encoder(base_directory, merge_adapter(base_directory, adapter_path), device)

    def build_entry(entry_directory: Path) -> str:
        from emotune.spaces.encoders.graph import write_graph

        print(f"First use: merging and quantizing {base_name}.", file=sys.stderr)
        base_directory = fetch_base_model()
        config = json.loads((base_directory / CONFIG_FILE).read_bytes())
        write_graph(merge_adapter(base_directory, adapter_path), config, entry_directory / GRAPH_FILE)
        shutil.copyfile(base_directory / TOKENIZER_FILE, entry_directory / TOKENIZER_FILE)
        return f"{base_name} with an adapter, as int8 ONNX"

    cache_key = compute_fingerprint(base_name, manifest["files"][ADAPTER_FILE])
    entry_directory = get_or_build_entry("graphs", cache_key, GRAPH_VERSION, build_entry)
    return load_onnx_encoder(entry_directory / GRAPH_FILE, entry_directory / TOKENIZER_FILE)
