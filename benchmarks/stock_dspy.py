"""The cost baseline: a plain `dspy.Predict` on the embedded LM's weights.

It runs them through `transformers.generate` under DSPy's default adapter, with fixed demos, at most 16 new
tokens, lenient parsing, no retry and no cache.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import dspy
from dspy.lm15 import Message, Request, Response, Usage
from dspy.utils.exceptions import AdapterParseError

from emotune.core.hub import EMBEDDED_MODEL
from emotune.runtime.revision import fetch_weights

DEMO_COUNT = 5
MAX_NEW_TOKENS = 16


@dataclass(frozen=True)
class StockRun:
    predictions: list[str | None]  # None for a response with no label
    prompt_tokens: int  # summed over all texts
    unreadable_rate: float
    seconds: float  # this and `cpu_seconds` exclude model loading
    cpu_seconds: float


class _TransformersEngine:
    def __init__(self, model: str) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        directory = fetch_weights(model)
        self.tokenizer = AutoTokenizer.from_pretrained(directory)
        self.network = AutoModelForCausalLM.from_pretrained(directory)
        self.prompt_tokens = 0
        self.last_response = ""

    def complete(self, request: Request) -> Response:
        messages = [{"role": "system", "content": request.system}]
        messages += [{"role": message.role, "content": message.text} for message in request.messages]
        prompt = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        length = prompt["input_ids"].shape[1]
        output_ids = self.network.generate(**prompt, max_new_tokens=MAX_NEW_TOKENS, do_sample=False)[
            0, length:
        ]
        self.prompt_tokens += length
        self.last_response = self.tokenizer.decode(output_ids, skip_special_tokens=True)
        usage = Usage(input_tokens=length, output_tokens=len(output_ids))
        return Response(None, request.model, Message.assistant(self.last_response), "stop", usage)


def run_stock_dspy(
    demos: Sequence[tuple[str, str]],
    labels: Sequence[str],
    texts: Sequence[str],
    model: str = EMBEDDED_MODEL,
    adapter: type[dspy.ChatAdapter] = dspy.XMLAdapter,
) -> StockRun:
    """Label `texts` sequentially. `demos` are (text, label) pairs, of which the first five are used."""
    engine = _TransformersEngine(model)
    lm = dspy.LM("local/stock", engine=engine, cache=False, num_retries=0)
    fields = {"text": (str, dspy.InputField()), "emotion": (Literal[tuple(labels)], dspy.OutputField())}
    predict = dspy.Predict(dspy.Signature(fields, "Name the emotion of the text."))
    predict.demos = [dspy.Example(text=text, emotion=label) for text, label in demos[:DEMO_COUNT]]

    predictions = []
    start_time, cpu_start_time = time.perf_counter(), time.process_time()
    with dspy.context(lm=lm, adapter=adapter(use_json_adapter_fallback=False), disable_history=True):
        for text in texts:
            try:
                predictions.append(predict(text=text).emotion)
            except AdapterParseError:
                predictions.append(_find_first_label(engine.last_response, labels))
    seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - cpu_start_time
    return StockRun(
        predictions, engine.prompt_tokens, predictions.count(None) / len(texts), seconds, cpu_seconds
    )


def _find_first_label(response: str, labels: Sequence[str]) -> str | None:
    labels_by_lowercase = {label.lower(): label for label in sorted(labels, key=len, reverse=True)}
    match = re.search(rf"(?<!\w)({'|'.join(map(re.escape, labels_by_lowercase))})(?!\w)", response.lower())
    return labels_by_lowercase[match[1]] if match else None
