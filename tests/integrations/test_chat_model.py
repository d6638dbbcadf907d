import asyncio
import copy
import math
import pickle
from types import SimpleNamespace

import dspy
import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda

import emotune
from emotune.core.errors import InputError, ProviderDown
from emotune.integrations.langchain import LangChainLM
from emotune.lm.providers.hosts import get_remote_host
from emotune.lm.providers.lm_properties import get_lm_identity
from tests.integrations.chat_models import ChatSmol, create_scripted_chat
from tests.lm.helpers import SMALL_LM

TEXT = "Write to ana@example.com, I am furious."
LOCAL_URL = "http://localhost:8000/v1"


class StatusError(Exception):
    def __init__(self, status, message=f"sk-secret {TEXT}"):
        super().__init__(message)
        self.response = SimpleNamespace(status_code=status, headers={"retry-after": "0"})


@pytest.fixture
def classify(examples):
    return lambda chat, **options: emotune.EICL(examples, lm=LangChainLM(chat, **options), escalate="all")(
        text=TEXT
    )


def test_chat_model_labels_rows_and_is_metered(classify):
    chat = create_scripted_chat("glad")
    with emotune.metering(max_cost=1, prices={"scripted/small": (1e2, 0)}) as meter:
        result = classify(chat)
    assert (result.emotion, result.decided_by, chat.calls[0]["roles"]) == ("glad", "lm", ["system", "human"])
    assert meter.prompt_tokens == result.prompt_tokens == len(chat.engine.prompts[0].split())
    assert meter.cost == pytest.approx(meter.prompt_tokens / 1e4)
    assert chat.calls[0]["max_tokens"] == 4000 and chat.max_tokens is None


def test_texts_are_masked_unless_declared_local_and_remote_host_is_announced(classify, capsys):
    remote_chat, local_chat = (
        create_scripted_chat("glad", base_url="https://me:pw@llm.example/v1"),
        create_scripted_chat("glad", base_url=LOCAL_URL),
    )
    classify(local_chat)
    LangChainLM(local_chat)("Write to ana@example.com")
    LangChainLM(local_chat, local=True)("Write to ana@example.com")
    assert ["ana@example.com" in prompt for prompt in local_chat.engine.prompts] == [False, False, True]
    assert "Sending" not in capsys.readouterr().err
    classify(remote_chat)
    assert (
        "Write to [email]" in remote_chat.engine.prompts[0]
        and "Sending texts to llm.example," in capsys.readouterr().err
    )


def test_unknown_hosts_are_treated_as_remote(monkeypatch):
    def get_host(chat, **options):
        return get_remote_host(LangChainLM(chat, **options))

    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    local_chat, unknown = create_scripted_chat("", base_url=LOCAL_URL), create_scripted_chat("")
    assert get_host(local_chat.bind(seed=1).with_retry()) is None and get_host(unknown, local=True) is None
    assert (
        get_host(unknown)
        and get_host(local_chat, local=False)
        and get_host(local_chat.with_fallbacks([unknown]))
    )
    assert get_host(create_scripted_chat("", base_url=LOCAL_URL, openai_proxy="http://proxy.example"))
    assert get_host(create_scripted_chat("", base_url=LOCAL_URL, model="big:cloud")) == "ollama.com"
    monkeypatch.setenv("http_proxy", "http://proxy.example:3128")
    assert get_host(local_chat) == "proxy.example"


@pytest.mark.parametrize("wrap_tokens", [list, lambda tokens: {"content": tokens}])
def test_requested_logprobs_determine_probabilities(classify, wrap_tokens):
    probabilities = {"glad": 0.7, "cross": 0.2, "scared": 0.1}
    top = [{"token": token, "logprob": math.log(probability)} for token, probability in probabilities.items()]
    chat = create_scripted_chat(
        [AIMessage("glad", response_metadata={"logprobs": wrap_tokens([{**top[0], "top_logprobs": top}])})]
    )
    assert (
        classify(chat).probabilities == pytest.approx(probabilities) and chat.calls[0]["top_logprobs"] == 20
    )


def test_logprobs_are_omitted_if_rejected_or_disabled(classify):
    chat, disabled_chat = (
        create_scripted_chat([StatusError(400, "logprobs are not supported"), "glad"]),
        create_scripted_chat("glad", logprobs=False),
    )
    assert classify(chat).emotion == classify(disabled_chat).emotion == "glad"
    assert [call["logprobs"] for call in chat.calls + disabled_chat.calls] == [True, None, False]


def test_retries_raise_temperature_and_token_limit(classify):
    truncated = AIMessage("Emo", response_metadata={"stop_reason": "max_tokens"})
    chat = create_scripted_chat(
        [StatusError(429), TimeoutError(), "peckish", truncated, "glad"], max_tokens=5
    )
    assert classify(chat.bind(temperature=0)).emotion == "glad"
    assert [(call["temperature"], call["max_tokens"]) for call in chat.calls[2:]] == [
        (0, 5),
        (0.7, 5),
        (0.7, 20),
    ]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (StatusError(500), "server error"),
        (StatusError(413), "too long"),
        (KeyError(TEXT), "failed with KeyError"),
        (AIMessage("glad", response_metadata={"finish_reason": "SAFETY"}), "refused"),
        (AIMessage([{"type": "thinking", "thinking": "glad"}]), "empty"),
    ],
)
def test_failed_row_has_error_and_no_label(classify, response, cause):
    result = classify(create_scripted_chat([response]))
    assert result.emotion is None and cause in result.error and "furious" not in result.error


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (StatusError(401), "key was refused"),
        (StatusError(404), "not found"),
        (ConnectionError(), "connection"),
    ],
)
def test_fatal_provider_error_aborts_batch_without_leaking_secrets(classify, error, cause):
    with pytest.raises(ProviderDown, match=cause) as raised:
        classify(create_scripted_chat(error, base_url="https://me:sk-secret@llm.example/v1?key=sk-secret"))
    assert "sk-secret" not in str(raised.value) and raised.value.__context__ is None


def test_identity_depends_on_all_settings_except_secrets(examples):
    def compute_identity(create_chat):
        return emotune.EICL(examples, lm=LangChainLM(create_chat)).compute_identity()

    def create_chat(key="sk-one", **fields):
        return create_scripted_chat("", api_key=key, default_headers={"Authorization": key}, **fields)

    distinct_models = [
        create_chat(),
        create_chat(temperature=1),
        create_chat(max_tokens=9),
        create_chat(base_url=LOCAL_URL),
        create_chat().bind(seed=1),
    ]
    distinct_models += [create_chat().with_fallbacks([create_chat(model=name)]) for name in "ab"]
    distinct_models += [FakeListChatModel(responses=[word]) for word in "ab"]
    distinct_models += [
        RunnableLambda(str),
        RunnableLambda(repr),
        *(ChatSmol(tokenizer=0, network=network) for network in (len, id)),
    ]
    assert len(set(map(compute_identity, distinct_models))) == len(distinct_models)
    assert compute_identity(create_chat()) == compute_identity(
        create_chat("sk-two")
    ) and "sk-one" not in get_lm_identity(LangChainLM(create_chat()))


def test_saved_files_exclude_chat_model_settings(examples, tmp_path):
    lm = LangChainLM(create_scripted_chat("glad", api_key="sk-secret", base_url="https://llm.example"))
    program = emotune.EICL(examples, lm=lm, escalate="all")
    program.set_lm(lm)
    emotune.save(program, tmp_path / "saved")
    program.save(tmp_path / "state.json")
    saved_bytes = b"".join(file.read_bytes() for file in tmp_path.rglob("*.*"))
    assert (
        b"scripted/small" in saved_bytes
        and b"sk-secret" not in saved_bytes
        and b"llm.example" not in saved_bytes
    )
    program.load(tmp_path / "state.json")
    assert copy.deepcopy(emotune.load(tmp_path / "saved", lm=lm))(text=TEXT).emotion == "glad"
    with pytest.raises(InputError, match="not pickled"):
        pickle.dumps(lm)


def test_chat_model_works_as_uncached_dspy_lm(capsys):
    chat = create_scripted_chat("<answer>\nParis\n</answer>")
    predict = dspy.Predict("question -> answer", temperature=0.3, top_p=0.5, stop=["END"])
    with dspy.context(lm=LangChainLM(chat)):
        assert (
            predict(question="Where?").answer
            == asyncio.run(predict.acall(question="Where?")).answer
            == "Paris"
        )
    assert [(call["temperature"], call["stop"]) for call in chat.calls] == [(0.3, ["END"])] * 2
    assert "no setting for top_p" in capsys.readouterr().err
    assert [LangChainLM(create_scripted_chat(word))("Say it.", cache=True) for word in "ab"] == [["a"], ["b"]]


@pytest.mark.slow
def test_real_chat_model_labels_with_measured_confidence():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = SMALL_LM.removeprefix("local/")
    network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    lm = LangChainLM(ChatSmol(tokenizer=AutoTokenizer.from_pretrained(name), network=network), local=True)
    examples = [{"text": "What a lovely day!", "label": "happy"}, {"text": "I miss her.", "label": "sad"}]
    program = emotune.AER(examples, lm=lm, escalate="all", rounds=1)
    texts = ["I am so happy, this is wonderful!", "I am so sad, I cried all night."]
    results, by_encoder = program.predict_many(texts), emotune.AER(examples, lm="none").predict_many(texts)
    assert [(result.emotion, result.decided_by) for result in results] == [("happy", "lm"), ("sad", "lm")]
    for result, other in zip(results, by_encoder, strict=True):
        assert result.prompt_tokens > 50 and result.confidence != pytest.approx(other.confidence)
