"""The default model's encoder and relation head, trained on pairs whose labels are not slots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from dist_kbp.models.candidates import find_pairs
from dist_kbp.models.config import ModelConfig
from dist_kbp.models.mentions import KINDS, TYPE_INDEX
from dist_kbp.models.network import Network
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance, passage_of
from dist_kbp.models.pairs.network import Batch, PairNetwork, Vocabulary, shortened
from dist_kbp.models.pieces import LONGEST_WINDOW, Ints, to_pieces

_ANY_TYPES = np.ones((len(KINDS), len(KINDS), 1), bool)


@dataclass(frozen=True)
class NoSettings:
    pass


class DefaultPairs(PairNetwork):
    Settings = NoSettings
    batch_rows = 1024

    def __init__(self, config: PairConfig, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        super().__init__(config, vocabulary, tokenizer)
        self._sizes = ModelConfig(**vocabulary["encoder"])
        self.encoder = Network(self._sizes)
        self.classify = nn.Linear(self.encoder.relations.classify.in_features, len(vocabulary["classes"]))
        self.encoder.relations.set_submodule("classify", nn.Identity())

    def encode(self, instances: Sequence[Instance]) -> list[Ints]:
        """A piece's id and shape and, if it is in the subject or in the filler, 1 + that mention's kind."""
        assert self.tokenizer
        encoded = []
        for instance in instances:
            (passage, *mentions), spans = passage_of(instance), instance.sentence.spans
            start, end = (spans[0][0], spans[-1][1]) if instance.passage else passage.sentences[0]
            pieces = to_pieces(self.tokenizer, passage.text[start:end], [(0, end - start)])
            table = np.zeros((len(pieces.ids) + 2, 4), np.int64)
            table[:, 0] = [self._sizes.opening_piece, *pieces.ids, self._sizes.closing_piece]
            table[1:-1, 1] = pieces.shapes
            first, last = pieces.covering([(mention.start - start, mention.end - start) for mention in mentions])
            for role, mention in enumerate(mentions):
                kind = TYPE_INDEX.get(mention.type, role) if self.config.typed else role
                table[first[role] + 1 : last[role] + 2, 2 + role] = 1 + kind
            encoded.append(shortened(table, first + 1, LONGEST_WINDOW))
        return encoded

    def forward(self, batch: Batch) -> Tensor:
        shapes = batch.ids[..., 1].masked_fill(batch.padding, -1)
        _, states, keys, values = self.encoder.pieces(batch.ids[..., 0], shapes)
        marks, length = batch.ids[..., 2:].cpu().numpy(), shapes.shape[1]
        bounds = length * np.arange(len(marks) + 1)
        first = (bounds[:-1, None] + marks.argmax(1)).ravel()
        order = np.argsort(first, kind="stable")
        first, last, kinds = first[order], (first + (marks > 0).sum(1).ravel() - 1)[order], marks.max(1).ravel()[order]
        pairs = find_pairs(kinds - 1, first, last, bounds, _ANY_TYPES)
        pairs = replace(pairs, length=batch.lengths.cpu().numpy().repeat(2))
        inputs = (first, last, kinds - 1, *pairs.inputs(np.flatnonzero(order % 2 == 0), length, first, last))
        tensors = [torch.as_tensor(array, device=shapes.device) for array in inputs]
        subjects, fillers, *_ = self.encoder.mentions(states, *tensors[:3])
        logits: Tensor = self.classify(self.encoder.relations(keys, values, subjects, fillers, *tensors[3:])[0])
        return logits
