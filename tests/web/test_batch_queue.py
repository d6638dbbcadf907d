import asyncio
import threading

import pytest

from emotune.core.records import Row
from emotune.web.batch_queue import BatchQueue
from emotune.web.errors import QueueFullError, RequestTooLargeError


class BlockingHandler:
    """A batch handler that blocks until `release` is set."""

    def __init__(self):
        self.batches, self.started, self.release = [], threading.Event(), threading.Event()

    def __call__(self, rows):
        self.batches.append("".join(row.text for row in rows))
        self.started.set()
        assert self.release.wait(30)
        if any(row.text == "!" for row in rows):
            raise ValueError
        return [row.text.upper() for row in rows]


def run_requests(first, *others, batch_size=4, capacity=20, cancel_index=None):
    """Submit `others` while `first` is being processed, and return the batches and the results."""
    queue, handler = BatchQueue(batch_size, capacity), BlockingHandler()

    async def submit_requests():
        tasks = [asyncio.create_task(queue.submit_rows(handler, list(map(Row, first))))]
        await asyncio.to_thread(handler.started.wait, 30)
        tasks += [asyncio.create_task(queue.submit_rows(handler, list(map(Row, texts)))) for texts in others]
        await asyncio.sleep(0)
        if cancel_index is not None:
            tasks[cancel_index].cancel()
            await asyncio.wait([tasks[cancel_index]])
        handler.release.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    results = asyncio.run(submit_requests())
    queue.close(30)
    assert queue.pending_weight == 0
    return handler.batches, [
        "".join(result) if isinstance(result, list) else type(result) for result in results
    ]


def test_first_request_runs_immediately_and_later_ones_share_batch():
    assert run_requests("a", "b", "cd", "e") == (["a", "bcde"], ["A", "B", "CD", "E"])


def test_large_request_is_scheduled_round_robin():
    batches, results = run_requests("abcdefghijklmn", "x")
    assert batches == ["abcd", "efgh", "xijk", "lmn"]
    assert results == ["ABCDEFGHIJKLMN", "X"]


def test_handler_error_fails_only_its_request():
    assert run_requests("a", "b", "!", "c")[1] == ["A", "B", ValueError, "C"]


def test_cancelled_request_rows_are_discarded():
    assert run_requests("a", "b", "c", cancel_index=1)[0] == ["a", "c"]


@pytest.mark.parametrize(
    ("texts", "expected"), [("cd", "CD"), ("cde", QueueFullError), ("cdefg", RequestTooLargeError)]
)
def test_capacity_counts_unfinished_requests(texts, expected):
    assert run_requests("ab", texts, capacity=4)[1] == ["AB", expected]
