"""Checkpoints, from which interrupted training resumes."""

import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from emotune.core.cache import lock_entry
from emotune.core.storage import MANIFEST, build_directory, read_manifest, write_manifest

_CHECKPOINT_SECONDS = 120


@contextmanager
def open_checkpoint(key: str) -> Iterator[Path]:
    """Lock the cache's checkpoint directory for `key`, and delete it if the block succeeds."""
    with lock_entry("checkpoints", key) as directory:
        yield directory
        shutil.rmtree(directory)


class TrainingState:
    """The progress of training, restored from the checkpoint in `directory` if `fingerprint` matches."""

    def __init__(
        self, parameters: dict[str, torch.Tensor], optimizer: Any, directory: Path, fingerprint: str
    ) -> None:
        self.parameters, self.optimizer, self.directory, self.fingerprint = (
            parameters,
            optimizer,
            directory,
            fingerprint,
        )
        self.step, self.saved_at = 0, time.monotonic()
        self.scores: list[float] = []
        self.best_parameters: dict[str, torch.Tensor] = {}
        if (directory / MANIFEST).exists():
            manifest = read_manifest(directory, "checkpoint")
            if manifest["identity"] == fingerprint:
                self.step, self.scores = manifest["step"], manifest["scores"]
                self._restore_checkpoint()

    def count_epochs_since_best(self) -> int:
        return len(self.scores) - 1 - int(np.argmax(self.scores)) if self.scores else 0

    def record_step(self) -> None:
        self.step += 1
        if time.monotonic() - self.saved_at > _CHECKPOINT_SECONDS:
            build_directory(self.directory, self._save_checkpoint)

    def record_score(self, score: float) -> None:
        if score > max(self.scores, default=-math.inf):
            self.best_parameters = {name: values.detach().clone() for name, values in self.parameters.items()}
        self.scores.append(score)
        build_directory(self.directory, self._save_checkpoint)

    def _save_checkpoint(self, directory: Path) -> None:
        tensors = {f"best/{name}": values for name, values in self.best_parameters.items()}
        for name, values in self.parameters.items():
            tensors[f"now/{name}"] = values.detach()
            tensors |= {f"{moment}/{name}": state for moment, state in self.optimizer.state[values].items()}
        save_file(tensors, directory / "state.safetensors")
        fields = {"identity": self.fingerprint, "step": self.step, "scores": self.scores}
        write_manifest(directory, "checkpoint", fields)
        self.saved_at = time.monotonic()

    def _restore_checkpoint(self) -> None:
        for key, stored in load_file(self.directory / "state.safetensors").items():
            part, name = key.split("/")
            values = self.parameters[name]
            if part == "now":
                values.data.copy_(stored)
            elif part == "best":
                self.best_parameters[name] = stored.clone()
            else:
                self.optimizer.state[values][part] = stored.to(values.device, copy=True)
