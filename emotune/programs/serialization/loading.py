"""Loads a saved program."""

import json
import os
from pathlib import Path
from typing import Any

import dspy

from emotune.core.errors import EmotuneError, InputError, format_argument, select_message
from emotune.core.storage import MANIFEST, compute_file_digest, read_manifest
from emotune.programs.aer import AER
from emotune.programs.eicl import EICL
from emotune.programs.escalating_program import Escalate, OnLMError, PromptKind
from emotune.programs.escalation import DIRECTORY_SUFFIX, EVERY_ROW, SMALL_LM_NAME
from emotune.programs.lm_selection import LMArgument, get_connected_lms
from emotune.programs.notices import print_notice
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer
from emotune.programs.replies.support_reply import SupportReply
from emotune.programs.serialization import methods
from emotune.programs.serialization.methods import DATA_FILE, PROGRAM_TYPES
from emotune.programs.serialization.migration import migrate_manifest
from emotune.programs.serialization.saving import TUNING_DIRECTORY
from emotune.retrievers.stores.store import Store

_LABEL_OVERRIDES = (
    "escalate",
    "threshold",
    "blend",
    "prompt",
    "multi_label",
    "min_confidence",
    "on_lm_error",
)
_REPLY_OVERRIDES = ("style_lm", "guidelines", "opening", "max_words", "seed")


def load(
    folder: str | os.PathLike[str],
    lm: LMArgument = None,
    *,
    store: Store | None = None,
    paraphrase_lm: LMArgument = None,
    escalate: Escalate | None = None,
    threshold: float | None = None,
    blend: float | None = None,
    prompt: PromptKind | None = None,
    multi_label: bool | None = None,
    min_confidence: float | None = None,
    on_lm_error: OnLMError | None = None,
    style_lm: LMArgument = None,
    guidelines: str | None = None,
    opening: bool | None = None,
    max_words: int | None = None,
    seed: int | None = None,
) -> Program:
    """Load a saved program. It reaches a server only through an LM that the caller names or configures.

    An argument that is None keeps its saved value.

    Args:
        folder: The directory that `save` or `emotune tune` wrote.
        lm: A `dspy.LM`, "provider/model", "local" or "none".
        store: The store of a program that was saved with one.
        paraphrase_lm: For AER, the LM that writes the paraphrases.
        escalate: For labelling, "all" or "auto".
        threshold: For labelling, the encoder confidence under which a row goes to the LM.
        blend: For labelling, the LM's weight against the encoder's.
        prompt: For labelling, "auto", "short" or "full".
        multi_label: For labelling, whether `emotions` has every label that applies.
        min_confidence: For labelling, the confidence under which a row gets no label.
        on_lm_error: For labelling, "fail" or "encoder".
        style_lm: For replies, the LM that labels the examples' styles.
        guidelines: For replies, the text of the team's tone and facts.
        opening: For replies, whether to draft only the opening sentence.
        max_words: For replies, the maximum length of a draft.
        seed: For replies, the embedded LM's sampling seed.
    """
    overrides = {name: value for name, value in locals().items() if name != "folder" and value is not None}
    path = Path(folder).expanduser()
    manifest = read_manifest(path, "program")
    try:
        for name in {DATA_FILE, *manifest["files"]}:
            if not (path / name).is_file() or compute_file_digest(path / name) != manifest["files"][name]:
                raise InputError(
                    f"The program in {folder} is damaged: {name} is missing or changed. Copy it again."
                )
        return _build_program(manifest, json.loads((path / DATA_FILE).read_bytes()), path, overrides)
    except EmotuneError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"The program in {folder} is damaged: {MANIFEST} was changed. Copy it again."
        ) from error


def _build_program(
    manifest: dict[str, Any], data: dict[str, Any], path: Path, overrides: dict[str, Any]
) -> Program:
    manifest = migrate_manifest(manifest, (path / TUNING_DIRECTORY).is_dir())
    if (program_type := PROGRAM_TYPES.get(manifest["method"])) is None:
        raise InputError(f"{path} has the method {manifest['method']!r}, which is unknown. Upgrade emotune.")
    _validate_overrides(program_type, "store" in manifest, path, overrides)
    local_lms = {
        argument: name
        for argument, name in manifest["lms"].items()
        if _can_restore_lm(argument, name, program_type.lm_role, manifest["is_lm_named"])
    }
    # Only these settings are read, so that an edited manifest cannot name a server.
    setting_names = methods.REPLY_SETTINGS if program_type is SupportReply else methods.LABEL_SETTINGS
    settings = {name: manifest["settings"][name] for name in setting_names} | local_lms | overrides
    program: Program = (
        methods.read_reply_program(data, settings)
        if program_type is SupportReply
        else methods.read_recognizer(program_type, manifest, data, path, settings)
    )
    _restore_hyperparameters(program, dict(manifest["knobs"]), overrides)
    for name, predictor in program.named_predictors():
        predictor.signature = predictor.signature.with_instructions(manifest["instructions"][name])
        predictor.demos = [dspy.Example(demo) for demo in data["demos"][name]]
    if not manifest["taught"]:
        program.default_instructions = program.predict.signature.instructions
    if isinstance(program, AER) and "paraphrase_lm" not in overrides:
        methods.restore_paraphrases(program, data)
    if manifest.get("store") != methods.get_store_digest(program):
        print_notice(f"The store has changed since the program in {path} was saved, so answers may differ.")
    _report_lm_change(program, manifest["lms"]["lm"], "lm" in overrides)
    return program


def _validate_overrides(program_type: type, has_store: bool, path: Path, overrides: dict[str, Any]) -> None:
    if has_store and "store" not in overrides:
        fix = select_message(python="store=", command_line="the [store] table of emotune.toml")
        raise InputError(f"The program in {path} keeps its examples in a store. Name that with {fix}.")
    allowed = ["lm", *(_REPLY_OVERRIDES if program_type is SupportReply else _LABEL_OVERRIDES)]
    if program_type not in (EICL, SupportReply):
        allowed.append("paraphrase_lm")
    for name in overrides:
        if name not in allowed and not (name == "store" and has_store):
            raise InputError(f"The program in {path} takes no {name}. It can change {', '.join(allowed)}.")


def _restore_hyperparameters(program: Program, values: dict[str, Any], overrides: dict[str, Any]) -> None:
    """Set the saved `values`, except a threshold or blend that `overrides` replace."""
    changes_escalation = "escalate" in overrides and (
        overrides["escalate"] == "all" or values["threshold"] == EVERY_ROW
    )
    for name in ("threshold", "blend"):
        if name in overrides or (name == "threshold" and changes_escalation):
            del values[name]
            (values["tuned_for"] or {}).pop(name, None)
    program.set_hyperparameters({name: values[name] for name in program.tunable if name in values})


def _can_restore_lm(argument: str, name: str, role: str, is_lm_named: bool) -> bool:
    """Only an in-process LM is restored, and a main LM only if neither DSPy nor `connect` has one."""
    is_configured = dspy.settings.lm or (get_connected_lms([], None) or {}).get(role)
    if argument == "lm" and name != "none" and (is_configured or not is_lm_named):
        return False
    return name == "none" or (name.startswith("local/") and not name.endswith(DIRECTORY_SUFFIX))


def _report_lm_change(program: Program, saved_name: str, has_lm_override: bool) -> None:
    current_name = program.lm_name
    if saved_name in (current_name, "none") or not getattr(program, "use_lm", True):
        return
    if not has_lm_override and program.configured_lm is None:
        if (
            saved_name == SMALL_LM_NAME
            and isinstance(program, Recognizer)
            and not program.escalation.threshold
        ):
            return  # no row reaches either LM
        print_notice(
            f"The program was saved with {saved_name}, and gets the embedded LM unless you name one "
            f"({format_argument('lm')})."
        )
    elif isinstance(program, Recognizer) and not (program.paper or program.tuned_for):
        is_manual = program.threshold not in (None, EVERY_ROW) or program.blend is not None
        if is_manual:
            print_notice(
                f"The threshold and blend were set for {saved_name}, and may not suit {current_name}."
            )
