"""The access policy: accepted hosts and origins, the paths that need the token, and the size limits."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from starlette.datastructures import Headers

MEGABYTE = 1_000_000
TOKEN_HINT = (
    "Send the header `Authorization: Bearer TOKEN`, with the token from EMOTUNE_TOKEN or from the link "
    "that `emotune serve` printed."
)
_PUBLIC_PATHS = ("/", "/health")  # with /static/*, these contain no user data
# These return no stored text. Any path that is not listed needs the token.
_STATELESS_PATHS = ("/label", "/conversation", "/reply", "/score", "/metrics", "/openapi.json")


@dataclass(frozen=True)
class AccessPolicy:
    """Who may call the server, and with how much data.

    Args:
        host: The address that the server listens on.
        allowed_hosts: Other host names to accept, such as a proxy's.
        token: The bearer token. The default is random.
        always_require_token: Require `token` for the stateless routes on loopback too.
        max_body_bytes: The size limit of a request body.
        max_file_bytes: The size limit of an uploaded file.
    """

    host: str = "127.0.0.1"
    allowed_hosts: tuple[str, ...] = ()
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    always_require_token: bool = False
    max_body_bytes: int = 10 * MEGABYTE
    max_file_bytes: int = 100 * MEGABYTE

    @property
    def is_exposed(self) -> bool:
        """Whether other machines can reach the server, directly or through a proxy."""
        return not all(map(_is_loopback, (self.host, *self.allowed_hosts)))

    def requires_token(self, path: str) -> bool:
        if path in _PUBLIC_PATHS or path.startswith("/static/"):
            return False
        return path not in _STATELESS_PATHS or self.always_require_token or self.is_exposed

    def is_authorized(self, headers: Headers) -> bool:
        """Return True if `headers` contain the server's bearer token."""
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(token.encode(), self.token.encode())

    def allows_host(self, host_header: str) -> bool:
        """Reject unknown names, which DNS rebinding could point at this machine. IP addresses are safe."""
        hostname = parse_hostname(host_header)
        if _is_loopback(hostname) or hostname in (self.host, *self.allowed_hosts):
            return True
        if _is_loopback(self.host):
            return False
        return bool(_parse_ip_address(hostname)) or hostname == socket.gethostname().lower()

    def allows_origin(self, origin: str, host_header: str) -> bool:
        """Return True if `origin` is the server itself, or a non-loopback name in `allowed_hosts`."""
        authority = origin.partition("://")[2]
        if authority == host_header:
            return True
        hostname = parse_hostname(authority)
        return hostname in self.allowed_hosts and not _is_loopback(hostname)


def authorize_explain(request: Request, explain: bool) -> None:
    """Require the token if `explain` is set, because the response then quotes examples and corrections."""
    if explain and not request.app.state.policy.is_authorized(request.headers):
        message = f"`explain` returns stored examples, so it needs the token. {TOKEN_HINT}"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


@lru_cache(64)
def parse_hostname(authority: str) -> str:
    """Return the host name in `authority`, or "" unless it has the form `name` or `name:port`."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == authority and "@" not in authority else ""


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _parse_ip_address(host)) and address.is_loopback)
