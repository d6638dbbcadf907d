"""Both decoders on small random models, against transformers' own computation."""

import copy

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from emotune.core.device import import_onnxruntime
from emotune.core.errors import ModelUnavailable
from emotune.runtime.architecture import parse_architecture
from emotune.runtime.conversion import convert_model
from emotune.runtime.int8_graph import Int8GraphBuilder
from emotune.runtime.model import ChatModel
from emotune.runtime.onnx_decoder import OnnxDecoder
from emotune.runtime.revision import fetch_weights, read_config
from emotune.runtime.sequence import InputSequence
from emotune.runtime.torch_decoder import ATTENTION, TorchDecoder
from tests.lm.helpers import SMALL_LM

SIZES = {"vocab_size": 50, "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 100.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 16,
}
GRANITE_SCALES = {
    "embedding_multiplier": 12.0,
    "attention_multiplier": 0.1,
    "residual_multiplier": 0.3,
    "logits_scaling": 8.0,
}


def create_network(family, **options):
    torch.manual_seed(0)
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    network = AutoModelForCausalLM.from_config(
        AutoConfig.for_model(family, **SIZES, **HEADS, **tokens, **options)
    )
    for parameter in network.requires_grad_(False).parameters():  # biases and norms start as constants
        parameter += 0.15 * torch.randn_like(parameter)
    return network.eval()


def convert_network(network, directory):
    network.save_pretrained(directory)
    architecture = parse_architecture(read_config(directory))
    convert_model(directory, architecture, directory)
    return OnnxDecoder(directory, architecture)


def assert_matches_network(decoder, network, tolerance):
    prefix = tuple(range(20, 45))
    [(_, past, _)] = decoder([InputSequence(prefix, {}, returns_cache=True)])
    branching = InputSequence(
        (6, 7), past, (8, 9, 10), (-1, 0, -1), [-1, 1, 2], [11, 20, 21, 22], False, (1,)
    )
    alone, branches = decoder([InputSequence((12, 13), {}), branching])

    def run_network(*tokens):
        return network(torch.tensor([tokens]), output_hidden_states=True)

    expected_branches = [
        run_network(*prefix, 6, 7, *path).logits[0, -1, branching.vocabulary] for path in [(), (8, 9), (10,)]
    ]
    for actual, expected in (
        (alone.logits[0], run_network(12, 13).logits[0, -1].numpy()),
        (branches.logits, torch.stack(expected_branches).numpy()),
        (branches.hidden_states[0], run_network(*prefix, 6, 7).hidden_states[1][0, -1].numpy()),
    ):
        assert np.linalg.norm(actual - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {"tie_word_embeddings": True}),
        ("llama", {"rope_parameters": LLAMA3_ROPE}),
        ("granite", GRANITE_SCALES),
        ("mistral", {"sliding_window": None}),
        ("qwen2", {}),
        ("qwen3", {}),
        ("smollm3", {"no_rope_layers": [1, 0]}),
    ],
)
def test_converted_model_matches_transformers(family, options, tmp_path, monkeypatch):
    """The products are in float32 here, since int8's rounding error would hide a wrong graph."""

    def add_float_linear(graph, value, weight, bias=None):
        output = graph.add_node("MatMul", value, weight.T.astype(np.float32))
        return output if bias is None else graph.add_node("Add", output, bias)

    monkeypatch.setattr(Int8GraphBuilder, "add_quantization", lambda _graph, value, _width: value)
    monkeypatch.setattr(Int8GraphBuilder, "add_linear", add_float_linear)
    network = create_network(family, **options)
    assert_matches_network(convert_network(network, tmp_path), network, tolerance=0.005)


def test_int8_model_is_close_to_transformers(tmp_path):
    network = create_network("granite", **GRANITE_SCALES)
    assert_matches_network(convert_network(network, tmp_path), network, tolerance=0.05)


@pytest.mark.parametrize("family", ["mistral", "gemma3_text"])
def test_other_architectures_run_on_transformers(family):
    reference = create_network(family, sliding_window=3)
    assert parse_architecture(reference.config.to_dict()) is None
    network = copy.deepcopy(reference)
    network.set_attn_implementation(ATTENTION)
    assert TorchDecoder(network).has_only_attention_state()
    assert_matches_network(TorchDecoder(network), reference, tolerance=1e-4)


def test_convolutional_model_is_detected():
    network = create_network("lfm2", full_attn_idxs=[1])
    network.set_attn_implementation(ATTENTION)
    assert not TorchDecoder(network).has_only_attention_state()


def test_converted_output_is_identical_in_any_batch(tmp_path):
    decoder, generator = convert_network(create_network("llama"), tmp_path), np.random.default_rng(0)
    sequences = [
        InputSequence(tuple(generator.integers(50, size=length).tolist()), {}, hidden_layers=(2,))
        for length in (1, 7, 390, 1, 33)
    ]
    for sequence, batched in zip(sequences, decoder(sequences), strict=True):
        [alone] = decoder([sequence])
        assert np.array_equal(alone.logits, batched.logits)
        assert np.array_equal(alone.hidden_states, batched.hidden_states)


def test_chunked_and_cached_passes_match_single_pass(tmp_path, monkeypatch):
    decoder, tokens = convert_network(create_network("llama"), tmp_path), tuple(range(3, 14))
    [expected], past = decoder([InputSequence(tokens, {})]), {}
    monkeypatch.setattr("emotune.runtime.onnx_decoder._CHUNK_TOKENS", 4)
    for part in (tokens[:9], tokens[9:10], tokens[10:]):
        [(logits, past, _)] = decoder([InputSequence(part, past, returns_cache=True)])
    assert np.allclose(logits, expected.logits, atol=0.05)


def test_truncated_pass_needs_no_later_layer(tmp_path):
    sequence = InputSequence((3, 4, 5), {}, hidden_layers=(1,))
    [expected] = convert_network(create_network("llama"), tmp_path)([sequence])
    (tmp_path / "segment-2.onnx").unlink()
    [actual] = OnnxDecoder(tmp_path, parse_architecture(read_config(tmp_path)))([sequence], layer_count=1)
    assert np.array_equal(actual.hidden_states, expected.hidden_states)


def test_int8_product_survives_outlier_channel_and_large_weights(tmp_path):
    generator, graph = np.random.default_rng(0), Int8GraphBuilder()
    weight, inputs = generator.normal(size=(64, 256)), generator.normal(size=(20, 256)).astype(np.float32)
    weight[:, 7], inputs[:, 7] = 0, 100
    output = graph.add_linear(graph.add_quantization("inputs", 256), weight)
    graph.write_model(tmp_path / "linear.onnx", {"inputs": [None, None]}, {"output": output})
    [actual] = import_onnxruntime().InferenceSession(tmp_path / "linear.onnx").run(None, {"inputs": inputs})
    assert np.linalg.norm(actual - inputs @ weight.T) < 0.2 * np.linalg.norm(inputs @ weight.T)


def test_unwritable_cache_is_named_as_the_cause(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EMOTUNE_CACHE", str(tmp_path / "file" / "cache"))
    name = SMALL_LM.removeprefix("local/")
    with pytest.raises(ModelUnavailable, match="Set EMOTUNE_CACHE to a writable directory"):
        ChatModel(fetch_weights(name), name)
