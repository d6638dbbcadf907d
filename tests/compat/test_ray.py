"""These tests fail when Ray changes a private interface that emotune uses. None of them starts Ray."""

import inspect
import ipaddress
import os
import re
from pathlib import Path

import pytest
import ray
from ray._private import ray_constants, services, worker
from ray._private.node import Node

from emotune.compat.ray import (
    CLUSTER_MODE_VARIABLE,
    DISABLED_SERVICES,
    build_no_retry_variables,
    initialize_local_ray,
    suppress_worker_output,
    use_loopback_address,
)


def test_node_address_is_loopback_without_network_probe(monkeypatch):
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    monkeypatch.setattr(worker, "_global_node", None)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda *_: pytest.fail("probed"))
    with use_loopback_address():
        assert ipaddress.ip_address(services.get_node_ip_address()).is_loopback
        assert os.environ[CLUSTER_MODE_VARIABLE] == "0"
    assert ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR == CLUSTER_MODE_VARIABLE


def test_worker_errors_are_printed_through_patched_function(capsys):
    assert "print_to_stdstream(" in inspect.getsource(worker.listen_error_messages)
    with suppress_worker_output():
        worker.print_to_stdstream({"lines": ["A worker died."], "pid": "raylet"}, False)
    assert capsys.readouterr() == ("", "")


def test_node_starts_only_known_services():
    """A new service must be checked for connections to other hosts before it is listed here."""
    source = inspect.getsource(Node.start_head_processes) + inspect.getsource(Node.start_ray_processes)
    expected_services = {"start_gcs_server", "start_raylet", "start_ray_client_server", *DISABLED_SERVICES}
    assert set(re.findall(r"self\.(start_\w+)\(", source)) == expected_services


def test_local_initialization_disables_services_and_sets_temporary_directory(monkeypatch, tmp_path):
    assert 'kwargs.pop("_temp_dir"' in inspect.getsource(ray.init)
    calls = []

    def record_call(address, **options):
        calls.append((address, options, [getattr(Node, name)(None) for name in DISABLED_SERVICES]))

    monkeypatch.setattr(ray, "init", record_call)
    initialize_local_ray(str(tmp_path), num_cpus=1)
    assert calls == [("local", {"_temp_dir": str(tmp_path), "num_cpus": 1}, [None] * len(DISABLED_SERVICES))]


def test_retry_variables_are_read_by_ray():
    python_variable, native_variable = build_no_retry_variables(5)
    assert f'os.environ.get("{python_variable}")' in inspect.getsource(Node)
    setting_name = native_variable.removeprefix("RAY_").encode()
    assert Path(ray._raylet.__file__).read_bytes().count(setting_name)
