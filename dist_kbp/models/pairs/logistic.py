"""Logistic regression on the words, tags and dependency path between two mentions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.network import Batch, PairNetwork, Vocabulary
from dist_kbp.models.pairs.syntax import lowered, path_steps, tags_of
from dist_kbp.models.pieces import Ints

_FEATURE_DROPOUT = 0.25


@dataclass(frozen=True, kw_only=True)
class LogisticSettings:
    masking: bool = True
    """Leave out the words of mentions that have types."""
    fewest: int = 2
    """How often a feature must occur in training."""


def features(instance: Instance, masking: bool, columns: Sequence[str]) -> Iterator[str]:
    sentence, (start, end) = instance.sentence, instance.between
    lemmas = lowered(sentence.lemmas if sentence.lemmas and "lemmas" in columns else sentence.words)
    order = "<" if instance.subject < instance.filler else ">"
    types = f"{instance.subject_type}{order}{instance.filler_type}"
    between = ["^", *lemmas[start:end], "$"]
    yield from (types, f"{types} far {(end - start).bit_length()}")
    for word in between[1:-1]:
        yield from (f"word {word}", f"{types} word {word}")
    yield from (f"{types} words {one} {other}" for one, other in pairwise(between))
    if end - start <= 5:
        yield f"{types} all {' '.join(between)}"
    for role, (first, last), kind in (
        ("subject", instance.subject, instance.subject_type),
        ("filler", instance.filler, instance.filler_type),
    ):
        yield from (f"{types} {role} before {word}" for word in lemmas[max(first - 2, 0) : first])
        yield from (f"{types} {role} after {word}" for word in lemmas[last : last + 2])
        if not (masking and kind):
            yield from (f"{role} word {word}" for word in lemmas[first:last])
            yield f"{role} ending {lemmas[last - 1][-3:]}"
    for name in ("pos", "ner"):
        if tags := tags_of(sentence, name):
            yield from (f"{types} {name} {tag}" for tag in tags[start:end])
            yield f"{types} {name} ends {tags[instance.subject[1] - 1]} {tags[instance.filler[1] - 1]}"
            if end - start <= 5:
                yield f"{types} {name} all {' '.join(tags[start:end])}"
    if steps := path_steps(instance, lemmas):
        yield from (f"{types} path {' '.join(steps)}", f"{types} edges {' '.join(steps[::2])}")
        yield f"{types} path length {len(steps)}"
        yield from (f"{types} on path {step}" for step in steps)
        yield from (f"{types} steps {one} {other}" for one, other in pairwise(["^", *steps, "$"]))


class LogisticRegression(PairNetwork):
    Settings = LogisticSettings
    batch_rows = 1 << 16

    def __init__(self, config: PairConfig, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        super().__init__(config, vocabulary, tokenizer)
        self._rows = {feature: row for row, feature in enumerate(vocabulary["features"], 1)}
        self.weights = nn.Parameter(torch.zeros(len(self._rows) + 1, len(vocabulary["classes"])))
        self.bias = nn.Parameter(torch.zeros(len(vocabulary["classes"])))

    def encode(self, instances: Sequence[Instance]) -> list[Ints]:
        given = instances if self.config.typed else map(Instance.untyped, instances)
        found = (features(instance, self.settings.masking, self.config.columns) for instance in given)
        return [np.array(sorted({0, *(self._rows.get(feature, 0) for feature in own)}))[:, None] for own in found]

    def forward(self, batch: Batch) -> Tensor:
        rows, scale = batch.ids[..., 0], 1.0
        if self.training:  # In place of a penalty on the weights, which would touch every row at every step.
            rows = rows * (torch.rand(rows.shape, device=rows.device) >= _FEATURE_DROPOUT)
            scale /= 1 - _FEATURE_DROPOUT
        return scale * functional.embedding_bag(rows, self.weights, mode="sum", sparse=True, padding_idx=0) + self.bias
