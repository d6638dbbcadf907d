"""The inputs that `generate.py` ran through a release, and that the tests run through the current code.

All texts are model-written.
"""

import errno
import json
import re
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import dspy

import emotune
from emotune.lm.models import make_lm
from emotune.programs.baselines import RandomExamples, ZeroShotTurns, semantic_icl, zero_shot
from tests.fakes import FakeServer

STORED_DIRECTORY = Path(__file__).with_name("stored")
RELEASE_DIRECTORY = STORED_DIRECTORY / "0.2.1"
# The LM's address is part of cache keys and job fingerprints, so the mock provider's port is fixed.
PROVIDER_PORT = 18321
API_BASE = f"http://127.0.0.1:{PROVIDER_PORT}/v1"
LM_NAME = "openai/mock"
LM_OPTIONS = ["--lm", LM_NAME, "--api-base", API_BASE]

EXAMPLES = [
    {"text": "I am furious, the plumber never showed up!", "label": "angry"},
    {"text": "Your invoice is a disgrace and I am sick of it.", "label": "angry"},
    {"text": "The flowers were gorgeous, I am so happy!", "label": "happy"},
    {"text": "Thanks, the concert was great fun.", "label": "happy"},
    {"text": "I am scared that the boiler will explode.", "label": "afraid"},
    {"text": "A stranger used my account and I feel nervous.", "label": "afraid"},
]
ROWS = [
    {"text": "I am furious, the electrician never came!"},
    {"text": "The roses were gorgeous, I am so happy!", "speaker": "Ada", "context": ["Did they arrive?"]},
    {"text": "I am scared that the oven will catch fire."},
]
REPLY_EXAMPLES = [
    {"text": "My kettle leaks everywhere.", "reply": "We're so sorry about the leaking kettle."},
    {"text": "The train was cancelled again.", "reply": "We're sorry, that must be frustrating."},
    {"text": "How do I change my address?", "reply": "Please open the settings page."},
    {"text": "Which sizes do the boots come in?", "reply": "Please see the size chart."},
]
MESSAGES = [
    {"text": "My kettle leaks and I am furious!"},
    {"text": "How do I change my surname?", "context": ["I got married in May."]},
]
DRAFT = "We're sorry about that. Could you tell us more?"
CORRECTIONS = {"Oh, the courier came at last.": "angry", "Is the <b>gas</b> meant to hiss?": "afraid"}
OPTIMIZED_INSTRUCTION = "Read the last word with care."

PROGRAM_FACTORIES = {
    "eicl": lambda lm: emotune.EICL(EXAMPLES, k2=2, lm=lm, escalate="all"),
    "eicl-encoder": lambda lm: emotune.EICL(EXAMPLES, k2=1, lm="none"),
    "eicl-preset": lambda lm: emotune.EICL(labels="four", k2=0, lm="none"),
    "eicl-paper": lambda lm: emotune.EICL(EXAMPLES, k2=2, lm=lm, paper=True, space="mini"),
    "aer": lambda lm: emotune.AER(EXAMPLES, rounds=3, lm=lm, escalate="all"),
    "aer-paper": lambda lm: emotune.AER(EXAMPLES, rounds=3, lm=lm, paper=True),
    "reply": lambda lm: emotune.SupportReply(REPLY_EXAMPLES, shots=2, guidelines="Be kind.", lm=lm),
    "reply-paper": lambda lm: emotune.SupportReply(REPLY_EXAMPLES, style="emotional", lm=lm, paper=True),
    "zero-shot": lambda lm: zero_shot(EXAMPLES, lm=lm),
    "zero-shot-turns": lambda lm: ZeroShotTurns(EXAMPLES, lm=lm),
    "icl": lambda lm: semantic_icl(EXAMPLES, k=2, lm=lm),
    "random": lambda lm: RandomExamples(EXAMPLES, lm=lm),
}
LABEL_FIELDS = ("emotion", "emotions", "confidence", "probabilities", "candidates", "decided_by", "votes")
REPLY_FIELDS = ("reply", "style", "emotions")
COMMON_FIELDS = ("review", "error", "demos")

LABEL_COMMAND = ["label", "turns.csv", "-o", "out.csv", "--examples", "examples.csv", "--escalate", "all"]
LABEL_COMMAND += ["--conversation-column", "chat", "--concurrency", "1", "--config", "prices.toml"]
REPRODUCE_COMMAND = ["reproduce", "support-style", "--data", "data", "-o", "reproduction", *LM_OPTIONS]
TRAINING_ARGUMENTS = {"examples": EXAMPLES[:4], "epochs": 2, "context": 0}
TRAINING_ARGUMENTS["dev"] = [{**row, "text": f"Well. {row['text']}"} for row in EXAMPLES[:4]]


def generate_response(prompt):
    """Return the mock provider's response, which depends only on `prompt`."""
    last_line = prompt.rpartition("\n")[2]
    if "Reword" in prompt:
        return "Honestly, " + re.findall("|".join(re.escape(row["text"]) for row in EXAMPLES), prompt)[-1]
    if "irrelevant" in prompt:
        return "emotional" if "sorry" in last_line else "informational"
    if "Labels:" not in prompt:
        return DRAFT
    return "angry" if "furious" in last_line else "afraid" if "scared" in last_line else "happy"


@contextmanager
def run_provider(timeout=120):
    """Run the mock provider. If a parallel test holds `PROVIDER_PORT`, wait up to `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            server = FakeServer(generate_response, port=PROVIDER_PORT)
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    with server:
        yield server


def create_lm():
    return make_lm(LM_NAME, API_BASE)


def predict_results(program):
    """Return the documented result fields of `program` on the standard inputs, as JSON values."""
    is_reply = isinstance(program, emotune.SupportReply)
    fields = (*(REPLY_FIELDS if is_reply else LABEL_FIELDS), *COMMON_FIELDS)
    results = [program.predict_many([row])[0] for row in (MESSAGES if is_reply else ROWS)]
    values = [{name: result.get(name) for name in fields} for result in results]
    return json.loads(json.dumps(values, default=dspy.Example.toDict))


def record_run(program, provider):
    """Return the results of `program`, and the request bodies that it sent, in a stable order."""
    provider.bodies.clear()
    results = predict_results(program)
    requests = sorted(provider.bodies, key=lambda body: re.sub(r"[\d.]", "", json.dumps(body["messages"])))
    return {"results": results, "requests": requests}


def tune_program(lm):
    """Return a tuned EICL. The mock mislabels a third of the rows, so the tuner sets `threshold` to 0."""
    dev_rows = [{**row, "text": f"Case {index}. {row['text']}"} for index, row in enumerate(EXAMPLES * 4)]
    search_space = {"k1": [5], "k2": [1, 4], "k3": [2], "alpha": [0.2], "blend": [1.0]}
    student = emotune.EICL(EXAMPLES, k2=4, lm=lm, escalate="all")
    tuner = emotune.EICLTuner(knobs=search_space, within=1.0, max_calls=200)
    return tuner.compile(student, trainset=EXAMPLES, valset=dev_rows)


def write_job_inputs(directory):
    """Write the files that `LABEL_COMMAND` and `REPRODUCE_COMMAND` read."""
    lines = [f'"{row["text"]}",{row["label"]}' for row in EXAMPLES]
    (directory / "examples.csv").write_text("\n".join(["text,label", *lines]))
    lines = [f"{index // 2},{'AB'[index % 2]},I am furious about box {index}." for index in range(6)]
    (directory / "turns.csv").write_text("\n".join(["chat,speaker,text", *lines]))
    prices = f'prices."{LM_NAME}" = {{ input = 1000, output = 0 }}'
    (directory / "prices.toml").write_text(f'lm = "{LM_NAME}"\napi_base = "{API_BASE}"\n{prices}\n')
    (directory / "data/twitter-support").mkdir(parents=True)
    test_rows = [{**row, "reply": "We're sorry, please tell us more."} for row in MESSAGES]
    for split, rows in {"dev": REPLY_EXAMPLES, "test": test_rows}.items():
        tweets = [
            {
                "agentURL": {"turn": "2", "tweet_ID": f"a{split}{index}", "url_utterance": row["reply"]},
                "dialogHeader": {"sessionID": f"{split}{index}"},
                "dialogContent": [{"client": "user", "message": row["text"], "tweet_ID": f"c{split}{index}"}],
            }
            for index, row in enumerate(rows)
        ]
        (directory / f"data/twitter-support/{split}.json").write_text(json.dumps(tweets))


def create_vector_store(space):
    from langchain_core.vectorstores import InMemoryVectorStore

    from emotune.integrations.langchain import EmotuneEmbeddings

    return InMemoryVectorStore(EmotuneEmbeddings(space))


@contextmanager
def train_on_cpu(on_step):
    """Train in float32 on the CPU, so that checkpoints are portable. Call `on_step` before each step."""
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    with (
        patch("torch.cpu._is_avx512_bf16_supported", return_value=False),
        patch("torch.cuda.is_available", return_value=False),
        patch("torch.backends.mps.is_available", cache(lambda: False)),
        register_optimizer_step_pre_hook(lambda *_: on_step()),
    ):
        yield
