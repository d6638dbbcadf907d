"""Builds a command's read options, examples and program from its options."""

import re
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from emotune.cli.options import find_explicit_option
from emotune.cli.printing import print_message
from emotune.cli.store_config import open_program_store
from emotune.core.errors import InputError
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.labels import LabelSet, load_preset, parse_labels
from emotune.core.records import Row
from emotune.core.storage import read_manifest
from emotune.data.source import ReadOptions, TableSource, open_source
from emotune.programs import baselines
from emotune.programs.aer import AER
from emotune.programs.eicl import EICL
from emotune.programs.recognizer import Recognizer
from emotune.retrievers.examples import open_bank
from emotune.retrievers.splitting import attach_conversation_ids
from emotune.spaces.heads.context_weighting import DEFAULT_CONTEXT_TURNS

_CONVERSATION_METHODS: dict[str, type[AER]] = {
    "aer": AER,
    "random": baselines.RandomExamples,
    "zero-shot": baselines.ZeroShotTurns,
}
_TEXT_METHODS: dict[str, Callable[..., EICL]] = {
    "eicl": EICL,
    "icl": baselines.semantic_icl,
    "zero-shot": baselines.zero_shot,
}
_OVERRIDABLE_OPTIONS = ("escalate", "threshold", "prompt", "multi_label", "min_confidence", "on_lm_error")
_SAVED_PROGRAM_OPTIONS = (
    "examples",
    "examples_sheet",
    "examples_encoding",
    "labels",
    "method",
    "space",
    "paper",
)


def merge_saved_options(options: dict[str, Any], replies: bool = False) -> dict[str, Any]:
    """Return `options` plus the read settings of `--program`. Reject options that it already defines."""
    if not (program_directory := options["program"]):
        return options
    method_options = ("style", "shots", "reply_column") if replies else ("rounds", "context")
    if conflict := find_explicit_option(options, _SAVED_PROGRAM_OPTIONS + method_options):
        raise InputError(f"{conflict} cannot be used with --program, which defines it. Remove one of them.")
    manifest = read_manifest(Path(program_directory).expanduser(), "program")
    if (manifest.get("method") == "reply") != replies:
        purpose, command = ("labels texts", "label") if replies else ("drafts replies", "reply")
        raise InputError(f"The program in {program_directory} {purpose}. Use it with `emotune {command}`.")
    if replies or not isinstance(settings := manifest.get("settings"), dict):
        return options
    is_multi_label = options["multi_label"] or settings.get("multi_label")
    return options | {
        "context": settings.get("context"),
        "multi_label": is_multi_label,
        "method": manifest.get("method"),
    }


def build_baseline_options(options: dict[str, Any], program_directory: str) -> dict[str, Any]:
    """Return the options that load the program in `program_directory` as it was saved, with the same LMs."""
    cleared = dict.fromkeys((*_SAVED_PROGRAM_OPTIONS, *_OVERRIDABLE_OPTIONS, "rounds", "context"))
    return merge_saved_options(options | cleared | {"program": program_directory})


def get_auxiliary_lm(lms: dict[str, Any], role: str, main_role: str) -> Any:
    """Return the LM of `role`, or None if it is the main LM, so a saved program retains its derived data."""
    return None if lms[role] is lms[main_role] else lms[role]


def get_context_size(options: dict[str, Any]) -> int | None:
    """Return the context turn count, or None if no option selects conversations."""
    if options.get("context") is not None:
        return int(options["context"])
    is_conversational = (
        options.get("method") == "aer" or options.get("conversation_column") or options.get("arcs")
    )
    return DEFAULT_CONTEXT_TURNS if is_conversational else None


def build_read_options(options: dict[str, Any]) -> ReadOptions:
    arguments = {field.name: options[field.name] for field in fields(ReadOptions) if field.name in options}
    if options.get("labels"):
        arguments["label_names"] = tuple(parse_labels(options["labels"]).names)
    turn_count = get_context_size(options)  # 0 still reads conversations and speakers
    return ReadOptions(**{**arguments, "context": 0 if turn_count is None else max(1, turn_count)})


def read_examples(
    options: dict[str, Any], source: TableSource | None = None, with_conversation_ids: bool = False
) -> tuple[list[Row] | None, list[Path]]:
    """Return the examples and their paths. Their column names may differ from the input's.

    If `with_conversation_ids` is True, rows have their conversation id even if they are read as separate
    texts.
    """
    overrides = {file: value for file in ("sheet", "encoding") if (value := options[f"examples_{file}"])}
    if not options["examples"] and overrides:
        raise InputError(f"--examples-{next(iter(overrides))} requires --examples. Add that, or remove it.")
    rows: list[Row] = []
    paths: list[Path] = []
    for file in options["examples"]:
        if file == "-":
            raise InputError("--examples requires a file, not standard input. Save the examples first.")
        read_options = build_read_options(options)
        if source and not any(Path(file).exists() and path.samefile(file) for path in source.paths):
            read_options = replace(read_options, sheet=None, encoding=None)
        with _open_examples(file, read_options := replace(read_options, **overrides)) as examples:
            file_rows = list(iter_example_rows(examples))
            rows += (
                attach_conversation_ids(file_rows, file, read_options) if with_conversation_ids else file_rows
            )
            paths += examples.paths
    return rows if options["examples"] else None, paths


def iter_example_rows(source: TableSource) -> Iterator[Row]:
    if len(source.fields) > 1:
        raise InputError("Examples require one text per row. Pass one --text-column, or add --join.")
    print_message(f"Examples from {source.format_summary()}")
    return (record.rows[0] for record in source)


def _open_examples(name: str, read_options: ReadOptions) -> TableSource:
    without_turn_columns = replace(read_options, conversation_column=None, speaker_column=None)
    without_text_columns = replace(without_turn_columns, text_columns=(), join=False)
    errors = []
    for attempt in dict.fromkeys(
        [
            read_options,
            without_turn_columns,
            without_text_columns,
            replace(without_text_columns, label_column="label"),
        ]
    ):
        try:
            return open_source(name, attempt, need_labels=True)
        except InputError as error:
            errors.append(error)
    message = re.sub(r"--(?=sheet|encoding)", "--examples-", str(errors[0]))
    sheet = (
        f" Its sheet {read_options.sheet!r} was read; change it with --examples-sheet."
        if read_options.sheet
        else ""
    )
    raise InputError(f"--examples: {message}{sheet}")


def get_paraphrase_lm(options: dict[str, Any], lms: dict[str, Any]) -> Any:
    return options["paraphrase_lm"] or lms["paraphrase"]


def build_program(
    options: dict[str, Any], examples: list[Row] | None, source: TableSource | None, lms: dict[str, Any]
) -> Recognizer:
    if options.get("program"):
        return _load_saved_program(options, lms)
    method, labels, context = options["method"] or "eicl", options["labels"], get_context_size(options)
    store = open_program_store(options, lms)
    uses_starter_examples = examples is None and store is None
    if labels is None and uses_starter_examples and source and source.corpus and source.corpus.preset:
        labels = LabelSet(
            label for label in load_preset(source.corpus.preset) if label.name in source.corpus.labels
        )
    if (
        context
        and source
        and not (source.is_conversational or source.corpus or source.tables[0].is_in_memory)
    ):
        print_message("There is no conversation column, so the rows are read as separate texts.")
    if options["space"] and method not in ("eicl", "aer"):
        raise InputError(f"--method {method} uses no emotion space. Remove --space.")
    names = ("space", "rounds", "paper", *_OVERRIDABLE_OPTIONS)
    settings = {name: options[name] for name in names if options[name] is not None}
    settings |= {"lm": lms["predict"]} | ({} if context is None else {"context": context})
    example_source: Any = examples
    if store is not None and method in ("eicl", "aer"):
        settings["store"] = store
    elif store is not None:  # only the icl baseline searches the store
        example_source, labels = (
            open_bank(examples, labels, SEMANTIC_MODEL if method == "icl" else None, store=store),
            None,
        )
    if method in _CONVERSATION_METHODS and (context is not None or method not in _TEXT_METHODS):
        program: Recognizer = _CONVERSATION_METHODS[method](
            example_source, labels, paraphrase_lm=get_paraphrase_lm(options, lms), **settings
        )
    elif options["rounds"] or options["paraphrase_lm"]:
        raise InputError("--rounds and --paraphrase-lm require --method aer. Add that, or remove them.")
    else:
        if method != "eicl":
            settings = _select_baseline_settings(method, settings)
        program = _TEXT_METHODS[method](example_source, labels, **settings)
    if not uses_starter_examples:
        bank = program.bank
        exclusion_note = (
            f". Rows with no label or no text are left out: {bank.unlabelled_count:,}"
            if bank.unlabelled_count
            else ""
        )
        print_message(f"{bank.total_count:,} distinct examples of {len(bank.labels)} labels{exclusion_note}.")
    return program


def _select_baseline_settings(method: str, settings: dict[str, Any]) -> dict[str, Any]:
    """A baseline always runs in paper mode, where the LM gives every row one label."""
    if "threshold" in settings:
        raise InputError(f"--method {method} sends every row to the LM. Remove --threshold.")
    if settings.get("on_lm_error") == "encoder":
        raise InputError(f"--method {method} has no encoder's label to keep. Remove --on-lm-error.")
    if "prompt" in settings:
        raise InputError(f"--method {method} has a fixed prompt. Remove --prompt.")
    if settings.get("multi_label"):
        raise InputError("The baselines give one label a text. Remove --multi-label, or use E-ICL.")
    return {name: settings[name] for name in ("lm", "context", "min_confidence") if name in settings}


def _load_saved_program(options: dict[str, Any], lms: dict[str, Any]) -> Recognizer:
    from emotune.programs.serialization.loading import load

    overrides = {name: options[name] for name in _OVERRIDABLE_OPTIONS}
    overrides["store"] = open_program_store(options, lms)
    role_lm = None if options["method"] == "eicl" else get_auxiliary_lm(lms, "paraphrase", "predict")
    return load(
        options["program"], lms["predict"], paraphrase_lm=options["paraphrase_lm"] or role_lm, **overrides
    )
