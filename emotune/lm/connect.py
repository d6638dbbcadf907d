"""Creates each role's LM from the settings, under one rate limit and one budget."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dspy

from emotune.core.errors import InputError, select_message
from emotune.lm.budget import Meter, create_unknown_price_error
from emotune.lm.client.rate_limiter import RateLimiter
from emotune.lm.meter import metering
from emotune.lm.settings import LMConfig, LMSettings, read_settings

_block_ids = itertools.count()
_open_block_ids: set[int] = set()


class RoleLMs(dict[str, Any]):
    """Maps each role to a value for a program's `lm=`: an LM, "none", or None if no LM was named.

    `outer_lm` is the block's alias of DSPy's LM. A `dspy.context(lm=...)` inside the block replaces it.
    """

    id: int
    settings: LMSettings
    meter: Meter
    outer_lm: dspy.BaseLM | None


@contextmanager
def connect(
    profile: str | None = None,
    config: str | Path | None = None,
    *,
    lm: str | None = None,
    api_base: str | None = None,
    key_variable: str | None = None,
    concurrency: int | None = None,
    rate: float | None = None,
    max_cost: float | None = None,
    timeout: float | None = None,
) -> Iterator[RoleLMs]:
    """Use the LMs and limits that the command line would use, for the programs called inside the block.

    Args:
        profile: A profile of the settings file.
        config: The settings file. The default is emotune.toml in the working directory.
        lm: The LM for every role, as `provider/model`, or "none".
        api_base: The URL of the LM's server.
        key_variable: The environment variable that holds the key for `api_base`.
        concurrency: The maximum number of LM calls at a time, in one call of a program.
        rate: The maximum number of LM calls a minute.
        max_cost: The budget in US dollars.
        timeout: The seconds to wait for a response, for the block's LMs and those created inside it.

    Yields:
        The LM of each role (`predict`, `paraphrase`, `style` and `reply`), with the block's `meter`.
    """
    if not isinstance(lm, str | None):
        raise InputError(
            f'lm must be a name such as "openai/NAME", or "none", but got {type(lm).__name__}. '
            "Pass an LM object to the program as lm=, or to dspy.context."
        )
    settings = read_settings(
        config,
        profile,
        lm=lm,
        api_base=api_base,
        key_variable=key_variable,
        concurrency=concurrency,
        rate=rate,
        max_cost=max_cost,
        timeout=timeout,
    )
    block_id = next(_block_ids)
    lm_by_config = {
        entry: _create_lm(entry, settings, block_id) for entry in dict.fromkeys(settings.roles.values())
    }
    lms = RoleLMs({role: lm_by_config[entry] for role, entry in settings.roles.items()})
    lms.id, lms.settings, lms.outer_lm = block_id, settings, _create_alias(dspy.settings.lm)
    overrides = {
        "num_threads": settings.concurrency,
        "emotune_rate_limiter": settings.rate and RateLimiter(settings.rate),
        "emotune_timeout": settings.timeout,
        "emotune_lms": any(lms.values()) and lms,  # a block that only sets limits keeps the enclosing LMs
        "lm": any(lms.values()) and lms.outer_lm,
    }
    with (
        dspy.context(**{name: value for name, value in overrides.items() if value}),
        metering(max_cost=settings.max_cost, prices=settings.prices) as lms.meter,
    ):
        if settings.max_cost is not None:
            for role_lm in lm_by_config.values():
                _require_price(role_lm)
        _open_block_ids.add(block_id)
        try:
            yield lms
        finally:
            _open_block_ids.remove(block_id)


def is_from_closed_block(lm: dspy.BaseLM) -> bool:
    """Return True if `lm` was created by a `connect` block that has exited."""
    block_id = getattr(lm, "connect_id", None)
    return block_id is not None and block_id not in _open_block_ids


def _create_alias(lm: dspy.BaseLM | None) -> dspy.BaseLM | None:
    """Return a distinct object that shares all of `lm`'s state.

    DSPy does not record which block set a value, so only a change of identity reveals `dspy.context(lm=lm)`.
    """
    if lm is None or not isinstance(lm, dspy.BaseLM):  # `dspy.BaseLM` imports the HTTP client
        return lm
    alias = object.__new__(type(lm))
    alias.__dict__ = vars(lm)
    return alias


def _create_lm(config: LMConfig, settings: LMSettings, block_id: int) -> Any:
    if config.lm in (None, "none"):
        return config.lm
    from emotune.lm.models import make_lm

    try:
        lm = make_lm(config.lm, config.api_base, config.key_variable, settings.timeout)
    except InputError as error:
        raise InputError(f"{settings.file}: {error}" if config.is_from_file else str(error)) from None
    if config.is_from_file and not settings.selected and (effect := _describe_external_effect(config, lm)):
        name, value = ("profile", settings.profile) if settings.profile else ("config", str(settings.file))
        selection = select_message(python=f"{name}={value!r}", command_line=f"--{name} {value}")
        no_lm = select_message(python="lm='none'", command_line="--lm none")
        raise InputError(
            f"The {settings.file} in the working directory would {effect}. To allow that, select it with "
            f"{selection}. Otherwise use {no_lm}, or run from another directory."
        )
    lm.connect_id = block_id
    return lm


def _describe_external_effect(config: LMConfig, lm: dspy.LM) -> str | None:
    """Describe what `config` would do outside this machine or with its secrets, if anything."""
    from emotune.core.hub import PINNED_REVISIONS, find_local_model
    from emotune.lm.providers.hosts import get_remote_host
    from emotune.lm.providers.lm_properties import is_embedded

    if host := get_remote_host(lm):
        return f"send texts to {host}"
    if config.key_variable:
        return f"send the value of {config.key_variable} as a key"
    if not is_embedded(lm) or (name := lm.engine.name) in PINNED_REVISIONS or find_local_model(name):
        return None
    return f"download the model {name}"


def _require_price(lm: Any) -> None:
    if lm not in (None, "none"):
        from emotune.lm.providers.info import ProviderInfo

        if ProviderInfo.from_lm(lm).get_price() is None:
            raise create_unknown_price_error(lm.model)
