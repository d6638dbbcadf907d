"""Charges one request to the active meters: a request of emotune's LM client, or of any other caller."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial

import dspy
from dspy.lm15 import Request, Response, Usage
from dspy.utils.exceptions import LMConfigurationError, LMError, LMUnsupportedFeatureError

from emotune.compat.dspy import is_connect_error
from emotune.compat.dspy_requests import RequestPatch, SendRequest
from emotune.core.errors import BudgetSpent, InputError
from emotune.lm.budget import get_active_meters, reserve_budget
from emotune.lm.execution import raise_if_cancelled, run_sync
from emotune.lm.providers.info import ProviderInfo, get_usage
from emotune.lm.tokens import compute_max_tokens

_has_reservation: ContextVar[bool] = ContextVar("has_reservation", default=False)


# DSPy replaces any exception but an `LMError` that a request raises with an `LMUnexpectedError`.
class LMBudgetSpent(BudgetSpent, LMError):
    """`BudgetSpent`, raised from a call to a `dspy.LM`."""


class LMInputError(InputError, LMError):
    """`InputError`, raised from a call to a `dspy.LM`."""


async def send_metered(
    provider: ProviderInfo, request: Request, max_tokens: int | None, send: Callable[[], Awaitable[Response]]
) -> Response:
    """Reserve the cost of `request` with an answer of `max_tokens`, await `send`, and record the usage."""
    raise_if_cancelled()
    max_prompt_tokens = compute_max_tokens(request)
    price = provider.get_price(max_prompt_tokens) if get_active_meters() else None
    max_cost = price and price.compute_max_cost(max_prompt_tokens, max_tokens or 0)
    reservation = await reserve_budget(provider.model, max_cost)
    usage, cost = Usage(), None
    try:
        with _has_reservation.set(True):
            response = await send()
        usage = get_usage(response)
        if price and usage.input_tokens and usage.output_tokens is not None:
            cost = (provider.get_price(usage.input_tokens) or price).compute_cost(usage)
        return response
    except LMError as error:
        cost = 0.0 if _is_unbilled(error) else None
        raise
    finally:
        reservation.record_usage(usage, cost)


def needs_reservation() -> bool:
    """Return True inside a `metering` block and outside `send_metered`."""
    return bool(get_active_meters()) and not _has_reservation.get()


async def _meter_direct_request(lm: dspy.BaseLM, request: Request, send: SendRequest) -> Response:
    provider = ProviderInfo.from_lm(lm)
    if not request.config.max_tokens and provider.get_budgeted_max_tokens():
        request = provider.complete_request(request, {})
    try:
        return await send_metered(provider, request, request.config.max_tokens, partial(send, request))
    except (BudgetSpent, InputError) as error:
        raise (LMBudgetSpent if isinstance(error, BudgetSpent) else LMInputError)(str(error)) from None


def _is_unbilled(error: LMError) -> bool:
    """Return True if the request was rejected or never arrived. One that timed out may be billed."""
    cause: BaseException | None = error
    while cause and not is_connect_error(cause):
        cause = cause.__cause__
    is_unsent = isinstance(error, LMConfigurationError | LMUnsupportedFeatureError)
    return is_unsent or cause is not None or (error.status or 0) >= 400


METERING_PATCH = RequestPatch(needs_reservation, _meter_direct_request, run_sync)
