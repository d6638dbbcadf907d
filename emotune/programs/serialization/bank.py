"""A saved program's labels, examples, vectors and head, and the embedded LM's outputs for its examples."""

from collections import defaultdict
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from emotune.core.labels import Label, LabelSet
from emotune.core.records import Row, Turn
from emotune.programs.notices import print_notice
from emotune.programs.serialization.space import compute_probe, is_same_space, read_space, write_space
from emotune.retrievers.array_cache import METHOD_VERSION
from emotune.retrievers.bank import Bank, LMOutputs
from emotune.retrievers.stored_bank import StoredBank
from emotune.retrievers.stores.resolution import resolve_store
from emotune.spaces.heads.classifier import Classifier

ARRAYS_FILE = "arrays.safetensors"
_HEAD_PREFIX = "head."


def write_bank(bank: Bank, includes_head: bool, directory: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the manifest's `space` entry and the data. Speakers and conversations become numbers."""
    space = {**write_space(bank.space, directory, "space"), "method": METHOD_VERSION}
    metadata: dict[str, Any] = {
        "labels": list(map(asdict, bank.labels)),
        "named": bank.has_explicit_labels,
        "starter": bank.is_starter,
    }
    if bank.is_stored:  # a copy would outlive what is deleted there
        return space, {**metadata, "texts": [], "rows": []}
    head = (bank.classifier.fitted if includes_head else None) or {}
    arrays = {"probe": compute_probe(bank.space), "vectors": bank.vectors} | {
        _HEAD_PREFIX + k: v for k, v in head.items()
    }
    texts, speakers, conversations = _create_numbering(), _create_numbering(""), _create_numbering("")
    rows = []
    for row in bank.get_labelled_rows():
        rows.append({"text": texts[row.text], "labels": row.labels})
        if "carry" in head:  # only fitting reads an example's earlier turns
            turns = [(speakers[turn.speaker], texts[turn.text]) for turn in row.context]
            rows[-1] |= {"speaker": speakers[row.speaker], "context": turns}
            rows[-1] |= {"conversation": conversations[row.conversation]}
    if bank.lm_outputs and (outputs := bank.lm_outputs.outputs_by_text):
        arrays["lm_outputs"] = np.array(list(outputs.values()))
        text_indices = [texts[text] for text in outputs]
        metadata["lm_outputs"] = {"prompt": bank.lm_outputs.prompt_fingerprint, "texts": text_indices}
    save_file({name: np.array(array, order="C") for name, array in arrays.items()}, directory / ARRAYS_FILE)
    return space, {**metadata, "texts": [*texts], "rows": rows}


def read_bank(entry: dict[str, Any], data: dict[str, Any], directory: Path, store: Any = None) -> Bank:
    labels = LabelSet(
        Label(label["name"], label["description"], tuple(label["synonyms"])) for label in data["labels"]
    )
    space = read_space(entry, directory)
    if store is not None:
        return StoredBank.open(resolve_store(store), labels, space)
    texts = data["texts"]
    rows = [
        Row(
            texts[row["text"]],
            tuple(row["labels"]),
            tuple(Turn(_format_number(speaker), texts[text]) for speaker, text in row.get("context", ())),
            _format_number(row.get("speaker")),
            _format_number(row.get("conversation")),
        )
        for row in data["rows"]
    ]
    arrays = load_file(directory / ARRAYS_FILE)
    bank = Bank(rows, labels, space, data["starter"], data["named"])
    if saved := data.get("lm_outputs"):
        outputs = zip(map(texts.__getitem__, saved["texts"]), arrays["lm_outputs"], strict=True)
        bank.lm_outputs = LMOutputs(saved["prompt"], dict(outputs))
    if entry["method"] != METHOD_VERSION or not is_same_space(space, entry, arrays["probe"]):
        print_notice(
            f"{directory} was saved with another version of its space, so its examples are encoded anew. "
            "Answers may differ. Tune or save it again to keep the result."
        )
        return bank
    bank.vectors = arrays["vectors"]
    if head := {
        name.removeprefix(_HEAD_PREFIX): array
        for name, array in arrays.items()
        if name.startswith(_HEAD_PREFIX)
    }:
        bank.classifier = Classifier(space, labels, head)
    return bank


def _create_numbering(*initial_keys: str) -> dict[str, int]:
    """Return a dict that assigns the next number to each new key."""
    return defaultdict(count(len(initial_keys)).__next__, zip(initial_keys, count()))


def _format_number(number: int | None) -> str:
    return f"#{number}" if number else ""
