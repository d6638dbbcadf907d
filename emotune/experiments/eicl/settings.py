"""E-ICL's six settings: an encoder trained on one corpus, and evaluated on labels shared with another."""

from functools import cached_property
from typing import Any

from emotune.core.records import Row
from emotune.experiments.corpora import read_labelled_rows
from emotune.experiments.datasets import SPLITS
from emotune.experiments.eicl.encoders import restrict_labels, train_auxiliary_space
from emotune.experiments.study import LabelledRun, Study
from emotune.programs.baselines import semantic_icl, zero_shot
from emotune.programs.eicl import EICL
from emotune.retrievers.examples import open_bank
from emotune.retrievers.nearest import SemanticRetriever
from emotune.spaces.space import Space

CORPORA = {"EI": "empathetic-intents", "ED": "empathetic-dialogues", "EDOS": "edos", "GE": "goemotions"}
_TARGET_CORPORA = {"EI": ("EDOS", "ED", "GE"), "GE": ("EDOS", "ED", "EI")}
_GOEMOTIONS_NAMES = {
    "afraid": "fear",
    "angry": "anger",
    "annoyed": "annoyance",
    "anxious": "nervousness",
    "caring": "caring",
    "disappointed": "disappointment",
    "disgusted": "disgust",
    "embarrassed": "embarrassment",
    "excited": "excitement",
    "grateful": "gratitude",
    "guilty": "remorse",
    "hopeful": "optimism",
    "impressed": "admiration",
    "joyful": "joy",
    "neutral": "neutral",
    "proud": "pride",
    "sad": "sadness",
    "surprised": "surprise",
    "wishing": "desire",
}
_K1, _K3 = (5, 2), (2, 1, 4)  # the authors' default comes first, and wins a tie
_DEV_FRACTION = 0.5

Splits = dict[str, list[Row]]


class TransferSetting:
    def __init__(
        self, study: Study, encoder: str, corpus: str, space: Space, splits: dict[str, Splits]
    ) -> None:
        self.study, self.encoder, self.corpus = study, encoder, corpus
        self.name, self.encoder_training_rows = f"{encoder} on {corpus}", splits[encoder]["train"]
        shared_labels = _map_shared_labels(encoder, corpus, splits)
        self.labels, self.space = list(shared_labels), restrict_labels(space, shared_labels)
        train_rows, self.dev_rows, self.all_test_rows = (
            [row for row in splits[corpus][split] if row.labels[0] in shared_labels] for split in SPLITS
        )
        self.dev_rows, self.test_rows = (
            study.sample_test_rows(self.dev_rows, _DEV_FRACTION),
            study.sample_test_rows(self.all_test_rows),
        )
        self.bank = open_bank(study.sample_examples(train_rows), self.labels, self.space)
        self.lm = study.lms["predict"]

    @cached_property
    def hyperparameters(self) -> dict[str, Any]:
        """The values of `k3` and then `k1` with the highest dev accuracy."""
        k3 = max(
            _K3, key=lambda k3: self._label_with_eicl(self.dev_rows, "dev", k1=_K1[0], k3=k3).is_correct.sum()
        )
        k1 = max(
            _K1, key=lambda k1: self._label_with_eicl(self.dev_rows, "dev", k1=k1, k3=k3).is_correct.sum()
        )
        return {"k1": k1, "k3": k3, "alpha": 0.2}

    @cached_property
    def results(self) -> dict[str, LabelledRun]:
        programs = {
            "encoder": EICL(labels=self.labels, space=self.space, lm="none"),
            "zero-shot": zero_shot(labels=self.labels, lm=self.lm),
            "ICL": semantic_icl(self.bank, lm=self.lm),
        }
        results = {
            name: self.study.label_rows(
                f"{self.name}, {name}", program, self.test_rows, explain=name == "ICL"
            )
            for name, program in programs.items()
        }
        default = EICL(self.bank, lm=self.lm)
        return results | {
            "E-ICL": self.run_eicl(),
            "default": self.study.label_rows("Our default", default, self.test_rows),
        }

    def run_eicl(self, rows: list[Row] | None = None, **changes: Any) -> LabelledRun:
        return self._label_with_eicl(rows or self.test_rows, "test", **self.hyperparameters | changes)

    def _label_with_eicl(
        self, rows: list[Row], split: str, semantic: bool = False, **hyperparameters: Any
    ) -> LabelledRun:
        examples: dict[str, Any] = (
            {"retriever": SemanticRetriever(self.bank)} if semantic else {"examples": self.bank}
        )
        program = EICL(**examples, space=self.space, paper=True, lm=self.lm, **hyperparameters)
        description = ", ".join(
            [*(f"{name}={value}" for name, value in hyperparameters.items()), *["semantic"] * semantic]
        )
        return self.study.label_rows(
            f"{self.name}, {split}, E-ICL with {description}", program, rows, explain=True
        )


def create_settings(study: Study, base: str) -> dict[tuple[str, str], TransferSetting]:
    """Create the six settings. Rows have no context: EDOS's labelled turn, and ED's opening turn."""
    splits = {
        abbreviation: {
            split: [
                Row(row.text, row.labels) for row in read_labelled_rows(study.data_directory, name, split)
            ]
            for split in SPLITS
        }
        for abbreviation, name in CORPORA.items()
    }
    study.label_rows(
        "Trying the LM", zero_shot(labels="four", lm=study.lms["predict"]), splits["GE"]["dev"][:2]
    )
    settings: dict[tuple[str, str], TransferSetting] = {}
    for encoder, corpora in _TARGET_CORPORA.items():
        study.log(f"The encoder for {CORPORA[encoder]}: {base}, trained once and then kept in the cache")
        space = train_auxiliary_space(base, splits[encoder]["train"], splits[encoder]["dev"])
        settings |= {
            (encoder, corpus): TransferSetting(study, encoder, corpus, space, splits) for corpus in corpora
        }
    return settings


def _map_shared_labels(encoder: str, corpus: str, splits: dict[str, Splits]) -> dict[str, str]:
    """Map each label of `corpus` that `encoder` was trained on to its name in the encoder."""
    corpus_labels, encoder_labels = (
        {row.labels[0] for row in splits[name]["train"]} for name in (corpus, encoder)
    )
    names = {label: label for label in sorted(corpus_labels)}
    if encoder == "GE":
        names = _GOEMOTIONS_NAMES
    elif corpus == "GE":
        names = {
            goemotions_name: empathetic_name for empathetic_name, goemotions_name in _GOEMOTIONS_NAMES.items()
        }
    return {label: name for label, name in names.items() if label in corpus_labels and name in encoder_labels}
