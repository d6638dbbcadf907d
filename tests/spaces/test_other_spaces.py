import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

import emotune
from emotune.core.device import select_device
from emotune.core.errors import ModelUnavailable
from emotune.core.hub import MULTILINGUAL_MODEL, SEMANTIC_MODEL, fetch_model
from emotune.spaces.encoders.files import ADAPTER_FILE
from emotune.spaces.encoders.pretrained import build_torch_encoder
from emotune.spaces.loading import WEIGHTS_DIRECTORY, load_space
from emotune.spaces.serialization import merge_adapter
from emotune.spaces.space import normalize_vectors
from tests.fakes import FakeServer

TEXTS = ["I can't wait!", "This is the worst day of my whole life.", "Please send the file."]


@pytest.mark.parametrize("resolve", [str, fetch_model], ids=["onnx", "torch"])
def test_semantic_space_matches_sentence_transformers(resolve):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(str(fetch_model(SEMANTIC_MODEL))).encode(TEXTS)
    np.testing.assert_allclose(load_space(resolve(SEMANTIC_MODEL)).encode(TEXTS), expected, atol=1e-5)


@pytest.mark.skipif(select_device() != "cpu", reason="GPU inference requires torch")
@pytest.mark.parametrize("command", [["reply"], ["label", "--method", "aer", "--escalate", "all"]])
def test_served_lm_does_not_import_torch(command):
    code = "import sys; sys.modules.update(torch=None); from emotune.cli import main; main()"
    with FakeServer(lambda prompt: "I'm sorry to hear that." if command == ["reply"] else "angry") as server:
        options = ["--text", "My lamp is broken!", "--lm", "openai/fake", "--api-base", server.url]
        process = subprocess.run(
            [sys.executable, "-c", code, *command, *options], capture_output=True, text=True
        )
    assert process.returncode == 0, process.stderr


def test_pretrained_classifier_matches_transformers_pipeline(tmp_path):
    torch.manual_seed(0)
    names = dict(enumerate(["sour", "sweet", "flat"]))
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        fetch_model(SEMANTIC_MODEL), id2label=names
    )
    model.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(fetch_model(SEMANTIC_MODEL)).save_pretrained(tmp_path)
    expected = transformers.pipeline("text-classification", str(tmp_path), top_k=None)(TEXTS[:1])[0]
    probabilities = emotune.EICL(space=tmp_path, lm="none")(text=TEXTS[0]).probabilities
    assert probabilities == pytest.approx({entry["label"]: entry["score"] for entry in expected}, abs=1e-4)


def test_directory_without_model_raises_model_unavailable(tmp_path):
    with pytest.raises(ModelUnavailable, match="Use tiny, mini, roberta"):
        load_space(tmp_path)


@pytest.mark.slow
def test_int8_roberta_matches_float_weights(cache_directory):
    space, base = load_space("roberta"), fetch_model("FacebookAI/roberta-base")
    float_vectors = build_torch_encoder(
        base, merge_adapter(base, WEIGHTS_DIRECTORY / "roberta" / ADAPTER_FILE), "cpu"
    )(TEXTS)
    assert (
        normalize_vectors(float_vectors - space.mean_vector)
        * normalize_vectors(space.encoder(TEXTS) - space.mean_vector)
    ).sum(axis=1).min() > 0.97
    assert emotune.EICL(space="roberta", lm="none")(text=TEXTS[0]).emotion == "excitement"


@pytest.mark.slow
def test_multilingual_space_transfers_from_english_examples(examples):
    recognize = emotune.EICL(examples, space=MULTILINGUAL_MODEL, lm="none")
    texts = ["Estoy furioso, sois unos mentirosos.", "Ich bin so glücklich damit!", "J'ai très peur."]
    assert [result.emotion for result in recognize.predict_many(texts)] == ["cross", "glad", "scared"]
