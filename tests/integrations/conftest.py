import pytest

from emotune.programs.notices import print_notice


@pytest.fixture(autouse=True)
def reset_notices(monkeypatch):
    print_notice.cache_clear()
    monkeypatch.setattr("emotune.lm.providers.hosts._announced_hosts", set())


@pytest.fixture(autouse=True)
def shared_cache(cache_directory, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EMOTUNE_CACHE", str(tmp_path_factory.getbasetemp() / "langchain-cache"))
