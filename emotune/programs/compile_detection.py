"""Detects whether one of DSPy's optimizers is compiling a program.

DSPy's compile callbacks run in the optimizer's thread, but it evaluates candidates in other threads with no
trace. A candidate is always copied inside `compile`, so the copy records that call's id and checks it later.
"""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import dspy
from dspy.utils import BaseCallback, register_callback

from emotune.compat.dspy import is_frozen
from emotune.lm.tracing import is_traced

type CompileIds = tuple[str, ...]  # one for each nested `compile`, since an optimizer may run others

_enclosing_compile_ids: ContextVar[CompileIds] = ContextVar("enclosing_compile_ids", default=())
_running_compile_ids: set[str] = set()  # in all threads


class _CompileTracker(BaseCallback):
    def on_compile_start(self, call_id: str, instance: Any, inputs: dict[str, Any]) -> None:
        _running_compile_ids.add(call_id)
        _enclosing_compile_ids.set((*_enclosing_compile_ids.get(), call_id))

    def on_compile_end(self, call_id: str, outputs: Any, exception: BaseException | None = None) -> None:
        _running_compile_ids.discard(call_id)
        _enclosing_compile_ids.set(_enclosing_compile_ids.get()[:-1])


register_callback(_CompileTracker())


def get_compile_ids() -> CompileIds:
    """Return the ids of the optimizers' `compile` calls that enclose the caller, in this thread."""
    return _enclosing_compile_ids.get()


def disable_compile_detection() -> AbstractContextManager[None]:
    """Make programs behave as in production, for emotune's tuners, which measure that behaviour."""
    return dspy.context(emotune_ignores_compile=True, trace=None)


def is_compiling(compile_ids: CompileIds) -> bool:
    """Return True if an optimizer traces this call, or one of the program's `compile_ids` is running."""
    if not _running_compile_ids or dspy.settings.get("emotune_ignores_compile"):
        return False
    if any(map(is_frozen, (dspy.settings.caller_modules or ())[1:])):
        return False
    return is_traced() or not _running_compile_ids.isdisjoint(compile_ids)
