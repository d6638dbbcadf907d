import shutil

import pytest

from tests.compatibility.scenarios import RELEASE_DIRECTORY, run_provider


@pytest.fixture
def provider():
    with run_provider() as server:
        yield server


@pytest.fixture
def stored_cache(tmp_path, monkeypatch):
    """Use a copy of the release's cache directory, and return its path."""
    cache_directory = shutil.copytree(RELEASE_DIRECTORY / "cache", tmp_path / "cache")
    monkeypatch.setenv("EMOTUNE_CACHE", str(cache_directory))
    return cache_directory
