"""The training loop."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from tqdm import tqdm

from dist_kbp.errors import InputError
from dist_kbp.evaluation.examples import Example
from dist_kbp.evaluation.scoring import score
from dist_kbp.models.config import ModelConfig
from dist_kbp.models.devices import best_device, best_precision, reduced
from dist_kbp.models.network import Network
from dist_kbp.models.predictor import Predictor
from dist_kbp.models.torch_runtime import TorchRuntime
from dist_kbp.training.augment import Augmenter
from dist_kbp.training.completion import complete
from dist_kbp.training.losses import JointLoss
from dist_kbp.training.resuming import restore_state, save_state
from dist_kbp.training.targets import Targets, to_targets

log = logging.getLogger(__name__)

_WARM_UP, _PARTIAL_FROM = 0.06, 0.375
_HEAD_RATE, _DECAY_THROUGH_LAYERS = 1e-3, 0.5
_CHECKPOINT_SECONDS = 240


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int = 8
    learning_rate: float = 3e-4
    """The top layer's. It falls to half of this at the embeddings, and the heads have a rate of their own."""
    batch_pieces: int = 1024
    seed: int = 0
    patience: int | None = None
    """Stop after this many epochs that are no better than the best on the dev passages, and keep the best."""

    def __post_init__(self) -> None:
        if (
            min(self.epochs, 1 if self.patience is None else self.patience) < 1
            or not 0 < self.learning_rate < 1
            or self.seed < 0
        ):
            raise InputError("Give at least one epoch, a learning rate between 0 and 1, and a seed of 0 or more.")


class Trainer:
    def __init__(
        self, config: ModelConfig, tokenizer: Tokenizer, network: Network, recipe: Recipe, is_trained: bool = False
    ) -> None:
        self._is_trained = is_trained
        self._config, self._tokenizer, self._recipe = config, tokenizer, recipe
        self._device = best_device()
        self._network, self._precision = network.to(self._device), best_precision(self._device)
        self._loss = JointLoss(network, config)
        self._scores: list[float] = []
        self._best: dict[str, torch.Tensor] = {}
        groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
        for name, parameter in network.named_parameters():
            rate = _HEAD_RATE
            if name.startswith("pieces.encoder.") and ".shapes." not in name:
                depth = (int(name.split(".")[3]) + 1) / config.layers if ".layers." in name else 0
                rate = recipe.learning_rate * _DECAY_THROUGH_LAYERS ** (1 - depth)
            groups.setdefault((rate, 0.05 * (parameter.ndim > 1)), []).append(parameter)
        self._optimizer = torch.optim.AdamW(
            [{"params": members, "peak": rate, "weight_decay": decay} for (rate, decay), members in groups.items()],
            betas=(0.9, 0.98),
            fused=True,
        )

    def predictor(self) -> Predictor:
        return Predictor(self._config, self._tokenizer, TorchRuntime(self._network, self._precision))

    def fit(
        self,
        examples: Sequence[Example],
        dev: Sequence[Example],
        checkpoint: Path,
        once: Callable[[int, int], Sequence[Example]] = lambda part, parts: (),
    ) -> None:
        """Train, going on from `checkpoint` if it exists.

        Partly labelled examples join once the model is good enough to complete them. `once` gives a share of the
        examples that are seen a single time, such as a teacher's; the last epoch has none.
        """
        epochs, full = self._recipe.epochs, [example for example in examples if example.judged is None]
        partial = [example for example in examples if example.judged is not None]
        augment = Augmenter(full)
        first_epoch, first_step = self._restore(checkpoint) if checkpoint.exists() else (0, 0)
        saved = time.monotonic()
        for epoch in range(first_epoch, epochs):
            if self._best and epoch - 1 - np.argmax(self._scores) >= (self._recipe.patience or epochs):
                break
            if partial and (epoch >= _PARTIAL_FROM * epochs or not full or self._is_trained):
                full, partial = full + complete(self.predictor(), partial), []
            random = Random(f"{self._recipe.seed}:{epoch}")
            single = once(epoch, max(epochs - 1, 1)) if epoch < max(epochs - 1, 1) else ()
            batches = self._batches([augment(example, random) for example in (*full, *single)], random)
            self._network.train()
            steps = range(first_step if epoch == first_epoch else 0, len(batches))
            for step in tqdm(steps, desc=f"Epoch {epoch + 1} of {epochs}", unit="batch", leave=False, disable=None):
                self._step(batches[step], (epoch + (step + 1) / (len(batches) + 1)) / epochs, (epoch, step))
                if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                    self._save(checkpoint, epoch, step + 1)
                    saved = time.monotonic()
                    log.info("Saved a checkpoint at batch %d of %d", step + 1, len(batches))
            figures = score(self.predictor(), dev) if dev else {}
            self._scores.append(figures.get("f1", 0))
            if self._recipe.patience and self._scores[-1] > max([0, *self._scores[:-1]]):
                self._best = {name: own.detach().clone() for name, own in self._network.named_parameters()}
            self._save(checkpoint, epoch + 1, 0)
            log.info(
                "Epoch %d of %d: %s", epoch + 1, epochs, ", ".join(f"{k} {v:.3f}" for k, v in figures.items()) or "done"
            )
        self._network.load_state_dict(self._best, strict=False)

    def _batches(self, examples: list[Example], random: Random) -> list[list[Targets]]:
        """Passages of like length together, so that little is padding, and the batches in random order."""
        prepared = [t for example in examples if (t := to_targets(example, self._config, self._tokenizer, random))]
        prepared.sort(key=lambda targets: targets.longest * random.uniform(0.96, 1.04))
        batches: list[list[Targets]] = []
        size = self._recipe.batch_pieces
        for targets in prepared:
            if size + len(targets.tags) / 2 > self._recipe.batch_pieces:
                batches.append([])
                size = 0
            batches[-1].append(targets)
            size += len(targets.tags)
        random.shuffle(batches)
        return batches

    def _step(self, batch: list[Targets], progress: float, position: tuple[int, int]) -> None:
        random = np.random.default_rng((self._recipe.seed, *position))
        torch.manual_seed(random.integers(1 << 62))
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        with reduced(self._device, self._precision):
            loss = self._loss(batch, random) / self._recipe.batch_pieces
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        self._optimizer.step()
        self._optimizer.zero_grad()

    def _save(self, checkpoint: Path, epoch: int, step: int) -> None:
        more = {"position": torch.tensor([epoch, step]), "scores": torch.tensor(self._scores, dtype=torch.float64)}
        save_state(checkpoint, self._network, [self._optimizer], more | {f"best.{k}": v for k, v in self._best.items()})

    def _restore(self, checkpoint: Path) -> tuple[int, int]:
        tensors = load_file(checkpoint, device=self._device.type)
        restore_state(tensors, self._network, [self._optimizer])
        self._scores = tensors.get("scores", torch.zeros(0)).tolist()
        self._best = {name.removeprefix("best."): own for name, own in tensors.items() if name.startswith("best.")}
        epoch, step = tensors["position"].tolist()
        log.info("Going on from batch %d of epoch %d", step + 1, epoch + 1)
        return epoch, step
