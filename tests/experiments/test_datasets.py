import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from emotune import experiments
from emotune.experiments.corpora import read_labelled_rows
from emotune.experiments.datasets import load_datasets
from tests.corpora import EDOS_HEADER, write_corpora


@pytest.fixture
def corpus_server(monkeypatch):
    """Serve every corpus locally. `serve_file` adds a file, and patches its checksum if it has one."""
    files, requested_paths = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(path := unquote(self.path))
            content, length = files.get(path, (b"", 0))
            self.send_response(200 if path in files else 404)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    def serve_file(name, file, content, response_body=None):
        remote_file = load_datasets()[name].files[file]
        files[f"/{name}/{remote_file.path or file}"] = response_body or content, len(content)
        if remote_file.sha256:
            monkeypatch.setattr(remote_file, "sha256", hashlib.sha256(content).hexdigest())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        for name, dataset in load_datasets().items():
            monkeypatch.setattr(dataset, "base_url", f"http://127.0.0.1:{server.server_port}/{name}/")
        yield SimpleNamespace(serve_file=serve_file, requested_paths=requested_paths)
        server.shutdown()


def test_listing_shows_terms_without_downloading(run_cli, corpus_server, tmp_path):
    result = run_cli("datasets", "--data", write_corpora(tmp_path))
    assert result.exit_code == 0
    assert "twitter-support (present)" in result.stdout
    assert "epitome (absent" in result.stdout
    assert "CC BY-NC 4.0" in result.stdout
    assert corpus_server.requested_paths == []


def test_fetch_downloads_once_and_preserves_existing_file(run_cli, corpus_server, tmp_path):
    for split in ("train", "dev", "test"):
        corpus_server.serve_file("goemotions", f"{split}.tsv", f"A {split} row!\t17\tezz0001\n".encode())
    (tmp_path / "goemotions").mkdir()
    (tmp_path / "goemotions" / "dev.tsv").write_text("My own.\t2\tezz0002\n")
    for _ in range(2):
        assert run_cli("datasets", "goemotions", "--data", tmp_path).exit_code == 0
    assert corpus_server.requested_paths == ["/goemotions/train.tsv", "/goemotions/test.tsv"]
    assert [read_labelled_rows(tmp_path, "goemotions", split)[0].text for split in ("dev", "test")] == [
        "My own.",
        "A test row!",
    ]


@pytest.mark.parametrize(
    ("response_body", "cause"),
    [(b"A hot row!", "checksum"), (b"A bad", "could not be fetched"), (None, "404")],
)
def test_failed_download_leaves_no_files(run_cli, corpus_server, tmp_path, response_body, cause):
    if response_body:
        corpus_server.serve_file("goemotions", "train.tsv", b"A bad row!", response_body)
    result = run_cli("datasets", "goemotions", "--data", tmp_path)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert list((tmp_path / "goemotions").iterdir()) == []


def test_unavailable_corpus_does_not_block_others(run_cli, corpus_server, tmp_path):
    *others, last = load_datasets()
    for file in load_datasets()[last].files:
        corpus_server.serve_file(last, file, b'[{"text": "Hello"}]')
    result = run_cli("datasets", "all", "--data", tmp_path)
    assert result.exit_code == 2 and f"Not fetched: {', '.join(others)}." in result.stderr
    assert f"{last} (present)" in result.stdout


def test_only_listed_archive_members_are_extracted(run_cli, corpus_server, tmp_path):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name in ("train.csv", "valid.csv", "test.csv", "../../other.csv"):
            member = tarfile.TarInfo(f"empatheticdialogues/{name}")
            member.size = len(name)
            archive.addfile(member, io.BytesIO(name.encode()))
    corpus_server.serve_file("empathetic-dialogues", "empatheticdialogues.tar.gz", buffer.getvalue())
    assert run_cli("datasets", "empathetic-dialogues", "--data", tmp_path).exit_code == 0
    contents = {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert contents == {name: name for name in ("train.csv", "valid.csv", "test.csv")}


def test_edos_split_matches_shipped_spaces(run_cli, corpus_server, tmp_path):
    held_out_ids = json.loads((Path(experiments.__file__).parent / "splits.json").read_bytes())["edos"]
    ids = {"train": "0", **{split: split_ids.split()[0] for split, split_ids in held_out_ids.items()}}
    rows = "".join(f'{id_},"Hello .\nIn {split} .",Joyful\n' for split, id_ in ids.items())
    corpus_server.serve_file("edos", "{split}.csv", b"<html>Please sign in</html>")
    assert "is not the corpus" in run_cli("datasets", "edos", "--data", tmp_path).stderr
    corpus_server.serve_file("edos", "{split}.csv", f"{','.join(EDOS_HEADER)}\n{rows}".encode())
    assert run_cli("datasets", "edos", "--data", tmp_path).exit_code == 0
    assert {split: [row.text for row in read_labelled_rows(tmp_path, "edos", split)] for split in ids} == {
        split: [f"In {split} ."] for split in ids
    }


def test_misspelled_name_gets_suggestion(run_cli):
    assert "Did you mean goemotions?" in run_cli("datasets", "go-emotions").stderr
