import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from emotune.core.cache import clear_cache, get_or_build_entry, list_entries
from emotune.core.errors import InputError
from emotune.core.storage import MANIFEST, read_manifest, write_manifest


def create_builder(calls):
    def build_entry(directory):
        calls.append(directory)
        (directory / "data").write_text("whole")
        return "a test entry"

    return build_entry


def test_concurrent_callers_build_once():
    calls = []
    with ThreadPoolExecutor(6) as pool:
        entries = list(
            pool.map(lambda _: get_or_build_entry("graphs", "k", 1, create_builder(calls)), range(6))
        )
    assert len(calls) == 1
    assert {(entry / "data").read_text() for entry in entries} == {"whole"}


def test_interrupted_build_leaves_no_entry():
    def interrupt_build(directory):
        (directory / "data").write_text("ha")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        get_or_build_entry("graphs", "k", 1, interrupt_build)
    assert list_entries() == []
    assert (get_or_build_entry("graphs", "k", 1, create_builder([])) / "data").read_text() == "whole"


def test_outdated_entry_is_rebuilt_with_notice(capsys):
    calls = []
    for version in (1, 1, 2):
        get_or_build_entry("banks", "k", version, create_builder(calls))
    assert len(calls) == 2
    assert capsys.readouterr().err.count("another version") == 1


def test_corrupt_entry_is_rebuilt():
    calls = []
    (get_or_build_entry("banks", "k", 1, create_builder(calls)) / "data").write_text("who")
    assert (get_or_build_entry("banks", "k", 1, create_builder(calls)) / "data").read_text() == "whole"
    assert len(calls) == 2


def test_clear_cache_preserves_unrelated_files(cache_directory):
    get_or_build_entry("banks", "k", 1, create_builder([]))
    (cache_directory / "mine.txt").write_text("keep")
    clear_cache()
    assert [path.name for path in cache_directory.iterdir()] == ["mine.txt"]


def test_wrong_manifest_kind_or_version_is_rejected(tmp_path):
    write_manifest(tmp_path, "space", {})
    with pytest.raises(InputError, match="but a checkpoint was expected"):
        read_manifest(tmp_path, "checkpoint")
    (tmp_path / MANIFEST).write_text(json.dumps({"kind": "space", "format": 99}))
    with pytest.raises(InputError, match="newer emotune"):
        read_manifest(tmp_path, "space")
