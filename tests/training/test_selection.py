import numpy as np
import pytest

import emotune
from emotune.core.errors import InputError
from emotune.core.labels import Label, LabelSet
from emotune.core.records import Row, Turn
from emotune.spaces.fitted_space import USER_HEAD
from emotune.spaces.heads.classifier import Classifier
from emotune.spaces.loading import load_space
from emotune.training import finetune, selection

TEMPLATES = {
    "keep": "I love my new {}.",
    "return": "My {} broke and I am furious.",
    "ask": "Where is the {}?",
}
PRODUCTS = ["lamp", "kettle", "chair", "phone", "coat", "drill", "clock", "tent"]
ROWS = [Row(text.format(product), (label,)) for product in PRODUCTS for label, text in TEMPLATES.items()]
TRAIN_ROWS, DEV_ROWS = ROWS[:18], ROWS[18:]
LABELS = [Label("keep", "The customer is pleased."), Label("return", synonyms=("faulty",)), Label("ask")]
QUERIES = [Row("It is a bit dull."), Row("Fine.", context=(Turn("Sam", "This rug is awful."),))]


def invert_user_head(network, _dataset, _schedule, _compute_score, checkpoint):
    """Replace the training loop with one that makes every prediction wrong."""
    for parameter in network.heads[USER_HEAD].parameters():
        parameter.data *= -1
    checkpoint.mkdir(exist_ok=True)
    return [0.0]


def train_tiny(directory, rows=TRAIN_ROWS, space="tiny", **arguments):
    return emotune.train(rows, directory, dev=DEV_ROWS, labels=LABELS, space=space, epochs=1, **arguments)


def predict_probabilities(program):
    return program.bank.classifier.classify_rows(QUERIES)[1]


@pytest.fixture
def harmful_training(monkeypatch):
    monkeypatch.setattr(finetune, "fit_network", invert_user_head)


@pytest.mark.slow
def test_fine_tuned_space_is_kept_if_not_worse(tmp_path):
    result = train_tiny(tmp_path / "space")
    assert (result.is_fine_tuned, result.accuracy) == (True, 1)
    assert load_space(tmp_path / "space").heads[USER_HEAD].weight.shape == (3, 384)


def test_worse_space_is_replaced_by_examples_head(tmp_path, harmful_training):
    result = train_tiny(tmp_path / "space")
    assert (result.is_fine_tuned, result.accuracy, result.baseline_accuracy) == (False, 1, 1)
    expected = predict_probabilities(emotune.EICL(TRAIN_ROWS, labels=LABELS, space="tiny", lm="none"))
    program = emotune.EICL(space=tmp_path / "space", lm="none")
    np.testing.assert_allclose(predict_probabilities(program), expected, atol=1e-6)

    reordered = Classifier(load_space(tmp_path / "space"), LabelSet(["ASK", "Return", "keep"]))
    np.testing.assert_allclose(reordered.classify_rows(QUERIES)[1][:, ::-1], expected, atol=1e-6)
    emotune.save(program, tmp_path / "program")
    np.testing.assert_allclose(predict_probabilities(emotune.load(tmp_path / "program")), expected, atol=1e-6)
    assert not [path for path in (tmp_path / "space").iterdir() if b"new lamp" in path.read_bytes()]


@pytest.mark.slow
def test_fitted_space_can_be_retrained_in_place(tmp_path, harmful_training):
    directory = tmp_path / "space"
    train_tiny(directory, TRAIN_ROWS[:9])
    expected = predict_probabilities(emotune.EICL(TRAIN_ROWS[9:], labels=LABELS, space=directory, lm="none"))
    train_tiny(directory, TRAIN_ROWS[9:], space=directory, force=True)
    actual = predict_probabilities(emotune.EICL(space=directory, lm="none"))
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.slow
def test_worse_hub_model_saves_nothing(tmp_path, harmful_training, monkeypatch):
    monkeypatch.setattr(selection, "has_manifest", lambda _directory: False)
    with pytest.raises(InputError, match=r"accuracy 0\.000 against 1\.000.*no space was saved"):
        train_tiny(tmp_path / "space")
    assert not (tmp_path / "space").exists()


def test_command_reports_fallback(workspace, run_cli, harmful_training):
    workspace.write_csv("rows.csv", [{"text": row.text, "label": row.labels[0]} for row in TRAIN_ROWS])
    workspace.write_csv("dev.csv", [{"text": row.text, "label": row.labels[0]} for row in DEV_ROWS])
    result = run_cli("train", "--examples", "rows.csv", "--dev", "dev.csv", "-o", "space", "--space", "tiny")
    assert result.exit_code == 0
    assert "tiny with the head that --examples fits" in result.stderr
    assert (
        "return" in run_cli("label", "--text", "My sofa broke and I am furious.", "--space", "space").stdout
    )
