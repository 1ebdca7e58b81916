"""The convolutional baselines, after Nguyen and Grishman (2015)."""

from dataclasses import dataclass

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.network import Batch, Vocabulary
from dist_kbp.models.pairs.words import POSITIONS, WordNetwork, WordSettings

WINDOWS = (2, 3, 4, 5)


@dataclass(frozen=True, kw_only=True)
class CnnSettings(WordSettings):
    filters: int = 500
    """In all, shared evenly among the windows."""


class Cnn(WordNetwork):
    Settings = CnnSettings
    settings: CnnSettings
    has_positions = False

    def __init__(self, config: PairConfig, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        super().__init__(config, vocabulary, tokenizer)
        self.positions = self.position_table() if self.has_positions else None
        width = self.input_size + 2 * self.settings.position_size * self.has_positions
        each = -(-self.settings.filters // len(WINDOWS))
        self.filters = nn.ModuleList(nn.Conv1d(width, each, window) for window in WINDOWS)
        self.classify = nn.Linear(each * len(WINDOWS), len(vocabulary["classes"]))

    def forward(self, batch: Batch) -> Tensor:
        words, padding = self.embed(batch), batch.padding
        if self.positions:
            words = torch.cat([words, self.positions(batch.ids[..., POSITIONS]).flatten(2).to(words.dtype)], -1)
        # A window starts at each word, and sees zeros past the end of its sentence.
        words = functional.pad(words.masked_fill(padding[..., None], 0), (0, 0, 0, max(WINDOWS) - 1)).transpose(1, 2)
        found = torch.cat([window(words)[..., : padding.shape[1]] for window in self.filters], 1)
        pooled = found.masked_fill(padding[:, None], -torch.inf).max(-1).values.tanh()
        logits: Tensor = self.classify(self.drop(pooled))
        return logits


class PositionCnn(Cnn):
    has_positions = True
