"""Each hosted provider's wire format and errors, against a loopback server that speaks it."""

import math

import pytest

import emotune
from emotune.core.errors import InputError, ProviderDown
from emotune.lm.client import failures
from emotune.lm.execution import run_sync
from emotune.lm.meter import metering
from emotune.lm.models import make_lm
from tests.fakes import CannedServer
from tests.lm.helpers import LABELS, query_labels

PROBABILITIES = {"joy": 0.6, "anger": 0.3, "sad": 0.1}
TOP = [{"token": token, "logprob": math.log(probability)} for token, probability in PROBABILITIES.items()]
TOKENS = [{**TOP[0], "top_logprobs": TOP}]
GEMINI_TOP = [
    {"token": token, "logProbability": math.log(probability)} for token, probability in PROBABILITIES.items()
]


def build_chat_response(content="joy", finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return {"choices": [{**choice, "logprobs": {"content": TOKENS}}], "usage": usage}


def build_anthropic_response(finish_reason="end_turn"):
    content, usage = [{"type": "text", "text": "joy"}], {"input_tokens": 100, "output_tokens": 10}
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": finish_reason,
        "usage": usage,
    }


GEMINI = {
    "candidates": [
        {
            "content": {"role": "model", "parts": [{"text": "joy"}]},
            "finishReason": "STOP",
            "logprobsResult": {
                "chosenCandidates": GEMINI_TOP[:1],
                "topCandidates": [{"candidates": GEMINI_TOP}],
            },
        }
    ],
    "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
}
RESPONSES = {
    "status": "completed",
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "joy", "logprobs": TOKENS}]}],
    "usage": {"input_tokens": 100, "output_tokens": 10},
}
NAMES = {
    "openai": "openai/gpt-4o-mini",
    "azure": "azure/gpt-4o-mini",
    "anthropic": "anthropic/claude-haiku-4-5",
    "gemini": "gemini/gemini-2.5-flash",
}


@pytest.fixture(autouse=True)
def provider_environment(monkeypatch, remote_loopback):
    for provider in ("OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "sk-secret")
    monkeypatch.setattr("emotune.lm.providers.connection.OPENAI_HOST", "127.0.0.1")
    for module in (
        "providers.connection",
        "client.failures",
    ):  # the mock server represents the provider's own address
        monkeypatch.setattr(f"emotune.lm.{module}.accepts_default_key", lambda name, api_base: True)


def create_lm(server, provider):
    return make_lm(NAMES[provider], server.url if provider == "openai" else server.root_url)


def build_error(message="No.", **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("provider", "answer", "path", "header", "dollars"),
    [
        ("openai", RESPONSES, "/v1/responses", "Authorization", 21e-6),
        ("azure", build_chat_response(), "/openai/v1/chat/completions", "api-key", 21e-6),
        ("anthropic", build_anthropic_response(), "/v1/messages", "x-api-key", 150e-6),
        ("gemini", GEMINI, "/v1beta/models/gemini-2.5-flash:generateContent", "x-goog-api-key", 55e-6),
    ],
    ids=NAMES,
)
def test_request_and_response_match_provider_format(provider, answer, path, header, dollars):
    with CannedServer(lambda body: (200, answer)) as server, metering() as meter:
        [choice] = query_labels(create_lm(server, provider), "Hm.")
    [request] = server.requests
    assert (choice.label, request.path) == ("joy", path)
    assert request.headers[header].endswith("sk-secret")
    assert (meter.prompt_tokens, meter.completion_tokens, meter.cost) == (100, 10, pytest.approx(dollars))
    if provider == "anthropic":
        assert choice.scores is None and "logprob" not in str(request.body)
    else:
        assert choice.scores == pytest.approx({"joy": 0.6, "sadness": 0.1, "anger": 0.3})
        assert request.body["store"] is False and "logprobs" in str(request.body)
    assert "enum" not in str(request.body)


@pytest.mark.parametrize(
    ("provider", "status", "answer"),
    [
        ("azure", 400, build_error("The response was filtered", code="content_filter", param="prompt")),
        ("azure", 200, build_chat_response("joy", "content_filter")),
        ("azure", 200, build_chat_response(None, refusal="I cannot help with that.")),
        ("openai", 400, build_error(code="invalid_prompt")),
        ("anthropic", 200, build_anthropic_response("refusal")),
        ("gemini", 200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
        ("gemini", 200, {"candidates": [{"finishReason": "SAFETY"}]}),
    ],
)
def test_filtered_rows_fail_without_aborting_batch(provider, status, answer):
    with CannedServer(lambda body: (status, answer)) as server:
        choices = query_labels(create_lm(server, provider), *["Hm."] * 20)
    assert {(choice.label, choice.error, choice.calls) for choice in choices} == {
        (None, f"LM: {failures.REFUSED.cause}", 1)
    }


@pytest.mark.parametrize(
    ("provider", "status", "answer", "expected_message"),
    [
        ("openai", 401, build_error(code="invalid_api_key"), "OPENAI_API_KEY"),
        ("openai", 404, build_error(code="model_not_found"), "Check the name"),
        ("openai", 429, build_error(code="insufficient_quota"), "billing"),
        ("azure", 401, build_error(code="401"), "AZURE_OPENAI_API_KEY"),
        ("azure", 404, build_error(code="DeploymentNotFound"), "Check the name"),
        ("anthropic", 401, build_error(type="authentication_error"), "ANTHROPIC_API_KEY"),
        ("anthropic", 404, build_error("model: claude", type="not_found_error"), "Check the name"),
        (
            "anthropic",
            400,
            build_error("Your credit balance is too low.", type="invalid_request_error"),
            "billing",
        ),
        ("gemini", 403, build_error(status="PERMISSION_DENIED"), "GEMINI_API_KEY"),
        ("gemini", 404, build_error("models/x is not found", status="NOT_FOUND"), "Check the name"),
        (
            "gemini",
            400,
            build_error("User location is not supported for the API use.", status="FAILED_PRECONDITION"),
            "does not serve this country",
        ),
        ("gemini", 400, build_error("Enable billing first.", status="FAILED_PRECONDITION"), "billing"),
        ("gemini", 429, build_error("Please retry in 7200.5s.", status="RESOURCE_EXHAUSTED"), "120 minutes"),
    ],
)
def test_fatal_provider_error_aborts_batch(provider, status, answer, expected_message):
    with (
        CannedServer(lambda body: (status, answer)) as server,
        pytest.raises(ProviderDown, match=expected_message),
    ):
        query_labels(create_lm(server, provider), *["Hm."] * 100)
    assert len(server.requests) <= 8


@pytest.mark.parametrize("provider", NAMES)
def test_missing_key_sends_no_request(provider, monkeypatch):
    with CannedServer(lambda body: (500, {})) as server, pytest.raises(ProviderDown, match="MY_KEY"):
        query_labels(make_lm(NAMES[provider], server.url, key_variable="MY_KEY"), "Hm.")
    assert not server.requests


def test_azure_requires_endpoint(monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        make_lm(NAMES["azure"])


def test_token_rate_limit_is_not_context_overflow():
    rate_limit_error = build_error(
        "This would exceed the rate limit of 50,000 input tokens per minute.", type="rate_limit_error"
    )
    answers = iter(
        [
            (429, rate_limit_error),
            (529, build_error(type="overloaded_error")),
            (200, build_anthropic_response()),
        ]
    )
    with CannedServer(lambda body: next(answers)) as server:
        assert query_labels(create_lm(server, "anthropic"), "Hm.")[0].label == "joy"


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("logprobs", 403, "You are not allowed to request logprobs from this model"),
        ("logprobs", 400, "Bad request."),
        ("temperature", 400, "Unsupported parameter: 'temperature' is not supported with this model."),
        ("store", 422, 'Unknown name "store": Cannot find field.'),
    ],
)
def test_rejected_option_is_omitted_from_later_requests(option, status, message):
    with CannedServer(
        lambda body: (status, build_error(message)) if option in body else (200, build_chat_response())
    ) as server:
        lm = create_lm(server, "azure")
        first, later = query_labels(lm, "Hm."), query_labels(lm.copy(), "Oh.", "Ah.")
    assert [(choice.label, choice.calls) for choice in first + later] == [("joy", 2), ("joy", 1), ("joy", 1)]
    assert {"logprobs", "temperature", "store"} - set(server.requests[-1].body) == {option}


def test_rejected_row_does_not_disable_options():
    def build_response(body):
        return (
            (400, build_error("Bad: my store's temperature"))
            if "odd" in str(body)
            else (200, build_chat_response())
        )

    with CannedServer(build_response) as server:
        lm = create_lm(server, "azure")
        assert query_labels(lm, "An odd one.")[0].error
        assert query_labels(lm, "Hm.")[0].scores
    assert all(request.body["store"] is False for request in server.requests)


def test_unparseable_answer_enables_label_schema():
    def build_response(body):
        return 200, build_chat_response(
            '{"emotion": "anger"}' if "response_format" in body else "Hard to say."
        )

    with CannedServer(build_response) as server:
        [choice] = query_labels(create_lm(server, "azure"), "Hm.")
    assert (choice.label, choice.scores, choice.calls) == ("anger", None, 2)
    schema = server.requests[1].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["emotion"]["enum"] == LABELS


@pytest.mark.parametrize(
    ("provider", "message", "retry_after"),
    [
        ("openai", "Request too large for gpt-4o-mini on tokens per min (TPM): Limit 9, Requested 99.", None),
        ("azure", "Requests have exceeded token rate limit. Please retry after 86400 seconds.", "86400"),
    ],
)
def test_oversized_request_fails_only_its_row(provider, message, retry_after):
    success = RESPONSES if provider == "openai" else build_chat_response()
    with CannedServer(
        lambda body: (429, build_error(message)) if "enormous" in str(body) else (200, success)
    ) as server:
        server.retry_after = retry_after
        *large, small = query_labels(create_lm(server, provider), *["An enormous text."] * 10, "Hm.")
    assert {(choice.error, choice.calls) for choice in large} == {(f"LM: {failures.TOO_LARGE.cause}", 1)}
    assert small.label == "joy"


def create_thinking_handler(thinking_tokens, text):
    """Return a Gemini handler whose answer is truncated unless the limit exceeds `thinking_tokens`."""

    def build_response(body):
        is_complete = body["generationConfig"]["maxOutputTokens"] > thinking_tokens
        content = {"role": "model", "parts": [{"text": text if is_complete else text[:-9]}]}
        candidate = {"content": content, "finishReason": "STOP" if is_complete else "MAX_TOKENS"}
        return 200, {**GEMINI, "candidates": [candidate]}

    return build_response


@pytest.mark.parametrize(("thinking_tokens", "is_drafted"), [(5_000, True), (50_000, False)])
def test_truncated_draft_is_retried_with_higher_limits(thinking_tokens, is_drafted):
    draft = "We're sorry about your parcel. Could you tell us when you ordered it?"
    with CannedServer(create_thinking_handler(thinking_tokens, draft)) as server:
        program = emotune.SupportReply(lm=create_lm(server, "gemini"), shots=0)
        result = program(message="My parcel is late.")
    limits = [request.body["generationConfig"]["maxOutputTokens"] for request in server.requests]
    assert limits == [1_000, 4_000, 16_000]
    assert (result.reply, result.error) == (
        (draft, None) if is_drafted else ("", "LM: the answer was cut off")
    )


def test_truncated_paraphrase_is_not_cached(examples):
    key, paraphrase = ("I am glad.", "glad", 0), "That makes me very happy."
    with CannedServer(create_thinking_handler(50_000, paraphrase)) as server:
        paraphraser = emotune.AER(examples, lm=create_lm(server, "gemini")).create_paraphraser()
        assert run_sync(paraphraser.get_or_generate(key)).error == "LM: the answer was cut off"
        assert paraphraser.get_existing_texts([key]) == {}
        server.handler = create_thinking_handler(2_000, paraphrase)
        assert run_sync(paraphraser.get_or_generate(key)).value == paraphrase
