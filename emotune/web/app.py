"""Creates the FastAPI application and its listening socket, and runs them under uvicorn."""

import os
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import TextIO

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.routing import Route

from emotune.core.errors import InputError
from emotune.web.access import AccessPolicy
from emotune.web.api_routes import add_api_routes
from emotune.web.errors import create_error_response, format_validation_error
from emotune.web.middleware import SecurityMiddleware
from emotune.web.monitoring import MonitoringMiddleware, add_monitoring_routes
from emotune.web.page_routes import add_correction_routes, add_static_routes, add_upload_routes
from emotune.web.schemas import ErrorResponse
from emotune.web.service import InferenceService
from emotune.web.upload_registry import UploadRegistry


def create_app(service: InferenceService, policy: AccessPolicy, request_log: TextIO | None = None) -> FastAPI:
    """`request_log` receives one line of JSON for each request."""
    registry = UploadRegistry(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await registry.remove_all_uploads()
        service.close()

    app = FastAPI(
        title="emotune",
        version=version("emotune"),
        docs_url=None,  # FastAPI's documentation pages load scripts from other origins
        redoc_url=None,
        lifespan=lifespan,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": ErrorResponse}},
    )

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        return create_error_response(422, format_validation_error(error.errors()))

    app.state.service, app.state.policy = service, policy
    add_api_routes(app, service)
    add_monitoring_routes(app, service)
    add_static_routes(app)
    add_upload_routes(app, service, registry)
    add_correction_routes(app, service.correction_store)
    app.add_middleware(SecurityMiddleware, policy=policy)
    routes = [route for route in app.routes if isinstance(route, Route)]
    app.add_middleware(MonitoringMiddleware, routes=routes, metrics=service.metrics, request_log=request_log)
    return app


def create_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError, ValueError) as error:
        error_code = getattr(error, "errno", None) or 0
        reason = os.strerror(error_code) if error_code > 0 else "Unknown host"
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Change --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # avoids a 40 ms delayed ACK per response
    return listener


def create_server(app: FastAPI) -> uvicorn.Server:
    """Return a server for `app` without uvicorn's access log, which shows each path and query."""
    config = uvicorn.Config(
        app,
        ws="none",
        timeout_graceful_shutdown=5,
        access_log=False,
        log_level="warning",
        server_header=False,
        proxy_headers=False,
    )
    return uvicorn.Server(config)


def run_server(server: uvicorn.Server, listener: socket.socket) -> None:
    """Serve until SIGINT, SIGTERM or SIGHUP. Each triggers the shutdown that deletes the uploads."""
    # Windows has no SIGHUP, and under nohup it must stay ignored.
    handles_sighup = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL
    if handles_sighup:
        signal.signal(signal.SIGHUP, lambda *_: setattr(server, "should_exit", True))
    try:
        with suppress(KeyboardInterrupt):
            server.run([listener])
    finally:
        if handles_sighup:
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
