"""LangChain chat models for the tests: a scripted one, and a real one."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field, SecretStr

from tests.fakes import ScriptedEngine

DRAFT = "So sorry about the kettle. Where is the crack?"
PAIRS = [
    {"text": f"My {product} has a problem.", "reply": f"So sorry about your {product}!", "style": "emotional"}
    for product in ("parcel", "refund", "screen", "battery")
]


class ChatScripted(BaseChatModel):
    """A chat model with the fields of providers' models. A scripted response may be an `AIMessage`."""

    engine: Any = Field(exclude=True)
    calls: list[Any] = Field(default_factory=list, exclude=True)
    model: str = "small"
    base_url: str | None = None
    openai_proxy: str | None = None
    api_key: SecretStr | None = None
    default_headers: dict[str, str] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    logprobs: bool | None = None
    top_logprobs: int | None = None

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **bound):
        self.calls.append(
            {**dict(self), **bound, "stop": stop, "roles": [message.type for message in messages]}
        )
        response = self.engine.get_response(prompt := "\n\n".join(message.text for message in messages))
        if isinstance(response, Exception):
            raise response
        if isinstance(response, str):
            input_length, output_length = len(prompt.split()), len(response.split())
            usage = {
                "input_tokens": input_length,
                "output_tokens": output_length,
                "total_tokens": input_length + output_length,
            }
            response = AIMessage(response, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=response.model_copy())])


def create_scripted_chat(script, **fields):
    return ChatScripted(engine=ScriptedEngine(script), **fields)


class ChatSmol(BaseChatModel):
    """SmolLM2-135M through transformers, with OpenAI's response format and optional log-probabilities."""

    tokenizer: Any
    network: Any
    max_tokens: int = 6
    logprobs: bool | None = None
    top_logprobs: int | None = None

    @property
    def _llm_type(self):
        return "smol"

    def _generate(self, messages, stop=None, run_manager=None):
        roles = {"system": "system", "human": "user", "ai": "assistant"}
        chat = [{"role": roles[message.type], "content": message.text} for message in messages]
        prompt = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        output = self.network.generate(
            **prompt,
            max_new_tokens=self.max_tokens,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        input_length, decode = prompt["input_ids"].shape[1], self.tokenizer.decode
        output_ids = output.sequences[0, input_length:].tolist()
        metadata = {"finish_reason": "stop" if output_ids[-1] == self.tokenizer.eos_token_id else "length"}
        if self.logprobs:
            top_candidates = [logits[0].log_softmax(0).topk(self.top_logprobs) for logits in output.logits]
            steps = [
                [
                    {"token": decode(token), "logprob": float(logprob)}
                    for logprob, token in zip(*top, strict=True)
                ]
                for top in top_candidates
            ]
            metadata["logprobs"] = {"content": [{**step[0], "top_logprobs": step} for step in steps]}
        usage = {
            "input_tokens": input_length,
            "output_tokens": len(output_ids),
            "total_tokens": input_length + len(output_ids),
        }
        text = decode(output_ids, skip_special_tokens=True)
        response = AIMessage(text, response_metadata=metadata, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=response)])
