"""A deserialized task returns the original task's answers, without access to its files."""

import pickle
import shutil

import pytest

from emotune import AER, EICL, SupportReply
from emotune.core.errors import InputError
from emotune.core.records import Row, Turn
from emotune.jobs.drafting import DraftingTask
from emotune.jobs.labelling import LabellingTask
from emotune.jobs.ray.serialization import serialize_task
from emotune.lm.models import make_lm
from emotune.programs import baselines
from tests.fakes import FakeServer

ROWS = [Row("It broke again.", context=(Turn("agent", "How is it?"),), speaker="customer"), Row("Lovely!")]


def collect_answers(task):
    answers = {}
    task.answer_rows(ROWS, lambda index, answer, *_: answers.update({index: answer}))
    return answers


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        (EICL, {"threshold": 0.99, "min_confidence": 0.9, "context": 1}),
        pytest.param(EICL, {"escalate": "all", "multi_label": True}, marks=pytest.mark.slow),
        pytest.param(AER, {"escalate": "all", "rounds": 2}, marks=pytest.mark.slow),
        (baselines.zero_shot, {}),
    ],
)
def test_deserialized_task_has_same_prompts_and_answers(
    examples, cache_directory, monkeypatch, method, settings
):
    monkeypatch.setenv("OWN_KEY", "sk-zebra")
    with FakeServer("glad") as server:
        task = LabellingTask(
            method(examples, lm=make_lm("openai/m", server.url, "OWN_KEY"), **settings), True
        )
        serialized_task = serialize_task(task)
        expected, prompts = collect_answers(task), sorted(server.prompts)
        shutil.rmtree(cache_directory, ignore_errors=True)
        server.prompts.clear()
        monkeypatch.setattr("emotune.spaces.heads.fitting.fit_head", lambda *_: pytest.fail("fitted again"))
        assert collect_answers(serialized_task.deserialize()) == expected
    assert prompts and sorted(server.prompts) == prompts
    assert b"sk-zebra" not in pickle.dumps(serialized_task)


def test_deserialized_drafting_task_reuses_style_labels(cache_directory):
    draft, reply_examples = (
        "So sorry. Could you tell us more?",
        [{"text": "It broke.", "reply": "Oh no, so sorry!"}],
    )
    with FakeServer(lambda prompt: "emotional" if prompt.endswith("->") else draft) as server:
        task = DraftingTask(
            SupportReply(reply_examples, guidelines="Be kind.", lm=make_lm("openai/m", server.url)), True
        )
        serialized_task = serialize_task(task)
        shutil.rmtree(cache_directory)
        answers = collect_answers(serialized_task.deserialize())
        assert answers == collect_answers(task) and answers[0].details[0] == draft
    assert sum(prompt.endswith("->") for prompt in server.prompts) == 1


def test_worker_environment_cannot_change_base_url(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    local_server_task = serialize_task(LabellingTask(EICL(lm="openai/m")))
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert local_server_task.deserialize().program.configured_lm.api_base == "http://127.0.0.1:1/v1"
    provider_task = serialize_task(LabellingTask(EICL(lm="openai/m")))
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    with pytest.raises(InputError, match="would send the texts"):
        provider_task.deserialize()
