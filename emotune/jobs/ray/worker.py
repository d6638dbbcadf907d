"""The function that Ray Data runs on each block of rows. Blocks are serialized as JSON."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, fields
from functools import lru_cache
from operator import attrgetter
from typing import Any

import dspy
import pyarrow as pa

from emotune.core import errors
from emotune.core.records import Row, Turn
from emotune.jobs.task import Answer, AnswerCallback, Task
from emotune.lm.meter import metering

_get_row_values = attrgetter(*(row_field.name for row_field in fields(Row)))


class WorkerError(errors.ProviderDown):
    """The cluster could not process a block, so the job stops early."""


@dataclass(frozen=True)
class WorkerConfig:
    """`task_reference` points into Ray's object store. `limiter` is None if the task calls no LM."""

    task_reference: Any
    limiter: Any = None
    concurrency: int = 1
    max_cost: float | None = None
    prices: Mapping[str, Any] = field(default_factory=dict)
    is_command_line: bool = field(default_factory=errors.is_command_line)  # the driver's setting


def encode_block(block_id: str, first_index: int, rows: Sequence[Row]) -> pa.Table:
    """Encode `rows`. `first_index` is the index of the first row, which maps answers back to rows."""
    return _encode_table([block_id, first_index, list(map(_get_row_values, rows))])


def process_block(block: pa.Table, config: WorkerConfig) -> pa.Table:
    """Return the answers and any error. An error may quote a text, so it must not reach Ray's logs."""
    [(block_id, first_index, row_values)] = _decode_table(block)
    rows = [
        Row(text, tuple(labels), tuple(map(Turn._make, context)), *other_values)
        for text, labels, context, *other_values in row_values
    ]
    answers, failure = [], None
    with errors.use_command_line_messages() if config.is_command_line else nullcontext():
        try:
            with _apply_limits(config, block_id):
                task = _load_task(config.task_reference)
                task.answer_rows(rows, lambda index, *answer: answers.append((first_index + index, *answer)))
        except errors.EmotuneError as error:
            failure = type(error).__name__, str(error)
        except Exception as error:
            hint = f"To see the cause, remove {errors.format_assignment('engine', 'ray')}."
            failure = "", f"A worker failed with {type(error).__name__}. {hint}"
    return _encode_table([answers, failure])


def dispatch_answers(result_block: pa.Table, on_answer: AnswerCallback) -> errors.EmotuneError | None:
    """Pass the answers in `result_block` to `on_answer`, and return the error that stopped the block."""
    stop_error = None
    for answers, failure in _decode_table(result_block):
        for index, answer, lm_calls, prompt_tokens in answers:
            on_answer(index, Answer._make(answer), lm_calls, prompt_tokens)
        if failure:
            stop_error = getattr(errors, failure[0], WorkerError)(failure[1])
    return stop_error


@lru_cache(maxsize=1)
def _load_task(task_reference: Any) -> Task:
    """Deserialize the task once per worker process, which Ray reuses between blocks."""
    import ray

    return ray.get(task_reference).deserialize()


@contextmanager
def _apply_limits(config: WorkerConfig, block_id: str) -> Iterator[None]:
    if config.limiter is None:
        yield
        return
    from emotune.jobs.ray.limiter import LimiterClient

    (client := LimiterClient(config.limiter, block_id)).begin_block()
    with (
        dspy.context(emotune_cluster_limiter=client, num_threads=config.concurrency),
        metering(max_cost=config.max_cost, prices=config.prices),
    ):
        yield


def _encode_table(content: Any) -> pa.Table:
    return pa.table({"json": pa.array([json.dumps(content)], pa.large_string())})


def _decode_table(table: pa.Table) -> Iterator[Any]:
    return map(json.loads, table["json"].to_pylist())
