"""A queue that merges the rows of concurrent requests into batches, and schedules requests round-robin."""

import asyncio
import contextvars
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from emotune.core.records import Row
from emotune.web.errors import QueueFullError, RequestTooLargeError

BatchHandler = Callable[[list[Row]], Sequence[Any]]  # returns one result per row
_CHARACTERS_PER_WEIGHT_UNIT = 1000


def compute_weight(row: Row) -> int:
    """Return the queue capacity that `row` uses: 1, plus 1 for each full 1,000 characters."""
    character_count = len(row.text) + len(row.reply) + sum(len(turn.text) for turn in row.context)
    return 1 + character_count // _CHARACTERS_PER_WEIGHT_UNIT


@dataclass(eq=False)
class _QueuedRequest:
    handler: BatchHandler
    rows: list[Row]
    next_index: int = 0  # of the first row that no batch has taken
    results: dict[int, Any] = field(default_factory=dict)
    future: Future[list[Any]] = field(default_factory=Future)


_RequestSlice = tuple[_QueuedRequest, range]  # a request, and the indices of its rows in one batch


class BatchQueue:
    """An idle worker immediately takes the pending rows, so no request waits for a batch to fill.

    Requests share a batch only if their handlers are equal. Workers run in a copy of the constructor's
    `contextvars` context, which holds DSPy's settings and the budget.

    Args:
        batch_size: The total row weight at which a batch is full.
        capacity: The maximum total row weight of unfinished requests.
        worker_count: The number of worker threads.
    """

    def __init__(self, batch_size: int, capacity: int, worker_count: int = 1) -> None:
        self.batch_size, self.capacity = batch_size, capacity
        self.pending_weight = 0
        self._requests: deque[_QueuedRequest] = deque()
        self._condition = threading.Condition()
        self._closed = False
        self._workers = [
            threading.Thread(target=contextvars.copy_context().run, args=(self._run_worker,), daemon=True)
            for _ in range(worker_count)
        ]
        for worker in self._workers:
            worker.start()

    def validate_size(self, weight: int) -> None:
        if weight > self.capacity:
            raise RequestTooLargeError(
                f"The request exceeds the limit of {self.capacity:,} texts, where a long text counts "
                "as several. Split it, or raise --max-queue."
            )

    async def submit_rows(
        self, handler: BatchHandler, rows: list[Row], ignore_capacity: bool = False
    ) -> list[Any]:
        """Return the results of `handler` for `rows`, in order. Cancellation discards the queued rows."""
        weight = 0 if ignore_capacity else sum(map(compute_weight, rows))
        self.validate_size(weight)
        if self.pending_weight + weight > self.capacity:
            raise QueueFullError(f"The queue of {self.capacity:,} texts is full. Retry shortly.")
        if not rows:
            return []
        request = _QueuedRequest(handler, rows)
        with self._condition:
            self._requests.append(request)
            self._condition.notify(len(rows))
        self.pending_weight += weight
        try:
            return await asyncio.wrap_future(request.future)
        finally:
            self.pending_weight -= weight

    def close(self, timeout: float = 0) -> None:
        """Stop the workers, waiting up to `timeout` seconds for each to finish its batch."""
        with self._condition:
            self._closed = True
            self._condition.notify_all()
        for worker in self._workers:
            worker.join(timeout)

    def _run_worker(self) -> None:
        while not self._closed:
            self._process_batch(self._dequeue_batch())

    def _dequeue_batch(self) -> list[_RequestSlice]:
        """Block until rows are pending. A request that does not fit moves to the back of the queue."""
        batch: list[_RequestSlice] = []
        remaining_weight = self.batch_size
        with self._condition:
            self._condition.wait_for(lambda: self._requests or self._closed)
            while self._requests and remaining_weight > 0:
                if batch and self._requests[0].handler != batch[0][0].handler:
                    break
                request = self._requests.popleft()
                if request.future.done():
                    continue
                start_index = request.next_index
                while request.next_index < len(request.rows) and remaining_weight > 0:
                    remaining_weight -= compute_weight(request.rows[request.next_index])
                    request.next_index += 1
                batch.append((request, range(start_index, request.next_index)))
                if request.next_index < len(request.rows):
                    self._requests.append(request)
        return batch

    def _process_batch(self, batch: list[_RequestSlice]) -> None:
        if not batch:
            return
        first_request = batch[0][0]
        try:
            rows = [request.rows[index] for request, indices in batch for index in indices]
            results = iter(first_request.handler(rows))
        except Exception as error:
            if len(batch) > 1:  # retry separately, so that only the request that caused the error fails
                for request_slice in batch:
                    self._process_batch([request_slice])
            else:
                with suppress(InvalidStateError):
                    first_request.future.set_exception(error)
            return
        for request, indices in batch:
            request.results.update(zip(indices, results, strict=False))
            if len(request.results) == len(request.rows):
                with suppress(InvalidStateError):  # it was cancelled, or another worker completed it
                    request.future.set_result([request.results[index] for index in range(len(request.rows))])
