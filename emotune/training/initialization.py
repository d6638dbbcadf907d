"""Builds the initial network and the training targets for fine-tuning a space."""

import random

import numpy as np

from emotune.core.starter_rows import starter_rows
from emotune.retrievers.bank import Bank
from emotune.spaces.fitted_space import USER_HEAD
from emotune.spaces.space import Head, Space, softmax
from emotune.training.bases import load_network
from emotune.training.loop import TrainingDataset, encode_texts
from emotune.training.network import Network, TrainingTask


def prepare_training(base: str, bank: Bank, seed: int) -> tuple[Network, TrainingDataset]:
    """Create the network and its targets: the user's labels, and its initial vectors and head outputs."""
    retained_heads = _get_retained_heads(bank.space)
    tasks = [
        TrainingTask(USER_HEAD, "single", len(bank.labels), tuple(bank.labels.names)),
        *(
            TrainingTask(name, "single", len(head.labels), tuple(head.labels), weight=0.1)
            for name, head in retained_heads.items()
        ),
    ]
    network = load_network(base, tasks)
    starter_texts = [row.text for name in ("support", "filler") for row in starter_rows(name)]
    texts = bank.texts + random.Random(seed).sample(starter_texts, min(len(starter_texts), len(bank) // 5))
    vectors = encode_texts(network, texts).cpu().numpy()

    network.add_task(TrainingTask("meaning", "vector", vectors.shape[1]))
    network.initialize_head("meaning", np.eye(vectors.shape[1], dtype=np.float32))
    for name, head in retained_heads.items():
        network.initialize_head(name, head.weight, head.bias)
    network.initialize_head(
        USER_HEAD, *fit_linear_head(vectors[: len(bank)], np.log(bank.classifier(bank.vectors) + 1e-3))
    )

    user_targets = np.full((len(texts), len(bank.labels)), np.nan, np.float32)
    user_targets[: len(bank)] = bank.build_targets()
    targets = {name: softmax(head.compute_logits(vectors)) for name, head in retained_heads.items()}
    return network, TrainingDataset(texts, {**targets, USER_HEAD: user_targets, "meaning": vectors})


def _get_retained_heads(space: Space) -> dict[str, Head]:
    """Return the heads that emotune trained. A Hugging Face classifier's head reads a different vector."""
    heads = {name: head for name, head in space.heads.items() if name != USER_HEAD}
    return {**heads, "role": space.role_head} if space.role_head else heads


def fit_linear_head(vectors: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a weight and bias to `logits` by ridge regression, so that a new head starts near its target."""
    centred = (vectors - vectors.mean(axis=0)).astype(float)
    ridge = 0.5 * (centred**2).sum(axis=1).mean() * np.eye(vectors.shape[1])
    weight = np.linalg.solve(centred.T @ centred + ridge, centred.T @ logits).T
    return weight, logits.mean(axis=0) - weight @ vectors.mean(axis=0)
