"""The release's caches, progress, checkpoints, stores and corrections are reused, not only opened."""

import json
import shutil

import pytest

import emotune
from emotune.core.storage import compute_fingerprint
from emotune.metrics.classification import ConfusionCounts
from emotune.web.corrections import CorrectionStore
from tests.compatibility import scenarios
from tests.compatibility.comparison import assert_matches, read_fixture
from tests.compatibility.scenarios import (
    EXAMPLES,
    LABEL_COMMAND,
    PROGRAM_FACTORIES,
    RELEASE_DIRECTORY,
    REPLY_EXAMPLES,
    create_lm,
    predict_results,
)

SNAPSHOTS = read_fixture("snapshots.json")["programs"]


def test_cached_vectors_and_head_are_reused(stored_cache):
    def get_modification_times():
        return {path: path.stat().st_mtime_ns for path in stored_cache.glob("banks/*/*")}

    expected_times = get_modification_times()
    results = predict_results(PROGRAM_FACTORIES["eicl-encoder"](None))
    assert expected_times and get_modification_times() == expected_times
    assert_matches(results, SNAPSHOTS["eicl-encoder"]["results"])


@pytest.mark.parametrize(("name", "prompt_marker"), [("aer", "Reword"), ("reply", "irrelevant")])
def test_cached_paraphrases_and_styles_are_reused(name, prompt_marker, stored_cache, provider):
    assert prompt_marker in json.dumps(SNAPSHOTS[name]["requests"])
    results = predict_results(PROGRAM_FACTORIES[name](create_lm()))
    assert [prompt for prompt in provider.prompts if prompt_marker in prompt] == []
    assert_matches(results, SNAPSHOTS[name]["results"])


def test_tuner_reuses_cached_responses(stored_cache, provider):
    """The key is a hash of the prompt. On another CPU, a near tie can reorder a few prompts' examples."""
    tuned = scenarios.tune_program(create_lm())
    assert tuned.threshold == 0
    assert len(provider.prompts) < tuned.report.recalled_calls / 2


@pytest.fixture
def job_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenarios.write_job_inputs(tmp_path)
    shutil.copy(RELEASE_DIRECTORY / "progress.sqlite", ".out.csv.emotune-progress")
    return tmp_path


def test_unfinished_job_counts_earlier_spending(job_directory, provider, run_cli):
    result = run_cli(*LABEL_COMMAND, "--max-cost", 1)
    assert (result.exit_code, provider.prompts) == (1, [])
    assert "--max-cost" in result.stderr


def test_unfinished_job_sends_only_remaining_rows(job_directory, provider, run_cli):
    assert run_cli(*LABEL_COMMAND, "--max-cost", 10).exit_code == 0
    assert [prompt.rpartition("box ")[2][0] for prompt in provider.prompts] == ["3", "4", "5"]
    assert (job_directory / "out.csv").read_text(encoding="utf-8").count(",angry,") == 6


def test_reproduction_resumes_without_lm_calls(job_directory, stored_cache, provider, run_cli):
    output_directory = shutil.copytree(RELEASE_DIRECTORY / "reproduction", job_directory / "reproduction")
    (output_directory / "results.json").unlink()
    assert (run_cli(*scenarios.REPRODUCE_COMMAND).exit_code, provider.prompts) == (0, [])
    table_name = "Diversity and length"
    actual = json.loads((output_directory / "results.json").read_bytes())
    assert_matches(actual[table_name], read_fixture("reproduction/results.json")[table_name])


@pytest.mark.slow
def test_training_resumes_from_checkpoint(tmp_path, stored_cache, monkeypatch):
    """The checkpoint is after the first of two steps. Its fingerprint includes the schedule's repr."""
    output_directory, steps = tmp_path.resolve() / "space", []
    checkpoint_directory = stored_cache / "checkpoints" / compute_fingerprint(output_directory)
    shutil.copytree(RELEASE_DIRECTORY / "checkpoint", checkpoint_directory)
    base_directory = RELEASE_DIRECTORY / "base-encoder"
    # Two steps lose to the examples' head on dev, so a tie is needed to save the weights that are compared.
    monkeypatch.setattr(
        "emotune.training.selection.count_predictions", lambda *_: ConfusionCounts([(["a"], ["a"])])
    )
    with scenarios.train_on_cpu(lambda: steps.append(None)):
        emotune.train(output=output_directory, space=base_directory, **scenarios.TRAINING_ARGUMENTS)
    assert len(steps) == 1
    program = emotune.EICL(EXAMPLES[:4], space=output_directory, k2=0, lm="none")
    assert_matches(predict_results(program), read_fixture("space-results.json"))


def test_fingerprint_function_is_unchanged():
    assert compute_fingerprint("text", [1, 0.5], {"key": None}) == "328d11c339fdea36e4cb382e"


def restore_store(name, space):
    from langchain_core.documents import Document

    vector_store = scenarios.create_vector_store(space)
    vector_store.add_documents([Document(**fields) for fields in read_fixture("stores.json")[name]])
    return emotune.LangChainStore(vector_store)


def test_store_of_labelled_texts_is_reused(capsys):
    store = restore_store("labels", "mini")
    program = emotune.load(RELEASE_DIRECTORY / "program-with-store", store=store)
    assert "changed" not in capsys.readouterr().err
    assert [result["emotion"] for result in predict_results(program)] == ["angry", "happy", "afraid"]
    assert store.counts() == {"angry": 2, "happy": 2, "afraid": 2}
    assert store.add(EXAMPLES).unchanged == len(EXAMPLES)


def test_store_header_keeps_released_format_until_first_change():
    store, new_example = (
        restore_store("labels", "mini"),
        {"text": "Mail me at ada@example.com!", "label": "angry"},
    )
    released_header, released_entries = json.loads(store.read_header()), set(store.entries())
    assert released_header["format"] == 1
    assert store.get_header().label_set.names == ["angry", "happy", "afraid"]
    store.add(EXAMPLES)
    assert json.loads(store.read_header()) == released_header
    store.add([new_example])
    header = json.loads(store.read_header())
    assert header == released_header | {"format": 2, "revision": header["revision"]}
    assert store.delete([new_example["text"]]) == 1 and set(store.entries()) == released_entries


def test_store_of_replies_is_reused():
    store = restore_store("replies", "sentence-transformers/all-MiniLM-L6-v2")
    [example, *_] = emotune.StyleRetriever(store=store, style="all")("The kettle is leaking.")
    assert example.reply == REPLY_EXAMPLES[0]["reply"]
    assert store.add_replies(REPLY_EXAMPLES).unchanged == len(REPLY_EXAMPLES)


def test_corrections_are_applied(tmp_path):
    directory = shutil.copytree(RELEASE_DIRECTORY / "corrections", tmp_path / "corrections")
    program = CorrectionStore(emotune.EICL(EXAMPLES, lm="none"), directory).program
    results = program.predict_many(list(scenarios.CORRECTIONS))
    expected = [(label, "correction") for label in scenarios.CORRECTIONS.values()]
    assert [(result.emotion, result.decided_by) for result in results] == expected
