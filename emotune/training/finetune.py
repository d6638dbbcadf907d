"""Fine-tunes a space on a user's labelled rows."""

import os
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from emotune.core.errors import InputError, format_argument, select_message
from emotune.core.labels import Label
from emotune.core.records import Row, RowSource
from emotune.core.storage import (
    compute_fingerprint,
    validate_output_directory,
)
from emotune.data.source import ReadOptions, read_rows
from emotune.retrievers.bank import Bank
from emotune.retrievers.examples import open_bank
from emotune.retrievers.splitting import split_holdout
from emotune.spaces.fitted_space import USER_HEAD
from emotune.spaces.heads.context_weighting import DEFAULT_CONTEXT_TURNS
from emotune.training.checkpoints import open_checkpoint
from emotune.training.initialization import prepare_training
from emotune.training.loop import Schedule, fit_network, predict_label_indices
from emotune.training.network import Network
from emotune.training.noise import ASRNoiseAugmenter
from emotune.training.selection import count_predictions, write_better_space

_DEV_FRACTION, _MAX_DEV_ROWS = 0.15, 2000


@dataclass(frozen=True)
class TrainingResult:
    """The result of `train`.

    Args:
        directory: The directory of the new space.
        train_row_count: The number of training texts.
        dev_row_count: The number of dev texts.
        epoch_count: The number of epochs before training stopped.
        baseline_accuracy: The dev accuracy of a head on the frozen space, as `examples=` gives.
        accuracy: The dev accuracy of the new space. It is never below `baseline_accuracy`.
        is_fine_tuned: False if fine-tuning lowered dev accuracy or macro-F1. The new space is then the
            frozen space with the head that `examples=` gives.
    """

    directory: Path
    train_row_count: int
    dev_row_count: int
    epoch_count: int
    baseline_accuracy: float
    accuracy: float
    is_fine_tuned: bool

    def __repr__(self) -> str:
        return (
            f"TrainingResult(directory={str(self.directory)!r}, accuracy={self.accuracy:.3f}, "
            f"baseline_accuracy={self.baseline_accuracy:.3f})"
        )


def train(
    examples: RowSource,
    output: str | os.PathLike[str],
    *,
    dev: RowSource | None = None,
    labels: str | Path | Iterable[str | Label] | Mapping[str, object] | None = None,
    context: int = DEFAULT_CONTEXT_TURNS,
    asr_noise: bool = False,
    space: str | os.PathLike[str] = "mini",
    epochs: int = 6,
    seed: int = 0,
    force: bool = False,
) -> TrainingResult:
    """Fine-tune a space for `EICL(space=output)`. An interrupted call resumes from its checkpoint.

    Args:
        examples: The labelled texts, in any form that `EICL(examples=...)` accepts.
        output: The directory for the new space.
        dev: Labelled texts for early stopping and calibration. By default, 15% of `examples` are held out.
        labels: A preset, a labels file or a list of labels. By default, those of `examples`.
        context: The number of earlier turns whose weights are fitted, if the rows are conversations.
        asr_noise: Whether to add simulated speech recognition errors to half of the training texts.
        space: The initial model: a shipped space, a saved space or a Hugging Face encoder.
        epochs: The maximum number of epochs.
        seed: The random seed of the split and the batch order.
        force: Whether to replace an existing space in `output`.
    """
    directory = Path(output).resolve()
    if validate_output_directory(Path(output), "space", replaceable_names=()) and not force:
        force_argument = select_message(python="force=True", command_line="--force")
        raise InputError(
            f"{output} already contains a space. Choose a new directory, "
            f"or add {force_argument} to replace it."
        )
    if epochs < 1:
        raise InputError(f"{format_argument('epochs')} must be at least 1, got {epochs}.")
    bank, dev_rows = _split_dev_rows(open_bank(examples, labels, space, context), dev, context, seed)
    add_noise, rng = ASRNoiseAugmenter(bank.texts if asr_noise else ()), random.Random(seed)
    if asr_noise:
        dev_rows += [replace(row, text=add_noise(row.text, rng)) for row in dev_rows]
    dev_texts = [row.text for row in dev_rows]

    torch.manual_seed(seed)
    network, dataset = prepare_training(os.fspath(space), bank, seed)
    if asr_noise:
        dataset.augment = lambda _index, text, rng: add_noise(text, rng) if rng.random() < 0.5 else text

    def compute_dev_score(network: Network) -> float:
        confusion_counts = count_predictions(
            predict_label_indices(network, USER_HEAD, dev_texts), bank, dev_rows
        )
        return (confusion_counts.accuracy + confusion_counts.macro_f1) / 2

    is_large_model = network.encoder.config.hidden_size > 512
    schedule = Schedule(
        epochs, rate=3e-4 if network.base else 3e-5 if is_large_model else 1e-4, head_rate=5e-4, seed=seed
    )
    with open_checkpoint(compute_fingerprint(directory)) as checkpoint:
        scores = fit_network(network, dataset, schedule, compute_dev_score, checkpoint)
        comparison = write_better_space(network, dataset, bank, dev_rows, directory)
    return TrainingResult(directory, len(bank), len(dev_rows), len(scores), *comparison)


def _split_dev_rows(bank: Bank, dev: RowSource | None, context: int, seed: int) -> tuple[Bank, list[Row]]:
    """Return the training bank and the dev rows, which have no text in common.

    A held-out split leaves most rows of each label for training.
    """
    if dev is None:
        rows, dev_rows = split_holdout(
            bank.get_labelled_rows(), min(_DEV_FRACTION, _MAX_DEV_ROWS / len(bank)), seed
        )
    else:
        explicit_rows = read_rows(dev, ReadOptions(context=context), need_labels=True)
        explicit_rows = [
            replace(row, labels=bank.labels.map_gold_labels(row.labels))
            for row in explicit_rows
            if not row.aside
        ]
        if unknown_labels := {
            name for row in explicit_rows for name in row.labels if bank.labels.find_index(name) is None
        }:
            listed_labels = ", ".join(sorted(unknown_labels)[:8])
            raise InputError(
                f"The dev rows have labels that no example has: {listed_labels}. Add examples of them."
            )
        rows, dev_rows = bank.rows, Bank(explicit_rows, bank.labels, bank.space).get_labelled_rows()
    dev_rows = list(dict.fromkeys(dev_rows))
    texts = {row.text for row in dev_rows}
    training_bank = Bank([row for row in rows if row.text.strip() not in texts], bank.labels, bank.space)
    if len(dev_rows) < 4 or len(training_bank) < 4:
        alternative = select_message(
            python="emotune.EICL(examples)", command_line="`emotune label --examples`"
        )
        raise InputError(
            f"Training needs at least 4 training texts and 4 dev texts, got {len(training_bank)} and "
            f"{len(dev_rows)}. Add examples, or use {alternative}, which needs no training."
        )
    return training_bank, dev_rows
