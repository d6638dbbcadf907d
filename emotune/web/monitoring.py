"""The routes /health and /metrics, and the middleware that measures and logs each request."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPMethod
from typing import TextIO

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from emotune.web.metrics import ServerMetrics
from emotune.web.schemas import HealthResponse
from emotune.web.service import InferenceService

_OTHER = "other"  # replaces an unknown method or path, which could contain a user's text
_CLIENT_CLOSED_STATUS = 499  # as in nginx


def add_monitoring_routes(app: FastAPI, service: InferenceService) -> None:
    @app.get("/health", response_model_exclude_none=True)
    async def check_health() -> HealthResponse:
        """Report whether the latest LM calls found a provider down. This route needs no token."""
        if outages := service.get_outages():
            return HealthResponse(status="degraded", lm_errors=outages)
        return HealthResponse(status="ok")

    @app.get("/metrics", response_class=Response)
    async def get_metrics() -> Response:
        """Return the metrics in Prometheus's text format."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class MonitoringMiddleware:
    """Records a request under its route's template, and never its path, query, headers or body."""

    def __init__(
        self, app: ASGIApp, routes: list[Route], metrics: ServerMetrics, request_log: TextIO | None
    ) -> None:
        self.app, self.routes, self.metrics, self.request_log = app, routes, metrics, request_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start_time, status_code = time.perf_counter(), _CLIENT_CLOSED_STATUS

        async def send_with_status(message: Message) -> None:
            nonlocal status_code
            status_code = message.get("status", status_code)
            await send(message)

        try:
            await self.app(scope, receive, send_with_status)
        finally:
            self._record_request(scope, status_code, time.perf_counter() - start_time)

    def _record_request(self, scope: Scope, status_code: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod else _OTHER
        route = next((route.path for route in self.routes if route.path_regex.match(scope["path"])), _OTHER)
        self.metrics.record_request(method, route, status_code, seconds)
        if self.request_log:
            record = {
                "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "method": method,
                "route": route,
                "status": status_code,
                "seconds": round(seconds, 4),
            }
            with suppress(OSError):  # a full disk must not fail the request
                print(json.dumps(record), file=self.request_log, flush=True)
