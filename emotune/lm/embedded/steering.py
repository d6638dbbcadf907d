"""Constraints that a request can put on the embedded LM's generation, besides the sampling options."""

from collections.abc import Sequence
from typing import NamedTuple

STEERING_OPTION = "emotune_steering"  # the request option that holds these fields


class Steering(NamedTuple):
    barred: str = (
        ""  # a token is skipped if the answer would then match this pattern; the answer's end is a newline
    )
    until: str = ""  # the answer ends once it starts with this pattern
    favoured: Sequence[str] = ()  # words whose logits increase by `favour`, until they are generated
    favour: float = 0.0
