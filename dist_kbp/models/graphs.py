"""The network's stages traced into ONNX graphs, which name their weights but do not hold them."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from dist_kbp.models.candidates import LINK_FEATURES, PAIR_FEATURES
from dist_kbp.models.config import GRAPH_FILE, WEIGHTS_FILE, ModelConfig
from dist_kbp.models.encoder import SelfAttention
from dist_kbp.models.network import CONTEXT_SIZE, LINK_SIZE, MENTION_SIZE, Network
from dist_kbp.models.runtime import stages_of

_Signature = list[tuple[torch.dtype, tuple[str | int, ...]]]


class _FusedAttention(SelfAttention):
    def forward(self, projected: Tensor, padding: Tensor | None) -> Tensor:
        parts = projected.split([projected.shape[-1] // 3] * 3, -1)
        return torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            parts,
            {"num_heads": self.heads},
            dtype=torch.float32,
            shape=parts[0].shape,
            version=1,
        )


def _signatures(config: ModelConfig) -> dict[str, _Signature]:
    """Each stage's inputs. A name stands for a size that varies."""
    real, whole = torch.float32, torch.int64
    pairs: _Signature = [
        *[(real, ("mentions", 2 * MENTION_SIZE))] * 2,
        *[(whole, ("pairs",))] * 2,
        (whole, ("pairs", len(PAIR_FEATURES))),
    ]
    return {
        "pieces": [(whole, ("windows", "length"))] * 2,
        "mentions": [(real, ("pieces", config.width)), *[(whole, ("mentions",))] * 3],
        "screen": pairs,
        "relations": [*[(real, ("pieces", CONTEXT_SIZE))] * 2, *pairs, *[(whole, ("pairs", "length"))] * 3],
        "links": [
            *[(real, ("mentions", 2 * LINK_SIZE))] * 2,
            *[(whole, ("pairs",))] * 2,
            (whole, ("pairs", len(LINK_FEATURES))),
        ],
    }


def save_graphs(network: Network, config: ModelConfig, folder: Path) -> None:
    """Trace a quantised network, which is of no use in torch afterwards."""
    encoder = network.eval().pieces.encoder
    encoder.padded = False
    for name, module in list(encoder.named_modules()):
        if isinstance(module, SelfAttention):
            encoder.set_submodule(name, _FusedAttention(module.heads))
    sizes = {"windows": 3, "length": 5, "pieces": 7, "mentions": 11, "pairs": 13}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    for stage in stages_of(config):
        module, signature = network.get_submodule(stage), _signatures(config)[stage]
        inputs = [
            torch.zeros([sizes[s] if isinstance(s, str) else s for s in shape], dtype=t) for t, shape in signature
        ]
        varying = [{axis: size for axis, size in enumerate(shape) if isinstance(size, str)} for _, shape in signature]
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(module, tuple(inputs), dynamic_shapes=varying, optimize=False, verbose=False)
        assert program is not None
        (folder / GRAPH_FILE.format(stage)).write_bytes(
            _without_weights(program.model_proto, module).SerializeToString()
        )


def _without_weights(model: onnx.ModelProto, module: nn.Module) -> onnx.ModelProto:
    graph, state = model.graph, module.state_dict()
    for tensor in graph.initializer:
        if tensor.name in state:
            onnx.external_data_helper.set_external_data(tensor, WEIGHTS_FILE)
            tensor.ClearField("raw_data")
    # The exporter's notes hold stack traces, with the paths of the machine that it ran on.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer, *graph.value_info):
        part.ClearField("metadata_props")
    return model
