"""Tests on a local two-worker cluster. Its API key, cache and working directory differ from the driver's."""

import ipaddress
import itertools
import os
import re
import signal
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pyarrow.parquet as pq
import pytest

from emotune.core.errors import use_command_line_messages
from emotune.core.records import Row
from emotune.jobs.ray.distributed_task import DistributedTask
from emotune.jobs.ray.session import open_ray_session
from emotune.jobs.ray.worker import WorkerError
from emotune.jobs.task import Answer
from tests.fakes import FakeServer
from tests.lm.helpers import SMALL_LM

pytestmark = pytest.mark.slow

KEY, RAY_OPTIONS = "sk-quartzite", ["--engine", "ray"]
TEXTS = [f"My zebra order {number} has still not come." for number in range(24)]
EDGE_CASE_TEXTS = [
    "",
    'Two\r\nlines, "quoted".',
    "=1+1",
    "Lo siento mucho, vamos a revisar su pedido ahora.",
    "😡",
]
SAFE_REPLY = "We're sorry about your parcel. Could you tell us the order number?"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    existing_processes, worker_patch = set(psutil.Process().children(recursive=True)), pytest.MonkeyPatch()
    worker_patch.chdir(tmp_path_factory.mktemp("worker"))
    worker_patch.setenv("EMOTUNE_CACHE", str(Path.cwd() / "cache"))
    worker_patch.setenv("OPENAI_API_KEY", KEY)
    worker_patch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    try:
        with open_ray_session(None, 2):
            import ray

            worker_patch.undo()
            ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
            node = ray._private.worker._global_node
            yield SimpleNamespace(
                address=node.gcs_address,
                session_directory=Path(node.get_session_dir_path()),
                list_processes=lambda: set(psutil.Process().children(recursive=True)) - existing_processes,
            )
    finally:
        worker_patch.undo()


@pytest.fixture(autouse=True)
def small_blocks(cluster, monkeypatch):
    monkeypatch.setattr("emotune.jobs.ray.distributed_task.BLOCK_ROWS", 4)
    monkeypatch.setattr("emotune.jobs.ray.distributed_task.LM_BLOCK_ROWS", 4)
    monkeypatch.setattr("emotune.jobs.runner._BATCH_TEXTS", 3)


@pytest.fixture
def server(workspace, examples):
    workspace.write_csv("in.csv", TEXTS)
    workspace.write_csv("examples.csv", examples)
    with FakeServer("cross", key=KEY) as server:
        price = 'prices."openai/m" = { input = 1000, output = 0 }'
        (workspace.path / "emotune.toml").write_text(f'lm = "openai/m"\napi_base = "{server.url}"\n{price}')
        server.command = [
            "label",
            "in.csv",
            "-o",
            "out.csv",
            "--examples",
            "examples.csv",
            "--escalate",
            "all",
        ]
        server.command += [
            "--api-base",
            server.url,
            "--key-variable",
            "OPENAI_API_KEY",
            "--config",
            "emotune.toml",
            *RAY_OPTIONS,
        ]
        yield server


def remove_timings(stderr):
    return re.sub(r"in [\d.]+ s \(.*?\)", "", stderr)


def compute_billed_cost(server):
    return sum(len(prompt.split()) for prompt in server.prompts) / 1000


class ProbeTask:
    """Returns its process id and instance id. A row whose `aside` is a missing path kills the worker."""

    title = identity = "probe"
    columns = None

    def __init__(self):
        self.name = uuid.uuid4().hex

    def answer_rows(self, rows, on_answer):
        for index, row in enumerate(rows):
            if row.aside and not Path(row.aside).exists():
                Path(row.aside).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            if row.speaker:
                raise KeyError(row.text)
            on_answer(index, Answer([row.text], None, None, None, None, [os.getpid(), self.name]), 0, 0)


def test_directory_of_edge_case_conversations_matches_local_engine(run_cli, workspace, examples):
    (workspace.path / "in").mkdir()
    for name, texts in {"a": EDGE_CASE_TEXTS + TEXTS, "b": TEXTS[::3] + EDGE_CASE_TEXTS}.items():
        rows = [
            {"id": f"{index:03}", "ticket": index % 9, "speaker": "AB"[index % 2], "text": text}
            for index, text in enumerate(texts)
        ]
        workspace.write_csv(f"in/{name}.csv", rows + rows[:3])
    workspace.write_csv("examples.csv", examples)
    command = ["label", "in", "--examples", "examples.csv", "--conversation-column", "ticket", "--explain"]
    local_result = run_cli(*command, "--arcs", "arcs.csv")
    ray_result = run_cli(*command, "--arcs", "arcs-ray.csv", *RAY_OPTIONS)
    assert (ray_result.exit_code, ray_result.stdout, remove_timings(ray_result.stderr)) == (
        0,
        local_result.stdout,
        remove_timings(local_result.stderr),
    )
    assert "\n007," in ray_result.stdout and workspace.read_csv("arcs.csv") == workspace.read_csv(
        "arcs-ray.csv"
    )


def test_scores_are_written_as_parquet_parts(run_cli, workspace):
    workspace.write_csv(
        "in.csv", [{"text": "It broke.", "reply": reply} for reply in [SAFE_REPLY, *EDGE_CASE_TEXTS]]
    )
    run_cli("score", "in.csv", "-o", "one.parquet")
    assert run_cli("score", "in.csv", "-o", "out.parquet", "--rows-per-file", 4, *RAY_OPTIONS).exit_code == 0
    assert pq.read_table("out.parquet").equals(pq.read_table("one.parquet"))


def test_embedded_lm_matches_local_engine(run_cli, workspace, examples):
    workspace.write_csv("in.csv", TEXTS[:1])
    workspace.write_csv("examples.csv", examples)
    command = ["label", "in.csv", "--examples", "examples.csv", "--escalate", "all", "--lm", SMALL_LM]
    local_result, ray_result = run_cli(*command), run_cli(*command, *RAY_OPTIONS)
    assert ",lm," in local_result.stdout and ray_result.stdout == local_result.stdout
    assert re.search("Tokens: .*", ray_result.stderr)[0] in local_result.stderr


def test_rate_concurrency_and_meter_are_shared_by_workers(run_cli, server):
    lock, overlaps = threading.Lock(), []

    def respond(prompt):
        overlaps.append(lock.locked())
        with lock:
            time.sleep(0.03)
        return "cross"

    server.script = respond
    result = run_cli(*server.command, "--concurrency", 1)
    assert result.exit_code == 0 and overlaps == [False] * len(TEXTS)
    assert (
        "in 24 LM calls" in result.stderr
        and f"24 completion. Cost: ${compute_billed_cost(server):.2f}." in result.stderr
    )

    server.requests.clear()
    assert run_cli(*server.command, "--force", "--rate", 240, "--concurrency", 2).exit_code == 0
    # With one rate limiter per worker, the first 20 requests would take 2.5 s.
    assert server.requests[19].time - server.requests[0].time > 19 * 0.25 - 1


def test_budget_stops_all_workers_and_local_engine_resumes(run_cli, workspace, server, monkeypatch):
    first_run = run_cli(*server.command, "--max-cost", 2)
    assert (
        first_run.exit_code == 1
        and "Raise --max-cost" in first_run.stderr
        and "out.csv" not in workspace.list_files()
    )
    assert len(server.prompts) > 5 and compute_billed_cost(server) <= 2
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    spent = compute_billed_cost(server)
    result = run_cli(*server.command[:-2])
    assert f"after ${spent:.2f} in earlier runs" in result.stderr and len(server.prompts) == len(TEXTS)


def test_rejected_key_prints_one_line(run_cli, server):
    server.key = "another"
    result = run_cli(*server.command)
    assert result.exit_code == 1 and "Traceback" not in result.stderr
    assert re.fullmatch(r"emotune: The LM .* the key was refused\..*", result.stderr.splitlines()[-1])


def test_worker_loads_task_once_and_killed_block_is_retried(tmp_path):
    rows, answers = [Row(text) for text in TEXTS], []
    rows[10] = Row(TEXTS[10], aside=str(tmp_path / "killed"))
    with use_command_line_messages(), DistributedTask(ProbeTask()) as task:
        for _ in range(2):
            task.answer_rows(rows, lambda index, answer, *_: answers.append((index, answer)))
        with pytest.raises(WorkerError, match=r"failed with KeyError.* remove --engine ray"):
            task.answer_rows([Row(TEXTS[0], speaker="faulty")], print)
    assert (tmp_path / "killed").exists()
    assert sorted((index, *answer.labels) for index, answer in answers) == sorted([*enumerate(TEXTS)] * 2)
    task_instances = {tuple(answer.details) for _, answer in answers}
    assert len(task_instances) == len(dict(task_instances)) > 1


def test_worker_killed_during_lm_call_loses_no_row_or_cost(run_cli, workspace, server, cluster):
    call_counter = itertools.count()

    def respond(prompt):
        if next(call_counter) == 6:
            port = server._http.server_port
            [caller] = [
                process
                for process in cluster.list_processes()
                if any(
                    connection.raddr and connection.raddr.port == port
                    for connection in _list_connections(process, "ESTABLISHED")
                )
            ]
            caller.kill()
        return "cross"

    server.script = respond
    result = run_cli(*server.command, "--concurrency", 1)
    assert (result.exit_code, result.stdout) == (0, "") and "Traceback" not in result.stderr
    assert [(row["text"], row["predicted_emotion"]) for row in workspace.read_csv("out.csv")] == [
        (text, "cross") for text in TEXTS
    ]
    assert len(server.prompts) > len(TEXTS) and "for calls that gave no count" in result.stderr


def test_another_process_joins_by_address(run_cli, workspace, spawn_cli, cluster):
    workspace.write_csv("in.csv", TEXTS)
    process = spawn_cli(
        "label", "in.csv", "-o", "out", *RAY_OPTIONS, "--ray-address", cluster.address, "--workers", 1
    )
    stdout, stderr = process.communicate()
    local_result = run_cli("label", "in.csv", "-o", "one.csv")
    assert (process.returncode, stdout, remove_timings(stderr)) == (
        0,
        "",
        remove_timings(local_result.stderr),
    )
    assert workspace.read_csv("out/part-000000.csv") == workspace.read_csv("one.csv")


def test_ports_are_loopback_and_session_files_contain_no_text_or_key(run_cli, server, cluster):
    assert run_cli(*server.command).exit_code == 0
    processes = [psutil.Process(), *cluster.list_processes()]
    hosts = [
        connection.laddr.ip for process in processes for connection in _list_connections(process, "LISTEN")
    ]
    assert len(hosts) > 5
    assert all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)
    assert not (cluster.session_directory / "logs" / "dashboard.log").exists()
    session_content = b"".join(
        file.read_bytes() for file in cluster.session_directory.rglob("*") if file.is_file()
    )
    assert b"MapBatches" in session_content
    assert not any(secret in session_content for secret in (b"zebra", b"useless idiots", KEY.encode()))


def _list_connections(process, status):
    with suppress(psutil.NoSuchProcess):
        return [connection for connection in process.net_connections("inet") if connection.status == status]
    return []
