import logging
from pathlib import Path

import grpc
import httpx
import pytest
import yaml

import emotune
from emotune.core.errors import InputError
from emotune.retrievers.stores.backend import StoreError
from emotune.retrievers.stores.weaviate import WeaviateStore
from tests.fake_weaviate import FakeCollection, FakeWeaviate, proto


@pytest.fixture
def store(server):
    with WeaviateStore(server.url, "tickets", grpc_port=server.grpc_port) as store:
        yield store


def capture_store_error(action):
    with pytest.raises(StoreError) as raised:
        action()
    assert "\n" not in str(raised.value)
    return str(raised.value)


def test_repeated_add_writes_nothing_and_contacts_no_other_host(server, store, examples, monkeypatch):
    def send_request(client, request, original_send=httpx.Client.send, **options):
        assert str(request.url).startswith(server.url)
        return original_send(client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", send_request)
    assert not store.counts() and not server.collections
    store.add(examples)
    write_count = server.write_count
    with WeaviateStore(server.url, "tickets", grpc_port=server.grpc_port) as reopened:
        assert reopened.add(examples[::-1]).unchanged == 12 and server.write_count == write_count


def test_batch_error_names_row_number_without_text(server, store, examples, caplog):
    text = examples[5]["text"]
    server.get_batch_error = lambda properties: (
        properties.get("text") == text and f"cannot index '{text}':\n disk full"
    )
    with caplog.at_level(logging.DEBUG, "weaviate-client"):
        message = capture_store_error(lambda: store.add(examples))
    assert "refused 1 of a batch of 12, first example 6" in message and "disk full" in message
    assert text not in message + caplog.text
    assert text not in capture_store_error(
        lambda: store.add(examples)
    )  # the retried batch contains only this example
    server.get_batch_error = lambda properties: None
    assert store.add(examples) == (1, 0, 11) and store.get_header().revision
    server.should_fail_deletes = True
    assert "failed to delete 4" in capture_store_error(lambda: store.delete(label="glad"))


def test_unreachable_server_raises_single_line_error(examples, capsys, monkeypatch):
    monkeypatch.delenv("WEAVIATE_API_KEY", raising=False)
    with FakeWeaviate() as server:
        connected, unconnected = (WeaviateStore(server.url, grpc_port=server.grpc_port) for _ in range(2))
        retrieve = emotune.EmotionRetriever(examples, store=connected)
        server.stop_grpc()
        assert "gRPC port" in capture_store_error(unconnected.counts)
    for action in (unconnected.counts, lambda: retrieve("Hello")):
        assert "cannot be reached" in capture_store_error(action)
    connected.close()
    assert not capsys.readouterr().out


def test_api_key_is_read_from_environment_and_redacted(server, store, examples, monkeypatch):
    server.key = "right-secret"
    monkeypatch.setenv("WEAVIATE_API_KEY", "wrong-secret")
    message = capture_store_error(store.counts)
    assert "WEAVIATE_API_KEY" in message and "secret" not in message
    monkeypatch.setenv("WEAVIATE_API_KEY", server.key)
    assert store.add(examples).new == 12
    for url in ("http://me:secret@localhost:8080", "localhost:8080", "http://localhost:8080/?key=secret"):
        with pytest.raises(InputError, match="url must be an address") as raised:
            WeaviateStore(url)
        assert "secret" not in str(raised.value)


def test_cloud_cluster_requires_key_and_uses_cloud_connection(server, monkeypatch):
    import weaviate

    def connect_to_fake_cloud(host, **options):
        hosts.append(host)
        local = ("127.0.0.1", int(server.url.rpartition(":")[2]), False)
        return weaviate.connect_to_custom(*local, "127.0.0.1", server.grpc_port, False, **options)

    monkeypatch.setattr(weaviate, "connect_to_weaviate_cloud", connect_to_fake_cloud)
    hosts, server.key = [], "right-secret"
    with WeaviateStore("https://abc.c0.weaviate.cloud") as store:
        with pytest.raises(InputError, match="needs a key"):
            store.counts()
        monkeypatch.setenv("WEAVIATE_API_KEY", server.key)
        assert (store.counts(), hosts) == ({}, ["abc.c0.weaviate.cloud"])


@pytest.mark.parametrize(
    ("options", "expected_endpoint"),
    [
        ({}, ("rest.invalid", 50051, True)),
        ({"grpc_host": "grpc.invalid", "grpc_port": 443}, ("grpc.invalid", 443, True)),
        ({"grpc_secure": False}, ("rest.invalid", 50051, False)),
    ],
)
def test_grpc_endpoint_can_differ_from_rest_endpoint(server, monkeypatch, options, expected_endpoint):
    import weaviate

    def connect_to_fake(*arguments, original_connect=weaviate.connect_to_custom, **options):
        endpoints.extend([arguments[:3], arguments[3:]])
        local = ("127.0.0.1", int(server.url.rpartition(":")[2]), False)
        return original_connect(*local, "127.0.0.1", server.grpc_port, False, **options)

    endpoints = []
    monkeypatch.setattr(weaviate, "connect_to_custom", connect_to_fake)
    with WeaviateStore("https://rest.invalid", **options) as store:
        assert store.counts() == {}
    assert endpoints == [("rest.invalid", 443, True), expected_endpoint]


@pytest.mark.parametrize("grpc_host", ["https://grpc.invalid", "grpc.invalid:443"])
def test_grpc_host_with_scheme_or_port_is_rejected(grpc_host):
    with pytest.raises(InputError, match="grpc_host must be a host name"):
        WeaviateStore(grpc_host=grpc_host)


@pytest.mark.parametrize(
    "request_type",
    [
        proto.search_get_pb2.SearchRequest,
        proto.batch_pb2.BatchObjectsRequest,
        proto.batch_delete_pb2.BatchDeleteRequest,
    ],
)
@pytest.mark.parametrize(
    ("status", "expected_message"),
    [
        (grpc.StatusCode.PERMISSION_DENIED, "refused access"),
        (grpc.StatusCode.UNAUTHENTICATED, "refused access"),
        (grpc.StatusCode.RESOURCE_EXHAUSTED, "usage limit"),
    ],
)
def test_grpc_error_names_its_cause(server, store, examples, request_type, status, expected_message):
    server.error_statuses[request_type] = status
    message = capture_store_error(lambda: (store.add(examples[:1]), store.delete(label="cross")))
    assert expected_message in message and "rejected by policy" in message and "again" not in message


def test_collection_limit_is_named(server, store, examples):
    server.max_collection_count = 0
    assert "usage limit" in capture_store_error(lambda: store.add(examples))


def test_delete_frees_space_at_object_limit(server, store, examples):
    server.max_object_count = 9  # with the header
    store.add(examples[:8])
    assert "usage limit" in capture_store_error(lambda: store.add(examples[8:]))
    assert store.delete(label="glad") == 4 and store.get_header().revision
    assert store.add(examples[8:]).new == 4


def test_foreign_collection_is_not_modified(server, store, examples):
    server.collections["Tickets"] = FakeCollection({"class": "Tickets", "vectorizer": "none"})
    for action in (store.clear, lambda: store.add(examples)):
        with pytest.raises(InputError, match="not emotune's"):
            action()
    assert "Tickets" in server.collections and not server.write_count


def test_compose_file_binds_loopback_and_disables_telemetry():
    compose = yaml.safe_load((Path(__file__).parents[3] / "examples/weaviate/compose.yaml").read_text())
    service = compose["services"]["weaviate"]
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    assert service["environment"]["DISABLE_TELEMETRY"] == "true"


def test_repr_does_not_connect(server, store):
    port = server.url.rpartition(":")[2]
    assert repr(store) == f"WeaviateStore(host='127.0.0.1', port={port}, collection='tickets')"
    assert store._connection._client is None
