"""Rebuilds the shipped empathy scorer: `python -m recipes.epitome DATA`."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from scipy import optimize

from emotune.core.storage import build_directory
from emotune.metrics.classification import ConfusionCounts
from emotune.metrics.scorer import EPITOME_DIRECTORY, LEVELS, MECHANISMS, compute_features
from emotune.spaces.serialization import open_space, write_heads_and_manifest
from emotune.spaces.space import Head, compute_checksums, softmax
from emotune.training.export import write_space
from emotune.training.loop import Schedule, encode_texts, fit_network
from emotune.training.network import Network
from recipes.epitome_corpus import RatedReply, read_model_written_replies, read_split, read_training_pairs
from recipes.rationales import RationaleNetwork

_MANIFEST_FIELDS = {"version": 1, "english_only": True}
_SCHEDULE = Schedule(epochs=3, rate=1e-4, head_rate=1e-3, batch=16)
_FINAL_SCHEDULE = Schedule(epochs=1, rate=2e-5, head_rate=1e-4, batch=16)
_RUN_COUNT = 2  # the weights of the runs are averaged
_RIDGE = 2.0
_RARE_LEVEL_BOOST = 0.4  # chosen on dev, which has too few rare rows to fit an offset for each level


def build_scorer(
    train_pairs: Sequence[RatedReply], dev_pairs: Sequence[RatedReply], directory: Path, work_directory: Path
) -> None:
    """Train on the replies, then add message features to the heads, using the quantized encoder."""
    windows = [window for pair in train_pairs for window in pair.split_windows()]
    compute_score = partial(
        _compute_dev_score, [window for pair in dev_pairs for window in pair.split_windows()]
    )
    runs = []
    for seed in range(_RUN_COUNT):
        rng = random.Random(seed)
        excerpts = [passage for pair in train_pairs for passage in pair.sample_excerpts(rng)]
        torch.manual_seed(0)  # runs can be averaged only if they start from the same heads
        network = RationaleNetwork("mini")
        dataset = network.build_dataset([*windows, *excerpts, *read_model_written_replies("replies")])
        fit_network(
            network, dataset, replace(_SCHEDULE, seed=seed), compute_score, work_directory / f"epitome-{seed}"
        )
        runs.append(network.get_trainable_parameters())
    network.load_state_dict(
        {name: sum(run[name] for run in runs) / _RUN_COUNT for name in runs[0]}, strict=False
    )
    # A short final pass adds formal apologies, mixed with other replies to prevent forgetting.
    model_written_replies = [
        *read_model_written_replies("replies"),
        *[*read_model_written_replies("apologies")] * 3,
    ]
    fit_network(
        network,
        network.build_dataset(model_written_replies + windows[::4]),
        _FINAL_SCHEDULE,
        compute_score,
        work_directory / "epitome-last",
    )
    network.encoder.focus = network.heads["focus"]  # the exported graph pools with this layer
    write_space(network, dataset.texts, {}, compute_checksums([]), directory, **_MANIFEST_FIELDS)
    _fit_final_heads(windows, directory)


def _compute_dev_score(windows: Sequence[RatedReply], network: Network) -> float:
    vectors = encode_texts(network, [window.reply for window in windows])
    counts_by_dimension = []
    for index, name in enumerate(MECHANISMS):
        predicted_levels = network.heads[name](vectors).argmax(1).tolist()
        counts_by_dimension.append(
            ConfusionCounts(
                ([window.levels[index]], [level])
                for window, level in zip(windows, predicted_levels, strict=True)
            )
        )
    click.echo(f"dev macro-F1: {[round(counts.macro_f1, 3) for counts in counts_by_dimension]}", err=True)
    return float(np.mean([(counts.accuracy, counts.macro_f1) for counts in counts_by_dimension]))


def _fit_final_heads(windows: Sequence[RatedReply], directory: Path) -> None:
    space = open_space(directory, directory.name)
    features, pair_indices = compute_features(space, [(window.message, window.reply) for window in windows])
    heads = {}
    for name, levels in zip(
        MECHANISMS, np.array([passage.levels for passage in windows])[pair_indices].T, strict=True
    ):
        head = _add_message_features(space.heads[name], features, levels)
        counts = np.bincount(levels, minlength=len(LEVELS)) + 1
        heads[name] = replace(head, bias=head.bias - _RARE_LEVEL_BOOST * np.log(counts))
    write_heads_and_manifest(directory, heads, space.training_checksums, **_MANIFEST_FIELDS, base=None)


def _add_message_features(head: Head, features: np.ndarray, levels: np.ndarray) -> Head:
    """Extend `head` by a logistic regression on the message's features, with its logits as an offset."""
    replies, messages = np.hsplit(features, [head.weight.shape[1]])
    logits, gold, centre = head.compute_logits(replies), np.eye(len(LEVELS))[levels], messages.mean(axis=0)
    messages = (messages - centre).astype(float)

    def compute_loss_and_gradient(flat_weight: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(logits + messages @ flat_weight.reshape(len(LEVELS), -1).T)
        loss = -np.log(probabilities[gold > 0]).sum() + _RIDGE * flat_weight @ flat_weight / 2
        return loss, ((probabilities - gold).T @ messages).ravel() + _RIDGE * flat_weight

    initial_weight = np.zeros(len(LEVELS) * len(centre))
    weight = optimize.minimize(
        compute_loss_and_gradient, initial_weight, jac=True, method="L-BFGS-B"
    ).x.reshape(len(LEVELS), -1)
    return Head(LEVELS, np.hstack([head.weight, weight]), head.bias - weight @ centre)


@click.command()
@click.argument(
    "data_directory", metavar="DATA", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--work", "work_directory", type=Path, default="runs", help="The directory for checkpoints.")
def main(data_directory: Path, work_directory: Path) -> None:
    """Rebuild the shipped scorer from DATA/epitome."""
    train_pairs, dev_pairs = read_training_pairs(data_directory), read_split(data_directory, "dev")
    build_directory(
        EPITOME_DIRECTORY,
        lambda temporary_directory: build_scorer(train_pairs, dev_pairs, temporary_directory, work_directory),
    )


if __name__ == "__main__":
    main()
