"""A faster encoder from a trained one: it loses the attention heads and feedforward units that matter least.

This is the Optimal Brain Surgeon (Hassibi and Stork 1993) on whole inputs of a linear layer. The inputs that stay take
over by least squares what they can of a lost one, and what they cannot is weighed by the gradients of the loss.
"""

import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from random import Random

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from tqdm import tqdm

from dist_kbp.evaluation.examples import Example
from dist_kbp.models.config import ModelConfig
from dist_kbp.models.network import Network
from dist_kbp.training.losses import JointLoss
from dist_kbp.training.targets import to_targets

log = logging.getLogger(__name__)

_UNITS = 64  # Feedforward units go in blocks, which suits the 8-bit kernels.
_FEWEST_HEADS, _FEWEST_UNITS = 2, 128
# As measured on a CPU, in the time of one multiplication by a weight: the work that has no weights.
_ATTENTION_WORK, _ACTIVATION_WORK = 28_000, 170
_DAMPING = 1e-3
_PASSAGES, _BATCH = 800, 6


class _Inputs:
    """The inputs of a linear layer, in groups that go together: a head's channels, or a single unit."""

    def __init__(self, linear: nn.Linear, group: int, block: int, fewest: int, work: int) -> None:
        self._group, self._block, self._fewest, self.work = group, block, fewest, work
        self.weight = torch.cat([linear.weight, linear.bias[:, None]], 1).detach()
        self.kept = torch.ones(linear.in_features // group, dtype=torch.bool, device=self.weight.device)
        self._moments, self._gradients = (self.weight.new_zeros(size, size) for size in self.weight.shape[::-1])
        self.harm = 0.0

    def observe(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        def record(gradient: Tensor) -> None:
            rows, gradient = inputs[0].detach().flatten(0, -2).float(), gradient.flatten(0, -2).float()
            # Pieces count by how much the loss depends on them, which leaves out padding too.
            rows = nn.functional.pad(rows, (0, 1), value=1) * gradient.norm(dim=1, keepdim=True).sqrt()
            self._moments.addmm_(rows.T, rows)
            self._gradients.addmm_(gradient.T, gradient)

        output.register_hook(record)

    def prepare(self) -> None:
        moments = self._moments.double() / self._moments[-1, -1]
        moments.diagonal().add_(_DAMPING * moments.diagonal()[:-1].mean())
        self._inverse = torch.linalg.inv(moments).float()
        values, vectors = torch.linalg.eigh(self._gradients)
        self._root = (vectors * values.clamp(min=0).sqrt()).T

    def smaller(self) -> "_Inputs":
        """With one block less, and the harm that this does."""
        result, size = copy(self), self._group
        result.weight, result.kept, result._inverse = self.weight.clone(), self.kept.clone(), self._inverse.clone()
        result.harm = 0.0 if self.kept.sum() - self._block >= self._fewest else torch.inf
        felt, columns = self._root @ self.weight, torch.arange(len(self.kept) * size).view(-1, size)
        for _ in range(self._block if not result.harm else 0):
            own = columns[result.kept]
            blocks = torch.linalg.inv(result._inverse[own[:, :, None], own[:, None, :]])
            harms = torch.einsum("ogi,gij,ogj->g", felt[:, own], blocks, felt[:, own])
            least = int(harms.argmin())
            shift = blocks[least] @ result._inverse[own[least]]
            for table in (result.weight, felt, result._inverse):
                table.addmm_(table[:, own[least]], shift, alpha=-1)
            result.kept[own[least, 0] // size] = False
            result.harm += float(harms[least])
        return result

    @property
    def total_work(self) -> int:
        return int(self.kept.sum()) * self.work

    @property
    def channels(self) -> Tensor:
        return self.kept.repeat_interleave(self._group)


def _observed(
    config: ModelConfig, tokenizer: Tokenizer, network: Network, examples: Sequence[Example]
) -> dict[str, _Inputs]:
    """Each layer's heads and then its units, once a sample of the examples has run forward and back."""
    size, parts, hooks = config.width // config.heads, {}, []
    for name, module in network.named_modules():
        if isinstance(module, nn.Linear) and name.endswith((".mix", ".contract")):
            parts[name] = (
                _Inputs(module, size, 1, _FEWEST_HEADS, 4 * config.width * size + _ATTENTION_WORK)
                if name.endswith(".mix")
                else _Inputs(module, 1, _UNITS, _FEWEST_UNITS, 2 * config.width + _ACTIVATION_WORK)
            )
            hooks.append(module.register_forward_hook(parts[name].observe))
    random, loss = Random(0), JointLoss(network.eval(), config)
    sample = random.sample(examples, min(len(examples), _PASSAGES))
    prepared = sorted(filter(None, (to_targets(e, config, tokenizer, random) for e in sample)), key=lambda t: t.longest)
    for start in tqdm(range(0, len(prepared), _BATCH), desc="Pruning", unit="batch", leave=False, disable=None):
        batch_loss = loss(prepared[start : start + _BATCH], np.random.default_rng(start))
        torch.autograd.grad(batch_loss, network.pieces.encoder.shapes.weight)
    for hook in hooks:
        hook.remove()
    for part in parts.values():
        part.prepare()
    return parts


def prune(
    config: ModelConfig, tokenizer: Tokenizer, network: Network, examples: Sequence[Example], share: float
) -> tuple[ModelConfig, Network]:
    """Keep `share` of the encoder's work, as judged on fully labelled examples. The result has an untrained screen."""
    parts = _observed(config, tokenizer, network, examples)
    wanted = share * sum(part.total_work for part in parts.values())
    options = {name: part.smaller() for name, part in parts.items()}
    while sum(part.total_work for part in parts.values()) > wanted:
        name = min(options, key=lambda n: options[n].harm / max(parts[n].total_work - options[n].total_work, 1))
        if options[name].harm == torch.inf:
            log.warning("Every layer is at its smallest, so the encoder keeps more than %g of its work.", share)
            break
        parts[name], options[name] = options[name], options[name].smaller()

    state = network.state_dict()
    for name, part in parts.items():
        state[f"{name}.weight"], state[f"{name}.bias"] = part.weight[:, :-1][:, part.channels], part.weight[:, -1]
        layer, _, kind = name.rpartition(".")
        source, rows = ("project", part.channels.repeat(3)) if kind == "mix" else ("expand", part.channels)
        for tensor in (f"{layer}.{source}.weight", f"{layer}.{source}.bias"):
            state[tensor] = state[tensor][rows]
    counts = [int(part.kept.sum()) for part in parts.values()]
    sizes = [counts[index : index + 2] for index in range(0, len(counts), 2)]
    network = Network(config := replace(config, layer_sizes=sizes, screened=True))
    network.load_state_dict(network.state_dict() | state)
    return config, network
