"""A Weaviate client that contacts only the configured server, and raises single-line errors."""

import atexit
import io
import logging
import os
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any
from urllib.parse import urlsplit

from emotune.core.errors import InputError
from emotune.core.extras import translate_import_errors
from emotune.retrievers.stores.backend import StoreError, summarize_error

with translate_import_errors("weaviate"), warnings.catch_warnings():  # the import enables all warnings
    import grpc
    import httpx
    import weaviate
    from weaviate import classes
    from weaviate.exceptions import (
        WeaviateBaseError,
        WeaviateConnectionError,
        WeaviateInsertManyAllFailedError,
        WeaviateStartUpError,
    )

__all__ = ["WeaviateConnection", "classes"]

DEFAULT_KEY_VARIABLE = "WEAVIATE_API_KEY"
_CLOUD_DOMAINS = (".weaviate.cloud", ".weaviate.network")
_HOST_NAME = re.compile(r"[\w.-]+|\[[\da-fA-F:.]+\]")
_ACCESS_STATUSES = (401, 403, grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)
_LIMIT_STATUSES = (429, grpc.StatusCode.RESOURCE_EXHAUSTED)
_LIMIT_MESSAGE = re.compile(r"count limit of \d+ reached")  # a batch's errors have no status


class WeaviateConnection:
    def __init__(
        self,
        url: str,
        grpc_host: str | None,
        grpc_port: int | None,
        grpc_secure: bool | None,
        key_variable: str | None,
    ) -> None:
        self.host, self.port, self.uses_tls = parse_url(url)
        self.is_cloud = self.host.endswith(_CLOUD_DOMAINS)
        has_grpc_options = grpc_host or grpc_port or grpc_secure is not None
        if self.is_cloud and (has_grpc_options or (self.port, self.uses_tls) != (443, True)):
            raise InputError(
                "A Weaviate Cloud cluster has fixed ports. Set url to its https:// address, "
                "and omit grpc_host, grpc_port and grpc_secure."
            )
        if grpc_host and not _HOST_NAME.fullmatch(grpc_host):
            raise InputError(
                "grpc_host must be a host name such as grpc.example.com, without a scheme or a port. "
                "Set those with grpc_secure and grpc_port."
            )
        self.grpc_host, self.grpc_port = (grpc_host or self.host).lower(), grpc_port or 50051
        self.grpc_secure = self.uses_tls if grpc_secure is None else grpc_secure
        if (self.grpc_host, self.grpc_port) == (self.host, self.port) or not 0 < self.grpc_port < 65536:
            raise InputError(
                "grpc_port must be from 1 to 65535 and, on the same host, differ from the port in url, "
                f"but got {self.grpc_port}. Weaviate's default is 50051."
            )
        self.key_variable = key_variable
        self._client: Any = None
        self._lock = threading.Lock()

    @contextmanager
    def open_client(self, secrets: Sequence[str] = ()) -> Iterator[Any]:
        """Yield the shared client, and convert its errors to `StoreError` with `secrets` redacted."""
        variable = self.key_variable or DEFAULT_KEY_VARIABLE
        key, server = os.environ.get(variable, "").strip(), f"Weaviate at {self.host}:{self.port}"
        if not key and (self.is_cloud or self.key_variable):
            raise InputError(f"{server} needs a key. Set {variable}.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{variable} contains a character that is not printable ASCII. Set it again.")
        try:
            with self._lock:
                self._client = self._client or self._create_client(key)
            yield self._client
        except (WeaviateStartUpError, WeaviateConnectionError, httpx.HTTPError) as error:
            is_refused = isinstance(error.__cause__ or error, WeaviateConnectionError | httpx.ConnectError)
            detail = "" if is_refused else f": {summarize_error(error, [key])}"
            raise StoreError(
                f"{server} cannot be reached{detail}. Start it, or correct its address."
            ) from None
        except (WeaviateBaseError, ValueError, KeyError) as error:
            if isinstance(error, InputError):
                raise
            detail, status = summarize_error(error, [key, *secrets]), _get_status(error)
            if status in _ACCESS_STATUSES:
                message = f"refused access: {detail}. Set {variable} to a key that has this permission."
            elif status in _LIMIT_STATUSES or _LIMIT_MESSAGE.search(detail):
                message = f"is at a usage limit: {detail}. Delete some data, or raise the limit."
            elif isinstance(error, WeaviateInsertManyAllFailedError):
                message = f"refused a batch: {detail}. Fix the cause, and add the examples again."
            else:
                message = f"failed: {detail}. See its log, and try again."
            raise StoreError(f"{server} {message}") from None

    def close(self) -> None:
        atexit.unregister(self.close)
        client, self._client = self._client, None
        if client:
            client.close()

    def _create_client(self, key: str) -> Any:
        logging.getLogger("weaviate-client").addFilter(_is_safe_log_record)
        grpc_config = classes.init.GrpcConfig(
            channel_options=[("grpc.enable_http_proxy", 0)]
        )  # REST uses none
        config = classes.init.AdditionalConfig(grpc_config=grpc_config, timeout=classes.init.Timeout(init=10))
        options: dict[str, Any] = {
            "auth_credentials": classes.init.Auth.api_key(key) if key else None,
            "additional_config": config,
            "skip_init_checks": True,  # one check queries a package index for a newer client
        }
        if self.is_cloud:
            client = weaviate.connect_to_weaviate_cloud(self.host, **options)
        else:
            rest_endpoint = (self.host, self.port, self.uses_tls)
            grpc_endpoint = (self.grpc_host, self.grpc_port, self.grpc_secure)
            client = weaviate.connect_to_custom(*rest_endpoint, *grpc_endpoint, **options)
        with redirect_stdout(io.StringIO()):  # `is_live` prints its errors
            is_live = client.is_live()
        if not is_live:  # a search would retry for a minute
            client.close()
            raise WeaviateStartUpError(
                f"its gRPC port {self.grpc_host}:{self.grpc_port} does not answer, "
                "so check grpc_host, grpc_port and grpc_secure"
            )
        atexit.register(self.close)
        return client


def parse_url(url: str) -> tuple[str, int, bool]:
    """Return the host, the port and whether to use TLS. The error omits `url`, which may contain a key."""
    try:
        parts = urlsplit(url if "://" in url or not url.endswith(_CLOUD_DOMAINS) else f"https://{url}")
        is_origin = not (parts.path.strip("/") or parts.query or "@" in parts.netloc)
        if parts.scheme in ("http", "https") and parts.hostname and is_origin:
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            return host, parts.port or (443 if parts.scheme == "https" else 80), parts.scheme == "https"
    except ValueError:
        pass
    raise InputError(
        "url must be an address such as http://localhost:8080, without a path or a key. "
        f"Put the key in {DEFAULT_KEY_VARIABLE}."
    )


def _get_status(error: Exception) -> object:
    """Return the gRPC or HTTP status of `error`, or None. The client wraps gRPC's errors in its own."""
    if isinstance(error.__context__, grpc.RpcError):
        return error.__context__.code()
    return getattr(error, "status_code", None)


def _is_safe_log_record(record: logging.LogRecord) -> bool:
    """The client logs the full text of each rejected object. `put` reports those errors instead."""
    return not (isinstance(record.msg, dict) and "errors" in record.msg)
