"""Renders a model's chat template in Jinja's sandbox."""

import json
import re
from datetime import date
from pathlib import Path
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

_FIXED_DATE = date(2025, 1, 1)  # some templates state the date, on which a label must not depend
_GENERATION_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")  # marks spans for training only


class ChatTemplate:
    def __init__(self, directory: Path) -> None:
        config = json.loads((directory / "tokenizer_config.json").read_bytes())
        template_path = directory / "chat_template.jinja"
        source = template_path.read_text("utf-8") if template_path.exists() else config.get("chat_template")
        if isinstance(source, list):
            source = {entry["name"]: entry["template"] for entry in source}.get("default")
        if not source:
            raise ValueError("it has no chat template, so name its instruct or chat version")
        self.special_tokens = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in config.items()
            if name.endswith("_token") and isinstance(token, dict | str)
        }
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        self._template = environment.from_string(_GENERATION_TAG.sub(r"\1\2with\3", source))

    def render_messages(self, messages: list[dict[str, str]]) -> str:
        return self._template.render(
            messages=messages,
            add_generation_prompt=True,
            enable_thinking=False,
            raise_exception=_raise_template_error,
            strftime_now=_FIXED_DATE.strftime,
            **self.special_tokens,
        )


def _raise_template_error(message: str) -> NoReturn:
    raise TemplateError(message)
