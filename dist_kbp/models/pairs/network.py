"""What the classifiers that learn by gradient descent share: their batches, their softmax and their files."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import Tensor, nn

from dist_kbp.models.config import TOKENIZER_FILE, WEIGHTS_FILE
from dist_kbp.models.devices import best_device, best_precision, reduced
from dist_kbp.models.pairs.config import PairConfig, with_settings
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pieces import Floats, Ints
from dist_kbp.models.predictor import load_tokenizer
from dist_kbp.storage import Folder

VOCABULARY_FILE = "vocabulary.json"
Vocabulary = dict[str, Any]
"""What sizes a network and numbers its inputs. `classes` lists the labels of each class, and the first has none."""


class Batch(NamedTuple):
    ids: Tensor
    """[instances, length, columns], padded with 0. Each architecture gives the columns their meaning."""
    lengths: Tensor

    @property
    def padding(self) -> Tensor:
        return torch.arange(self.ids.shape[1], device=self.ids.device) >= self.lengths[:, None]


def collate(encoded: Sequence[Ints], device: torch.device) -> Batch:
    lengths = np.fromiter(map(len, encoded), np.int64)
    ids = np.zeros((len(encoded), lengths.max(), encoded[0].shape[1]), np.int64)
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = np.concatenate(encoded)
    return Batch(torch.as_tensor(ids, device=device), torch.as_tensor(lengths, device=device))


def shortened(pieces: Ints, anchors: Ints, most: int) -> Ints:
    """At most so many rows, in order: the first, the last, and those nearest to the anchors."""
    if len(pieces) <= most:
        return pieces
    distance = np.abs(np.arange(len(pieces))[:, None] - anchors).min(1)
    distance[[0, -1]] = 0
    return pieces[np.sort(np.argsort(distance, kind="stable")[:most])]


class PairNetwork(nn.Module):
    """A softmax over the sets of labels that pairs had in training.

    Where no pair has two labels, that is the usual softmax over `no_relation` and the labels. Otherwise a label's
    probability is the sum over the sets that have it.
    """

    Settings: ClassVar[Callable[[], Any]]
    batch_rows: ClassVar[int] = 2048
    """Of a batch to predict on a CPU, padding included."""

    def __init__(self, config: PairConfig, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        super().__init__()
        self.config, self.vocabulary, self.tokenizer = config, vocabulary, tokenizer
        self.settings = with_settings(type(self).Settings(), config.settings)
        self.membership = np.array([[own in labels for own in config.labels] for labels in vocabulary["classes"]], "f")

    def encode(self, instances: Sequence[Instance]) -> list[Ints]:
        """For each, [length, columns] with at least one row."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        """[instances, classes]: logits."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def predict(self, instances: Sequence[Instance]) -> Floats:
        probabilities: Floats = self.class_probabilities(self.encode(instances)) @ self.membership
        return probabilities

    def class_probabilities(self, encoded: Sequence[Ints]) -> Floats:
        self.eval()
        probabilities, device = np.empty((len(encoded), len(self.membership)), np.float32), self.device
        with torch.no_grad(), reduced(device, best_precision(device)):
            for rows in _by_length(encoded, self.batch_rows * (16 if device.type == "cuda" else 1)):
                probabilities[rows] = self(collate([encoded[row] for row in rows], device)).float().softmax(-1).cpu()
        return probabilities

    def save(self, folder: Path) -> None:
        weights = {name: tensor.contiguous() for name, tensor in self.state_dict().items()}
        with Folder(folder).writing(WEIGHTS_FILE) as file:
            file.write(save(weights))
        Folder(folder).write_json(VOCABULARY_FILE, self.vocabulary, indent=None)
        if self.tokenizer:
            self.tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)

    @classmethod
    def load(cls, folder: Path, config: PairConfig) -> Self:
        vocabulary = json.loads((folder / VOCABULARY_FILE).read_bytes())
        network = cls(config, vocabulary, None if "features" in vocabulary else load_tokenizer(folder))
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
        return network.to(best_device()).eval()


def _by_length(encoded: Sequence[Ints], most_rows: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(encoded)), key=lambda index: len(encoded[index])):
        if batch and (len(batch) + 1) * len(encoded[index]) > most_rows:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
