"""One forward pass of a converted model over several sequences, packed end to end with no padding."""

from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from emotune.core.device import count_cores, import_onnxruntime
from emotune.runtime.architecture import Architecture
from emotune.runtime.sequence import DecoderOutput, InputSequence, KVCache

_CHUNK_TOKENS = 384  # bounds the memory of the activations and of the attention scores
_MAX_THREAD_COUNT = 16


class OnnxDecoder:
    """A graph is loaded by the first pass that needs it. Passes must not run concurrently."""

    def __init__(self, directory: Path, architecture: Architecture) -> None:
        self._directory, self._architecture = directory, architecture
        self._get_session = cache(self._load_session)
        self._embeddings = self._head = np.load(directory / "embeddings.npy", mmap_mode="r")
        if (directory / "head.npy").exists():
            self._head = np.load(directory / "head.npy", mmap_mode="r")

    def __call__(self, sequences: list[InputSequence], layer_count: int | None = None) -> list[DecoderOutput]:
        architecture = self._architecture
        spans = [slice(*bounds) for bounds in pairwise(accumulate(map(len, sequences), initial=0))]
        masks = [sequence.build_attention_mask() for sequence in sequences]
        angles = np.concatenate([mask.sum(axis=1) - 1 for mask in masks])[:, None]
        angles = angles * architecture.rotary_frequencies
        rotation = {"cosines": np.float32(np.cos(angles)), "sines": np.float32(np.sin(angles))}
        biases = [np.where(mask, np.float32(0), np.finfo(np.float32).min) for mask in masks]
        tokens = [token for sequence in sequences for token in sequence.tokens + sequence.branches]
        inputs = {"residual": self._embeddings[tokens].astype(np.float32) * architecture.embedding_scale}
        outputs = [DecoderOutput(np.empty((0, 0)), {}, []) for _ in sequences]

        hidden, *projections = self._run_segment(0, inputs | rotation)
        for layer in range(layer_count or architecture.layer_count):
            attention = np.empty_like(projections[0])
            for sequence, span, bias, output in zip(sequences, spans, biases, outputs, strict=True):
                parts = [projection[span] for projection in projections]
                attention[span], keys, values = self._attend(parts, bias, sequence.past, layer)
                if sequence.returns_cache:
                    output.cache[layer] = keys, values
            inputs = {"residual": hidden, "attention": attention}
            is_last = layer + 1 == architecture.layer_count
            hidden, *projections = self._run_segment(layer + 1, inputs if is_last else inputs | rotation)
            for sequence, span, output in zip(sequences, spans, outputs, strict=True):
                if layer + 1 in sequence.hidden_layers:
                    output.hidden_states.append(hidden[span][len(sequence.tokens) - 1].copy())
        if layer_count:
            return outputs
        states = [
            projections[0][span][[len(sequence.tokens) + index for index in sequence.output_indices]]
            for sequence, span in zip(sequences, spans, strict=True)
        ]
        logits = self._compute_logits(sequences, states)
        return [output._replace(logits=rows) for output, rows in zip(outputs, logits, strict=True)]

    def _run_segment(self, index: int, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        """Every input and output has a row for each token."""
        session, chunks = self._get_session(f"segment-{index}"), []
        for start in range(0, len(inputs["residual"]), _CHUNK_TOKENS):
            chunk = {name: array[start : start + _CHUNK_TOKENS] for name, array in inputs.items()}
            chunk |= {name: chunk[name][None] for name in ("cosines", "sines") if name in chunk}
            chunks.append([output.reshape(-1, output.shape[-1]) for output in session.run(None, chunk)])
        return chunks[0] if len(chunks) == 1 else list(map(np.concatenate, zip(*chunks, strict=True)))

    def _attend(
        self, projections: list[np.ndarray], bias: np.ndarray, past: KVCache, layer: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return one sequence's attention output, and all its keys and values."""
        empty = np.empty((1, self._architecture.key_head_count, 0, self._architecture.head_size), np.float32)
        (keys, values), outputs = past.get(layer, (empty, empty)), []
        for start in range(0, len(bias), _CHUNK_TOKENS):
            queries, new_keys, new_values = (
                part[None, start : start + _CHUNK_TOKENS] for part in projections
            )
            mask = bias[start : start + _CHUNK_TOKENS, : keys.shape[2] + queries.shape[1]]
            inputs = {"queries": queries, "keys": new_keys, "values": new_values, "mask": mask}
            output, keys, values = self._get_session("attention").run(
                None, inputs | {"past_keys": keys, "past_values": values}
            )
            outputs.append(output[0])
        return np.concatenate(outputs), keys, values

    def _compute_logits(self, sequences: list[InputSequence], states: list[np.ndarray]) -> list[np.ndarray]:
        """A listed vocabulary uses the unquantized weights. The other sequences share one int8 product."""
        logits: dict[int, np.ndarray] = {
            index: np.einsum("ik,jk->ij", states[index], self._head[sequence.vocabulary].astype(np.float32))
            for index, sequence in enumerate(sequences)
            if sequence.vocabulary is not None
        }
        if indices := [index for index in range(len(sequences)) if index not in logits]:
            inputs = {"normalized": np.concatenate([states[index] for index in indices])}
            [rows] = self._get_session("head").run(None, inputs)
            ends = np.cumsum([len(states[index]) for index in indices])
            logits |= dict(zip(indices, np.split(rows, ends[:-1]), strict=True))
        return [logits[index] * self._architecture.logit_scale for index in range(len(sequences))]

    def _load_session(self, name: str) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(count_cores(), _MAX_THREAD_COUNT)
        # Each session has its own threads and buffers, which must be released for the next one.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        path = self._directory / f"{name}.onnx"
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
