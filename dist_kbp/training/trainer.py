"""The training loop."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from tqdm import tqdm

from dist_kbp.errors import InputError
from dist_kbp.evaluation.examples import Example
from dist_kbp.evaluation.scoring import score
from dist_kbp.models.config import ModelConfig
from dist_kbp.models.network import Network
from dist_kbp.models.predictor import Predictor
from dist_kbp.models.torch_runtime import TorchRuntime
from dist_kbp.training.augment import Augmenter
from dist_kbp.training.completion import complete
from dist_kbp.training.losses import JointLoss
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

    def __post_init__(self) -> None:
        if self.epochs < 1 or not 0 < self.learning_rate < 1 or self.seed < 0:
            raise InputError("Give at least one epoch, a learning rate between 0 and 1, and a seed of 0 or more.")


def _precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class Trainer:
    def __init__(
        self, config: ModelConfig, tokenizer: Tokenizer, network: Network, recipe: Recipe, is_trained: bool = False
    ) -> None:
        self._is_trained = is_trained
        self._config, self._tokenizer, self._recipe = config, tokenizer, recipe
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network, self._precision = network.to(self._device), _precision(self._device)
        self._loss = JointLoss(network, config)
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
            self._save(checkpoint, epoch + 1, 0)
            figures = ", ".join(f"{k} {v:.3f}" for k, v in score(self.predictor(), dev).items()) if dev else "done"
            log.info("Epoch %d of %d: %s", epoch + 1, epochs, figures)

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
        with torch.autocast(self._device.type, self._precision, enabled=self._precision != torch.float32):
            loss = self._loss(batch, random) / self._recipe.batch_pieces
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        self._optimizer.step()
        self._optimizer.zero_grad()

    def _save(self, checkpoint: Path, epoch: int, step: int) -> None:
        tensors = {"position": torch.tensor([epoch, step]), **self._network.state_dict(prefix="network.")}
        for name, parameter in self._network.named_parameters():
            tensors |= {f"{key}.{name}": value for key, value in self._optimizer.state.get(parameter, {}).items()}
        save_file(tensors, unfinished := checkpoint.with_suffix(".part"))
        unfinished.replace(checkpoint)

    def _restore(self, checkpoint: Path) -> tuple[int, int]:
        tensors = load_file(checkpoint, device=self._device.type)
        self._network.load_state_dict({name: tensors[f"network.{name}"] for name in self._network.state_dict()})
        for name, parameter in self._network.named_parameters():
            if f"step.{name}" in tensors:
                self._optimizer.state[parameter] = {
                    k: tensors[f"{k}.{name}"] for k in ("step", "exp_avg", "exp_avg_sq")
                }
        epoch, step = tensors["position"].tolist()
        log.info("Going on from batch %d of epoch %d", step + 1, epoch + 1)
        return epoch, step
