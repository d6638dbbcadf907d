"""The kind of engine behind an LM, its address and its identity."""

import dspy

from emotune.lm.embedded.engine import EmbeddedEngine
from emotune.lm.providers.connection import get_base_url, strip_url_secrets
from emotune.runtime.revision import get_precision, get_revision

LOCAL_PREFIX = "local/"


class WrappedEngine:
    """An engine over another library's model. `settings` is a fingerprint of that model's configuration.

    `local` is the user's statement of whether prompts stay on this machine. If it is None, `address` decides.
    """

    settings: str
    address: str | None
    local: bool | None


def is_embedded(lm: dspy.BaseLM) -> bool:
    return isinstance(lm.engine, EmbeddedEngine)


def is_wrapped(lm: dspy.BaseLM) -> bool:
    return isinstance(lm.engine, WrappedEngine)


def get_lm_address(lm: dspy.BaseLM) -> str | None:
    return lm.engine.address if is_wrapped(lm) else get_base_url(lm)


def get_lm_identity(lm: dspy.BaseLM) -> str:
    """Return the model's name, with its revision and precision or with its address. It contains no key."""
    if is_embedded(lm):
        return f"{LOCAL_PREFIX}{get_revision(lm.engine.name)} in {get_precision(lm.engine.name)}"
    address = get_lm_address(lm)
    name = f"{lm.model} at {strip_url_secrets(address)}" if address else str(lm.model)
    return f"{name} (settings {lm.engine.settings})" if is_wrapped(lm) else name
