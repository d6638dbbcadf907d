import numpy as np
import pytest
import torch

from emotune.metrics.scorer import predict_levels
from emotune.spaces.loading import load_space
from emotune.spaces.space import compute_checksums, normalize_vectors
from emotune.training.export import write_space
from emotune.training.loop import encode_texts
from recipes import epitome
from recipes.epitome_corpus import read_split, read_training_pairs
from recipes.rationales import RationaleNetwork

PRODUCTS = [
    "printer",
    "invoice",
    "parcel",
    "login",
    "screen",
    "battery",
    "coupon",
    "router",
    "sofa",
    "ticket",
]
FILES = ["emotional-reactions", "interpretations", "explorations"]
REPLY_TEMPLATES = ["I'm so sorry about the {}.", "My own {} let me down too.", "When did the {} fail?"]


@pytest.fixture
def data(workspace):
    """Each reply has one mechanism, in its second sentence. The last training post is also a test post."""
    (workspace.path / "epitome").mkdir()
    for split, products in {"train": PRODUCTS, "dev": ["kettle", "lamp"], "test": PRODUCTS[-1:]}.items():
        for name, matching_template in zip(FILES, REPLY_TEMPLATES, strict=True):
            rows = [
                {
                    "sp_id": f"{split}-{product}",
                    "rp_id": number,
                    "seeker_post": f"My {product} broke.",
                    "response_post": f"Restart it.  {template.format(product)}",
                    "level": 2 * (template == matching_template),
                    "rationales": f"{template.format(product)}|".replace("'", "")
                    * (template == matching_template),
                }
                for product in products
                for number, template in enumerate(REPLY_TEMPLATES)
            ]
            workspace.write_csv(f"epitome/{name}-{split}.csv", rows)
    return workspace.path


def test_held_out_post_is_excluded_from_training(data):
    assert {pair.message for pair in read_training_pairs(data)} == {
        f"My {product} broke." for product in PRODUCTS[:-1]
    }


def test_passage_retains_level_only_with_rationale(data):
    pair = read_split(data, "dev")[0]
    assert pair.extract_passage("Restart it.").levels.tolist() == [0, 0, 0]
    assert pair.extract_passage("I'm so sorry about the kettle.").levels.tolist() == [2, 0, 0]


def test_exported_graph_pooling_matches_network(tmp_path):
    torch.manual_seed(0)
    network, texts = (
        RationaleNetwork("mini"),
        [template.format(product) for template in REPLY_TEMPLATES for product in PRODUCTS],
    )
    network.encoder.focus = network.heads["focus"]
    network.encoder.focus.weight.data *= 10  # so that attention differs from mean pooling
    write_space(network, texts, {}, compute_checksums([]), tmp_path, version=1, english_only=True)
    expected = normalize_vectors(encode_texts(network, texts).numpy().reshape(-1, 384))
    assert (expected * normalize_vectors(load_space(tmp_path).encoder(texts).reshape(-1, 384))).sum(
        axis=1
    ).min() > 0.98


@pytest.mark.slow
def test_recipe_builds_scorer(data):
    (directory := data / "scorer").mkdir()
    epitome.build_scorer(read_training_pairs(data), read_split(data, "dev"), directory, data / "runs")
    test = read_split(data, "test")
    assert (predict_levels([(pair.message, pair.reply) for pair in test], directory) == 2 * np.eye(3)).all()
