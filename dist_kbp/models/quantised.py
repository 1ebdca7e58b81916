"""The encoder's layers in 8 bits.

Activations have fixed scales, measured once, so that no result depends on the rest of its batch. Each input channel
has its own, which moves most of its range into the weights (SmoothQuant, Xiao et al. 2023): a few channels of a
transformer are far larger than the others.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from dist_kbp.models.network import Network

_MOVED = 0.8  # At the paper's 0.5, the error after GELU is three times as large.


def _by_row(weight: Tensor) -> tuple[Tensor, Tensor]:
    scale = weight.abs().amax(1).clamp(min=1e-12) / 127
    return (weight / scale[:, None]).round().to(torch.int8), scale


class QuantisedLinear(nn.Module):
    weight: Tensor
    scale: Tensor
    bias: Tensor
    input_factor: Tensor
    input_zero: Tensor

    def __init__(self, linear: nn.Linear, low: Tensor, high: Tensor) -> None:
        """`low` and `high` bound each input channel."""
        super().__init__()
        weight = linear.weight.detach().float()
        spread = torch.maximum(-low, high)
        smooth = spread.clamp(min=spread.median().item()) ** _MOVED / weight.abs().amax(0).clamp(min=1e-4) ** (
            1 - _MOVED
        )
        bottom, top = (low / smooth).min().clamp(max=0), (high / smooth).max().clamp(min=1e-6)
        step = (top - bottom) / 255
        codes, scale = _by_row(weight * smooth * step)
        self.register_buffer("weight", codes.T.contiguous())
        self.register_buffer("scale", scale)
        self.register_buffer("bias", linear.bias.detach().float())
        self.register_buffer("input_factor", 1 / (smooth * step))
        self.register_buffer("input_zero", (-bottom / step).round().to(torch.uint8))

    def forward(self, inputs: Tensor) -> Tensor:
        """ONNX Runtime's integer kernel, for export. Torch runs the dequantised weights instead."""
        one, shape = torch.ones(()), inputs.shape
        arguments = (inputs * self.input_factor, one, self.input_zero)
        codes = torch.onnx.ops.symbolic("QuantizeLinear", arguments, dtype=torch.uint8, shape=shape)
        return torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (codes, self.weight, one, self.scale, self.input_zero, None, self.bias),
            dtype=torch.float32,
            shape=(*shape[:-1], len(self.scale)),
            version=1,
        )


class QuantisedEmbedding(nn.Module):
    weight: Tensor
    scale: Tensor

    def __init__(self, table: nn.Embedding) -> None:
        super().__init__()
        codes, scale = _by_row(table.weight.detach().float())
        self.register_buffer("weight", codes)
        self.register_buffer("scale", scale[:, None])

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.weight).float() * functional.embedding(ids, self.scale)


def quantise(network: Network, exercise: Callable[[], object]) -> None:
    """Replace the encoder's large layers in place. `exercise` runs typical text through the network."""
    encoder = network.pieces.encoder
    linears = {name: module for name, module in encoder.named_modules() if isinstance(module, nn.Linear)}
    seen: dict[nn.Module, list[Tensor]] = {module: [] for module in linears.values()}

    def record(module: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].flatten(0, -2).float().cpu()
        seen[module].append(torch.stack([rows.amin(0), rows.amax(0)]))

    hooks = [module.register_forward_pre_hook(record) for module in seen]
    exercise()
    for hook in hooks:
        hook.remove()
    network.cpu()
    for name, module in linears.items():
        ranges = torch.stack(seen[module])
        encoder.set_submodule(name, QuantisedLinear(module, ranges[:, 0].amin(0), ranges[:, 1].amax(0)))
    encoder.set_submodule("words", QuantisedEmbedding(encoder.words))


def dequantise(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """The state of a quantised network, as that of a plain one."""
    state = dict(stored)
    for layer in [name.removesuffix(".weight") for name, tensor in stored.items() if tensor.dtype == torch.int8]:
        weight = state[f"{layer}.weight"].float() * state.pop(f"{layer}.scale")
        if state.pop(f"{layer}.input_zero", None) is not None:
            weight = weight.T * state.pop(f"{layer}.input_factor")
        state[f"{layer}.weight"] = weight
    return state
