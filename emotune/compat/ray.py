"""Ray's private interfaces, for settings that have no public equivalent. Ray is imported lazily."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

# Despite its name, it also applies to Linux. "0" sets the node address to loopback. Otherwise Ray determines
# the address by connecting a socket to a public DNS server.
CLUSTER_MODE_VARIABLE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
# The API server starts even without the dashboard and usage statistics, and queries three cloud providers'
# metadata servers. The autoscaler and the log monitor are not needed.
DISABLED_SERVICES = ("start_api_server", "start_monitor", "start_log_monitor")


@contextmanager
def use_loopback_address() -> Iterator[None]:
    """Make this process and its child processes use loopback as the node address."""
    with patch.dict(os.environ, {CLUSTER_MODE_VARIABLE: "0"}):
        from ray._private import ray_constants

        # Ray reads the variable on import, which may have happened already.
        with patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
            yield


@contextmanager
def suppress_worker_output() -> Iterator[None]:
    """Stop Ray from reporting a worker's death on standard output, as it does even with logging disabled."""
    from ray._private import worker

    with patch.object(worker, "print_to_stdstream", _do_nothing):
        yield


def initialize_local_ray(temporary_directory: str, **options: Any) -> None:
    """Call `ray.init` with `options`, without DISABLED_SERVICES. Its files go in `temporary_directory`."""
    import ray
    from ray._private.node import Node

    replacements: dict[str, Any] = dict.fromkeys(DISABLED_SERVICES, _do_nothing)
    with patch.multiple(Node, **replacements):
        # "local" ignores RAY_ADDRESS and any running cluster.
        ray.init("local", _temp_dir=temporary_directory, **options)


def build_no_retry_variables(timeout_seconds: int) -> dict[str, str]:
    """Return the environment variables that limit joining a cluster to one attempt of `timeout_seconds`.

    If another service listens at the address, Ray otherwise retries 20 times for 30 seconds each.
    """
    return {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": str(timeout_seconds)}


def _do_nothing(*_: object, **__: object) -> None:
    pass
