"""Converts a chat model's responses and exceptions to the `dspy.lm15` types that the LM client handles."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from dspy import lm15
from langchain_core.messages import AIMessage, BaseMessage

_TRUNCATION_REASONS = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
_REFUSAL_REASONS = {
    "content_filter",
    "refusal",
    "safety",
    "recitation",
    "blocklist",
    "prohibited_content",
    "spii",
}
# Each row has a class name pattern, HTTP status codes and the error to raise. Names are matched because
# every provider's client defines different exception classes.
_ERROR_MAPPING = (
    ("ContextOverflow", (), lm15.ContextLengthError),
    ("Timeout", (408, 504), lm15.TimeoutError),
    ("Connect", (), lm15.TransportError),
    ("Authentication|PermissionDenied", (401, 403), lm15.AuthError),
    ("Billing", (402,), lm15.BillingError),
    ("RateLimit", (429,), lm15.RateLimitError),
    ("ModelNotFound", (404,), lm15.UnsupportedModelError),
    ("InvalidRequest|ModelRefusal", (400, 409, 413, 422), lm15.InvalidRequestError),
    ("ModelAPIError", range(500, 600), lm15.ServerError),
)


def convert_response(model: str, output: BaseMessage | str) -> lm15.Response:
    message = AIMessage(output) if isinstance(output, str) else output
    metadata = message.response_metadata
    reasons = [metadata.get(key) for key in ("finish_reason", "stop_reason", "done_reason", "stopReason")]
    reasons.append((metadata.get("incomplete_details") or {}).get("reason"))
    normalized_reasons = {str(reason).lower() for reason in reasons}
    is_refusal = normalized_reasons & _REFUSAL_REASONS or message.additional_kwargs.get("refusal")
    finish_reason = (
        "content_filter" if is_refusal else "length" if normalized_reasons & _TRUNCATION_REASONS else "stop"
    )
    token_counts = getattr(message, "usage_metadata", None) or {}
    cache_counts = token_counts.get("input_token_details") or {}
    usage = lm15.Usage(
        input_tokens=token_counts.get("input_tokens"),
        output_tokens=token_counts.get("output_tokens"),
        cache_read_tokens=cache_counts.get("cache_read"),
        cache_write_tokens=cache_counts.get("cache_creation"),
    )
    text = lm15.Message.assistant(str(message.text))
    return lm15.Response(None, model, text, finish_reason, usage, _parse_logprobs(metadata.get("logprobs")))


def _parse_logprobs(logprobs: Any) -> tuple[lm15.TokenLogprob, ...] | None:
    """Parse log-probabilities in OpenAI's or Ollama's format. Return None for any other format."""
    with suppress(KeyError, TypeError, ValueError):
        return tuple(
            lm15.TokenLogprob(
                token["token"],
                token["logprob"],
                top=[
                    lm15.TopLogprob(alternative["token"], alternative["logprob"])
                    for alternative in token["top_logprobs"]
                ],
            )
            for token in (logprobs["content"] if isinstance(logprobs, Mapping) else logprobs)
        )
    return None


@contextmanager
def translate_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        response = getattr(error, "response", None)
        code = getattr(error, "code", None)
        statuses = getattr(error, "status_code", None), getattr(response, "status_code", None), code
        status = next((status for status in statuses if isinstance(status, int)), None)
        class_names = " ".join(error_class.__name__ for error_class in type(error).__mro__)
        error_classes = (
            error_class
            for pattern, status_codes, error_class in _ERROR_MAPPING
            if re.search(pattern, class_names) or status in status_codes
        )
        error_class = lm15.BillingError if code == "insufficient_quota" else next(error_classes, None)
        if error_class is None:
            raise
        retry_after = str((getattr(response, "headers", None) or {}).get("retry-after"))
        raise error_class(
            str(error),
            status=status,
            provider_code=code if isinstance(code, str) else None,
            retry_after=float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else None,
        ) from error
