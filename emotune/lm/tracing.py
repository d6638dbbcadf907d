"""Whether a DSPy optimizer is recording the predictors' calls."""

from contextvars import Context

import dspy


def is_traced() -> bool:
    """Return True inside `dspy.context(trace=[...])`. Nothing reads DSPy's process-wide default trace."""
    trace = dspy.settings.trace
    return trace is not None and trace is not Context().run(dspy.settings.get, "trace")
