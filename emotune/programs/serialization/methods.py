"""Writes and reads the parts that are specific to each kind of program."""

from pathlib import Path
from typing import Any, NamedTuple

from emotune.core.errors import InputError
from emotune.core.hub import SEMANTIC_MODEL, find_local_model
from emotune.core.records import Row
from emotune.lm.providers.lm_properties import is_embedded
from emotune.programs.aer import AER
from emotune.programs.baselines import RandomExamples, ZeroShotTurns
from emotune.programs.eicl import EICL
from emotune.programs.paraphrases import SavedParaphrases
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer
from emotune.programs.replies.support_reply import SupportReply
from emotune.programs.serialization.bank import read_bank, write_bank
from emotune.programs.serialization.space import read_space, write_space
from emotune.retrievers.nearest import EmotionRetriever, Retriever, SemanticRetriever
from emotune.spaces.loading import load_space

PROGRAM_TYPES: dict[str, type[Program]] = {
    "eicl": EICL,
    "aer": AER,
    "random": RandomExamples,
    "zero-shot": ZeroShotTurns,
    "reply": SupportReply,
}
DATA_FILE = "examples.json"
_RETRIEVERS: dict[str, type[Retriever]] = {"emotion": EmotionRetriever, "semantic": SemanticRetriever}
LABEL_SETTINGS = ("paper", "context", "multi_label", "min_confidence", "on_lm_error", "prompt")
REPLY_SETTINGS = ("paper", "opening", "max_words", "seed")
JSONObject = dict[str, Any]


class SerializedParts(NamedTuple):
    manifest: JSONObject
    data: JSONObject  # everything that contains a text
    user_texts: set[str]


def get_store_digest(program: Any) -> str | None:
    """Return the digest of the content of the program's store, if it has one."""
    source: Any = program.retriever.pool if isinstance(program, SupportReply) else program.bank
    return None if not source.is_stored else str(source.statistics.digest)


def write_recognizer(program: Recognizer, directory: Path) -> SerializedParts:
    bank = program.bank
    if _needs_lm_outputs(program):
        program.fit_lm_head()
    space, data = write_bank(bank, not program.paper, directory)
    manifest = {"settings": {name: getattr(program, name) for name in LABEL_SETTINGS}, "space": space}
    if isinstance(program, EICL):
        kind = next((name for name, item in _RETRIEVERS.items() if type(program.retriever) is item), None)
        if kind is None:
            raise InputError("A program with a retriever of your own cannot be saved. Use DSPy's `save`.")
        searched_space = program.retriever.bank.space
        retriever_space = (
            None if searched_space is bank.space else write_space(searched_space, directory, "retriever")
        )
        manifest["retriever"] = {"kind": kind, "space": retriever_space}
    if isinstance(program, AER) and bank.is_stored:
        data["paraphrases"] = []
    elif isinstance(program, AER):
        examples = [
            (text, program.labels[bank.get_gold_label(index)]) for index, text in enumerate(bank.texts)
        ]
        paraphraser = program.create_paraphraser()
        texts = paraphraser.get_existing_texts(
            [(*item, paraphrase_index) for item in examples for paraphrase_index in range(program.rounds - 1)]
        )
        data["paraphrases"] = [(bank.text_keys[key[0]], key[2], text) for key, text in texts.items()]
    return SerializedParts(manifest, data, set() if bank.is_starter else set(data["texts"]))


def _needs_lm_outputs(program: Recognizer) -> bool:
    """The LM reads an example with its speaker and earlier turns, which are not saved as they are.

    Saving downloads no model.
    """
    return bool(
        program.escalation.threshold
        and program.uses_short_prompt
        and not program.bank.is_stored
        and any(row.speaker or row.context for row in program.bank.rows)
        and is_embedded(lm := program.language_model)
        and find_local_model(lm.engine.name)
    )


def read_recognizer(
    program_type: Any, manifest: JSONObject, data: JSONObject, directory: Path, settings: JSONObject
) -> Recognizer:
    bank = read_bank(manifest["space"], data, directory, settings.pop("store", None))
    if program_type is AER and bank.is_stored:
        # Reject a store in another space now, instead of in the middle of a job.
        bank.convert_to_space(load_space(SEMANTIC_MODEL)).get_index()
    if program_type is not EICL:
        return program_type(bank, space=bank.space, **settings)
    retriever_space, steps = (
        manifest["retriever"]["space"],
        {name: manifest["knobs"][name] for name in ("k1", "k3")},
    )
    retriever = _RETRIEVERS[manifest["retriever"]["kind"]](
        bank, read_space(retriever_space, directory) if retriever_space else bank.space
    )
    if bank.is_stored and manifest["knobs"]["k2"]:
        retriever.bank.get_index()
    return EICL(retriever=retriever, space=bank.space, **steps, **settings)


def restore_paraphrases(program: AER, data: JSONObject) -> None:
    bank = program.bank
    texts = {
        (bank.texts[text_index], program.labels[bank.get_gold_label(text_index)], paraphrase_index): text
        for text_index, paraphrase_index, text in data["paraphrases"]
    }
    program.saved_paraphrases = SavedParaphrases(program.create_paraphraser().prompt_fingerprint, texts)


def write_reply_program(program: SupportReply, directory: Path) -> SerializedParts:
    """The examples are saved unmasked, since the checks compare each draft with them."""
    pool = program.retriever.pool
    manifest = {"settings": {name: getattr(program, name) for name in REPLY_SETTINGS}}
    data = {"guidelines": program.guidelines, "starter": pool.is_starter}
    if pool.is_stored:
        return SerializedParts(manifest, {**data, "rows": []}, set())
    rows = [
        {"text": row.text, "reply": row.reply, "conversation": row.conversation, "style": style}
        for row, style in zip(pool.rows, program.cached_styles, strict=True)
    ]
    texts = set() if pool.is_starter else {text for row in pool.rows for text in (row.text, row.reply)}
    return SerializedParts(manifest, {**data, "rows": rows}, texts)


def read_reply_program(data: JSONObject, settings: JSONObject) -> SupportReply:
    rows = [
        Row(row["text"], (row["style"],) if row["style"] else (), (), "", row["conversation"], row["reply"])
        for row in data["rows"]
    ]
    program = SupportReply(
        None if "store" in settings else rows, **{"guidelines": data["guidelines"], **settings}
    )
    program.retriever.pool.is_starter = data["starter"]
    return program
