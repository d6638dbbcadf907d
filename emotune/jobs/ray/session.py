"""Connects to the Ray cluster at an address, or starts a local cluster for the duration of the job."""

import logging
import os
import secrets
import shutil
import socket
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

from emotune.compat.ray import (
    build_no_retry_variables,
    initialize_local_ray,
    suppress_worker_output,
    use_loopback_address,
)
from emotune.core.device import count_cores
from emotune.core.errors import InputError, format_argument, format_assignment
from emotune.core.extras import translate_import_errors

_CONNECT_TIMEOUT_SECONDS = 5
_MAX_TEMP_PATH_LENGTH = 28  # it contains Ray's Unix sockets, whose paths are limited to about 100 bytes
_LOGGING_OPTIONS: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}


class WorkerPool(NamedTuple):
    size: int
    task_options: dict[str, Any]  # Ray options for each task


def validate_ray_address(address: str | None) -> None:
    """Raise InputError within seconds if `address` is unreachable. Ray would retry for minutes."""
    with translate_import_errors("ray"):
        if not find_spec("ray"):
            raise ModuleNotFoundError(name="ray")
    if address is None:
        return
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port) or set(address) & set("/@?#"):
        raise InputError(
            f"{format_argument('ray_address')} must be the head node's HOST:PORT, "
            "as `ray start --head` prints it."
        )
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT_SECONDS).close()
    except OSError, UnicodeError:
        raise InputError(
            f"Cannot connect to {address}. Check {format_argument('ray_address')}, "
            "or remove it to start Ray on this machine."
        ) from None


@contextmanager
def open_ray_session(address: str | None, worker_count: int | None) -> Iterator[WorkerPool]:
    """Connect to Ray and silence its output. `worker_count` defaults to the number of CPU cores."""
    with ExitStack() as stack:
        retry_variables = build_no_retry_variables(_CONNECT_TIMEOUT_SECONDS) if address else {}
        stack.enter_context(patch.dict(os.environ, retry_variables, RAY_USAGE_STATS_ENABLED="0"))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"ray\b")
        with translate_import_errors("ray"):
            stack.enter_context(use_loopback_address())
            import ray

        warnings.filterwarnings("ignore", category=ray.util.annotations.RayDeprecationWarning)
        stack.enter_context(suppress_worker_output())  # standard output may contain the results
        if ray.is_initialized():  # the caller started Ray and will shut it down
            pool = _get_cluster_pool(worker_count)
        else:
            pool = (
                _join_cluster(address, worker_count, stack)
                if address
                else _start_local_cluster(worker_count or count_cores(), stack)
            )
        _configure_ray_data()
        yield pool


def _start_local_cluster(worker_count: int, stack: ExitStack) -> WorkerPool:
    import ray

    is_short_path = len(tempfile.gettempdir()) <= _MAX_TEMP_PATH_LENGTH or sys.platform == "win32"
    temporary_directory = tempfile.mkdtemp(prefix="ray", dir=None if is_short_path else "/tmp")
    stack.callback(shutil.rmtree, temporary_directory, ignore_errors=True)
    # The token prevents other local users from running code in the cluster.
    auth_variables = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    stack.enter_context(
        patch.dict(
            os.environ, auth_variables | _build_thread_variables(max(1, count_cores() // worker_count))
        )
    )
    stack.callback(ray.shutdown, wait_for_processes=True)
    engine_argument = format_assignment("engine", "ray")
    hint = f"Check the free memory and the temporary directory, or remove {engine_argument}."
    with _convert_errors("Ray could not be started", hint):
        initialize_local_ray(
            temporary_directory,
            num_cpus=worker_count,
            num_gpus=0,
            resources={"TPU": 0},  # Ray queries a metadata server for each detected TPU
            include_dashboard=False,
            **_LOGGING_OPTIONS,
        )
    return WorkerPool(worker_count, {})


def _join_cluster(address: str, worker_count: int | None, stack: ExitStack) -> WorkerPool:
    import ray

    stack.callback(ray.shutdown)
    hint = (
        "Run this on one of its nodes, with its versions of Ray and Python, and its RAY_AUTH_TOKEN "
        "(or RAY_AUTH_MODE=disabled)."
    )
    with _convert_errors(f"Cannot join the Ray cluster at {address}", hint):
        ray.init(address, **_LOGGING_OPTIONS)
    return _get_cluster_pool(worker_count)


def _get_cluster_pool(worker_count: int | None) -> WorkerPool:
    import ray

    cpu_count = max(1, int(ray.cluster_resources().get("CPU", 0)))
    return WorkerPool(worker_count or cpu_count, {"runtime_env": {"env_vars": _build_thread_variables(1)}})


@contextmanager
def _convert_errors(failure_message: str, hint: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{failure_message} ({type(error).__name__}). {hint}") from error


def _build_thread_variables(thread_count: int) -> dict[str, str]:
    """Return the variables that limit the threads of the encoder, PyTorch, BLAS and the tokenizer."""
    return dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(thread_count))


def _configure_ray_data() -> None:
    with translate_import_errors("ray"):
        import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # with a low rate limit, one block may take hours
