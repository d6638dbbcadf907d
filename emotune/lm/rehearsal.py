"""A dry run: programs build their real prompts, which are counted and never sent."""

import hashlib
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import dspy

from emotune.lm.prices import Price

if TYPE_CHECKING:
    from dspy.lm15 import Request, Usage

NOT_SENT = "not sent in a dry run"
_EXPECTED_ANSWER_TOKENS = {"emotion": 4, "style": 4, "paraphrase": 20, "reply": 45}


class DryRunComplete(Exception):
    """Ends a job that has processed its rows, before it writes anything."""


@dataclass
class DryRunStep:
    """The calls that would ask one LM for one output field, such as an emotion or a paraphrase."""

    host: str | None
    prompt: str = field(repr=False)  # of the first call
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0  # None if the price is unknown

    def add_call(self, usage: Usage, price: Price | None) -> None:
        self.calls += 1
        self.prompt_tokens += usage.input_tokens
        self.completion_tokens += usage.output_tokens
        self.cost = None if price is None or self.cost is None else self.cost + price.compute_cost(usage)


@dataclass
class _RowRequests:
    last_round: tuple[DryRunStep, Usage, Price | None] | None = None
    paraphrase_counts: Counter[bytes] = field(default_factory=Counter)


# Each row runs in its own thread or task, and so in its own context.
_row_requests: ContextVar[_RowRequests | None] = ContextVar("row_requests", default=None)


@dataclass
class DryRun:
    """`steps` are keyed by output field and model. A job sets `texts`, `rows` and `first_rows`."""

    steps: dict[tuple[str, str], DryRunStep] = field(default_factory=dict)
    texts: int | None = None
    rows: int = 0
    first_rows: list[int] = field(default_factory=list)
    _paraphrase_keys: set[tuple[bytes, int]] = field(default_factory=set, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def record_request(
        self, output_field: str, request: Request, host: str | None, prompt_tokens: int, price: Price | None
    ) -> None:
        from dspy.lm15 import Usage

        usage = Usage(input_tokens=prompt_tokens, output_tokens=_EXPECTED_ANSWER_TOKENS.get(output_field, 50))
        turns = [("system", request.system), *((message.role, message.text) for message in request.messages)]
        prompt = "\n".join(f"[{role}]\n{text}" for role, text in turns if text)
        _row_requests.set(row := _row_requests.get() or _RowRequests())
        with self._lock:
            step = self.steps.setdefault((output_field, request.model), DryRunStep(host, prompt))
            if output_field != "paraphrase":
                row.last_round = (step, usage, price)
                step.add_call(usage, price)
                return
            if row.last_round:  # the paraphrase would cause one more such round
                row.last_round[0].add_call(*row.last_round[1:])
            # A real run would cache an example's nth paraphrase for the next row that retrieves the example.
            example_hash = hashlib.blake2b(prompt.encode(), digest_size=16).digest()
            row.paraphrase_counts[example_hash] += 1
            if (key := (example_hash, row.paraphrase_counts[example_hash])) not in self._paraphrase_keys:
                self._paraphrase_keys.add(key)
                step.add_call(usage, price)


@contextmanager
def rehearsing() -> Iterator[DryRun]:
    """Run the block as a dry run: no LM is called or loaded, and each row that needs one fails.

    Yields:
        The dry run, whose `steps` give the calls, tokens and cost by output field and model.
    """
    with dspy.context(emotune_dry_run=(dry_run := DryRun())):
        yield dry_run


def get_dry_run() -> DryRun | None:
    return dspy.settings.get("emotune_dry_run")
