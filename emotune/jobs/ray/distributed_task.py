"""Runs a task on Ray workers. Ray Data schedules the blocks, and retries those of a dead worker."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any

import dspy

from emotune.core.errors import BudgetSpent, EmotuneError, is_command_line
from emotune.core.records import Row
from emotune.jobs.ray.serialization import iter_task_lms, serialize_task
from emotune.jobs.ray.session import WorkerPool, open_ray_session
from emotune.jobs.ray.worker import WorkerConfig, WorkerError, dispatch_answers, encode_block, process_block
from emotune.jobs.task import AnswerCallback, Task
from emotune.lm.budget import Meter, get_active_meters
from emotune.lm.providers.connection import get_timeout

BATCH_MULTIPLIER = 7  # at 8, a batch's keys would exceed SQLite's limit on query parameters
BLOCK_ROWS = 1024
LM_BLOCK_ROWS = 128  # small, because a worker's death loses the paid answers of its block
_MAX_RETRIES = 3


class DistributedTask(ExitStack):
    """Starts Ray on the first call to `run`, and stops it on exit."""

    def __init__(self, task: Task, address: str | None = None, worker_count: int | None = None) -> None:
        super().__init__()
        self.task, self.address, self.worker_count = task, address, worker_count
        self.title, self.identity, self.columns = task.title, task.identity, task.columns
        self._meter, self._block_ids = (Meter(), *get_active_meters())[-1], map(str, itertools.count())

    def get_cells(self, answer: Any) -> list[Any]:
        return self.task.get_cells(answer)

    def answer_rows(self, rows: list[Row], on_answer: AnswerCallback) -> None:
        pool, config = self._session
        stop_error: EmotuneError | None = None
        try:
            for result_block in self._iter_result_blocks(rows, pool, config):
                self._sync_meter(config.limiter)
                stop_error = dispatch_answers(result_block, on_answer) or stop_error
                # On BudgetSpent, collect the remaining answers, which are already paid for.
                if stop_error and not isinstance(stop_error, BudgetSpent):
                    break
            if stop_error:
                raise stop_error
        except BaseException:
            self._sync_meter(config.limiter, is_final=True)
            raise

    def _iter_result_blocks(self, rows: list[Row], pool: WorkerPool, config: WorkerConfig) -> Iterator[Any]:
        import ray

        max_block_rows = max(LM_BLOCK_ROWS, 2 * config.concurrency) if config.limiter else BLOCK_ROWS
        block_rows = min(max_block_rows, -(-len(rows) // pool.size))
        blocks = [
            encode_block(next(self._block_ids), index, rows[index : index + block_rows])
            for index in range(0, len(rows), block_rows)
        ]
        try:
            result_dataset = ray.data.from_blocks(blocks).map_batches(
                process_block,
                fn_args=[config],
                batch_size=None,
                batch_format="pyarrow",
                compute=ray.data.TaskPoolStrategy(size=pool.size),
                num_cpus=1,
                max_retries=_MAX_RETRIES,
                **pool.task_options,
            )
            yield from result_dataset.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            )
        except ray.exceptions.RayError as error:
            cause = type(getattr(error, "cause", error)).__name__
            raise WorkerError(
                f"Ray could not finish the rows ({cause}). Check that each worker has emotune and enough "
                "memory, then run the same command to resume."
            ) from error

    @cached_property
    def _session(self) -> tuple[WorkerPool, WorkerConfig]:
        serialized_task, lms = serialize_task(self.task), list(iter_task_lms(self.task))
        pool = self.enter_context(open_ray_session(self.address, self.worker_count))
        import ray

        if not lms:
            return pool, WorkerConfig(ray.put(serialized_task))
        _announce_remote_hosts(lms)
        concurrency, meter = dspy.settings.num_threads, self._meter
        limiter = self._start_limiter(pool.size, concurrency, max(map(get_timeout, lms)))
        return pool, WorkerConfig(
            ray.put(serialized_task), limiter, concurrency, meter.max_cost, meter.prices
        )

    def _start_limiter(self, worker_count: int, concurrency: int, timeout_seconds: float) -> Any:
        """Start the limiter actor on the driver's node, so that it survives the loss of any worker node."""
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        from emotune.jobs.ray.limiter import LimiterActor

        driver_affinity = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        # Each waiting call occupies a thread. Spare threads are needed to release calls and avoid deadlock.
        thread_count = 2 * (worker_count + 1) * concurrency + 8
        options: dict[str, Any] = {
            "num_cpus": 0,
            "max_concurrency": thread_count,
            "scheduling_strategy": driver_affinity,
        }
        actor_class: Any = ray.remote(**options)(LimiterActor)
        limiter = actor_class.remote(
            self._meter,
            dspy.settings.get("emotune_rate_limiter"),
            concurrency,
            timeout_seconds,
            is_command_line(),
        )
        self.callback(ray.kill, limiter)
        return limiter

    def _sync_meter(self, limiter: Any, is_final: bool = False) -> None:
        """Copy the limiter's totals to the driver's meter, which the journal and the summary read."""
        import ray

        if limiter:
            with suppress(ray.exceptions.RayError):  # the workers then fail too, and report it
                self._meter.copy_from(ray.get(limiter.get_meter_snapshot.remote(is_final), timeout=60))


def _announce_remote_hosts(lms: list[dspy.LM]) -> None:
    """Print each remote host on the driver, because the workers' output is discarded."""
    from emotune.lm.providers.hosts import announce_host, get_remote_host

    for lm in lms:
        if host := get_remote_host(lm):
            announce_host(lm.model, host)
