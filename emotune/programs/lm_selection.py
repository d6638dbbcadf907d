"""Resolves a program's `lm=` arguments, and decides when a `connect` block supplies the LM instead."""

from typing import Any

import dspy

from emotune.core.errors import InputError

type LMArgument = dspy.BaseLM | str | None


def resolve_lm(lm: LMArgument) -> dspy.BaseLM | None:
    if lm is None or isinstance(lm, dspy.BaseLM):
        return lm
    if not isinstance(lm, str):
        raise InputError(
            f"An LM is a name or a dspy.LM, but got {type(lm).__name__}. "
            "Wrap a LangChain chat model in emotune.integrations.langchain.LangChainLM."
        )
    from emotune.lm.models import make_lm

    return make_lm(lm)


def get_connect_id() -> int | None:
    """Return the id of the innermost `connect` block that names an LM."""
    return getattr(dspy.settings.get("emotune_lms"), "id", None)


def get_connected_lms(named_lms: list[dspy.BaseLM | None], connect_id: int | None) -> dict[str, Any] | None:
    """Return the innermost `connect` block's LMs, unless `named_lms` or a `dspy.context` override them.

    An LM from a closed `connect` block overrides only `connect_id`, the block in which the program was built.
    """
    lms = dspy.settings.get("emotune_lms")
    if lms is None or dspy.settings.lm is not lms.outer_lm:
        return None
    from emotune.lm.connect import is_from_closed_block  # a program that never connects skips this import

    is_other_block = lms.id != connect_id
    can_replace = all(lm is None or (is_other_block and is_from_closed_block(lm)) for lm in named_lms)
    return lms if can_replace else None
