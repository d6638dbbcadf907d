"""Maps exceptions to HTTP status codes and one-line messages. No message or log record quotes user text."""

import logging
import re
import traceback
from collections.abc import Sequence
from typing import Any

from fastapi.responses import JSONResponse

from emotune.core.errors import EmotuneError, InputError

UPLOAD_NOT_FOUND = "The uploaded file is no longer on the server. Upload it again."


class QueueFullError(EmotuneError):
    """The server is at capacity, so a retry can succeed."""


class RequestTooLargeError(EmotuneError):
    """The request exceeds the server's total capacity, so a retry cannot succeed."""


class AmbiguousColumnError(InputError):
    """An uploaded file's text column could be any of `columns`."""

    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns


_STATUS_CODES = {RequestTooLargeError: 413, QueueFullError: 429, InputError: 422, EmotuneError: 503}
_HEADERS_BY_STATUS_CODE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_FIELD_NAME_PATTERN = re.compile(r"[a-z_]{1,20}")  # any other JSON key could be user text


def create_error_response(status_code: int, message: str, **fields: list[str]) -> JSONResponse:
    return JSONResponse({"detail": message, **fields}, status_code, _HEADERS_BY_STATUS_CODE.get(status_code))


def describe_error(error: Exception) -> tuple[int, str]:
    """Return the status code and client message for `error`. Log its traceback if it is unexpected."""
    for error_type, status_code in _STATUS_CODES.items():
        if isinstance(error, error_type):
            return status_code, str(error).encode(errors="replace").decode()
    if isinstance(error, OSError) and error.strerror:
        return 503, f"A file operation failed on the server: {error.strerror}."
    # Log only the type and the frames, because the exception's message may quote user text.
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("emotune").error("A request failed with %s:\n%s", type(error).__name__, frames)
    return 500, "Internal server error. The server's log has the traceback."


def format_validation_error(errors: Sequence[Any]) -> str:
    """Describe the first of Pydantic's `errors` by its field path, without the invalid value."""
    error = errors[0]
    if error["type"] == "json_invalid":
        return "The body is not valid JSON."
    if error["loc"] == ("body",) and error["type"] != "value_error":
        return 'Send a JSON object such as {"text": "..."}, with Content-Type: application/json.'
    keys = (key for key in error["loc"][1:] if isinstance(key, int) or _FIELD_NAME_PATTERN.fullmatch(key))
    field_path = ".".join(map(str, keys))
    if error["type"] == "extra_forbidden":
        return (
            f"Unknown field{f': {field_path}' if field_path else ''}. /openapi.json lists the valid fields."
        )
    return f"{field_path}{': ' if field_path else ''}{error['msg'].removeprefix('Value error, ')}."
