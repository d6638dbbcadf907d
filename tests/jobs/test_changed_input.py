"""An input that changes during reading yields its original rows or InputChangedError, never a mixture."""

import gzip
import io
import os
import zipfile

import pytest

from emotune.core.errors import InputChangedError
from emotune.data.source import open_source
from emotune.data.writers.tables import write_table
from tests.fakes import FakeServer, create_gold_script, extract_query_text

TEXTS = [f"Parcel {index:04} arrived {'very ' * 30}late." for index in range(1000)]


def serialize_texts(texts, suffix):
    stream = io.BytesIO()
    if suffix == ".zip":
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr("in.csv", serialize_texts(texts, ".csv"))
    elif suffix == ".csv.gz":
        stream.write(gzip.compress(serialize_texts(texts, ".csv"), compresslevel=0))
    else:
        with open_source(texts) as source:
            write_table(stream, suffix, source, [], ((record, []) for record in source), [])
    return stream.getvalue()


def overwrite_file(path, content):
    """Overwrite `path`, preserving its inode and modification time."""
    status = path.stat()
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def replace_file(path, content):
    path.with_name(".new").write_bytes(content)
    path.with_name(".new").replace(path)


@pytest.mark.parametrize("change_file", [overwrite_file, replace_file])
@pytest.mark.parametrize("rows_before_change", [0, 1])
@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl", ".csv.gz", ".zip", ".parquet", ".xlsx"])
def test_rows_are_never_read_from_changed_file(tmp_path, suffix, rows_before_change, change_file):
    path = tmp_path / f"in{suffix}"
    path.write_bytes(serialize_texts(TEXTS, suffix))
    with open_source(tmp_path) as source:
        records = iter(source)
        texts = [next(records).cells[0] for _ in range(rows_before_change)]
        change_file(path, serialize_texts(TEXTS[::-1], suffix))
        try:
            texts.extend(record.cells[0] for record in records)
        except InputChangedError:
            assert texts == TEXTS[: len(texts)]
        else:
            assert texts == TEXTS


@pytest.mark.parametrize("content", [None, b"text\n", b"text\nLate again\nAnd broken\n"])
def test_deleted_truncated_or_extended_file_raises(tmp_path, content):
    (path := tmp_path / "in.csv").write_bytes(b"text\nLate again\n")
    with open_source(path) as source:
        path.unlink() if content is None else path.write_bytes(content)
        with pytest.raises(InputChangedError, match=r"in\.csv changed while"):
            list(source)


def test_identical_rewrite_is_not_a_change(tmp_path):
    (path := tmp_path / "in.csv").write_bytes(b"text\nLate again\n")
    with open_source(path) as source:
        replace_file(path, path.read_bytes())
        assert [record.cells for record in source] == [["Late again"]]


def test_job_resumes_after_input_change(workspace, run_cli, monkeypatch):
    monkeypatch.setattr("emotune.jobs.runner._BATCH_TEXTS", 2)
    texts = [f"Parcel {index} arrived late." for index in range(10)]
    lines = [f"{text},{'0' * 100_000}\n" for text in texts]  # larger than the readers' buffers
    (path := workspace.path / "in.csv").write_text("".join(["text,padding\n", *lines]))
    respond = create_gold_script(dict.fromkeys(texts, "sad"))

    def sort_input_and_respond(prompt):
        if len(server.prompts) <= 2:
            path.write_text("".join(["text,padding\n", *lines[::-1]]))
        return respond(prompt)

    with FakeServer(sort_input_and_respond) as server:
        command = ["label", "in.csv", "-o", "out.csv", "--labels", "happy,sad", "--escalate", "all"]
        command += ["--lm", "openai/fake", "--api-base", server.url]
        result = run_cli(*command)
        assert result.exit_code == 1
        assert "in.csv changed while it was being read" in result.stderr
        assert not (workspace.path / "out.csv").exists()
        assert len(server.prompts) == 2
        assert run_cli(*command).exit_code == 0
        assert len(server.prompts) == len(set(map(extract_query_text, server.prompts))) == len(texts)
    assert [row["text"] for row in workspace.read_csv("out.csv")] == texts[::-1]
