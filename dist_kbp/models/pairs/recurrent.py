"""The position-aware LSTM of Zhang et al. (2017), and its two recurrent baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from dist_kbp.errors import InputError
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.network import Batch, Vocabulary, collate
from dist_kbp.models.pairs.syntax import shortest_path
from dist_kbp.models.pairs.words import POSITIONS, WordNetwork, WordSettings
from dist_kbp.models.pieces import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class LstmSettings(WordSettings):
    hidden_size: int = 200
    layers: int = 2


@dataclass(frozen=True, kw_only=True)
class AttentionSettings(LstmSettings):
    attention_size: int = 200
    positions: bool = True


class Lstm(WordNetwork):
    """The last state goes to the classifier."""

    Settings = LstmSettings
    settings: LstmSettings
    summaries = 1

    def __init__(self, config: PairConfig, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        super().__init__(config, vocabulary, tokenizer)
        size = self.settings.hidden_size
        inputs = [self.input_size] + [size] * (self.settings.layers - 1)
        self.layers = nn.ModuleList(nn.LSTM(width, size, batch_first=True) for width in inputs)
        self.classify = nn.Linear(self.summaries * size, len(vocabulary["classes"]))
        nn.init.xavier_uniform_(self.classify.weight)
        nn.init.zeros_(self.classify.bias)

    def states(self, batch: Batch) -> Tensor:
        """The h_i. Padding comes last and the LSTM runs forwards, so it needs no packing, which is far slower."""
        states = self.embed(batch)
        for depth, layer in enumerate(self.layers):
            states = layer(self.drop(states) if depth else states)[0]
        return states

    def summary(self, batch: Batch, states: Tensor) -> Tensor:
        """q = h_n"""
        return self.drop(states[torch.arange(len(states), device=states.device), batch.lengths - 1])

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = self.classify(self.summary(batch, self.states(batch)))
        return logits


class PositionAwareLstm(Lstm):
    Settings = AttentionSettings
    settings: AttentionSettings

    def __init__(self, config: PairConfig, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> None:
        super().__init__(config, vocabulary, tokenizer)
        hidden, size = self.settings.hidden_size, self.settings.attention_size
        self.positions = self.position_table()
        self.w_h, self.w_q = nn.Linear(hidden, size), nn.Linear(hidden, size, bias=False)
        self.w_p = nn.Linear(2 * self.settings.position_size, size, bias=False)
        """W_s and W_o, side by side."""
        self.v = nn.Linear(size, 1, bias=False)
        for layer in (self.w_h, self.w_q, self.w_p):
            nn.init.normal_(layer.weight, std=0.001)
        nn.init.zeros_(self.v.weight)

    def attend(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The a_i [instances, length] and the h_i."""
        states = self.states(batch)
        summary, states = self.summary(batch, states), self.drop(states)
        # u_i = v tanh(W_h h_i + W_q q + W_s p_i^s + W_o p_i^o)
        terms = self.w_h(states) + self.w_q(summary)[:, None]
        if self.settings.positions:
            terms = terms + self.w_p(self.positions(batch.ids[..., POSITIONS]).flatten(2))
        scores = self.v(terms.tanh())[..., 0].float()
        return scores.masked_fill(batch.padding, -torch.inf).softmax(-1), states

    def forward(self, batch: Batch) -> Tensor:
        attention, states = self.attend(batch)
        # z = sum of a_i h_i
        logits: Tensor = self.classify((attention[..., None].to(states.dtype) * states).sum(1))
        return logits

    def attention(self, instance: Instance) -> Floats:
        """The weight of each word."""
        with torch.no_grad():
            return self.eval().attend(collate(self.encode([instance]), self.device))[0][0].cpu().numpy()


class PathLstm(Lstm):
    """Xu et al. (2015): LSTMs up the two halves of the shortest dependency path, each max-pooled."""

    summaries = 2

    def encode(self, instances: Sequence[Instance]) -> list[Ints]:
        """The subject's half and then the filler's. A last column is 1 in the first half and 2 in the second."""
        encoded = []
        for instance, words in zip(instances, super().encode(instances), strict=True):
            if not (path := shortest_path(instance)):
                raise InputError("sdp-lstm needs dependency parses. Name a Stanza model with --stanza-dir.")
            encoded.append(np.column_stack([words[path[0] + path[1]], [1] * len(path[0]) + [2] * len(path[1])]))
        return encoded

    def forward(self, batch: Batch) -> Tensor:
        first = (batch.ids[..., -1] == 1).sum(1)
        lengths, starts = torch.cat([first, batch.lengths - first]), torch.cat([torch.zeros_like(first), first])
        places = starts[:, None] + torch.arange(int(lengths.max()), device=first.device)
        rows = torch.arange(len(first), device=first.device).repeat(2)[:, None]
        halves = Batch(batch.ids[rows, places.clamp(max=batch.ids.shape[1] - 1)], lengths)
        pooled = self.states(halves).masked_fill(halves.padding[..., None], -torch.inf).amax(1)
        logits: Tensor = self.classify(self.drop(torch.cat(pooled.chunk(2), -1)))
        return logits
