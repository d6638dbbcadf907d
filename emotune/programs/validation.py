"""Validates the settings that the labelling programs share."""

from numbers import Real

from emotune.core.errors import InputError, format_argument, format_assignment
from emotune.programs.escalation import EVERY_ROW


def validate_unit_interval(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not (isinstance(value, Real) and 0 <= value <= 1):
            raise InputError(f"{name} runs from 0 to 1, but got {value}.")


def validate_prompt(prompt: str, paper: bool) -> None:
    if prompt not in ("auto", "short", "full"):
        raise InputError(f"{format_argument('prompt')} is auto, short or full, but got {prompt!r}.")
    if paper and prompt == "short":
        raise InputError(
            f"Paper mode uses the paper's full prompt. Remove `{format_assignment('prompt', 'short')}`."
        )


def validate_on_lm_error(on_lm_error: str, paper: bool) -> None:
    if on_lm_error not in ("fail", "encoder"):
        raise InputError(f"{format_argument('on_lm_error')} is fail or encoder, but got {on_lm_error!r}.")
    if paper and on_lm_error == "encoder":
        raise InputError(
            "In paper mode and the baselines the LM decides alone. "
            f"Remove `{format_assignment('on_lm_error', 'encoder')}`."
        )


def resolve_escalation(
    use_lm: bool, escalate: str, threshold: float | None, blend: float | None, paper: bool
) -> tuple[float | None, float | None]:
    """Return the threshold and blend that the arguments imply. None stands for the LM's default."""
    validate_unit_interval(threshold=threshold)  # `_validate_settings` accepts `EVERY_ROW`
    if escalate not in ("auto", "all"):
        raise InputError(f"{format_argument('escalate')} is auto or all, but got {escalate!r}.")
    escalates_all, no_lm = paper or escalate == "all", format_assignment("lm", "none")
    if escalates_all and (not use_lm or threshold is not None):
        raise InputError(
            f"Paper mode, the baselines and `{format_assignment('escalate', 'all')}` send every row "
            f"to the LM, so they go with neither `{no_lm}` nor a threshold. Drop one or the other."
        )
    if not use_lm and (threshold is not None or blend is not None):
        raise InputError(f"With `{no_lm}` no row goes to an LM. Drop the threshold or blend, or name an LM.")
    if paper and blend is not None:
        raise InputError(f"In paper mode the LM decides alone, but got blend={blend}. Drop one or the other.")
    return EVERY_ROW if escalates_all else threshold, 1.0 if paper else blend
