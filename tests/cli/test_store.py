import json
import sys
from types import SimpleNamespace

import pytest

from emotune.retrievers.stores.memory import MemoryStore

LABEL_COMMAND = ("label", "--text", "I am livid.", "--lm", "none", "--explain")


@pytest.fixture
def configure(workspace, examples):
    workspace.write_csv("examples.csv", examples)
    return lambda *lines: (workspace.path / "emotune.toml").write_text("\n".join(["[store]", *lines]))


@pytest.fixture
def server(configure, monkeypatch):
    from tests.fake_weaviate import FakeWeaviate

    monkeypatch.delenv("WEAVIATE_API_KEY", raising=False)
    with FakeWeaviate() as fake:
        address_lines = (f'url = "{fake.url}"', f"grpc_port = {fake.grpc_port}")
        configure('kind = "weaviate"', *address_lines, 'collection = "Texts"', 'reply_collection = "Replies"')
        yield fake


def test_add_label_delete_and_clear_update_store(run_cli, configure):
    configure('kind = "chroma"', 'path = "kept"', 'collection = "tickets"')
    assert "store is empty" in run_cli(*LABEL_COMMAND).stderr
    assert "New: 12." in run_cli("store", "add", "examples.csv").stderr
    assert "New: 0. Updated: 0. Already there: 12." in run_cli("store", "add", "examples.csv").stderr
    assert json.loads(run_cli(*LABEL_COMMAND).stdout)["predicted_emotion"] == "cross"
    assert "12 of the 12 are also examples" in run_cli("evaluate", "examples.csv", "--lm", "none").stderr
    entries = [json.loads(line) for line in run_cli("store", "list", "--label", "cross").stdout.splitlines()]
    assert "Deleted: 1." in run_cli("store", "delete", "--text", entries[0]["text"]).stderr
    assert "Deleted: 3." in run_cli("store", "delete", "--label", "cross").stderr
    assert (
        "cross" not in run_cli(*LABEL_COMMAND).stdout
        and "8 labelled texts, in the space mini" in run_cli("store").stdout
    )
    assert run_cli("store", "clear").exit_code == 2 and run_cli("store", "clear", "--force").exit_code == 0
    assert run_cli("store").stdout == "0 examples\n"


def test_foreign_documents_are_reported(run_cli, configure):
    from emotune.retrievers.stores.langchain import LangChainStore

    configure('kind = "chroma"', 'path = "kept"', 'collection = "tickets"')
    LangChainStore.chroma("kept", "tickets").vectors._collection.add(["a"], [[1.0, 0.0]], documents=["Late!"])
    for command in (LABEL_COMMAND, ("store", "count"), ("store", "clear", "--force")):
        stderr = run_cli(*command).stderr
        assert "holds documents" in stderr and "empty" not in stderr


@pytest.mark.slow
def test_examples_populate_store_used_by_tuned_program(run_cli, server):
    run_cli(*LABEL_COMMAND, "--examples", "examples.csv", "--dry-run")
    assert not server.collections
    assert run_cli(*LABEL_COMMAND, "--examples", "examples.csv").exit_code == 0
    stderr = run_cli("tune", "-o", "tuned", "--lm", "none", "--config", "emotune.toml").stderr
    assert "It holds 0 of your texts" in stderr and "--program tuned --config emotune.toml" in stderr
    run_cli("store", "delete", "--label", "cross")
    result = run_cli(*LABEL_COMMAND, "--program", "tuned")
    assert result.exit_code == 0 and "has changed" in result.stderr and "[cross]" not in result.stdout


def test_replies_use_separate_collection(run_cli, server, workspace):
    turns = [("customer", "My parcel is lost."), ("agent", "So sorry about the parcel!")]
    workspace.write_csv("past.csv", [{"fall": "7", "wer": speaker, "text": text} for speaker, text in turns])
    columns = ("--conversation-column", "fall", "--speaker-column", "wer")
    assert "New: 1." in run_cli("store", "add", "past.csv", "--replies", *columns).stderr
    assert json.loads(run_cli("store", "list", "--replies").stdout)["style"] == "emotional"
    result = run_cli("reply", "--text", "You lost my box!", "--lm", "openai/gpt-4o-mini", "--dry-run")
    assert "So sorry about the parcel!" in result.stdout + result.stderr and list(server.collections) == [
        "Replies"
    ]


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        (['kind = "os:system"'], "unknown kind"),
        (['kind = "weaviate"', 'api_key = "secret"'], "only from the environment"),
        (['kind = "weaviate"', 'key_variable = "HOME"'], "send the value of HOME"),
        (['kind = "weaviate"', 'url = "https://store.invalid"'], "use a store at store.invalid"),
        (['kind = "weaviate"', 'grpc_host = "grpc.invalid"'], "use a store at grpc.invalid"),
        (['kind = "chroma"', "grpc_secure = true"], "takes no grpc_secure"),
        (['kind = "weaviate"', 'path = "kept"'], "takes no path"),
        (['kind = "chroma"', 'path = "../elsewhere"'], "would store examples in"),
    ],
)
def test_invalid_or_untrusted_config_opens_no_store(run_cli, configure, lines, expected_message, monkeypatch):
    monkeypatch.setattr(
        "emotune.retrievers.stores.weaviate_connection.WeaviateConnection._create_client", None
    )
    configure(*lines, 'collection = "tickets"')
    result = run_cli("store", "add", "examples.csv")
    assert result.exit_code == 2 and expected_message in result.stderr and "secret" not in result.stderr


def test_missing_chroma_and_langchain_reports_chroma_extra(run_cli, configure, monkeypatch):
    for name in ("langchain_chroma", "emotune.retrievers.stores.langchain"):
        monkeypatch.setitem(sys.modules, name, None)
    configure('kind = "chroma"', 'path = "kept"', 'collection = "tickets"')
    assert 'pip install ".[chroma]"' in run_cli("store").stderr


def test_plugin_entry_point_adds_store_kind(run_cli, configure, monkeypatch):
    store = MemoryStore()
    plugin = SimpleNamespace(name="mine", load=lambda: lambda collection, table: store)
    monkeypatch.setattr("emotune.cli.store_config.entry_points", lambda group: [plugin])
    configure('kind = "mine"', 'collection = "tickets"')
    assert run_cli("store", "add", "examples.csv").exit_code == 2
    assert run_cli("store", "add", "examples.csv", "--config", "emotune.toml").exit_code == 0
    assert sum(store.counts().values()) == 12


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("store add", "one or more FILES"),
        ("store count a.csv", "no FILES"),
        ("store delete", "Pass exactly one of"),
        ("store delete --label a --text b", "Pass exactly one of"),
        ("store list --space mini", "--space cannot be used"),
        ("store list --style emotional", "--style cannot be used"),
        ("store add examples.csv --speaker-column who", "--speaker-column cannot be used"),
        ("tune -o tuned --text-column body", "--text-column requires an input file"),
        ("tune -o tuned --method aer --examples examples.csv", "no previous turns"),
        ("label examples.csv --engine ray", "cannot access a store"),
    ],
)
def test_incompatible_options_are_rejected_before_opening_store(
    run_cli, configure, workspace, arguments, expected_message
):
    configure('kind = "chroma"', 'path = "kept"', 'collection = "tickets"')
    result = run_cli(*arguments.split())
    assert (
        result.exit_code == 2 and expected_message in result.stderr and "kept" not in workspace.list_files()
    )
