import io
import json

import pytest
from dspy import lm15
from prometheus_client.parser import text_string_to_metric_families

from emotune.lm.meter import metering
from emotune.programs.eicl import EICL
from emotune.programs.replies.support_reply import SupportReply
from emotune.web.access import AccessPolicy
from tests.fakes import create_scripted_lm, extract_query_text
from tests.web.helpers import TOKEN

TEXT = "I am terrified, so afraid and scared."


def read_metrics(client):
    """Return each sample's value, by its name and label values."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_count_requests_labels_errors_and_cost(client_factory, examples):
    lm = create_scripted_lm(lambda prompt: "" if extract_query_text(prompt) == "Oh." else "glad")
    with metering(prices={lm.model: (1e6, 0)}):
        client = client_factory(EICL(examples, lm=lm, escalate="all"))
    client.post("/label", json={"texts": [TEXT, "Hm.", "Oh.", " "]})
    client.post("/label", json={})
    metrics = read_metrics(client)
    expected = {
        ("emotune_requests_total", "POST", "/label", "200"): 1,
        ("emotune_requests_total", "POST", "/label", "422"): 1,
        ("emotune_request_duration_seconds_count", "/label"): 2,
        ("emotune_texts_total",): 4,
        ("emotune_escalated_texts_total",): 3,
        ("emotune_labels_total", "lm", "glad"): 2,
        ("emotune_lm_errors_total", "the answer was empty"): 1,
        ("emotune_lm_calls_total",): 7,
    }
    assert {key: metrics.get(key) for key in expected} == expected
    prompt_tokens = sum(len(prompt.split()) for prompt in lm.engine.prompts)
    assert metrics["emotune_lm_cost_dollars_total",] == metrics["emotune_lm_tokens_total", "prompt"]
    assert metrics["emotune_lm_tokens_total", "prompt"] == prompt_tokens


@pytest.mark.parametrize("on_lm_error", ["fail", "encoder"])
def test_health_reports_outage_and_recovery(client_factory, examples, on_lm_error, monkeypatch):
    monkeypatch.setattr("emotune.lm.client.provider_state.RECHECK_SECONDS", 0)
    lm = create_scripted_lm(lm15.ServerError("broken"))
    client = client_factory(EICL(examples, lm=lm, escalate="all", on_lm_error=on_lm_error))
    result = client.post("/label", json={"text": TEXT}).json()
    assert result["emotion"] == ("scared" if on_lm_error == "encoder" else None)
    cause = "the provider had a server error"
    assert client.get("/health").json() == {"status": "degraded", "lm_errors": {"predict": cause}}
    metrics = read_metrics(client)
    assert metrics["emotune_lm_errors_total", cause] == 1
    assert ("emotune_lm_cost_dollars_total",) not in metrics
    lm.engine.script = "glad"
    client.post("/label", json={"text": TEXT})
    assert client.get("/health").json() == {"status": "ok"}


def test_responses_name_program_space_and_lm(client_factory, examples):
    program = EICL(examples, lm=create_scripted_lm("glad"), escalate="all")
    client, expected = client_factory(program), {"program": "EICL", "space": "mini", "lm": "scripted/model"}
    for route, body in [("/label", {"text": TEXT}), ("/conversation", {"turns": [TEXT]})]:
        assert client.post(route, json=body).json().items() >= expected.items()


def test_reply_response_names_its_own_lm(client_factory):
    program = SupportReply(lm=create_scripted_lm("Sorry.", "scripted/writer"), shots=0)
    response = client_factory(reply_program_factory=lambda: program).post("/reply", json={"text": " "}).json()
    assert (response["program"], response["lm"]) == ("SupportReply", "scripted/writer")


def test_log_and_metrics_contain_no_text_or_token(client_factory):
    log = io.StringIO()
    client = client_factory(policy=AccessPolicy(token=TOKEN, always_require_token=True), request_log=log)
    client.post("/label?note=private", json={"text": "A private matter."})
    client.get("/files/private")
    client.request("PRIVATE", "/private")
    client.get("/metrics", headers={"Authorization": ""})
    records = [json.loads(line) for line in log.getvalue().splitlines()]
    assert [(record["method"], record["route"], record["status"]) for record in records] == [
        ("POST", "/label", 200),
        ("GET", "/files/{upload_id}", 404),
        ("other", "other", 404),
        ("GET", "/metrics", 401),
    ]
    output = (log.getvalue() + client.get("/metrics").text).lower()
    assert "private" not in output and TOKEN not in output
