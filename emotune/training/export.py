"""Exports a trained network as the files of a space."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from emotune.core.records import Row
from emotune.spaces.encoders.files import ADAPTER_FILE, CONFIG_FILE, GRAPH_FILE, TOKENIZER_FILE
from emotune.spaces.encoders.graph import write_graph
from emotune.spaces.heads.classifier import collect_distinct_texts
from emotune.spaces.heads.fitting import (
    MIN_CONTEXT_ROWS,
    fit_context_parameters,
    fit_inverse_temperature,
    fit_rare_label_bias,
    fit_thresholds,
)
from emotune.spaces.serialization import open_space, write_heads_and_manifest
from emotune.spaces.space import Head, Space
from emotune.text.normalization import DEFAULT_NORMALIZATION
from emotune.training.loop import encode_texts
from emotune.training.network import LoRALinear, Network

_CALIBRATION_SAMPLE_SIZE = 600


def write_space(
    network: Network,
    texts: Sequence[str],
    dev_rows_by_head: Mapping[str, Sequence[Row]],
    training_checksums: np.ndarray,
    directory: Path,
    **manifest_fields: Any,
) -> None:
    """Write the space, then calibrate each head in `dev_rows_by_head` on the quantized encoder."""
    _write_encoder(network, texts, directory)
    heads = _extract_heads(network)
    manifest_fields |= {"base": network.base}
    if network.normalization != DEFAULT_NORMALIZATION:
        manifest_fields["normalization"] = network.normalization
    write_heads_and_manifest(directory, heads, training_checksums, **manifest_fields)
    space = open_space(directory, directory.name)
    for name, rows in dev_rows_by_head.items():
        heads[name] = _calibrate_head(heads[name], space, rows)
    write_heads_and_manifest(directory, heads, training_checksums, **manifest_fields)


def _calibrate_head(head: Head, space: Space, rows: Sequence[Row]) -> Head:
    vectors_by_text = dict(zip(texts := collect_distinct_texts(rows), space.encode(texts), strict=True))
    vectors = np.array([vectors_by_text[row.text] for row in rows])
    gold = np.array([[label in row.labels for label in head.labels] for row in rows])
    is_single_label = gold.sum(axis=1) == 1
    head = replace(
        head,
        bias=head.bias
        + fit_rare_label_bias(head.compute_logits(vectors[is_single_label]), gold[is_single_label]),
    )
    inverse_temperature = fit_inverse_temperature(
        head.compute_logits(vectors[is_single_label]), gold[is_single_label]
    )
    head = replace(head, weight=inverse_temperature * head.weight, bias=inverse_temperature * head.bias)
    if (
        len(
            turn_indices := [
                index for index, row in enumerate(rows) if row.context and is_single_label[index]
            ]
        )
        >= MIN_CONTEXT_ROWS
    ):
        probabilities_by_text = dict(
            zip(vectors_by_text, head(np.array(list(vectors_by_text.values()))), strict=True)
        )
        head = replace(
            head,
            carry=fit_context_parameters(
                [rows[index] for index in turn_indices],
                probabilities_by_text,
                gold[turn_indices].astype(float),
            ),
        )
    return replace(head, thresholds=fit_thresholds(head.compute_multi_label_probabilities(vectors), gold))


def _write_encoder(network: Network, texts: Sequence[str], directory: Path) -> None:
    """Write the adapter if there is one, or else the whole encoder. `texts` calibrate the int8 ranges."""
    peaks = _measure_activation_peaks(network, texts[:: max(1, len(texts) // _CALIBRATION_SAMPLE_SIZE)])
    weights = {name: values.float().cpu().numpy() for name, values in network.encoder.state_dict().items()}
    if network.base:
        adapter = {
            name: values.astype(np.float16)
            for name, values in weights.items()
            if name.endswith((".up", ".down"))
        }
        save_file(adapter | peaks, directory / ADAPTER_FILE)
    else:
        write_graph(weights | peaks, network.encoder.config.to_dict(), directory / GRAPH_FILE)
        network.tokenizer.save(str(directory / TOKENIZER_FILE), pretty=False)
        (directory / CONFIG_FILE).write_bytes(network.encoder.config.to_json_string().encode())


def _extract_heads(network: Network) -> dict[str, Head]:
    """Return the single-label heads. The task `NAME_multi` becomes the multi-label layer of head `NAME`."""
    layers = {
        name: [parameter.detach().cpu().numpy() for parameter in head.parameters()]
        for name, head in network.heads.items()
    }
    heads = {}
    for task in network.tasks:
        if task.kind == "single":
            (weight, bias), multi_label_layer = layers[task.name], layers.get(f"{task.name}_multi", ())
            heads[task.name] = Head(task.labels, weight, bias, None, *multi_label_layer)
    return heads


def _measure_activation_peaks(network: Network, texts: Sequence[str]) -> dict[str, np.ndarray]:
    """Return the maximum absolute input per channel of each statically quantized linear layer."""
    peaks: dict[str, np.ndarray] = {}

    def register_hook(name: str, module: nn.Module) -> torch.utils.hooks.RemovableHandle:
        def record_peak(_module: nn.Module, inputs: tuple[torch.Tensor]) -> None:
            peak = inputs[0].abs().amax(dim=(0, 1)).float().cpu().numpy()
            peaks[f"{name}.peaks"] = np.maximum(peak, peaks.get(f"{name}.peaks", 0))

        return module.register_forward_pre_hook(record_peak)

    hooks = [
        register_hook(name, module)
        for name, module in network.encoder.named_modules()
        if isinstance(module, nn.Linear | LoRALinear)
        and name.endswith(("query", "attention.output.dense", "intermediate.dense"))
    ]
    encode_texts(network, texts)
    for hook in hooks:
        hook.remove()
    return peaks
