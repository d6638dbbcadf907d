"""Output to a directory of part files."""

import stat

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.fakes import FakeServer

ROWS = [
    {"id": f"{index:03}", "text": f'I said "no" {index} times.\r\nNo!\n' * (index != 2)} for index in range(5)
]
LABEL_COMMAND = ["label", "in.csv", "--lm", "none"]
PART_NAMES = ["part-000000", "part-000001", "part-000002"]


def list_file_names(directory):
    return sorted(file.name for file in directory.iterdir())


def test_csv_parts_match_single_file(run_cli, workspace):
    workspace.write_csv("in.csv", ROWS)
    (workspace.path / "in.csv").chmod(0o600)
    run_cli(*LABEL_COMMAND, "-o", "one.csv")
    assert run_cli(*LABEL_COMMAND, "-o", "out", "--rows-per-file", 2).exit_code == 0
    assert list_file_names(workspace.path / "out") == [f"{part}.csv" for part in PART_NAMES]
    parts = [workspace.read_csv(f"out/{part}.csv") for part in PART_NAMES]
    assert list(map(len, parts)) == [2, 2, 1]
    assert [row for part in parts for row in part] == workspace.read_csv("one.csv")
    assert workspace.list_files() == [
        ".one.csv.emotune-metadata",
        ".out.emotune-metadata",
        "in.csv",
        "one.csv",
        "out",
    ]
    assert stat.S_IMODE((workspace.path / "out").stat().st_mode) == 0o700


@pytest.mark.parametrize(("row_count", "file_count"), [(0, 1), (250, 1), (251, 2), (600, 3)])
def test_parquet_parts_preserve_types_and_order(run_cli, workspace, monkeypatch, row_count, file_count):
    monkeypatch.setattr(
        "emotune.data.writers.parquet._MAX_BATCH_CELLS", 1
    )  # so that parts end inside row groups
    table = {
        "id": pa.array(range(row_count), pa.int16()),
        "text": pa.array(["Hooray!"] * row_count, pa.string()),
    }
    pq.write_table(pa.table(table), "in.parquet")
    for output in (["one.parquet"], ["out", "--rows-per-file", 250]):
        assert run_cli("label", "in.parquet", "--lm", "none", "-o", *output).exit_code == 0
    assert list_file_names(workspace.path / "out") == [f"{part}.parquet" for part in PART_NAMES[:file_count]]
    assert pq.read_table("out").equals(pq.read_table("one.parquet"))


def test_force_replaces_only_directory_of_part_files(run_cli, workspace):
    workspace.write_csv("in.csv", ROWS)
    run_cli(*LABEL_COMMAND, "-o", "out", "--rows-per-file", 2)
    rerun_command = [*LABEL_COMMAND, "-o", "out", "--rows-per-file", 9]
    assert (
        "already exists" in run_cli(*rerun_command).stderr
        and len(list_file_names(workspace.path / "out")) == 3
    )
    assert run_cli(*rerun_command, "--force").exit_code == 0 and list_file_names(workspace.path / "out") == [
        "part-000000.csv"
    ]
    for source in ("out", "out/part-000000.csv"):
        assert "never overwritten" in run_cli("label", source, *rerun_command[2:], "--force").stderr
    (workspace.path / "out" / "thesis.txt").write_text("Mine.")
    assert (
        "contains other files" in run_cli(*rerun_command, "--force").stderr
        and len(list_file_names(workspace.path / "out")) == 2
    )


@pytest.mark.slow
def test_aborted_job_writes_no_directory_and_rerun_replaces_partial_output(run_cli, workspace):
    workspace.write_csv("in.csv", ["Good.", "Bad.", "Ugly."])
    with FakeServer("joy", key="right") as server:
        command = ["label", "in.csv", "-o", "out", "--rows-per-file", 2, "--escalate", "all"]
        command += ["--lm", "openai/m", "--api-base", server.url]
        assert run_cli(*command).exit_code == 1 and workspace.list_files() == ["in.csv"]
        server.key, server.script = None, lambda prompt: "?" if "Ugly." in prompt[-20:] else "joy"
        assert run_cli(*command).exit_code == 1 and workspace.read_csv("out/part-000001.csv")[0]["error"]
        server.script = "joy"
        assert run_cli(*command).exit_code == 0 and not workspace.read_csv("out/part-000001.csv")[0]["error"]
