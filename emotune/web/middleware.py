"""ASGI middleware that enforces the access policy, adds security headers and converts errors to responses."""

import asyncio

from fastapi import HTTPException
from fastapi.responses import Response
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from emotune.web.access import MEGABYTE, TOKEN_HINT, AccessPolicy
from emotune.web.errors import AmbiguousColumnError, create_error_response, describe_error

BODY_TIMEOUT_SECONDS = 30  # the longest interval between two chunks of a request body
_SECURITY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, policy: AccessPolicy) -> None:
        if not policy.token:
            raise ValueError("policy.token must not be empty.")
        self.app, self.policy = app, policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        path, headers, response_started = scope["path"], Headers(scope=scope), False

        async def send_with_headers(message: Message) -> None:
            nonlocal response_started
            if message["type"] == "http.response.start":
                response_started = True
                message["headers"] = [*message.get("headers", ()), *_SECURITY_HEADERS]
            await send(message)

        error_response = None
        try:
            handler = self._create_rejection(path, headers) or self.app
            await handler(scope, self._limit_body(receive, path, headers), send_with_headers)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:  # uvicorn cancels open requests at shutdown, and would log a traceback
            error_response = create_error_response(503, "The server is shutting down.")
        except Exception as error:
            fields = {"columns": error.columns} if isinstance(error, AmbiguousColumnError) else {}
            status_code, message = describe_error(error)
            error_response = create_error_response(status_code, message, **fields)
        if error_response and not response_started:
            await error_response(scope, receive, send_with_headers)

    def _create_rejection(self, path: str, headers: Headers) -> Response | None:
        """Return a 401 or 403 response, or None if the policy accepts the request."""
        policy, host_header = self.policy, headers.get("host", "")
        if not policy.allows_host(host_header):
            message = "The Host header is not an allowed host name. To allow it, add --allow-host NAME."
            return create_error_response(403, message)
        if (origin := headers.get("origin")) is not None and not policy.allows_origin(origin, host_header):
            return create_error_response(403, "Cross-origin requests are not allowed.")
        if policy.requires_token(path) and not policy.is_authorized(headers):
            return create_error_response(401, f"The token is missing or incorrect. {TOKEN_HINT}")
        return None

    def _limit_body(self, receive: Receive, path: str, headers: Headers) -> Receive:
        """Wrap `receive` to raise status 413 for an oversized body, and 408 for a stalled one.

        Starlette's RequestBodyLimitMiddleware cannot do this: its 413 is fixed plain text, not JSON.
        """
        kind = "file" if path == "/files" else "body"
        max_bytes = self.policy.max_file_bytes if kind == "file" else self.policy.max_body_bytes
        content_length = headers.get("content-length", "")
        received_bytes = 0
        timeout: float | None = BODY_TIMEOUT_SECONDS

        def validate_size(byte_count: int) -> None:
            if byte_count > max_bytes:
                detail = f"The {kind} exceeds {max_bytes / MEGABYTE:g} MB. Split it, or raise --max-{kind}."
                raise HTTPException(413, detail)

        async def receive_with_limits() -> Message:
            nonlocal received_bytes, timeout
            validate_size(int(content_length) if content_length.isdecimal() else 0)
            try:
                async with asyncio.timeout(timeout):
                    message = await receive()
            except TimeoutError:
                detail = f"The upload timed out: no data arrived for {timeout:g} seconds. Send it again."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            if not message.get("more_body"):
                timeout = None  # later calls wait for a disconnect, for as long as the response takes
            received_bytes += len(message.get("body", b""))
            validate_size(received_bytes)
            return message

        return receive_with_limits
