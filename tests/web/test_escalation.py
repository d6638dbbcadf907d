"""The rows that the server sends to the embedded LM, or to a named one."""

import pytest

import emotune
from emotune.programs.escalation import EMBEDDED_LM_NAME
from tests.fakes import create_scripted_lm
from tests.web.helpers import upload_file

GERMAN = "Das Paket ist schon wieder nicht angekommen, und niemand antwortet mir."


@pytest.mark.parametrize("program_type", [emotune.EICL, emotune.AER])
def test_server_with_no_named_lm_uses_the_encoder(client_factory, examples, program_type):
    response = client_factory(program_type(examples)).post("/label", json={"texts": ["Hm.", GERMAN]}).json()
    english, german = response["results"]
    assert (response["lm"], english["decided_by"]) == (None, "encoder")
    assert german["review"].startswith("not English")


def test_embedded_lm_gets_the_short_prompt_after_a_correction(client_factory, examples):
    lm = create_scripted_lm("glad", EMBEDDED_LM_NAME)
    client = client_factory(emotune.EICL(examples, lm=lm, escalate="all"))
    client.post("/corrections", json={"text": "Hm, well.", "label": "scared"})
    results = client.post("/label", json={"texts": ["Hm.", "Hm, well."]}).json()["results"]
    assert [result["decided_by"] for result in results] == ["lm", "correction"]
    assert [request.messages[-1].text for request in lm.engine.requests] == ['Text: "Hm."']


def test_lm_decides_foreign_rows_of_requests_and_uploads(client_factory, examples):
    client = client_factory(emotune.EICL(examples, lm=create_scripted_lm("scared"), threshold=0.01))
    result = client.post("/label", json={"text": GERMAN}).json()
    assert (result["emotion"], result["decided_by"], result["review"]) == ("scared", "lm", None)

    path = upload_file(client, f'text\n"{GERMAN}"\nI love it!\n', format="csv")
    client.post("/corrections", json={"text": "I love it!", "label": "cross"})
    assert dict(client.get(f"{path}/rows").json()["mix"]) == {"cross": 1, "scared": 1}
    assert f'"{GERMAN}",scared,,,lm' in client.get(f"{path}/result").text
