"""Classifies a failed request: whether to retry it, and whether other rows can succeed.

A provider's error message is never repeated, since it can quote the prompt or the key.
"""

import random
import re
from dataclasses import dataclass, replace

import dspy
from dspy.lm15 import RefusalPart, Response
from dspy.utils import exceptions as errors

from emotune.compat.dspy import get_response_text
from emotune.core.errors import ProviderDown, format_argument
from emotune.lm.providers.connection import accepts_default_key
from emotune.lm.providers.lm_properties import get_lm_identity

INITIAL_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 600.0


@dataclass(frozen=True)
class Failure:
    cause: str
    is_retryable: bool = False
    needs_backoff: bool = False
    fix: str | None = None  # set if no row can succeed; `{lm}` and the like stand for the arguments
    is_row_specific: bool = False  # the provider works, and this row causes the failure


UNPARSEABLE = Failure("the answer did not choose one of the labels", is_retryable=True, is_row_specific=True)
EMPTY = Failure("the answer was empty", is_retryable=True, is_row_specific=True)
TRUNCATED = Failure("the answer was cut off", is_retryable=True, is_row_specific=True)
REFUSED = Failure("the provider refused or filtered this text", is_row_specific=True)
TOO_LONG = Failure("the text is too long for this LM", is_row_specific=True)
NO_CONNECTION = Failure("the connection failed", is_retryable=True, needs_backoff=True)
TIMED_OUT = Failure("the call timed out", is_retryable=True, needs_backoff=True)
RATE_LIMITED = Failure("the provider's rate limit was reached", is_retryable=True, needs_backoff=True)
OVERLOADED = Failure("the provider is overloaded", is_retryable=True, needs_backoff=True)
TOO_LARGE = Failure("the request alone exceeds the account's tokens per minute", is_row_specific=True)
REJECTED = Failure("the provider rejected the request")
UNSUPPORTED = Failure("the provider does not support the request")
_SERVER_ERROR = Failure("the provider had a server error", is_retryable=True, needs_backoff=True)
_NO_CREDIT = Failure("the account is out of credit", fix="Check its billing.")
_UNSUPPORTED_LOCATION = Failure(
    "the provider does not serve this country or network", fix="Name another provider in {lm}."
)
_NO_MODEL = Failure(
    "the model was not found", fix="Check the name in {lm}, and {api_base}, which often ends in /v1."
)
_DEFAULT_FIX = "Check that it is running and that {lm} and {api_base} are correct, then run again."
_FIX_BY_TRANSIENT_FAILURE = {
    OVERLOADED: "Run again later.",
    TIMED_OUT: "Check that it is running. If it is slow, raise {timeout}.",
}

# Azure, OpenAI and Gemini report a content filter as an invalid request.
_FILTER_CODES = re.compile(
    r"content_filter|content_policy|invalid_prompt|promptFeedback"
    r"|SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED_CONTENT|SPII"
)
_ANTHROPIC_NO_CREDIT = re.compile(r"Your credit balance is too low|You have reached your specified")
_CONTEXT_EXCEEDED = re.compile(
    r"maximum context length|exceeds the available context size"
    r"|the prompt is longer than the context length|the input length exceeds the context length"
)
# Azure asks for a wait of one day when no wait would admit the request.
_REQUEST_TOO_LARGE = re.compile(r"Request too large|retry after 86400 seconds")
_OVERLOAD_STATUS_CODES = (503, 529)
_GEMINI_RETRY_AFTER = re.compile(r"Please retry in (\d+(?:\.\d+)?)s")

_FAILURE_BY_ERROR_TYPE = (
    (errors.LMAuthError, Failure("the key was refused", fix="Check the provider's API key variable.")),
    (errors.LMBillingError, _NO_CREDIT),
    (errors.LMConfigurationError, Failure("it has no key", fix="Set the provider's API key variable.")),
    (errors.LMUnsupportedModelError, _NO_MODEL),
    (errors.ContextWindowExceededError, TOO_LONG),
    (errors.LMInvalidRequestError, REJECTED),
    (errors.LMUnsupportedFeatureError, UNSUPPORTED),
    (errors.LMRateLimitError, RATE_LIMITED),
    (errors.LMTimeoutError, TIMED_OUT),
    (errors.LMTransportError, NO_CONNECTION),
    (errors.LMServerError, _SERVER_ERROR),
)


def classify_error(error: errors.LMError) -> Failure:
    if error.status == 404:
        return _NO_MODEL
    if error.status in (413, 429) and _REQUEST_TOO_LARGE.search(error.message):
        return TOO_LARGE
    if isinstance(error, errors.LMBillingError) and "User location is not supported" in error.message:
        return _UNSUPPORTED_LOCATION  # DSPy reads each FAILED_PRECONDITION of Gemini as a billing error
    if error.status in _OVERLOAD_STATUS_CODES:
        seconds = get_retry_after(error) or 0
        return OVERLOADED if seconds <= MAX_BACKOFF_SECONDS else _add_wait_fix(OVERLOADED, seconds)
    if (seconds := get_retry_after(error) or 0) > MAX_BACKOFF_SECONDS:
        return _add_wait_fix(RATE_LIMITED, seconds)
    if error.status == 429 and isinstance(error, errors.ContextWindowExceededError):
        return RATE_LIMITED  # DSPy misreads a tokens-per-minute limit as a prompt that is too long
    if isinstance(error, errors.LMInvalidRequestError):
        if _FILTER_CODES.match(error.provider_code or ""):
            return REFUSED
        if _ANTHROPIC_NO_CREDIT.match(error.message):
            return _NO_CREDIT
    if error.status == 413 or _CONTEXT_EXCEEDED.search(error.message):
        return TOO_LONG
    if isinstance(error, errors.LMTransportError) and "timed out" in str(error).lower():
        return TIMED_OUT
    for error_type, failure in _FAILURE_BY_ERROR_TYPE:
        if isinstance(error, error_type):
            return failure
    return replace(_SERVER_ERROR, cause=f"the call failed with {type(error.__cause__ or error).__name__}")


def _add_wait_fix(failure: Failure, seconds: float) -> Failure:
    return replace(failure, fix=f"It asks for a wait of {seconds / 60:.0f} minutes. Run again then.")


def classify_responses(responses: list[Response]) -> Failure:
    """Return the reason why no answer could be parsed from `responses`."""
    for response in responses:
        has_refusal = any(isinstance(part, RefusalPart) for part in response.message.parts)
        if has_refusal or response.finish_reason == "content_filter":
            return REFUSED
        if response.finish_reason == "length":
            return TRUNCATED
    return (
        UNPARSEABLE if any((get_response_text(response) or "").strip() for response in responses) else EMPTY
    )


def create_provider_error(lm: dspy.BaseLM, failure: Failure, error: Exception | None = None) -> ProviderDown:
    key_variable, default_variables = getattr(lm, "key_variable", None), getattr(error, "env_keys", None)
    if not default_variables:
        template = failure.fix or _FIX_BY_TRANSIENT_FAILURE.get(failure, _DEFAULT_FIX)
        fix = template.format_map({name: format_argument(name) for name in ("lm", "api_base", "timeout")})
    elif key_variable or accepts_default_key(lm.model, getattr(lm, "api_base", None)):
        fix = f"Set a valid key in {key_variable or ' or '.join(default_variables)}."
    else:
        fix = (
            f"{default_variables[0]} is sent only to the provider's own address. Name the variable with this "
            f"server's key in {format_argument('key_variable')}, or in key_variable in emotune.toml."
        )
    return ProviderDown(f"The LM {get_lm_identity(lm)} cannot be used: {failure.cause}. {fix}")


def get_retry_after(error: errors.LMError | None) -> float | None:
    """Return the seconds in `Retry-After`. Gemini sends no such header, and states them in its message."""
    if error is None or error.retry_after is not None:
        return error and error.retry_after
    match = _GEMINI_RETRY_AFTER.search(error.message) if error.status == 429 else None
    return float(match[1]) if match else None


def compute_backoff(failure: Failure, attempt: int, error: errors.LMError | None) -> float:
    """Return the seconds to wait: those that the provider requests, or else an exponential backoff."""
    if not failure.needs_backoff:
        return 0
    retry_after, jitter = get_retry_after(error), random.SystemRandom().uniform(1, 1.5)
    if failure is OVERLOADED:  # it can last minutes, whatever `Retry-After` says
        return max(retry_after or 0, INITIAL_BACKOFF_SECONDS * 2.0 ** min(attempt, 7) * jitter)
    if retry_after is not None:
        return retry_after
    base = 4 if failure is RATE_LIMITED else 2  # most rate limits are per minute
    return INITIAL_BACKOFF_SECONDS * base ** min(attempt, 3) * jitter
