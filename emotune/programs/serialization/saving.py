"""Saves a program as a portable directory, which contains no key, server address or absolute path."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import dspy

from emotune.core.errors import InputError
from emotune.core.storage import (
    MANIFEST,
    build_directory,
    compute_file_digest,
    validate_output_directory,
    write_manifest,
)
from emotune.lm.prompts.emotion import EmotionPrompt
from emotune.lm.prompts.inputs import sanitize_demos
from emotune.lm.prompts.paraphrase import ParaphrasePrompt
from emotune.lm.prompts.reply import ReplyPrompt
from emotune.programs.escalation import get_lm_name
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer
from emotune.programs.serialization import methods
from emotune.programs.serialization.bank import ARRAYS_FILE
from emotune.programs.serialization.methods import DATA_FILE, PROGRAM_TYPES

TUNING_DIRECTORY = "tuning"  # a tuner's trials and plots, which loading never reads
_REPLACEABLE_NAMES = {MANIFEST, DATA_FILE, TUNING_DIRECTORY, ARRAYS_FILE, "space", "retriever", ".DS_Store"}
_ADAPTERS = (EmotionPrompt(), ParaphrasePrompt(), ReplyPrompt())


def save(program: Program, folder: str | os.PathLike[str]) -> Path:
    """Save `program` with its examples, and print how many of the user's texts it contains.

    Args:
        program: An `EICL`, `AER`, `SupportReply` or baseline.
        folder: A new or empty directory, or one with a saved program, which is replaced.

    Returns:
        `folder` as a `Path`.
    """
    method = next((name for name, cls in PROGRAM_TYPES.items() if type(program) is cls), None)
    if method is None:
        raise InputError(
            f"emotune.save takes an EICL, AER or SupportReply, but got {type(program).__name__}. "
            "Save each of those on its own, or use DSPy's `save`."
        )
    target, user_texts = validate_program_directory(folder), set[str]()
    store_digest = methods.get_store_digest(program)

    def write_files(staging_directory: Path) -> None:
        write_program: Any = methods.write_reply_program if method == "reply" else methods.write_recognizer
        parts = write_program(program, staging_directory)
        predictors = dict(program.named_predictors())
        demos = {name: _serialize_demos(predictor) for name, predictor in predictors.items()}
        demo_texts = (next(iter(demo.values())) for group in demos.values() for demo in group)
        user_texts.update(parts.user_texts, demo_texts)
        (staging_directory / DATA_FILE).write_text(json.dumps({**parts.data, "demos": demos}), "utf-8")
        files = sorted(file for file in staging_directory.rglob("*") if file.is_file())
        manifest = {
            "method": method,
            "knobs": program.get_tunable_values(),
            "lms": _get_lm_names(program),
            "instructions": {
                name: predictor.signature.instructions for name, predictor in predictors.items()
            },
            "is_lm_named": program.configured_lm is not None,
            "taught": program.is_optimized,
            "files": {
                file.relative_to(staging_directory).as_posix(): compute_file_digest(file) for file in files
            },
            **parts.manifest,
        }
        write_manifest(
            staging_directory, "program", manifest | ({"store": store_digest} if store_digest else {})
        )

    build_directory(target, write_files)
    store_note = " Its examples stay in the store, which it needs to load." if store_digest else ""
    print(
        f"Saved the program in {folder}. It holds {len(user_texts):,} of your texts.{store_note}",
        file=sys.stderr,
    )
    if program.report is not None:
        program.report.write(target / TUNING_DIRECTORY)
    return Path(folder)


def validate_program_directory(directory: str | os.PathLike[str]) -> Path:
    """Return `directory` resolved. Saving replaces it whole, so it must contain nothing but a program."""
    target = Path(directory).expanduser().resolve()
    if Path.cwd().resolve().is_relative_to(target):
        raise InputError(
            f"A program needs a directory of its own, but {directory} is or contains the working directory. "
            "Name a new one."
        )
    validate_output_directory(target, "program", _REPLACEABLE_NAMES)
    return target


def _serialize_demos(predictor: dspy.Predict) -> list[dict[str, str]]:
    adapter = next(each for each in _ADAPTERS if each.output_field in predictor.signature.output_fields)
    return sanitize_demos(predictor.demos, adapter, truncate=False, mask=False)


def _get_lm_names(program: Program) -> dict[str, str]:
    if isinstance(program, Recognizer) and not program.use_lm:
        return {"lm": "none"}
    auxiliary_lms = {
        name: lm for name in ("paraphrase_lm", "style_lm") if (lm := getattr(program, name, None))
    }
    names = {"lm": program.lm_name} | {name: get_lm_name(lm) for name, lm in auxiliary_lms.items()}
    tuned_for = None if program.configured_lm else getattr(program, "tuned_for", None)
    return names | ({"lm": tuned_for["lm"]} if tuned_for else {})
