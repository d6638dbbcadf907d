"""A tuner's cache of LM answers, with which no prompt is sent twice."""

import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Any

import dspy

from emotune.lm.client.outcome import Outcome
from emotune.lm.execution import acquire_lock
from emotune.lm.meter import metering
from emotune.lm.rehearsal import get_dry_run
from emotune.retrievers.sqlite_cache import SQLiteCache

type Query[Value] = Callable[[], Awaitable[Outcome[Value]]]


class ResponseCache:
    """Stores outcomes by prompt hash. `charge(calls, dollars)` is called for each that an earlier run paid.

    A persistent entry contains no text, and its LM's name identifies the weights. Other entries are stored
    only so that an interrupted run can resume, and failures are kept only in memory.
    """

    def __init__(self, charge: Callable[[int, float], None]) -> None:
        self.charge = charge
        self._storage = SQLiteCache("a tuner's answers, by the hash of their prompts", None)
        self._outcomes: dict[str, Outcome[Any]] = {}
        self._temporary_keys: list[str] = []
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    async def get_or_query[Value](
        self, key: str, query: Query[Value], value_type: Callable[..., Value], is_persistent: bool
    ) -> Outcome[Value]:
        """A cached outcome reports its original cost, so that configurations are compared by true cost."""
        async with acquire_lock(self._locks[key]):
            if key not in self._outcomes:
                self._outcomes[key] = self._load_outcome(key, value_type) or await self._run_query(key, query)
                if not is_persistent:
                    self._temporary_keys.append(key)
            return self._outcomes[key]

    def delete_temporary_entries(self) -> None:
        self._storage.delete(self._temporary_keys)

    def _load_outcome[Value](self, key: str, value_type: Callable[..., Value]) -> Outcome[Value] | None:
        if (entry := self._storage.get(key)) is None:
            return None
        value, calls, prompt_tokens, dollars = entry
        self.charge(calls, dollars)
        return Outcome(value_type(*value), None, calls, prompt_tokens)

    async def _run_query[Value](self, key: str, query: Query[Value]) -> Outcome[Value]:
        with metering() as meter:
            outcome = await query()
        if get_dry_run():
            self.charge(1, 0.0)
        elif outcome.value is not None:
            self._storage.put(key, (outcome.value, outcome.calls, outcome.prompt_tokens, meter.spent))
        return outcome


def use_response_cache(cache: ResponseCache) -> AbstractContextManager[None]:
    return dspy.context(emotune_response_cache=cache)


def get_response_cache() -> ResponseCache | None:
    return dspy.settings.get("emotune_response_cache")
