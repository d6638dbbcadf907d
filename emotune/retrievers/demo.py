"""The type of a retrieved example."""

from collections.abc import Mapping

import dspy


@Mapping.register
class Demo(dspy.Example):
    """A `dspy.Example` that Polars reads as a struct, so that results with `demos` convert to a frame."""
