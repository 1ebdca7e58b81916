"""The default model: one encoder pass, shared by heads for mentions, antecedents and relations.

Each stage maps tensors to tensors, so that training, the GPU path and the CPU graphs all run this one definition.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dist_kbp.models.candidates import LINK_FEATURES, PAIR_FEATURES
from dist_kbp.models.config import ModelConfig
from dist_kbp.models.encoder import Dropout, Encoder
from dist_kbp.models.mentions import KINDS, TAGS
from dist_kbp.schema.slots import ACTORS

MENTION_SIZE, LINK_SIZE, SCREEN_SIZE = 256, 96, 48
ATTENTION_HEADS, ATTENTION_SIZE, FARTHEST_POSITION = 2, 48, 32
CONTEXT_SIZE = ATTENTION_HEADS * ATTENTION_SIZE


def _table(rows: int, size: int) -> nn.Embedding:
    table = nn.Embedding(rows, size)
    nn.init.normal_(table.weight, std=0.1)
    return table


def _rows(table: Tensor, index: Tensor) -> Tensor:
    return functional.embedding(index, table)


class PieceStage(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.encoder = Encoder(config)
        self.dropout = Dropout()
        self.tag = nn.Linear(config.width, TAGS + len(ACTORS))
        self.key = nn.Linear(config.width, CONTEXT_SIZE)
        self.value = nn.Linear(config.width, CONTEXT_SIZE)

    def forward(self, ids: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For each piece: logits of its tags and of an omitted subject, its state, and its attention key and value."""
        states = self.dropout(self.encoder(ids, shapes)).flatten(0, 1)
        return self.tag(states), states, self.key(states), self.value(states)


class MentionStage(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.span = nn.Linear(2 * config.width, MENTION_SIZE + 2 * LINK_SIZE)
        self.kinds = _table(len(KINDS), MENTION_SIZE + 2 * LINK_SIZE)
        self.roles = nn.Linear(MENTION_SIZE, 4 * MENTION_SIZE)
        self.link_roles = nn.Linear(2 * LINK_SIZE, 4 * LINK_SIZE)

    def forward(self, states: Tensor, first: Tensor, last: Tensor, kinds: Tensor) -> tuple[Tensor, ...]:
        """Each mention's vectors as a subject, a filler, an anaphor and an antecedent."""
        ends = torch.cat([_rows(states, first), _rows(states, last)], -1)
        related, linked = functional.gelu(self.span(ends) + self.kinds(kinds)).split([MENTION_SIZE, 2 * LINK_SIZE], -1)
        return *self.roles(related).split(2 * MENTION_SIZE, -1), *self.link_roles(linked).split(2 * LINK_SIZE, -1)


class PairVector(nn.Module):
    """Two mentions' vectors, their product and the pair's features, as one vector."""

    def __init__(self, size: int, features: tuple[int, ...]) -> None:
        super().__init__()
        self.size = size
        self.product = nn.Linear(size, size)
        self.features = _table(sum(features), size)

    def forward(self, left: Tensor, right: Tensor, features: Tensor) -> Tensor:
        (left_term, left_factor), (right_term, right_factor) = left.split(self.size, -1), right.split(self.size, -1)
        pair: Tensor = (
            left_term + right_term + self.product(left_factor * right_factor) + self.features(features).sum(1)
        )
        return pair


class RelationHead(nn.Module):
    """Position-aware attention (Zhang et al. 2017), with the pair as its query and a sigmoid for each relation."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.pair = PairVector(MENTION_SIZE, PAIR_FEATURES)
        self.query = nn.Linear(MENTION_SIZE, CONTEXT_SIZE)
        self.subject_positions = _table(2 * FARTHEST_POSITION + 1, CONTEXT_SIZE)
        self.filler_positions = _table(2 * FARTHEST_POSITION + 1, CONTEXT_SIZE)
        self.score = nn.Linear(CONTEXT_SIZE, ATTENTION_HEADS, bias=False)
        self.summary = nn.Linear(ATTENTION_HEADS * CONTEXT_SIZE, MENTION_SIZE)
        self.hidden = nn.Linear(MENTION_SIZE, MENTION_SIZE)
        self.dropout = Dropout()
        self.classify = nn.Linear(MENTION_SIZE, outputs + 1)
        nn.init.constant_(self.classify.bias, -3.0)

    def forward(
        self,
        keys: Tensor,
        values: Tensor,
        subjects: Tensor,
        fillers: Tensor,
        subject: Tensor,
        filler: Tensor,
        features: Tensor,
        pieces: Tensor,
        subject_offsets: Tensor,
        filler_offsets: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Logits [pairs, outputs + 1], the last for "former", and attention [pairs, heads, length]."""
        pair = self.pair(_rows(subjects, subject), _rows(fillers, filler), features)
        present, far = pieces.clamp(min=0), FARTHEST_POSITION
        # u_i = v tanh(W_h h_i + W_q q + W_s p_i^s + W_o p_i^o), with each W folded into its table.
        terms = _rows(keys, present) + self.query(functional.gelu(pair))[:, None]
        terms = terms + _rows(self.subject_positions.weight.to(terms.dtype), subject_offsets.clamp(-far, far) + far)
        terms = terms + _rows(self.filler_positions.weight.to(terms.dtype), filler_offsets.clamp(-far, far) + far)
        attention = self.score(terms.tanh()).transpose(1, 2).masked_fill(pieces[:, None] < 0, -1e4).softmax(-1)
        pair = pair + self.summary((attention @ _rows(values, present)).flatten(1))
        pair = pair + self.hidden(functional.gelu(pair))
        return self.classify(self.dropout(functional.gelu(pair))), attention


class Screen(nn.Module):
    """A guess at whether the relation head would find anything in a pair, for a twentieth of its work."""

    def __init__(self) -> None:
        super().__init__()
        self.subject = nn.Linear(2 * MENTION_SIZE, 2 * SCREEN_SIZE)
        self.filler = nn.Linear(2 * MENTION_SIZE, 2 * SCREEN_SIZE)
        self.pair = PairVector(SCREEN_SIZE, PAIR_FEATURES)
        self.score = nn.Linear(SCREEN_SIZE, 1)

    def forward(
        self, subjects: Tensor, fillers: Tensor, subject: Tensor, filler: Tensor, features: Tensor
    ) -> tuple[Tensor]:
        """A logit for each pair."""
        pair = self.pair(_rows(self.subject(subjects), subject), _rows(self.filler(fillers), filler), features)
        return (self.score(functional.gelu(pair))[:, 0],)


class LinkHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pair = PairVector(LINK_SIZE, LINK_FEATURES)
        self.score = nn.Linear(LINK_SIZE, 1)
        self.prior = _table(sum(LINK_FEATURES), 1)

    def forward(
        self, anaphors: Tensor, antecedents: Tensor, mention: Tensor, candidate: Tensor, features: Tensor
    ) -> tuple[Tensor]:
        """A logit for each (mention, candidate)."""
        pair = self.pair(_rows(anaphors, mention), _rows(antecedents, candidate), features)
        return ((self.score(functional.gelu(pair)) + 4 * self.prior(features).sum(1))[:, 0],)


class Network(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.pieces = PieceStage(config)
        self.mentions = MentionStage(config)
        self.relations = RelationHead(len(config.slots.outputs))
        self.links = LinkHead()
        self.screen = Screen() if config.screened else None
