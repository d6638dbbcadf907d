"""Serializes a task for a worker that cannot access the driver's files."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import dspy

from emotune.core.errors import InputError, format_argument
from emotune.jobs.task import Task
from emotune.lm.models import make_lm
from emotune.lm.providers import connection
from emotune.lm.providers.lm_properties import get_lm_identity, is_embedded
from emotune.programs.recognizer import Recognizer
from emotune.programs.replies.support_reply import SupportReply
from emotune.programs.serialization.loading import load
from emotune.programs.serialization.saving import save

_AUXILIARY_LM_ROLES = ("paraphrase_lm", "style_lm")


class SerializedLM(NamedTuple):
    """Contains the name of the API key's variable, which each worker reads from its environment."""

    model: str
    base_url: str | None
    key_variable: str | None
    identity: str
    timeout: float | None = None

    def deserialize(self) -> dspy.LM:
        lm = make_lm(self.model, self.base_url, self.key_variable, self.timeout)
        if not is_embedded(lm) and get_lm_identity(lm) != self.identity:
            raise InputError(
                f"A worker's environment would send the texts to {get_lm_identity(lm)}. "
                f"Pass {format_argument('api_base')}."
            )
        return lm


@dataclass
class SerializedTask:
    """`files` contains the saved program, including its fitted head."""

    task_class: Any
    files: dict[str, bytes] = field(default_factory=dict)
    lms: dict[str, SerializedLM] = field(default_factory=dict)
    explain: bool = False
    emotune_version: str = field(default_factory=lambda: version("emotune"))

    def deserialize(self) -> Task:
        if self.emotune_version != version("emotune"):
            raise InputError(
                f"A worker has emotune {version('emotune')}. Install {self.emotune_version} on each."
            )
        if not self.files:
            return self.task_class()
        lms = {role: lm.deserialize() for role, lm in self.lms.items()}
        with tempfile.TemporaryDirectory() as directory:
            for name, content in self.files.items():
                Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
                Path(directory, name).write_bytes(content)
            program = load(directory, lms.pop("lm", None))
        for role, lm in lms.items():  # passing them to `load` would discard their derived data
            setattr(program, role, lm)
        return self.task_class(program, self.explain)


def serialize_task(task: Any) -> SerializedTask:
    if (program := getattr(task, "program", None)) is None:
        return SerializedTask(type(task))
    if isinstance(program, SupportReply) and _is_style_required(program):
        _ = program.styles  # classify the styles once, instead of on each worker
    if isinstance(program, Recognizer) and program.escalation.threshold:
        program.fit_lm_head()
    with tempfile.TemporaryDirectory() as temporary_directory:
        with redirect_stderr(io.StringIO()):
            directory = save(program, Path(temporary_directory, "program"))
        paths = (file for file in directory.rglob("*") if file.is_file())
        files = {file.relative_to(directory).as_posix(): file.read_bytes() for file in paths}
    lms_by_role = {"lm": program.configured_lm} | {
        role: getattr(program, role, None) for role in _AUXILIARY_LM_ROLES
    }
    return SerializedTask(
        type(task), files, {role: _serialize_lm(lm) for role, lm in lms_by_role.items() if lm}, task.explain
    )


def iter_task_lms(task: Any) -> Iterator[dspy.LM]:
    """Yield the LMs that `task` may call."""
    program = getattr(task, "program", None)
    if program is not None and (not isinstance(program, Recognizer) or program.escalation.threshold):
        yield from filter(None, [program.language_model, getattr(program, "paraphrase_lm", None)])


def _is_style_required(program: SupportReply) -> bool:
    return bool(program.shots) and program.style != "all" and not (program.paper and program.style == "auto")


def _serialize_lm(lm: dspy.LM) -> SerializedLM:
    if is_embedded(lm):
        return SerializedLM(lm.model, None, None, "")
    return SerializedLM(
        lm.model, connection.get_base_url(lm), lm.key_variable, get_lm_identity(lm), lm.timeout
    )
