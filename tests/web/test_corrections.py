import json
import stat

import pytest

import emotune
from emotune.core.errors import InputError
from emotune.core.records import Turn
from emotune.core.starter_rows import starter_rows
from emotune.programs.aer import AER
from emotune.programs.eicl import EICL
from emotune.spaces.space import Space
from emotune.web.corrections import CorrectionStore
from tests.fakes import create_scripted_lm

TEXT, SIMILAR_TEXT = "The parcel was left on the porch.", "My parcel was left on the porch today."


def post_label(client, text, **fields):
    return client.post("/label", json={"text": text, **fields}).json()


def post_correction(client, text, label):
    return client.post("/corrections", json={"text": text, "label": label})


@pytest.mark.parametrize("kind", ["goemotions", "support", "names", "examples", "saved"])
def test_correction_changes_similar_texts_but_few_others(client_factory, examples, tmp_path, kind):
    options_by_kind = {
        "goemotions": {},
        "support": {"labels": "support"},
        "names": {"labels": ["angry", "calm", "sad"]},
    }
    program = EICL(**options_by_kind.get(kind, {"examples": examples}), lm="none")
    if kind == "saved":
        program = emotune.load(emotune.save(program, tmp_path / "program"))
    client, other_texts = client_factory(program), [row.text for row in starter_rows("goemotions")[::3]]

    def label_other_texts():
        return [
            result["emotion"]
            for result in client.post("/label", json={"texts": other_texts}).json()["results"]
        ]

    before, original = label_other_texts(), post_label(client, SIMILAR_TEXT)
    unlikely_label = min(original["probabilities"], key=original["probabilities"].get)
    assert post_correction(client, TEXT, unlikely_label.upper()).status_code == 200
    assert (
        post_label(client, f" <p>{TEXT}</p>").items()
        >= {"emotion": unlikely_label, "decided_by": "correction"}.items()
    )
    similar = post_label(client, SIMILAR_TEXT, explain=True)
    assert similar["emotion"] == unlikely_label and similar["demos"][0]["text"] == TEXT
    changed_count = sum(old != new for old, new in zip(before, label_other_texts(), strict=True))
    assert changed_count <= 0.05 * len(other_texts)
    post_correction(client, TEXT, original["emotion"])
    assert post_label(client, TEXT)["emotion"] == original["emotion"]
    assert post_correction(client, TEXT, None).json() == {"count": 0}
    assert post_label(client, SIMILAR_TEXT) == original


def test_correction_is_lm_demo_and_skips_lm_call(client_factory, examples):
    lm = create_scripted_lm("glad")
    client = client_factory(EICL(examples, lm=lm, escalate="all"))
    post_correction(client, TEXT, "cross")
    assert post_label(client, TEXT)["emotion"] == "cross" and not lm.engine.prompts
    assert post_label(client, SIMILAR_TEXT)["decided_by"] == "lm" and TEXT in lm.engine.prompts[0]


def test_correction_encodes_only_one_text(tmp_path, examples, monkeypatch):
    store, encoded_texts, encode = CorrectionStore(EICL(examples, lm="none"), tmp_path), [], Space.encode
    store.set_label(TEXT, "cross")
    monkeypatch.setattr(
        Space, "encode", lambda self, texts: encoded_texts.extend(texts) or encode(self, texts)
    )
    store.set_label(SIMILAR_TEXT, "glad")
    assert encoded_texts == [SIMILAR_TEXT]


def test_corrections_persist_per_label_set(tmp_path):
    def open_store(labels):
        return CorrectionStore(EICL(labels=labels, lm="none"), tmp_path / "corrections")

    first_store, second_store = open_store(["angry", "calm"]), open_store(["Calm", "Angry"])
    first_store.set_label(TEXT, "angry")
    second_store.set_label(SIMILAR_TEXT, "calm")
    assert [correction.label for correction in open_store(["angry", "calm"]).corrections] == ["angry", "calm"]
    assert second_store.program(text=TEXT).emotion == "Angry"
    assert not open_store(["angry", "calm", "sad"]).corrections
    for path in (first_store.directory, first_store.directory / "corrections.json"):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    (first_store.directory / "corrections.json").write_text("[{")
    with pytest.raises(InputError, match="corrupt"):
        open_store(["angry", "calm"])
    (first_store.directory / "emotune.json").write_text(json.dumps({"kind": "corrections", "format": 2}))
    with pytest.raises(InputError, match="newer"):
        open_store(["angry", "calm"])


def test_invalid_correction_is_rejected(client_factory, examples):
    client = client_factory(EICL(examples, lm="none"))
    assert "cross, glad, scared" in post_correction(client, TEXT, "peckish").json()["detail"]
    assert post_correction(client, " ", "glad").status_code == 422
    post_correction(client, TEXT, "glad")
    paper_client = client_factory(EICL(examples, paper=True, space="mini", lm=create_scripted_lm("cross")))
    assert "Paper mode" in post_correction(paper_client, SIMILAR_TEXT, "glad").json()["detail"]
    assert post_label(paper_client, TEXT)["decided_by"] == "lm"
    client.delete("/corrections")
    assert client.get("/corrections").json()["corrections"] == []


@pytest.mark.parametrize("labels", [None, "support", ["angry", "wistful", "smug"]])
def test_exported_examples_cover_every_label(client_factory, examples, workspace, labels):
    program = EICL(None if labels else examples, labels, lm="none")
    client, name = client_factory(program), program.labels[1]
    for text in (examples[0]["text"], "=HYPERLINK(1) again"):
        post_correction(client, text, name)
    (workspace.path / "examples.csv").write_bytes(client.get("/examples").content)
    rows = workspace.read_csv("examples.csv")
    assert [row["label"] for row in rows if row["text"] == examples[0]["text"]] == [name]
    assert rows[1]["text"] == "'=HYPERLINK(1) again"
    assert len(rows) == (len(program.labels) if labels else len(examples)) + 1
    assert set(EICL(workspace.path / "examples.csv", lm="none").labels) == set(program.labels)


def test_exported_examples_keep_context_turns(client_factory, examples, tmp_path):
    examples[0] |= {"speaker": "Ann", "context": [("Bo", "It is gone.")]}
    response = client_factory(EICL(examples, lm="none")).get("/examples")
    assert "examples.jsonl" in response.headers["Content-Disposition"]
    (path := tmp_path / "examples.jsonl").write_bytes(response.content)
    row = EICL(path, context=2, lm="none").bank.rows[0]
    assert (row.speaker, row.context) == ("Ann", (Turn("Bo", "It is gone."),))


@pytest.mark.slow
def test_aer_prompt_includes_correction(client_factory, examples):
    lm = create_scripted_lm("glad")
    client = client_factory(AER(examples, lm=lm, escalate="all", rounds=1))
    post_correction(client, TEXT, "cross")
    results = client.post("/conversation", json={"turns": [SIMILAR_TEXT, TEXT]}).json()["results"]
    assert [result["decided_by"] for result in results] == ["lm", "correction"]
    assert TEXT in lm.engine.prompts[0]


def test_corrected_label_is_not_secondary_label(client_factory):
    client = client_factory(EICL(labels="support", lm="none", multi_label=True))
    [incorrect_label] = post_label(client, SIMILAR_TEXT)["emotions"]
    post_correction(client, TEXT, "angry")
    assert incorrect_label != "angry" and post_label(client, SIMILAR_TEXT)["emotions"] == ["angry"]


def test_export_preserves_formula_like_labels(client_factory, examples, tmp_path):
    program = EICL([{**row, "label": f"-{row['label']}"} for row in examples], lm="none")
    download = client_factory(program).get("/examples")
    path = tmp_path / download.headers["content-disposition"].split('"')[1]
    path.write_bytes(download.content)
    assert EICL(path, lm="none").labels == program.labels
