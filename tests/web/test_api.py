import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import dspy
import httpx
import pytest

from emotune.core.records import Row, Turn
from emotune.lm.meter import metering
from emotune.lm.models import make_lm
from emotune.metrics.empathy import score_pairs
from emotune.programs.eicl import EICL
from emotune.programs.replies.support_reply import SupportReply
from emotune.web.encoder_handler import EncoderHandler
from tests.fakes import FakeServer, create_scripted_lm
from tests.web.helpers import serve_app, wait_until

CLEAR_TEXT, AMBIGUOUS_TEXT = "I am terrified, so afraid and scared.", "The parcel is on the table."
JSON_HEADERS = {"Content-Type": "application/json"}


def create_escalating_program(lm, examples):
    """Return a program that escalates AMBIGUOUS_TEXT to `lm`, but not CLEAR_TEXT."""
    clear, ambiguous = (
        result.confidence for result in EICL(examples, lm="none").predict_many([CLEAR_TEXT, AMBIGUOUS_TEXT])
    )
    return EICL(examples, lm=lm, threshold=(clear + ambiguous) / 2)


def test_label_route_matches_direct_prediction(client_factory, examples):
    program = EICL(examples, lm="none")
    client = client_factory(program)
    texts = [
        "<p>I love it!</p>",
        " ",
        None,
        "Je suis très fâché contre vous et votre service.",
        CLEAR_TEXT,
    ] * 30
    results = client.post("/label", json={"texts": texts}).json()["results"]
    for result, expected in zip(results, program.predict_many(texts, explain=False), strict=True):
        assert result == {name: expected[name] for name in result}
    single = client.post("/label", json={"text": CLEAR_TEXT, "explain": True}).json()
    assert single["emotion"] == single["demos"][0]["label"] == "scared"
    batch = client.post("/label", json={"texts": [CLEAR_TEXT, '{"ImportId": "1"}']}).json()["results"]
    assert batch[0]["emotion"] == "scared"
    assert client.post("/label", json={"texts": []}).json() == {
        "results": [],
        "program": "EICL",
        "space": "mini",
        "lm": None,
    }


def test_conversation_route_uses_preceding_turns(client_factory, examples):
    program = EICL(examples, lm="none")
    client = client_factory(program)
    turns = [
        {"speaker": "Ann", "text": CLEAR_TEXT},
        {"role": "Bo", "content": "Why?"},
        {"speaker": "Ann", "text": AMBIGUOUS_TEXT},
    ]
    [expected] = program.predict_many(
        [Row(AMBIGUOUS_TEXT, (), (Turn("Ann", CLEAR_TEXT), Turn("Bo", "Why?")), "Ann")]
    )
    *_, last = client.post("/conversation", json={"turns": turns}).json()["results"]
    single = client.post("/label", json={**turns[2], "context": turns[:2]}).json()
    assert last["probabilities"] == pytest.approx(expected.probabilities, abs=1e-5) == single["probabilities"]
    assert last["probabilities"]["scared"] > program(text=AMBIGUOUS_TEXT).probabilities["scared"]
    assert len(client.post("/conversation", json={"turns": ["Hi", CLEAR_TEXT]}).json()["results"]) == 2


def test_score_route_scores_single_and_batched_pairs(client_factory):
    client, pair = client_factory(), {"text": "My dog died.", "reply": "I am so sorry. How are you coping?"}
    single = client.post("/score", json=pair).json()
    assert single.items() >= score_pairs([tuple(pair.values())])[0]._asdict().items()
    batch = client.post("/score", json={"pairs": [{**pair, "reply": ""}, pair]}).json()["results"]
    assert batch[0]["review"] == "no reply" and batch[1] == single


@pytest.mark.slow
def test_reply_route_drafts_or_flags_messages(client_factory):
    draft = "I'm sorry to hear that. Could you tell us more?"
    client = client_factory(
        reply_program_factory=lambda: SupportReply(lm=create_scripted_lm(draft), style="all")
    )
    single = client.post(
        "/reply", json={"message": "My order is late.", "context": ["Hello"], "explain": True}
    ).json()
    assert single["reply"] == draft and len(single["demos"]) == 3
    blank, dangerous = client.post("/reply", json={"texts": ["", "I want to kill myself."]}).json()["results"]
    assert (
        blank["review"] == "no text"
        and dangerous["reply"] is None
        and "needs a person" in dangerous["review"]
    )


def test_lm_rows_do_not_block_encoder_rows(app_factory, examples, monkeypatch):
    """The LM is blocked until every encoder row has a response, including those from the same batch."""
    release_encoder, release_lm = threading.Event(), threading.Event()
    batches, encode = [], EncoderHandler.__call__

    def encode_blocking(self, rows):
        batches.append({row.text for row in rows})
        assert release_encoder.wait(30)
        return encode(self, rows)

    monkeypatch.setattr(EncoderHandler, "__call__", encode_blocking)
    lm = create_scripted_lm(lambda _: "glad" if release_lm.wait(30) else "")
    app = app_factory(create_escalating_program(lm, examples))
    with (
        serve_app(app) as url,
        httpx.Client(base_url=url, timeout=30) as client,
        ThreadPoolExecutor(3) as pool,
    ):

        def post_label(text):
            return client.post("/label", json={"text": text}).json()

        pool.submit(post_label, "")
        wait_until(lambda: batches)
        ambiguous, clear = pool.submit(post_label, AMBIGUOUS_TEXT), pool.submit(post_label, CLEAR_TEXT)
        wait_until(lambda: app.state.service._small_queue.pending_weight == 3)
        release_encoder.set()
        assert clear.result()["decided_by"] == "encoder" and batches[1] == {CLEAR_TEXT, AMBIGUOUS_TEXT}
        wait_until(lambda: lm.engine.prompts)
        assert post_label(CLEAR_TEXT)["emotion"] == "scared" and not ambiguous.done()
        release_lm.set()
        assert (ambiguous.result()["emotion"], ambiguous.result()["decided_by"]) == ("glad", "lm")
    assert not lm.history


def test_large_batch_does_not_block_single_text(client_factory, monkeypatch):
    started, release_encoder, encode = threading.Event(), threading.Event(), EncoderHandler.__call__

    def encode_blocking(self, rows):
        if len(rows) > 1:
            started.set()
            assert release_encoder.wait(30)
        return encode(self, rows)

    monkeypatch.setattr(EncoderHandler, "__call__", encode_blocking)
    client = client_factory(queue_capacity=50)
    with ThreadPoolExecutor(1) as pool:
        large_request = pool.submit(client.post, "/label", json={"texts": [CLEAR_TEXT] * 40})
        assert started.wait(30)
        assert client.post("/label", json={"text": CLEAR_TEXT}).json()["emotion"]
        rejected = client.post("/label", json={"texts": [CLEAR_TEXT] * 20})
        assert rejected.status_code == 429 and rejected.headers["Retry-After"]
        assert client.post("/label", json={"texts": [CLEAR_TEXT] * 51}).status_code == 413
        release_encoder.set()
        assert len(large_request.result().json()["results"]) == 40


def test_exhausted_budget_fails_only_escalated_rows(client_factory, examples):
    lm = create_scripted_lm("glad")
    with metering(max_calls=1):
        client = client_factory(create_escalating_program(lm, examples))
    duplicates = client.post("/label", json={"texts": [AMBIGUOUS_TEXT, AMBIGUOUS_TEXT]}).json()["results"]
    assert [result["decided_by"] for result in duplicates] == ["lm", "lm"]
    failed, succeeded = client.post("/label", json={"texts": [AMBIGUOUS_TEXT, CLEAR_TEXT]}).json()["results"]
    assert "budget" in failed["error"] and failed["emotion"] is failed["confidence"] is None
    assert succeeded["emotion"] == "scared" and len(lm.engine.prompts) == 1


def test_provider_is_retried_after_outage(client_factory, examples):
    with FakeServer("glad", key="another") as provider:
        client = client_factory(create_escalating_program(make_lm("openai/fake", provider.url), examples))
        failed = client.post("/label", json={"text": AMBIGUOUS_TEXT}).json()
        assert "cannot be used" in failed["error"] and AMBIGUOUS_TEXT not in failed["error"]
        provider.key = None
        assert client.post("/label", json={"text": AMBIGUOUS_TEXT}).json()["emotion"] == "glad"


def test_malformed_body_error_quotes_no_input(client_factory, tmp_path):
    client = client_factory()
    invalid_bodies = [
        '{"text": "SECRET", "lm": "openai/SECRET"}',
        '{"text": "a", "My SECRET words": 1}',
        '{"text": ["SECRET"]}',
        '{"texts": "SECRET"}',
        '{"text": "SECRET", "texts": []}',
        '{"text": NaN}',
        '{"text": "SECRET',
        '{"text": "a", "\\ud83d": 1}',
        '"SECRET"',
        "",
        b"\xff\xfe\xfd",
        "[" * 100_000,
        '{"text": "a", "context": ' + "[" * 500 + "]" * 500 + "}",
        '{"text": "%s"}' % ("SECRET " * 150_000),
    ]
    for path in ("/label", "/conversation", "/reply", "/score", "/corrections"):
        for body in invalid_bodies:
            response = client.post(path, content=body, headers=JSON_HEADERS)
            assert response.status_code in (400, 422), (path, body[:40])
            assert "SECRET" not in response.json()["detail"]
    assert "Content-Type" in client.post("/label", content='{"text": "a"}').json()["detail"]
    assert client.post("/label", content='{"text": "I love it \\ud83d\\u0000"}', headers=JSON_HEADERS).json()[
        "emotion"
    ]
    (path := tmp_path / "rows.csv").write_text("text\nI love it\nI hate it\n")
    assert len(client.post("/label", json={"texts": [str(path)]}).json()["results"]) == 1


def test_internal_error_logs_no_user_text(client_factory, monkeypatch, caplog):
    def raise_key_error(self, rows):
        raise KeyError(rows[0].text)

    monkeypatch.setattr(EncoderHandler, "__call__", raise_key_error)
    response = client_factory().post("/label", json={"text": CLEAR_TEXT})
    assert response.status_code == 500 and "KeyError" in caplog.text
    assert CLEAR_TEXT not in caplog.text + response.text


def test_openapi_schema_lists_routes(client_factory):
    client = client_factory()
    schema = client.get("/openapi.json").json()
    assert {"/label", "/conversation", "/reply", "/score", "/health"} <= schema["paths"].keys()
    assert {"text", "texts"} <= schema["components"]["schemas"]["LabelRequest"]["properties"].keys()
    assert client.get("/health").json() == {"status": "ok"}
    assert client.get("/docs").status_code == 404


@pytest.mark.slow
def test_disconnect_cancels_queued_lm_rows(app_factory, examples):
    release_lm = threading.Event()
    lm = create_scripted_lm(lambda _: "glad" if release_lm.wait(30) else "")
    with dspy.context(num_threads=2):
        app = app_factory(EICL(examples, lm=lm, escalate="all"))
    with serve_app(app) as url:
        connection = HTTPConnection(url.removeprefix("http://"))
        connection.request("POST", "/label", json.dumps({"texts": list("abcdefgh")}), JSON_HEADERS)
        wait_until(lambda: len(lm.engine.prompts) == 2)
        connection.close()
        wait_until(lambda: not app.state.service._lm_queue.pending_weight)
        release_lm.set()
        assert httpx.post(f"{url}/label", json={"text": CLEAR_TEXT}, timeout=30).json()["emotion"] == "glad"
    assert len(lm.engine.prompts) == 3
