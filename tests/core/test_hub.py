import httpx
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from emotune.core.errors import ModelUnavailable
from emotune.core.hub import PINNED_REVISIONS, fetch_model


def mock_download(monkeypatch, download):
    def download_snapshot(name, *, local_files_only, revision, **_):
        if local_files_only:
            raise LocalEntryNotFoundError("not cached")
        return download(revision)

    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download_snapshot)


@pytest.mark.parametrize("name", PINNED_REVISIONS)
def test_pinned_revision_reaches_the_download(monkeypatch, tmp_path, name):
    directory = tmp_path / PINNED_REVISIONS[name]
    directory.mkdir()
    (directory / "model.safetensors").touch()
    mock_download(monkeypatch, lambda revision: tmp_path / revision)
    assert fetch_model(name) == directory


def wrap_in_cache_miss(cause):
    error = LocalEntryNotFoundError("not cached")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "expected_cause"),
    [
        (OverflowError("timeout value is too large"), "(OverflowError: timeout value is too large)"),
        (OSError(28, "No space left on device"), "No space left on device"),
        (wrap_in_cache_miss(httpx.ConnectError("Name not known")), "(ConnectError: Name not known)"),
        (
            OSError("403 for https://me:secret@hub.test/a?signature=secret\nDenied"),
            "https://hub.test/a Denied",
        ),
    ],
)
def test_failed_download_reports_its_cause(monkeypatch, error, expected_cause):
    def raise_error(revision):
        raise error

    mock_download(monkeypatch, raise_error)
    with pytest.raises(ModelUnavailable) as raised:
        fetch_model("someone/model")
    assert expected_cause in str(raised.value)
    assert "secret" not in str(raised.value)
