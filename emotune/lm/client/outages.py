"""Selects whether a provider's outage raises ProviderDown, or fails each query."""

from contextlib import AbstractContextManager, nullcontext

import dspy


def tolerate_outages(is_enabled: bool) -> AbstractContextManager[None]:
    """If `is_enabled`, a query inside the block returns an outage as its outcome's error."""
    return dspy.context(emotune_tolerates_outages=True) if is_enabled else nullcontext()


def are_outages_tolerated() -> bool:
    return bool(dspy.settings.get("emotune_tolerates_outages"))
