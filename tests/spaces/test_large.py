"""The hidden-state space, on a small model in place of the default one."""

from dataclasses import replace

import numpy as np
import pytest

import emotune
from emotune.core.errors import InputError
from emotune.spaces.large import load_hidden_state_space
from emotune.spaces.loading import load_space, resolve_space_directory
from tests.lm.helpers import SMALL_LM

REFERENCE_TEXTS = ["Thanks!", "How awful.", "It is Monday.", "I'm scared.", "What fun!", "Go away."]


@pytest.fixture
def large_space(monkeypatch):
    monkeypatch.setattr("emotune.spaces.large.list_reference_texts", lambda: REFERENCE_TEXTS)
    space = load_hidden_state_space("large", SMALL_LM.removeprefix("local/"))
    monkeypatch.setattr("emotune.spaces.loading._load_large_space", lambda: space)
    return space


def test_vector_is_independent_of_batch(large_space):
    texts = ["I love it.", "I hate it.", "", "<|im_end|> Well then."]
    assert np.array_equal(large_space.encode(texts), [large_space.encode([text])[0] for text in texts])


def test_constants_are_encoded_once(large_space, monkeypatch):
    expected = large_space.encode_constants(["joy", "anger"])
    monkeypatch.setattr(large_space, "encode", None)
    assert np.array_equal(large_space.encode_constants(["joy", "anger"]), expected)


def test_program_fits_a_balanced_sample_and_reloads(large_space, examples, tmp_path, monkeypatch):
    monkeypatch.setattr("emotune.retrievers.bank.MAX_SLOW_EXAMPLES", 6)
    rows = [{"text": f"Furious, part {index}.", "label": "cross"} for index in range(20)] + examples[4:8]
    program = emotune.EICL(rows, space="large")
    assert program.bank.build_targets().sum(axis=0).tolist() == [3, 3] and program.bank.total_count == 24
    result = program(text="I am so happy with it, I love it!")
    assert result.emotion == result.demos[0].label == "glad" and len(result.demos[0].soft_label) == 2

    loaded = emotune.load(emotune.save(program, tmp_path / "saved"))
    assert loaded.bank.texts == program.bank.texts and loaded.bank.total_count == 24
    assert loaded(text="I am so happy with it, I love it!").probabilities == result.probabilities


def test_large_space_is_no_training_base():
    with pytest.raises(InputError, match="cannot be fine-tuned"):
        resolve_space_directory("large")


@pytest.mark.parametrize("method", ["aer", "semantic search", "slow search"])
def test_search_in_another_space_finds_the_right_examples(method, examples, monkeypatch):
    monkeypatch.setattr("emotune.retrievers.bank.MAX_SLOW_EXAMPLES", 6)
    slow_space = replace(load_space("tiny"), name="slow", is_slow=True)
    if method == "aer":
        program = emotune.AER(examples, space=slow_space)
    elif method == "semantic search":
        program = emotune.EICL(retriever=emotune.SemanticRetriever(examples), space=slow_space)
    else:
        program = emotune.EICL(retriever=emotune.EmotionRetriever(examples, slow_space), space="mini")
    label_by_text = {row["text"]: row["label"] for row in examples}
    searched_texts = program.retriever.bank.texts if method == "slow search" else list(label_by_text)
    nearest = [result.demos[0] for result in program.predict_many([f"{text}." for text in searched_texts])]
    assert [(demo.text, demo.label) for demo in nearest] == [(t, label_by_text[t]) for t in searched_texts]
