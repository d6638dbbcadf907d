"""The baseline for drafting speed: the same weights and prompts in a transformers `generate` loop."""

import time

from transformers import AutoModelForCausalLM, AutoTokenizer

from emotune.core.hub import SMALL_EMBEDDED_MODEL
from emotune.core.records import Row
from emotune.lm.execution import run_sync
from emotune.programs.replies.support_reply import SupportReply


def measure_plain_generation(program: SupportReply, drafts: list[tuple[Row, str]], dtype: str) -> float:
    """Return the seconds to generate as many tokens as each draft has, with no retrieval, check or retry."""
    tokenizer = AutoTokenizer.from_pretrained(SMALL_EMBEDDED_MODEL)
    model = AutoModelForCausalLM.from_pretrained(SMALL_EMBEDDED_MODEL, dtype=dtype)
    model.generate(**tokenizer("Warming up.", return_tensors="pt"), max_new_tokens=2)
    drafter, seconds = program.create_drafter(), 0.0
    for case, (_, draft) in zip(
        run_sync(program.select_examples([row for row, _ in drafts])), drafts, strict=True
    ):
        fields = drafter.adapt_inputs(program.build_inputs(case))
        prompt = drafter.client.compact_adapter.format(program.predict.signature, [], fields)
        turns = [("system", prompt.system), *((turn.role, turn.text) for turn in prompt.messages)]
        chat = [{"role": role, "content": text} for role, text in turns]
        inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        length, start_time = len(tokenizer.encode(draft)), time.perf_counter()
        model.generate(**inputs, min_new_tokens=length, max_new_tokens=length, do_sample=False)
        seconds += time.perf_counter() - start_time
    return seconds
