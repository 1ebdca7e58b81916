"""A BERT-style encoder with an added embedding for letter case and spacing."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dist_kbp.models.config import ModelConfig
from dist_kbp.models.pieces import LONGEST_WINDOW, SHAPES


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """A random byte decides each value, which on a CPU is many times cheaper than torch's own dropout."""
    if not training or not rate:
        return values
    noise = torch.empty(-(-values.numel() // 8), dtype=torch.int64, device=values.device).random_(-(1 << 63), None)
    cut = round(rate * 256)
    kept = noise.view(torch.uint8)[: values.numel()].view(values.shape).ge_(cut)
    return values * kept.to(values.dtype).mul_(256 / (256 - cut))


class Dropout(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, 0.1, self.training)


class SelfAttention(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, projected: Tensor, padding: Tensor | None) -> Tensor:
        """[windows, length, 3 * width] to [windows, length, width]. `padding` is added to the scores."""
        query, key, value = projected.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        if projected.is_cuda:
            mask = None if padding is None else padding.to(query.dtype)
            mixed = functional.scaled_dot_product_attention(query, key, value, mask)
        else:  # On a CPU the fused kernel trains several times more slowly in bfloat16.
            scores = query * query.shape[-1] ** -0.5 @ key.transpose(-1, -2)
            mixed = (scores if padding is None else scores + padding.to(scores.dtype)).softmax(-1) @ value
        return mixed.transpose(1, 2).flatten(2)


class Layer(nn.Module):
    def __init__(self, config: ModelConfig, heads: int, feedforward: int) -> None:
        super().__init__()
        attended = heads * config.width // config.heads
        self.project = nn.Linear(config.width, 3 * attended)
        self.attend = SelfAttention(heads)
        self.mix = nn.Linear(attended, config.width)
        self.mixed_norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.expand = nn.Linear(config.width, feedforward)
        self.contract = nn.Linear(feedforward, config.width)
        self.norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.dropout = Dropout()

    def forward(self, states: Tensor, padding: Tensor | None) -> Tensor:
        states = self.mixed_norm(states + self.dropout(self.mix(self.attend(self.project(states), padding))))
        result: Tensor = self.norm(states + self.dropout(self.contract(functional.gelu(self.expand(states)))))
        return result


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.words = nn.Embedding(config.vocabulary, config.width)
        self.positions = nn.Embedding(LONGEST_WINDOW, config.width)
        self.shapes = nn.Embedding(SHAPES, config.width)
        nn.init.zeros_(self.shapes.weight)
        self.norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.dropout = Dropout()
        sizes = config.layer_sizes or [[config.heads, config.feedforward]] * config.layers
        self.layers = nn.ModuleList(Layer(config, *own) for own in sizes)
        self.padded = True
        """Cleared for a runtime that batches only windows of one length, and so needs no mask."""

    def forward(self, ids: Tensor, shapes: Tensor) -> Tensor:
        """[windows, length] to [windows, length, width]. Padding has the shape -1."""
        padding = (shapes < 0)[:, None, None, :] * -1e4 if self.padded else None
        places = self.positions(torch.arange(ids.shape[1], device=ids.device))
        states: Tensor = self.dropout(self.norm(self.words(ids) + places + self.shapes(shapes.clamp(min=0))))
        for layer in self.layers:
            states = layer(states, padding)
        return states
