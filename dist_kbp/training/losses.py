"""The joint loss of the three heads on one batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dist_kbp.models.candidates import allowed_outputs, find_pairs
from dist_kbp.models.config import ModelConfig
from dist_kbp.models.mentions import TAGS
from dist_kbp.models.network import Network
from dist_kbp.models.pieces import frame
from dist_kbp.models.runtime import Table
from dist_kbp.training.targets import Targets

_MASKED = 0.06
_RELATION_WEIGHT, _FORMER_WEIGHT, _SCREEN_WEIGHT = 1.5, 1.5, 0.1


class JointLoss:
    def __init__(self, network: Network, config: ModelConfig) -> None:
        self._network, self._config = network, config
        self._allowed = allowed_outputs(config.slots)
        self._columns = {output: column for column, output in enumerate(config.slots.outputs)}
        self._device = next(network.parameters()).device

    def _tensors(self, *arrays: Table) -> list[Tensor]:
        return [torch.as_tensor(array, device=self._device) for array in arrays]

    def __call__(self, batch: Sequence[Targets], random: np.random.Generator) -> Tensor:
        """Summed over the batch, whose pieces and mentions are numbered through."""
        shifts = np.cumsum([0, *(len(targets.tags) for targets in batch)])
        ranks = np.cumsum([0, *(len(targets.kinds) for targets in batch)])
        placed = list(zip(batch, shifts.tolist(), ranks.tolist(), strict=False))
        ids = np.concatenate([targets.pieces.ids for targets in batch])
        ids[random.random(len(ids)) < _MASKED] = self._config.mask_piece
        shapes = np.concatenate([targets.pieces.shapes for targets in batch])
        windows = [(start + shift, end + shift) for targets, shift, _ in placed for start, end in targets.windows]
        framed_ids, framed_shapes, sources = frame(self._config, ids, shapes, windows)
        *framed, rows = self._tensors(framed_ids, framed_shapes, np.flatnonzero(sources >= 0))
        logits, states, keys, values = (table.index_select(0, rows) for table in self._network.pieces(*framed))

        [tags] = self._tensors(np.concatenate([targets.tags for targets in batch]))
        loss = functional.cross_entropy(logits[:, :TAGS].float(), tags, reduction="sum")
        bounds = np.concatenate([*(t.pieces.bounds[:-1] + shift for t, shift, _ in placed), shifts[-1:]])
        loss = loss + self._omitted(batch, logits[:, TAGS:].float(), bounds)
        if not ranks[-1]:
            return loss

        first = np.concatenate([targets.first + shift for targets, shift, _ in placed])
        last = np.concatenate([targets.last + shift for targets, shift, _ in placed])
        kinds = np.concatenate([targets.kinds for targets in batch])
        subjects, fillers, anaphors, antecedents = self._network.mentions(states, *self._tensors(first, last, kinds))

        pairs = find_pairs(kinds, first, last, bounds, self._allowed)
        row_of = {pair: row for row, pair in enumerate(zip(pairs.subject.tolist(), pairs.filler.tolist(), strict=True))}
        wanted = np.zeros((len(row_of), len(self._columns) + 1), np.float32)
        for targets, _, rank in placed:
            for subject, filler, output, probability, former in targets.relations:
                if (row := row_of.get((subject + rank, filler + rank))) is not None:
                    cells = [self._columns[output], -1]
                    wanted[row, cells] = np.maximum(wanted[row, cells], (probability, former))
        possible = self._allowed[kinds[pairs.subject], kinds[pairs.filler]]
        weights = np.column_stack([_RELATION_WEIGHT * possible, _FORMER_WEIGHT * wanted[:, :-1].max(1)])
        for chosen, length in pairs.batches(32, 1 << 18):
            inputs = self._tensors(*pairs.inputs(chosen, length, first, last))
            scores, _ = self._network.relations(keys, values, subjects, fillers, *inputs)
            target, weight = self._tensors(wanted[chosen], weights[chosen].astype(np.float32))
            loss = loss + functional.binary_cross_entropy_with_logits(scores.float(), target, weight, reduction="sum")
            if self._network.screen:  # It follows the relation head, and teaches the rest of the network nothing.
                [guess] = self._network.screen(subjects.detach(), fillers.detach(), *inputs[:3])
                found = (scores.detach().float().sigmoid().maximum(target) * (weight > 0))[:, :-1].amax(1)
                loss = loss + _SCREEN_WEIGHT * functional.binary_cross_entropy_with_logits(
                    guess.float(), found, reduction="sum"
                )
        return loss + self._links(placed, anaphors, antecedents)

    def _omitted(self, batch: Sequence[Targets], logits: Tensor, bounds: Table) -> Tensor:
        strongest = torch.stack([sentence.amax(0) for sentence in logits.split(np.diff(bounds).tolist())])
        # A passage's first sentence has no earlier mention for a label to point at.
        known = np.concatenate([np.arange(len(targets.omitted)) > 0 for targets in batch])[:, None]
        target, weight = self._tensors(np.concatenate([t.omitted for t in batch]), known.astype(np.float32))
        return functional.binary_cross_entropy_with_logits(strongest, target, weight, reduction="sum")

    def _links(self, placed: list[tuple[Targets, int, int]], anaphors: Tensor, antecedents: Tensor) -> Tensor:
        """Minus the log of the probability that each mention gives to all its right antecedents together."""
        mention, candidate, features, right = self._tensors(
            np.concatenate([targets.links.mention + rank for targets, _, rank in placed]),
            np.concatenate([targets.links.candidate + rank for targets, _, rank in placed]),
            np.concatenate([targets.links.features for targets, _, _ in placed]),
            np.concatenate([targets.right_links for targets, _, _ in placed]),
        )
        weights = self._network.links(anaphors, antecedents, mention, candidate, features)[0].double().exp()
        opens = mention == candidate
        group, empty = opens.cumsum(0) - 1, weights.new_zeros(int(opens.sum()))
        share = empty.index_add(0, group, weights * right) / empty.index_add(0, group, weights)
        loss: Tensor = -share.log().sum().float()
        return loss
