"""Fake LMs: a scripted engine, and an OpenAI-compatible server on the loopback address.

Both take a script: one response, a list of responses (the last repeats), or a function of the prompt.
"""

import json
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import dspy
from dspy.lm15 import Message, Response, Usage

from emotune.lm.embedded.engine import ThreadedAsyncEngine


@dataclass(frozen=True)
class TruncatedResponse:
    """A response that reached the token limit."""

    text: str


@dataclass(frozen=True)
class RecordedRequest:
    """A request that `FakeServer` received."""

    time: float
    path: str
    headers: Mapping[str, str]
    body: dict


ScriptedResponse = str | TruncatedResponse | Exception
Script = ScriptedResponse | Sequence[ScriptedResponse] | Callable[[str], ScriptedResponse]

FAULTS = ("429", "500", "503", "hang-up", "bad-json", "empty", "cut-off", "nonsense", "off-list")


def extract_query_text(prompt: str) -> str:
    """Return the text to label from a `prompt` of the compact adapter (one line) or of a DSPy adapter."""
    matches = re.findall(
        r"<text>\n(.*?)\n</text>|\[\[ ## text ## \]\]\n(.*?)\n\n(?:Respond|\[\[)", prompt, re.S
    )
    if matches:
        return "".join(matches[-1])
    line = prompt.rpartition("\n")[2]
    return line.removesuffix(" ->") if line.endswith(" ->") else line.removeprefix('Text: "')[:-1]


def format_response(prompt: str, label: str) -> str:
    """Return `label` in the output format that the adapter of `prompt` requires."""
    if "Respond with a JSON object" in prompt:
        return json.dumps({"emotion": label})
    if "[[ ## completed ## ]]" in prompt:
        return f"[[ ## emotion ## ]]\n{label}\n\n[[ ## completed ## ]]"
    return f"<emotion>\n{label}\n</emotion>" if "<emotion>" in prompt else label


def create_gold_script(gold: Mapping[str, str]) -> Callable[[str], str]:
    """Return a script that responds to each text with its label in `gold`, under any adapter."""
    labels = {" ".join(text.split()): label for text, label in gold.items()}
    return lambda prompt: format_response(prompt, labels[" ".join(extract_query_text(prompt).split())])


class _ScriptRunner:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.prompts: list[str] = []
        self._lock = threading.Lock()

    def get_response(self, prompt: str) -> ScriptedResponse:
        with self._lock:
            call_index = len(self.prompts)
            self.prompts.append(prompt)
        if callable(self.script):
            return self.script(prompt)
        if isinstance(self.script, ScriptedResponse):
            return self.script
        return self.script[min(call_index, len(self.script) - 1)]


class ScriptedEngine(_ScriptRunner):
    """A DSPy engine that raises scripted exceptions, such as `dspy.lm15.RateLimitError("busy")`."""

    def __init__(self, script: Script) -> None:
        super().__init__(script)
        self.requests: list[dspy.lm15.Request] = []

    def __deepcopy__(self, memo):
        return self

    def complete(self, request):
        self.requests.append(request)
        prompt = "\n\n".join([request.system or "", *(message.text for message in request.messages)])
        response = self.get_response(prompt)
        if isinstance(response, Exception):
            raise response
        text, finish_reason = _unpack_response(response)
        usage = Usage(input_tokens=len(prompt.split()), output_tokens=len(text.split()))
        return Response(None, request.model, Message.assistant(text), finish_reason, usage)


def create_scripted_lm(script: Script, name: str = "scripted/model") -> dspy.LM:
    """Return an LM that runs `script`. `lm.engine.prompts` and `lm.engine.requests` record its input."""
    engine = ScriptedEngine(script)
    return dspy.LM(name, engine=engine, async_engine=ThreadedAsyncEngine(engine), cache=False)


class FakeServer(_ScriptRunner):
    """Usage: `with FakeServer(script) as server: make_lm("openai/fake", server.url)`.

    A fraction `failure_rate` of the requests fails with one of `faults`: any HTTP status code, a name in
    `FAULTS`, or "stall". The choice depends only on `seed`, the prompt and its attempt number. Error bodies
    quote the prompt and the key, as real ones can. Every attribute may be changed while the server runs.
    """

    def __init__(
        self, script, failure_rate=0.0, faults=FAULTS, seed=0, key=None, model=None, latency=0.0, port=0
    ):
        super().__init__(script)
        self.failure_rate, self.faults, self.seed = failure_rate, faults, seed
        self.key, self.model, self.latency = key, model, latency
        self.retry_after = "0"
        self.get_routes: dict[str, Callable[[], object]] = {}  # each path's response body
        self.bodies: list[dict] = []
        self.requests: list[RecordedRequest] = []
        self._attempt_counts: Counter[str] = Counter()
        self.shutdown_event = threading.Event()
        self._http_server = _Server(("127.0.0.1", port), _Handler)
        self._http_server.fake = self
        self.url = f"http://127.0.0.1:{self._http_server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http_server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown_event.set()
        self._http_server.shutdown()
        self._http_server.server_close()

    def build_response(self, path: str, authorization: str, body: dict) -> tuple[int, str] | None:
        """Return the status code and the response body, or None to close the connection."""
        prompt = "\n\n".join(_get_message_text(message) for message in body.get("messages", ()))
        with self._lock:
            self.bodies.append(body)
            self._attempt_counts[prompt] += 1
            generator = random.Random(f"{self.seed} {self._attempt_counts[prompt]} {prompt}")
        fault = generator.choice(self.faults) if generator.random() < self.failure_rate else None
        if self.key and authorization != f"Bearer {self.key}":
            fault = "401"
        elif path != "/v1/chat/completions" or self.model not in (None, body["model"]):
            fault = "404"
        if self.shutdown_event.wait(None if fault == "stall" else self.latency) or fault == "hang-up":
            return None
        if fault == "bad-json":
            return 200, '{"choices": [{"mess'
        if fault and fault.isdigit():
            return int(fault), json.dumps({"error": {"message": f"Failed for {authorization}: {prompt}"}})
        faulty_responses = {
            "empty": "",
            "cut-off": TruncatedResponse("Emo"),
            "nonsense": "The 7 of",
            "off-list": "Emotion: peckish",
        }
        text, finish_reason = _unpack_response(
            faulty_responses[fault] if fault else self.get_response(prompt)
        )
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": finish_reason,
        }
        usage = {"prompt_tokens": len(prompt.split()), "completion_tokens": len(text.split())}
        response = {"id": "fake", "model": body["model"], "choices": [choice], "usage": usage}
        if body.get("stream"):
            choice["delta"] = choice.pop("message")
            return 200, f"data: {json.dumps(response)}\n\ndata: [DONE]\n\n"
        return 200, json.dumps(response)


class CannedServer(FakeServer):
    """A server for any provider's format: `handler` maps a request body to a status code and a body."""

    def __init__(self, handler):
        super().__init__("")
        self.handler, self.root_url, self.retry_after = handler, self.url.removesuffix("/v1"), None

    def build_response(self, path, authorization, body):
        status_code, response_body = self.handler(body)
        return status_code, json.dumps(response_body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Ignore client disconnects, which the tests cause on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.fake.requests.append(RecordedRequest(time.monotonic(), self.path, self.headers, body))
        response = self.server.fake.build_response(self.path, self.headers.get("Authorization", ""), body)
        if response:
            content = response[1].encode()
            self.send_response(response[0])
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Connection", "close")
            if response[0] == 429 and self.server.fake.retry_after:
                self.send_header("Retry-After", self.server.fake.retry_after)
            self.end_headers()
            self.wfile.write(content)

    def do_GET(self):
        if not (route := self.server.fake.get_routes.get(self.path)):
            self.send_error(404)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(route()).encode())

    def log_message(self, *args):
        """Suppress the access log."""


def _get_message_text(message: dict) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _unpack_response(response: str | TruncatedResponse) -> tuple[str, str]:
    return (response.text, "length") if isinstance(response, TruncatedResponse) else (response, "stop")
