"""The server's Prometheus metrics. No label's value comes from a request."""

import collections
from collections.abc import Iterator, Sequence

import dspy
from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from emotune.core.records import parse_lm_failure
from emotune.lm.budget import Meter

_LATENCY_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class ServerMetrics:
    """`meter` counts the server's LM calls."""

    def __init__(self, meter: Meter) -> None:
        self.registry = registry = CollectorRegistry()
        self._requests = Counter(
            "emotune_requests", "HTTP requests.", ["method", "route", "status"], registry=registry
        )
        self._latency = Histogram(
            "emotune_request_duration_seconds",
            "The time to answer an HTTP request.",
            ["route"],
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )
        self._texts = Counter("emotune_texts", "Texts sent to /label and /conversation.", registry=registry)
        self._escalated_texts = Counter(
            "emotune_escalated_texts", "Texts of those routes that went to the LM.", registry=registry
        )
        self._labels = Counter(
            "emotune_labels", "Labels that those routes gave.", ["label", "decided_by"], registry=registry
        )
        self._lm_errors = Counter(
            "emotune_lm_errors", "Rows that the LM failed, after retries.", ["cause"], registry=registry
        )
        registry.register(_MeterCollector(meter))

    def record_request(self, method: str, route: str, status_code: int, seconds: float) -> None:
        self._requests.labels(method, route, status_code).inc()
        self._latency.labels(route).observe(seconds)

    def record_labels(self, results: Sequence[dspy.Prediction], escalated_count: int) -> None:
        self._texts.inc(len(results))
        self._escalated_texts.inc(escalated_count)
        counts = collections.Counter(
            (label, result["decided_by"]) for result in results for label in result["emotions"]
        )
        for label_values, count in counts.items():
            self._labels.labels(*label_values).inc(count)

    def record_lm_result(self, result: dspy.Prediction) -> None:
        """Count `result` if the LM failed it, whether or not it kept the encoder's label."""
        error = result["error"] or ""
        if (
            cause := error.removeprefix("LM: ")
            if error.startswith("LM: ")
            else parse_lm_failure(result["review"])
        ):
            self._lm_errors.labels(cause).inc()
        elif error:  # its message can contain an address or an amount
            self._lm_errors.labels("the provider is down or the budget is spent").inc()


class _MeterCollector(Collector):
    def __init__(self, meter: Meter) -> None:
        self._meter = meter

    def collect(self) -> Iterator[CounterMetricFamily]:
        meter = self._meter
        yield CounterMetricFamily("emotune_lm_calls", "LM requests, retries included.", meter.calls)
        tokens = CounterMetricFamily("emotune_lm_tokens", "The tokens of LM requests.", labels=["kind"])
        tokens.add_metric(["prompt"], meter.prompt_tokens)
        tokens.add_metric(["completion"], meter.completion_tokens)
        yield tokens
        if not meter.unpriced:  # an unknown cost is not zero
            yield CounterMetricFamily("emotune_lm_cost_dollars", "The cost of LM requests.", meter.cost)
