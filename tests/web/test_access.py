import json
import tempfile
from http.client import HTTPConnection

import httpx
import pytest

from emotune.web import middleware
from emotune.web.access import AccessPolicy
from emotune.web.middleware import SecurityMiddleware
from tests.web.helpers import AUTHORIZATION, TOKEN, serve_app, upload_file

LABEL_BODY = {"text": "I love it"}


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_validated(client_factory, headers, expected_status):
    response = client_factory().get("/corrections", headers=headers)
    assert response.status_code == expected_status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_exposed_server_requires_token(client_factory):
    with pytest.raises(ValueError, match="token"):
        SecurityMiddleware(None, AccessPolicy("0.0.0.0", token=""))
    client = client_factory(policy=AccessPolicy("0.0.0.0", ("feel.example",), "sesame"))
    for path in ("/corrections", "/examples", "/openapi.json", "/files/x"):
        assert client.get(path).status_code == 401
    for invalid_header in ("Bearer sesam", "sesame", "Bearer sésame".encode()):
        assert (
            client.post("/label", json=LABEL_BODY, headers={"Authorization": invalid_header}).status_code
            == 401
        )
    assert [client.get(path).status_code for path in ("/", "/static/main.js", "/health")] == [200] * 3
    client.headers["Authorization"] = "Bearer sesame"
    for host, expected_status in (("192.0.2.7:8000", 200), ("feel.example", 200), ("other.example", 403)):
        assert client.post("/label", json=LABEL_BODY, headers={"Host": host}).status_code == expected_status
    assert (
        client.post("/label", json=LABEL_BODY, headers={"Origin": "https://feel.example"}).status_code == 200
    )


def test_size_limit_applies_to_fixed_length_and_chunked_bodies(app_factory):
    app = app_factory(policy=AccessPolicy(token=TOKEN, max_body_bytes=1000, max_file_bytes=2000))
    with (
        serve_app(app) as url,
        httpx.Client(base_url=url, headers={"Content-Type": "application/json", **AUTHORIZATION}) as client,
    ):
        assert client.post("/label", json={"text": "a" * 1000}).status_code == 413
        chunks = [b'{"text": "', *[b"a " * 50] * 15, b'"}']
        assert client.post("/label", content=iter(chunks)).status_code == 413
        assert client.post("/label", content=iter(chunks[:3] + chunks[-1:])).status_code == 200
        assert client.post("/files?format=txt", content=iter([b"I love it\n"] * 150)).status_code == 202
        assert client.post("/files?format=txt", content=iter([b"I love it\n"] * 250)).status_code == 413


def test_stored_texts_require_token_on_loopback(client_factory):
    client = client_factory()
    upload_path = upload_file(client, "text\nA private complaint\n")
    client.post("/corrections", json={"text": "A private complaint", "label": "angry"})
    del client.headers["Authorization"]
    responses = [
        *map(client.get, ("/corrections", "/examples", upload_path, f"{upload_path}/rows")),
        client.get(f"{upload_path}/result"),
        *map(client.delete, ("/corrections", upload_path)),
        client.post("/corrections", json={"text": "A private complaint", "label": None}),
        client.post("/files", content="text\nHello\n"),
        client.post("/label", json={**LABEL_BODY, "explain": True}),
        client.post("/reply", json={**LABEL_BODY, "explain": True}),
        client.post("/conversation", json={"turns": ["Hello"], "explain": True}),
    ]
    assert {(response.status_code, response.headers["WWW-Authenticate"]) for response in responses} == {
        (401, "Bearer")
    }
    assert len(client.get("/corrections", headers=AUTHORIZATION).json()["corrections"]) == 1


@pytest.mark.parametrize(("always_require_token", "expected_status"), [(False, 200), (True, 401)])
def test_stateless_routes_require_token_only_if_configured(
    client_factory, always_require_token, expected_status
):
    client = client_factory(policy=AccessPolicy(always_require_token=always_require_token))
    del client.headers["Authorization"]
    responses = [
        client.post("/label", json=LABEL_BODY),
        client.post("/conversation", json={"turns": ["Hello"]}),
        client.post("/score", json={**LABEL_BODY, "reply": "Thank you!"}),
        client.get("/openapi.json"),
    ]
    assert {response.status_code for response in responses} == {expected_status}


@pytest.mark.parametrize("path", ["/files", "/label"])
def test_stalled_upload_times_out_and_leaves_no_file(app_factory, tmp_path, monkeypatch, path):
    (temporary_directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    monkeypatch.setattr(middleware, "BODY_TIMEOUT_SECONDS", 0.05)
    with serve_app(app_factory()) as url:
        connection = HTTPConnection(url.removeprefix("http://"), timeout=30)
        connection.request("POST", path, "the first bytes", {**AUTHORIZATION, "Content-Length": "1000"})
        with connection.getresponse() as response:
            assert response.status == 408
            assert "timed out" in json.load(response)["detail"]
        assert list(temporary_directory.iterdir()) == []
