"""Resolves a run's LM settings from the arguments, then the environment, then the settings file."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from emotune.core.errors import InputError, format_argument, format_assignment

if TYPE_CHECKING:
    from emotune.core.config import ProfileConfig

FILE_NAME = "emotune.toml"
ROLES = ("predict", "paraphrase", "style", "reply")
MAX_CONCURRENCY = 256
_TIMEOUT_BOUNDS = 0.01, 86_400


class LMConfig(NamedTuple):
    """One role's LM. `is_from_file` is True if the settings file gave any of the fields."""

    lm: str | None
    api_base: str | None = None
    key_variable: str | None = None
    is_from_file: bool = False


@dataclass(frozen=True)
class LMSettings:
    """`selected` is True if the user named the file or the profile, and False if the file was discovered."""

    roles: dict[str, LMConfig]
    concurrency: int | None
    rate: float | None
    max_cost: float | None
    timeout: float | None
    prices: dict[str, tuple[float, float]] = field(default_factory=dict)
    file: Path | None = None
    profile: str | None = None
    selected: bool = False


def read_settings(
    config: str | Path | None = None, profile: str | None = None, **arguments: Any
) -> LMSettings:
    """`arguments` are `lm`, `api_base`, `key_variable`, `concurrency`, `rate`, `max_cost` and `timeout`."""
    config, profile = config or _get_variable("config"), profile or _get_variable("profile")
    is_selected, path, file_profile = bool(config or profile), Path(config or FILE_NAME), None
    if profile and not config and not path.exists():
        raise InputError(
            f"The profile {profile!r} needs a settings file. Add {format_assignment('config', 'PATH')}, "
            f"or create {FILE_NAME} in the working directory."
        )
    if config or path.exists():
        from emotune.core.config import read_config

        file_config = read_config(path)
        profile = profile or file_config.default_profile
        file_profile = file_config.get_profile(profile)

    def resolve_number[Number: (int, float)](
        name: str, convert: Callable[[Any], Number], minimum: float, maximum: float = math.inf
    ) -> Number | None:
        for value in (arguments.get(name), _get_variable(name), getattr(file_profile, name, None)):
            if value is not None:
                return _parse_number(name, value, convert, minimum, maximum)
        return None

    return LMSettings(
        _resolve_roles(arguments, file_profile),
        resolve_number("concurrency", int, 1, MAX_CONCURRENCY),
        resolve_number("rate", float, 0.01),
        resolve_number("max_cost", float, 0),
        resolve_number("timeout", float, *_TIMEOUT_BOUNDS),
        {name: (price.input, price.output) for name, price in file_profile.prices.items()}
        if file_profile
        else {},
        path if file_profile else None,
        profile,
        is_selected,
    )


def parse_timeout(value: Any) -> float:
    return _parse_number("timeout", value, float, *_TIMEOUT_BOUNDS)


def _resolve_roles(arguments: dict[str, Any], profile: ProfileConfig | None) -> dict[str, LMConfig]:
    lm, api_base = (arguments.get(name) or _get_variable(name) for name in ("lm", "api_base"))
    if (
        not arguments.get("api_base")
        and arguments.get("lm")
        and not _is_same_provider(_get_variable("lm"), lm)
    ):
        api_base = None  # the environment's address belongs to another provider's LM
    roles = {role: _resolve_role(role, lm, api_base, profile) for role in ROLES}
    api_base_argument, key_argument = format_argument("api_base"), format_argument("key_variable")
    if api_base and not any(config.api_base == api_base for config in roles.values()):
        raise InputError(
            f"{api_base_argument} needs the server's model as well: "
            f"add {format_assignment('lm', 'openai/NAME')}."
        )
    if not (key_variable := arguments.get("key_variable")):
        return roles
    if not api_base:
        raise InputError(f"{key_argument} names a server's key. Add {api_base_argument}, or drop it.")
    if not re.fullmatch(r"[A-Z_][A-Z\d_]*", key_variable):  # the value is not echoed, since it may be a key
        raise InputError(f"{key_argument} takes a variable's name in upper case, such as OPENAI_API_KEY.")
    return {
        role: config._replace(key_variable=key_variable) if config.api_base == api_base else config
        for role, config in roles.items()
    }


def _resolve_role(role: str, lm: str | None, api_base: str | None, profile: ProfileConfig | None) -> LMConfig:
    """An address and a key in the file apply only to LMs of the provider that they were configured for.

    A key also applies only to the address that it was configured with.
    """
    if profile is None or (lm == "none" and api_base):
        return LMConfig(lm, None if lm in (None, "none") else api_base)
    role_table = getattr(profile, role)
    default_model = profile.lm or (profile.predict.lm if profile.predict else None)
    model = lm or (role_table and role_table.lm) or profile.lm
    tables = ((role_table, role_table and (role_table.lm or default_model)), (profile, default_model))
    endpoints = [
        table
        for table, table_model in tables
        if table and (table.api_base or table.key_variable) and _is_same_provider(table_model, model)
    ]
    url, key_variable = (endpoints[0].api_base, endpoints[0].key_variable) if endpoints else (None, None)
    if api_base and (lm or _is_same_provider(default_model, model)):
        key_variable = key_variable if (url or "").rstrip("/") == api_base.rstrip("/") else None
        return LMConfig(model, api_base, key_variable, is_from_file=bool(key_variable) or model != lm)
    return LMConfig(model, url, key_variable, is_from_file=bool(endpoints) or model != lm)


def _is_same_provider(configured_model: str | None, model: str | None) -> bool:
    """Return True if `model` is served, and `configured_model` is unset or has the same provider."""
    if model is None or model == "none" or model.partition("/")[0] == "local":
        return False
    return not configured_model or configured_model.partition("/")[0] == model.partition("/")[0]


def _get_variable(name: str) -> str | None:
    return os.environ.get(f"EMOTUNE_{name.upper()}") or None


def _parse_number[Number: (int, float)](
    name: str, value: Any, convert: Callable[[Any], Number], minimum: float, maximum: float
) -> Number:
    try:
        if minimum <= (number := convert(value)) <= maximum and math.isfinite(number):
            return number
    except ValueError, TypeError:
        pass
    bounds = f"from {minimum:g} to {maximum:g}" if maximum < math.inf else f"from {minimum:g} up"
    raise InputError(
        f"{format_argument(name)} (or EMOTUNE_{name.upper()}) takes a number {bounds}, but got {value!r}."
    )
