"""The training loop of every pair classifier that learns by gradient descent."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional
from tqdm import tqdm

from dist_kbp.errors import InputError
from dist_kbp.evaluation.report import figures
from dist_kbp.evaluation.scoring import pair_outcomes
from dist_kbp.models.devices import best_device, best_precision, reduced
from dist_kbp.models.pairs.network import PairNetwork, collate
from dist_kbp.models.pieces import Ints
from dist_kbp.training.pairs.lesson import Lesson
from dist_kbp.training.resuming import restore_state, save_state

log = logging.getLogger(__name__)

_SAVE_SECONDS = 240
_WARM_UP = 0.06
_FEWEST_TO_SORT = 1000  # Among fewer, the pairs of one length too often have one label.
_PAPER_DECAY, _PAPER_DECAY_FROM = 0.9, 12
_SPARSE = ("vectors", "weights")


@dataclass(frozen=True, kw_only=True)
class Schedule:
    method: str
    """
    paper: SGD on shuffled batches in float32, more slowly after an epoch that does not help.
    averaged: Adam at a constant rate; the model is a running average of its weights.
    annealed: Adam at a rate that rises and then falls to nothing.
    """
    learning_rate: float
    epochs: int
    batch_size: int = 50
    patience: int | None = None
    """Stop after this many epochs that are no better than the best."""
    fewest_steps: int = 0
    """A small file gets smaller batches and more epochs, and does not stop before so many steps."""
    sparse_rate: float = 0.05
    """AdaGrad's, for the tables of which a batch touches a few rows."""
    head_rate: float | None = None
    weight_decay: float = 0.0
    clip: float = 5.0

    def fitted(self, lesson: Lesson) -> "Schedule":
        own, count = self, len(lesson.train)
        if self.fewest_steps:
            size = min(self.batch_size, max(count // 16, 4))
            own = replace(
                self, batch_size=size, epochs=max(self.epochs, math.ceil(self.fewest_steps / -(-count // size)))
            )
        names = ("epochs", "learning_rate", "batch_size", "patience")
        return replace(own, **{name: value for name in names if (value := getattr(lesson.options, name)) is not None})


class PairTrainer:
    def __init__(self, network: PairNetwork, lesson: Lesson, schedule: Schedule) -> None:
        self._lesson, self._schedule, self._device = lesson, schedule, best_device()
        self._network = network.to(self._device)
        self._precision = torch.float32 if schedule.method == "paper" else best_precision(self._device)
        self._encoded = network.encode([pair.instance for pair in lesson.train])
        self._dev = network.encode([pair.instance for pair in lesson.dev])
        classes = {frozenset(labels): index for index, labels in enumerate(network.vocabulary["classes"])}
        self._targets = torch.tensor([classes[pair.labels] for pair in lesson.train], device=self._device)

        self._learned = {name: own for name, own in network.named_parameters() if own.requires_grad}
        self._dense = {name: own for name, own in self._learned.items() if name not in _SPARSE}
        self._optimizers = self._make_optimizers()
        averaged = self._dense if schedule.method == "averaged" else {}
        self._average = {name: own.detach().clone() for name, own in averaged.items()}
        self._best: dict[str, torch.Tensor] = {}
        self._history: list[tuple[float, float]] = []
        """Each epoch's F1 on the dev pairs and, to break ties, their mean probability of being right."""

    def _make_optimizers(self) -> list[torch.optim.Optimizer]:
        schedule, sparse = self._schedule, [own for name, own in self._learned.items() if name in _SPARSE]
        groups: list[dict[str, Any]] = []
        for is_head, rate in ((False, schedule.learning_rate), (True, schedule.head_rate or schedule.learning_rate)):
            members = [own for name, own in self._dense.items() if name.startswith("classify.") == is_head]
            groups.append({"params": members, "peak": rate, "weight_decay": schedule.weight_decay})
        if schedule.method == "paper":
            return [torch.optim.SGD([*groups, {"params": sparse, "peak": schedule.learning_rate}])]
        optimizers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, fused=True)]
        if sparse:
            rate = schedule.sparse_rate
            optimizers.append(torch.optim.Adagrad([{"params": sparse, "peak": rate}], initial_accumulator_value=1e-4))
        return optimizers

    def fit(self) -> dict[str, Any]:
        """Leave the best epoch's weights in the network, and give a record of the run."""
        schedule, name = self._schedule, self._network.config.architecture
        first_step = self._restore() if self._lesson.progress.exists() else 0
        saved, cost = time.monotonic(), 0.0
        while len(self._history) < schedule.epochs and not self._is_stale():
            epoch = len(self._history)
            batches, title = self.batches(epoch), f"{name}, epoch {epoch + 1} of {schedule.epochs}"
            self._network.train()
            for step in tqdm(range(first_step, len(batches)), desc=title, unit="batch", leave=False, disable=None):
                self.step(batches[step], epoch * len(batches) + step, len(batches))
                if time.monotonic() - saved > _SAVE_SECONDS:
                    self._save(step + 1)
                    saved = time.monotonic()
                    log.info("%s: saved at batch %d of %d", title, step + 1, len(batches))
            first_step, scores = 0, self._review()
            if (now := time.monotonic()) - saved > 5 * cost:  # Short epochs of a large model would be mostly saving.
                self._save(0)
                saved, cost = time.monotonic(), time.monotonic() - now
            log.info("%s: %s", title, ", ".join(f"{key} {value:.3f}" for key, value in scores.items()))
        self._network.load_state_dict(self._best, strict=False)
        best = self._best_epoch()
        log.info("%s: kept epoch %d of %d, with dev F1 %.3f", name, best + 1, len(self._history), max(self._history)[0])
        return asdict(schedule) | {"best_epoch": best + 1, "dev_f1_by_epoch": [f1 for f1, _ in self._history]}

    def _best_epoch(self) -> int:
        return self._history.index(max(self._history))

    def _is_stale(self) -> bool:
        schedule, done = self._schedule, len(self._history)
        steps = done * math.ceil(len(self._encoded) / schedule.batch_size)
        if not done or not schedule.patience or (steps < schedule.fewest_steps and not self._lesson.options.patience):
            return False
        scores = [f1 for f1, _ in self._history]
        return done - 1 - scores.index(max(scores)) >= schedule.patience

    def batches(self, epoch: int) -> list[Ints]:
        """Pairs of like length together, so that little is padding, and the batches in random order."""
        random, size = np.random.default_rng((self._lesson.options.seed, epoch)), self._schedule.batch_size
        order = random.permutation(len(self._encoded))
        if self._schedule.method != "paper" and len(order) >= _FEWEST_TO_SORT:
            lengths = np.fromiter(map(len, self._encoded), np.int64) * random.uniform(0.95, 1.05, len(order))
            order = np.argsort(lengths)
        batches = np.split(order, range(size, len(order), size))
        return [batches[index] for index in random.permutation(len(batches))]

    def step(self, rows: Sequence[int] | Ints, step: int, steps_an_epoch: int) -> None:
        """Its randomness depends on the seed and the step alone, so a resumed run repeats an unbroken one."""
        torch.manual_seed(np.random.default_rng((self._lesson.options.seed, step, 1)).integers(1 << 62))
        with reduced(self._device, self._precision):
            logits = self._network(collate([self._encoded[row] for row in rows], self._device))
        loss = functional.cross_entropy(logits.float(), self._targets[torch.as_tensor(rows)])
        if not loss.isfinite():
            raise InputError("Training diverged. Give a lower --learning-rate, and a new folder for --out.")
        torch.autograd.backward(loss)
        self._clip()
        pace = self._pace(step, steps_an_epoch)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * pace
            with torch.sparse.check_sparse_tensor_invariants(False):
                optimizer.step()
            optimizer.zero_grad()
        for name, average in self._average.items():  # Over about the last tenth of the steps.
            average.lerp_(self._dense[name].detach(), 9 / (step + 10))

    def _clip(self) -> None:
        for parameter in self._learned.values():
            if parameter.grad is not None and parameter.grad.is_sparse:
                parameter.grad = parameter.grad.coalesce()
        gradients = [own.grad for own in self._learned.values() if own.grad is not None]
        gradients = [own.values() if own.is_sparse else own for own in gradients]
        if (norm := float(torch.nn.utils.get_total_norm(gradients))) > self._schedule.clip:
            torch._foreach_mul_(gradients, self._schedule.clip / norm)

    def _pace(self, step: int, steps_an_epoch: int) -> float:
        if self._schedule.method == "annealed":
            progress = (step + 1) / (steps_an_epoch * self._schedule.epochs + 1)
            return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        if self._schedule.method == "paper":
            scores = [f1 for f1, _ in self._history[_PAPER_DECAY_FROM - 2 :]]
            return _PAPER_DECAY ** sum(now <= before for before, now in zip(scores, scores[1:], strict=False))
        return 1.0

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        latest = {name: self._dense[name].detach().clone() for name in self._average}
        self._network.load_state_dict(self._average, strict=False)
        yield
        self._network.load_state_dict(latest, strict=False)

    def _review(self) -> dict[str, float]:
        network, dev = self._network, self._lesson.dev
        with self._averaged():
            probabilities = network.class_probabilities(self._dev) @ network.membership
            scores = figures(pair_outcomes(network.config, dev, probabilities))
            true = np.array([[label in pair.labels for label in network.config.labels] for pair in dev])
            self._history.append((scores["f1"], 1 - float(np.abs(true - probabilities).mean())))
            if self._best_epoch() == len(self._history) - 1:
                self._best = {name: own.detach().clone() for name, own in self._learned.items()}
        return scores

    def _save(self, step: int) -> None:
        more = {"position": torch.tensor(step), "history": torch.tensor(self._history, dtype=torch.float64)}
        for kind, tensors in (("average", self._average), ("best", self._best)):
            more |= {f"{kind}.{name}": tensor for name, tensor in tensors.items()}
        save_state(self._lesson.progress, self._network, self._optimizers, more)

    def _restore(self) -> int:
        tensors = load_file(self._lesson.progress, device=self._device.type)
        restore_state(tensors, self._network, self._optimizers)
        self._history = [(f1, closeness) for f1, closeness in tensors["history"].tolist()]
        self._average = {name: tensors[f"average.{name}"].clone() for name in self._average}
        self._best = {name: tensors[f"best.{name}"].clone() for name in self._learned if self._history}
        log.info("Going on from batch %d of epoch %d", int(tensors["position"]) + 1, len(self._history) + 1)
        return int(tensors["position"])
