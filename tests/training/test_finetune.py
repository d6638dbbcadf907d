import shutil

import numpy as np
import pytest

import emotune
from emotune.core.cache import list_entries
from emotune.core.errors import InputError
from emotune.core.hub import SEMANTIC_MODEL
from emotune.spaces.loading import WEIGHTS_DIRECTORY, load_space
from emotune.spaces.space import normalize_vectors
from emotune.training import checkpoints, loop
from emotune.training.bases import load_network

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
TEMPLATES = {"then": ["The {} was odd last week.", "Yesterday my {} came.", "I had a {} years ago."]}
TEMPLATES["soon"] = ["The {} will be odd next week.", "Tomorrow my {} comes.", "I will get a {} one day."]
ROWS = [
    {"text": template.format(product), "label": label}
    for label, templates in TEMPLATES.items()
    for template in templates
    for product in PRODUCTS
]
TEXTS = ["My kettle broke last month.", "My kettle will arrive next month."]


def test_train_command_saves_relocatable_space(workspace, run_cli):
    workspace.write_csv("rows.csv", ROWS)
    result = run_cli("train", "--examples", "rows.csv", "-o", "space", "--epochs", 2)
    assert (result.exit_code, "Trained on 52 texts" in result.stderr) == (0, True)
    assert not [entry for entry in list_entries() if entry.name.startswith("checkpoints")]
    assert not [path for path in (workspace.path / "space").iterdir() if b"coupon came" in path.read_bytes()]
    (workspace.path / "space").rename(workspace.path / "moved")
    workspace.write_csv("in.csv", TEXTS)
    run_cli("label", "in.csv", "-o", "out.csv", "--space", "moved", "--lm", "none")
    assert [row["predicted_emotion"] for row in workspace.read_csv("out.csv")] == ["then", "soon"]
    assert "--force" in run_cli("train", "--examples", "rows.csv", "-o", "moved").stderr


def test_resumed_training_matches_uninterrupted_weights(tmp_path, monkeypatch):
    emotune.train(ROWS, tmp_path / "uninterrupted", epochs=2)
    compute_loss, steps = loop._compute_batch_loss, []

    def interrupt_fourth_step(*arguments):
        steps.append(None)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return compute_loss(*arguments)

    monkeypatch.setattr(loop, "_compute_batch_loss", interrupt_fourth_step)
    monkeypatch.setattr(checkpoints, "_CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        emotune.train(ROWS, tmp_path / "resumed", epochs=2)
    assert not (tmp_path / "resumed").exists()
    emotune.train(ROWS, tmp_path / "resumed", epochs=2)
    assert len(steps) == 5
    assert load_space(tmp_path / "resumed").identity == load_space(tmp_path / "uninterrupted").identity


def test_training_stops_early_and_excludes_dev_rows(tmp_path):
    result = emotune.train(ROWS, tmp_path / "space", dev=ROWS[::10], epochs=30)
    assert (result.train_row_count, result.dev_row_count, result.accuracy) == (54, 6, 1)
    assert result.epoch_count < 10
    assert repr(result).startswith(f"TrainingResult(directory={str(result.directory)!r}, accuracy=1.000, ")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [({"epochs": 0}, "^epochs must be at least 1, got 0"), ({"dev": ROWS[:2]}, r"emotune\.EICL\(examples\)")],
)
def test_errors_name_python_arguments(tmp_path, arguments, expected_message):
    with pytest.raises(InputError, match=expected_message):
        emotune.train(ROWS, tmp_path / "space", **arguments)


def test_unrelated_directory_is_never_replaced(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(InputError, match="not a saved space"):
        emotune.train(ROWS, tmp_path, force=True)


def test_force_does_not_replace_program_or_extra_files(tmp_path):
    emotune.save(emotune.EICL(lm="none"), tmp_path / "program")
    with pytest.raises(InputError, match="holds a saved program"):
        emotune.train(ROWS, tmp_path / "program", force=True)
    shutil.copytree(WEIGHTS_DIRECTORY / "tiny", tmp_path / "space")
    (tmp_path / "space" / "notes.txt").touch()
    with pytest.raises(InputError, match="is not part of a saved space"):
        emotune.train(ROWS, tmp_path / "space", force=True)


def test_loaded_network_matches_exported_graph():
    space = load_space("mini")
    expected = loop.encode_texts(load_network("mini", []), TEXTS).numpy()
    assert (
        normalize_vectors(expected - space.mean_vector)
        * normalize_vectors(space.encoder(TEXTS) - space.mean_vector)
    ).sum(axis=1).min() > 0.98


@pytest.mark.slow
@pytest.mark.parametrize("base", ["roberta", SEMANTIC_MODEL])
def test_training_supports_other_base_models(tmp_path, base):
    emotune.train(ROWS, tmp_path / "space", space=base, epochs=2)
    results = emotune.EICL(space=tmp_path / "space", lm="none").predict_many(TEXTS)
    assert [result.emotion for result in results] == ["then", "soon"]
    assert np.isfinite([result.confidence for result in results]).all()
