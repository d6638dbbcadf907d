import json
import re

import pytest

from emotune.core.hub import SEMANTIC_MODEL
from emotune.experiments.corpora import get_split_path, read_turns
from tests.corpora import write_corpora
from tests.fakes import FakeServer, extract_query_text


@pytest.fixture
def reproduce(run_cli, workspace):
    data_directory = write_corpora(workspace.path / "data")

    def run_reproduce(paper, *options, server=None):
        lm = ("--lm", "openai/fake", "--api-base", server.url) if server else ()
        result = run_cli("reproduce", paper, "--data", data_directory, "-o", "out", *lm, *options)
        results = workspace.path / "out" / "results.json"
        result.tables = json.loads(results.read_bytes()) if results.exists() else None
        return result

    run_reproduce.data_directory = data_directory
    return run_reproduce


def create_gold_script(data_directory):
    files = (get_split_path(data_directory, name, "test") for name in ("meld", "emorynlp"))
    gold = {row.text: row.labels[0] for file in files for row in read_turns(file, 1)}
    return lambda prompt: gold.get(extract_query_text(prompt), "neutral") if "Labels:" in prompt else ""


@pytest.mark.slow
def test_aer_scores_lm_responses_and_resumes(reproduce, workspace):
    utterances = [
        {"id": f"Ses01F_a_1_F00{index}", "speaker": "F", "need_prediction": "yes", "emotion": "neu"}
        | {column: f"{column} {index}" for column in ("groundtruth", "hubertlarge", "w2v2100", "whispertiny")}
        for index in range(2)
    ]
    (workspace.path / "iemocap.json").write_text(json.dumps(utterances))
    with FakeServer(create_gold_script(reproduce.data_directory)) as server:
        dry_run = reproduce("aer", "--sample", 2, "--dry-run", server=server)
        assert (dry_run.exit_code, server.prompts, (workspace.path / "out").exists()) == (0, [], False)
        first = reproduce("aer", "--sample", 2, "--iemocap", "iemocap.json", server=server)
        calls = len(server.prompts)
        assert (
            reproduce("aer", "--sample", 2, "--iemocap", "iemocap.json", server=server).stdout == first.stdout
        )
        assert (first.exit_code, len(server.prompts)) == (0, calls)
    lm_rows = [row for row in first.tables["Main results"] if row["method"] != "default"]
    assert [(row["n"], row["macro-F1"]["value"]) for row in lm_rows] == [(2, 1.0)] * 9
    assert lm_rows[2] | {"macro-F1": None} == {
        "corpus": "MELD",
        "method": "AER",
        "n": 2,
        "macro-F1": None,
        "paper": 0.581,
    }
    assert any('"whispertiny 1"' in prompt and "whispertiny 0" in prompt for prompt in server.prompts)
    assert {row["here"] for row in first.tables["The paper's claims"]} == {"not shown"}
    assert (workspace.path / "out" / "context.png").read_bytes().startswith(b"\x89PNG")
    assert "holds a reproduction of aer" in reproduce("support-style").stderr


def test_aer_counts_unknown_label_as_neutral(reproduce):
    with FakeServer("Emotion: peckish") as server:
        result = reproduce("aer", server=server)
    zero_shot = result.tables["Main results"][0]
    assert (zero_shot["n"], zero_shot["macro-F1"]["value"]) == (4, pytest.approx(0.1))


def test_support_style_measures_opening_sentences(reproduce):
    def respond_to_prompt(prompt):
        return (
            "emotional"
            if "irrelevant" in prompt
            else "I am so sorry to hear about this. Can you tell me more?"
        )

    with FakeServer(respond_to_prompt) as server:
        result = reproduce("support-style", "--sample", 3, server=server)
    modes = {row["mode"]: row for row in result.tables["Diversity and length"]}
    assert list(modes) == [
        "agents",
        "ZERO",
        *(f"{style}{n}" for style in ("ALL", "ES", "IS") for n in (1, 3, 5)),
        "default",
    ]
    assert (modes["ES3"]["n"], modes["ES3"]["longest"], modes["ES3"]["dist-1"]) == (3, 8, 1.0)
    assert modes["ES3"]["corpus dist-1"] == pytest.approx(1 / 3)
    assert "from dev.json" in result.stdout


@pytest.mark.slow
def test_eicl_writes_every_table(reproduce):
    def select_first_candidate(prompt):
        return re.findall(r"(?:Candidates|Labels): (\w+)", prompt)[-1]

    with FakeServer(select_first_candidate) as server:
        result = reproduce("e-icl", "--sample", 4, "--encoder", SEMANTIC_MODEL, server=server)
    assert result.exit_code == 0
    assert [row["labels"] for row in result.tables["Settings"]] == [41, 32, 19, 19, 17, 19]
    scores = {(row["setting"], row["method"]): row["accuracy"] for row in result.tables["Main results"]}
    assert len(scores) == 30
    assert all(
        score == scores[setting, "encoder"]
        for (setting, method), score in scores.items()
        if method == "E-ICL"
    )
    assert [len(result.tables[name]) for name in ("Ablations", "Sweeps", "Pilot study")] == [9, 6, 4]
    assert sum(row["part"] == "example" for row in result.tables["A worked case"]) == 10


@pytest.mark.slow
def test_support_style_with_real_lm(reproduce):
    result = reproduce(
        "support-style", "--sample", 2, "--pool", 20, "--lm", "local/HuggingFaceTB/SmolLM2-135M-Instruct"
    )
    assert result.exit_code == 0
    assert sum(row["n"] for row in result.tables["Diversity and length"][1:]) >= 11


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["aer", "--data", "nowhere"], "emotune datasets meld"),
        (["aer", "--lm", "none"], "Remove --lm none"),
        (["aer", "--encoder", "x"], "requires `reproduce e-icl`"),
        (["aer", "-o", "data"], "is not a saved reproduction"),
    ],
)
def test_invalid_options_are_rejected(reproduce, options, message):
    result = reproduce(*options)
    assert (result.exit_code, message in result.stderr) == (2, True)
