import pytest


@pytest.fixture
def remote_loopback(monkeypatch):
    """Treat the tests' loopback servers as remote hosts."""
    monkeypatch.setattr("emotune.lm.providers.hosts._announced_hosts", set())
    monkeypatch.setattr("emotune.lm.providers.hosts.is_loopback", lambda host: False)
