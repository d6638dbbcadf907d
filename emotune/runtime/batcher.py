"""Gathers work from many threads into batches for one worker."""

import atexit
import queue
import threading
from collections.abc import Callable, Generator, Sized
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

type BatchFunction[Work, Result] = Callable[[list[Work]], list[Result]]

_GATHER_SECONDS = 0.002


@dataclass
class _BatchedJob[Work: Sized, Result]:
    steps: Generator[Work, Result, Any]
    work: Work  # its next step
    memory_size: int
    future: Future[Any] = field(default_factory=Future)


class StepBatcher[Work: Sized, Result]:
    """A multi-step job stays in its batch until it ends, and other jobs join between steps.

    No job joins while the batch has `max_batch_size` of work, or while its jobs use `max_memory` in total.
    """

    def __init__(
        self, batch_function: BatchFunction[Work, Result], max_batch_size: int, max_memory: int
    ) -> None:
        self._max_batch_size, self._max_memory = max_batch_size, max_memory
        self._queue: queue.SimpleQueue[_BatchedJob[Work, Result]] = queue.SimpleQueue()
        self._is_closed = False
        self._batch_function, self._batch_lock = batch_function, threading.Lock()
        threading.Thread(target=self._run_worker, daemon=True).start()
        atexit.register(self._stop_worker)

    def __call__(self, work: Work) -> Result:
        def yield_work() -> Generator[Work, Result, Result]:
            return (yield work)

        return self.run_steps(yield_work())

    def run_steps[Value](self, steps: Generator[Work, Result, Value], memory_size: int = 0) -> Value:
        """Run each step that `steps` yields, send it the result, and return its return value."""
        job = _BatchedJob(steps, next(steps), memory_size)
        self._queue.put(job)
        return job.future.result()

    def _run_worker(self) -> None:
        batch: list[_BatchedJob[Work, Result]] = []
        while not self._is_closed:
            batch = self._fill_batch(batch)
            with self._batch_lock:
                if not self._is_closed:
                    batch = self._advance_batch(batch)

    def _fill_batch(self, batch: list[_BatchedJob[Work, Result]]) -> list[_BatchedJob[Work, Result]]:
        timeout = 0 if batch else _GATHER_SECONDS
        batch = batch or [self._queue.get()]
        while (
            sum(len(job.work) for job in batch) < self._max_batch_size
            and sum(job.memory_size for job in batch) < self._max_memory
        ):
            try:
                batch.append(self._queue.get(timeout=timeout))
            except queue.Empty:
                break
        return batch

    def _advance_batch(self, batch: list[_BatchedJob[Work, Result]]) -> list[_BatchedJob[Work, Result]]:
        """Run one step, and return the unfinished jobs."""
        try:
            results = self._batch_function([job.work for job in batch])
        except Exception as error:
            for job in batch:
                job.future.set_exception(error)
            return []
        for job, result in zip(batch, results, strict=True):
            try:
                job.work = job.steps.send(result)
            except StopIteration as end:
                job.future.set_result(end.value)
            except Exception as error:
                job.future.set_exception(error)
        return [job for job in batch if not job.future.done()]

    def _stop_worker(self) -> None:
        """Let the running batch end: Python aborts if it exits while a daemon thread is in native code."""
        self._is_closed = True
        with self._batch_lock:
            return
