import json
import shutil

import numpy as np
import pytest

from emotune.core.errors import InputError
from emotune.core.storage import MANIFEST
from emotune.spaces.loading import WEIGHTS_DIRECTORY, load_space
from emotune.spaces.serialization import open_space, read_heads, write_heads_and_manifest
from emotune.spaces.space import Head


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(WEIGHTS_DIRECTORY / "tiny", tmp_path / "space")


def update_manifest(directory, **fields):
    (directory / MANIFEST).write_text(json.dumps(json.loads((directory / MANIFEST).read_text()) | fields))


def test_manifest_selects_normalization(directory):
    assert open_space(directory, "space").normalize("late :(") == "late :("
    update_manifest(directory, normalization=2)
    assert open_space(directory, "space").normalize("late :(") == "late (sad face)"


@pytest.mark.parametrize("normalization", [99, "2", [2]])
def test_unknown_normalization_is_refused(directory, normalization):
    update_manifest(directory, normalization=normalization)
    with pytest.raises(InputError, match=r"expected a normalization in \[1, 2\].*Upgrade emotune"):
        open_space(directory, "space")


def test_auxiliary_heads_are_not_emotion_heads(directory):
    heads = read_heads(directory) | {"urgent": Head(["no", "yes"], np.ones((2, 384)), np.zeros(2))}
    write_heads_and_manifest(
        directory, heads, np.zeros(1, np.uint32), version=2, english_only=True, base=None
    )
    assert list(open_space(directory, "space").heads) == list(load_space("tiny").heads)
    assert read_heads(directory)["urgent"].labels == ["no", "yes"]
