"""Trains one space of version 2 from an earlier space, and exports it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import torch

from emotune.core.records import Row
from emotune.core.storage import build_directory
from emotune.spaces.heads.fitting import fit_inverse_temperature
from emotune.spaces.loading import load_space, resolve_space_directory
from emotune.spaces.serialization import AUXILIARY_HEADS, read_heads
from emotune.training.bases import load_network
from emotune.training.export import write_space
from emotune.training.loop import Schedule, encode_texts, fit_network
from emotune.training.network import Network
from recipes.annotations import Annotation
from recipes.shipped_corpus import read_dev_rows
from recipes.version2.corpus import Corpus
from recipes.version2.distillation import Distiller
from recipes.version2.targets import build_target_array, convert_annotation, create_tasks

VERSION = 2
NORMALIZATION = 2


@dataclass(frozen=True)
class Recipe:
    base: str  # the space whose weights initialize training
    teacher: str
    row_counts: dict[str, int]
    semantic_weight: float
    schedule: Schedule


def build_space(recipe: Recipe, data_directory: Path, work_directory: Path, name: str) -> Path:
    """Train into `work_directory / name`. A run with the same arguments resumes from its checkpoint."""
    corpus = Corpus(data_directory)
    examples = corpus.sample_examples(recipe.row_counts, recipe.schedule.seed)
    dataset, dev_annotations = corpus.build_dataset(examples), corpus.select_annotated_texts("dev")
    dev_rows = read_dev_rows(data_directory) | {
        head: [Row(text, (getattr(annotation, head),)) for text, annotation in dev_annotations.items()]
        for head in ("support", "sentiment")
    }
    torch.manual_seed(recipe.schedule.seed)
    network, base = _load_base_network(recipe.base), load_space(recipe.base)
    token_count = sum(map(len, network.tokenize_texts(dataset.texts)))
    row_counts = dict(Counter(example.source for example in examples))
    click.echo(f"One epoch has {token_count:,} tokens before augmentation. Rows: {row_counts}", err=True)
    checksums = np.concatenate([base.training_checksums, dataset.compute_checksums(network.tasks)])

    distiller = Distiller(network, dataset, recipe.base, work_directory / "vectors")
    distiller.add_teacher_targets(recipe.teacher, examples)
    distiller.add_semantic_target(recipe.semantic_weight)
    fit_network(
        network,
        dataset,
        recipe.schedule,
        lambda network: _compute_dev_score(network, dev_rows),
        work_directory / "checkpoints" / name,
    )
    _calibrate_auxiliary_heads(network, dev_annotations)
    fields = {"version": VERSION, "english_only": True, "hostile_name": base.hostile_name_threshold}
    build_directory(
        work_directory / name,
        lambda directory: write_space(network, dataset.texts, dev_rows, checksums, directory, **fields),
    )
    return work_directory / name


def _load_base_network(base: str) -> Network:
    """Load the encoder and heads of `base`. A head that it lacks starts at zero."""
    network, heads = load_network(base, create_tasks()), read_heads(resolve_space_directory(base))
    network.normalization = NORMALIZATION
    for task in network.tasks:
        network.initialize_head(task.name, np.zeros((task.size, network.width), np.float32))
    for name, head in heads.items():
        network.initialize_head(name, head.weight, head.bias)
        if head.multi_weight is not None and head.multi_bias is not None:
            network.initialize_head(f"{name}_multi", head.multi_weight, head.multi_bias)
    return network


@torch.no_grad()
def _compute_dev_score(network: Network, rows_by_head: dict[str, list[Row]]) -> float:
    """Return the mean accuracy of the heads on their single-label dev rows."""
    texts = list(dict.fromkeys(row.text for rows in rows_by_head.values() for row in rows))
    vectors, accuracies = encode_texts(network, texts), {}
    for task in network.tasks:
        if rows := [row for row in rows_by_head.get(task.name, ()) if len(row.labels) == 1]:
            indices = dict(zip(texts, network.heads[task.name](vectors).argmax(1).tolist(), strict=True))
            is_correct = [task.labels[indices[row.text]] in row.labels for row in rows]
            accuracies[task.name] = round(float(np.mean(is_correct)), 4)
    click.echo(f"dev accuracy: {accuracies}", err=True)
    return float(np.mean(list(accuracies.values())))


@torch.no_grad()
def _calibrate_auxiliary_heads(network: Network, annotations: dict[str, Annotation]) -> None:
    """Fit only a temperature: `write_space` would also bias a head towards its rare class."""
    vectors = encode_texts(network, list(annotations))
    rows = list(map(convert_annotation, annotations.values()))
    for task in network.tasks:
        if task.name in AUXILIARY_HEADS:
            head, is_gold = network.heads[task.name], build_target_array(task, rows) > 0.5
            inverse_temperature = fit_inverse_temperature(head(vectors).cpu().numpy(), is_gold)
            for parameter in head.parameters():
                parameter *= inverse_temperature
