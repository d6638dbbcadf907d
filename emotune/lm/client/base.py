"""The LM client: calls a `dspy.Predict` with masking, caching, retries, a rate limit and a budget.

`query` is the entry point, and each method below it handles the next layer down to `RequestSender`.
"""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any

import dspy
from dspy.lm15 import Reasoning, Request, Response
from dspy.utils.exceptions import AdapterParseError, LMError

from emotune.compat.dspy import format_messages
from emotune.core.storage import compute_fingerprint
from emotune.lm import execution
from emotune.lm.budget import get_active_meters
from emotune.lm.client import failures
from emotune.lm.client.concurrency import map_concurrently
from emotune.lm.client.context_window import shorten_inputs
from emotune.lm.client.interceptor import RequestInterceptor
from emotune.lm.client.outages import are_outages_tolerated
from emotune.lm.client.outcome import Outcome
from emotune.lm.client.provider_state import get_provider_state
from emotune.lm.client.response_cache import get_response_cache
from emotune.lm.client.retries import RetryPolicy
from emotune.lm.client.sender import QueryState, RequestSender
from emotune.lm.prompts.adapter import CompactAdapter
from emotune.lm.prompts.inputs import normalize_demo_text, sanitize_demos, sanitize_inputs
from emotune.lm.providers.info import ProviderInfo, copy_for_client
from emotune.lm.providers.lm_properties import get_lm_identity
from emotune.lm.rehearsal import NOT_SENT, get_dry_run
from emotune.lm.tokens import estimate_tokens
from emotune.lm.tracing import is_traced

RETRY_TEMPERATURE = 0.7
MAX_RETRY_TOKENS = 16_000  # within the output limit of current hosted models


class LMClient[Value]:
    """Queries `lm` through `predict`. A subclass parses the responses into a `value_type`.

    `compact_adapter` formats the prompt, unless DSPy has an adapter configured. A client for which
    `is_auxiliary` is True derives data from the examples: its caller caches the answers, and its queries
    are not scored, so it uses no response cache and keeps every demo.
    """

    value_type: Callable[..., Value]
    is_value_text_free = False  # whether the response cache may keep a value after the tuner has finished

    def __init__(
        self,
        predict: dspy.Predict,
        lm: dspy.BaseLM,
        compact_adapter: CompactAdapter,
        *,
        is_auxiliary: bool = False,
        extra_instructions: str = "",
    ) -> None:
        self.signature = predict.signature
        if extra_instructions:
            self.signature = self.signature.with_instructions(
                f"{self.signature.instructions}\n{extra_instructions}"
            )
        self.predict, self.compact_adapter, self.is_auxiliary = predict, compact_adapter, is_auxiliary
        self.provider, self.state = ProviderInfo.from_lm(lm), get_provider_state(lm)
        self.lm = copy_for_client(lm, self.provider)
        self._sanitizing = {"truncate": self.provider.is_embedded, "mask": self.provider.requires_masking}
        self.demos = sanitize_demos(predict.demos, compact_adapter, **self._sanitizing)
        self._demo_texts = [normalize_demo_text(demo[compact_adapter.input_field]) for demo in self.demos]
        has_same_fields = predict.signature.fields.keys() == compact_adapter.signature.fields.keys()
        self.adapter = dspy.settings.adapter or (compact_adapter if has_same_fields else None)
        self.config: dict[str, Any] = {"cache": False}
        if get_active_meters():
            self.provider.get_price()  # loads the price list once, instead of in each thread's first call

    @property
    def allows_thinking(self) -> bool:
        """False turns off the thinking of Ollama's models, which costs far more than a short answer."""
        return False

    def parse_responses(self, prediction: dspy.Prediction | None, responses: list[Response]) -> Value | None:
        """Return the answer in one attempt's `responses`, or None if they contain none."""
        raise NotImplementedError

    def get_optional_config(self, previous_failures: list[failures.Failure]) -> dict[str, Any]:
        """Return the `Config` fields to send after `previous_failures`, if the provider supports them."""
        return {}

    async def map_concurrently[Item, Result](
        self,
        function: Callable[[Item], Coroutine[Any, Any, Result]],
        items: Sequence[Item],
        on_result: Callable[[Item, Result], object],
        concurrency_factor: int = 1,
    ) -> None:
        """Run `function`, which may make any number of queries, on `items`, `num_threads` at a time."""
        if items and self.provider.is_embedded and not get_dry_run():
            await execution.run_blocking(self.lm.engine.load_model)  # not in a worker, which Ctrl-C misses
        max_concurrency = 1 if get_dry_run() else concurrency_factor * dspy.settings.num_threads
        await map_concurrently(function, items, on_result, max_concurrency)

    def record_trace(self, inputs: Mapping[str, Any], answer: str) -> None:
        """Add a row's accepted `answer` to an optimizer's trace, which omits the attempts before it."""
        if is_traced():
            outputs = dspy.Prediction({self.compact_adapter.output_field: answer})
            dspy.settings.trace.append((self.predict, dict(inputs), outputs))

    async def query(self, inputs: Mapping[str, Any], **options: Any) -> Outcome[Value]:
        """Return the LM's answer to the signature's `inputs`. `options` are such as `temperature`."""
        demos = self.demos if self.is_auxiliary else self._exclude_query_demo(inputs)
        inputs, config = sanitize_inputs(inputs, **self._sanitizing), {**self.config, **options}
        send_query = partial(self._query_uncached, inputs, demos, config)
        if self.is_auxiliary or (cache := get_response_cache()) is None:
            return await send_query()
        # A custom engine can be any model, whatever its name.
        is_persistent = self.is_value_text_free and (self.provider.is_embedded or self.provider.is_http)
        key = self._compute_cache_key(inputs, demos, config)
        return await cache.get_or_query(key, send_query, self.value_type, is_persistent)

    async def _query_uncached(self, inputs: dict, demos: list, config: dict) -> Outcome[Value]:
        state = QueryState()
        if are_outages_tolerated() and (cause := self.state.circuit_breaker.get_recent_outage()):
            return Outcome(None, f"LM: {cause}")
        try:
            value, cause = await self._predict_with_retries(inputs, demos, config, state)
        except execution.RequestNotSent:
            if not get_dry_run():
                raise
            return Outcome(None, NOT_SENT, state.calls, state.prompt_tokens)
        return Outcome(value, cause and f"LM: {cause}", state.calls, state.prompt_tokens)

    async def _predict_with_retries(
        self, inputs: dict, demos: list, config: dict, state: QueryState
    ) -> tuple[Value | None, str | None]:
        """Return the value, or else the cause of the last failure."""
        breaker, policy = self.state.circuit_breaker, RetryPolicy(self.state, self.lm.model)
        while True:
            state.responses, state.optional_config = [], self.get_optional_config(policy.history)
            if self.provider.is_ollama and not self.allows_thinking:
                state.optional_config["reasoning"] = Reasoning(effort="off")
            prediction, error = await self._call_predictor(inputs, demos, config, state)
            if state.responses:
                breaker.record_response()
            if (value := self.parse_responses(prediction, state.responses)) is not None:
                return value, None
            failure = (
                failures.classify_error(error) if error else failures.classify_responses(state.responses)
            )
            if shorter_inputs := self._shorten_inputs(failure, inputs):
                inputs = shorter_inputs
                continue
            if failure.fix or (backoff_seconds := policy.record_failure(failure, error)) is None:
                break
            if (changes := self._get_retry_config(failure, config)) is None:
                break
            config = config | changes
            await execution.sleep(backoff_seconds)
        execution.raise_if_cancelled()
        if failure.fix or policy.record_failed_row():
            breaker.record_outage(failure)
            if not are_outages_tolerated():
                raise failures.create_provider_error(self.lm, failure, error if failure.fix else None)
        return None, failure.cause

    def _shorten_inputs(self, failure: failures.Failure, inputs: dict) -> dict | None:
        """Return shorter `inputs`, if their length caused `failure` and they can be reduced."""
        if failure is failures.TOO_LONG and self.provider.is_ollama:
            self.state.context_window.announce_overflow(self.lm.model)
            return shorten_inputs(inputs, self.compact_adapter.input_field)
        if failure in (failures.TOO_LONG, failures.TOO_LARGE) and (turns := inputs.get("context")):
            return inputs | {"context": turns[(len(turns) + 1) // 2 :]}
        return None

    async def _call_predictor(
        self, inputs: dict, demos: list, config: dict, state: QueryState
    ) -> tuple[dspy.Prediction | None, LMError | None]:
        lm = RequestInterceptor(self.lm, partial(self._complete_request, state))
        # Attempts are neither traced nor streamed, since an answer may yet be rejected.
        with dspy.context(adapter=self.adapter, trace=None, send_stream=None):
            try:
                prediction = await execution.call_module(
                    self.predict, **inputs, signature=self.signature, demos=demos, lm=lm, config=config
                )
            except AdapterParseError:
                return None, None
            except LMError as error:
                return None, error
        return prediction, None

    async def _complete_request(self, state: QueryState, request: Request, options: dict) -> Response:
        if state.responses and self.parse_responses(None, state.responses):
            return state.responses[-1]  # the adapter is retrying only because its own format was ignored
        request = self.provider.complete_request(request, state.optional_config)
        if dry_run := get_dry_run():
            tokens, output_field = estimate_tokens(self.lm, request), self.compact_adapter.output_field
            dry_run.record_request(
                output_field, request, self.provider.host, tokens, self.provider.get_price(tokens)
            )
            raise execution.RequestNotSent
        response = await RequestSender(self.lm, self.provider, self.state, state).send_request(
            request, options
        )
        state.responses.append(response)
        return response

    def _get_retry_config(self, failure: failures.Failure, config: dict[str, Any]) -> dict[str, Any] | None:
        """Return changes to `config` that avoid the same unusable answer, or None if none could."""
        settings = {**self.lm.kwargs, **self.predict.config, **config}
        if failure is failures.TRUNCATED and (
            max_tokens := settings.get("max_tokens") or self.provider.get_budgeted_max_tokens()
        ):
            return (
                {"max_tokens": min(max_tokens * 4, MAX_RETRY_TOKENS)}
                if max_tokens < MAX_RETRY_TOKENS
                else None
            )
        is_greedy = settings.get("temperature") == 0
        return {"temperature": RETRY_TEMPERATURE} if failure.is_row_specific and is_greedy else {}

    def is_demo(self, text: str) -> bool:
        return len(self._exclude_query_demo({self.compact_adapter.input_field: text})) < len(self.demos)

    def _exclude_query_demo(self, inputs: Mapping[str, Any]) -> list[dict[str, str]]:
        """Return the optimized demos without the query's own text, whose demo would reveal the answer."""
        if not self.demos:
            return []
        adapter = self.compact_adapter
        query_demos = sanitize_demos([{**inputs, adapter.output_field: "?"}], adapter, **self._sanitizing)
        query_texts = [normalize_demo_text(demo[adapter.input_field]) for demo in query_demos]
        pairs = zip(self.demos, self._demo_texts, strict=True)
        return [demo for demo, text in pairs if text not in query_texts]

    def compute_prompt_fingerprint(self, inputs: Mapping[str, Any]) -> str:
        """Return a hash of the LM, its options and the prompt that `query` would send for `inputs`."""
        return self._compute_cache_key(sanitize_inputs(inputs, **self._sanitizing), self.demos, self.config)

    def _compute_cache_key(self, inputs: dict, demos: list, config: dict) -> str:
        prompt = (self.adapter or dspy.ChatAdapter()).format(self.signature, demos, inputs)
        settings = {**self.lm.kwargs, **self.predict.config, **config, "api_key": None}
        messages = format_messages(prompt)
        return compute_fingerprint(get_lm_identity(self.lm), settings, messages)
