"""The network run by torch: on a GPU in half precision, and during training."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from dist_kbp.models.config import ModelConfig
from dist_kbp.models.network import Network
from dist_kbp.models.pieces import Floats
from dist_kbp.models.runtime import Table


class TorchRuntime:
    def __init__(self, network: Network, precision: torch.dtype = torch.float32) -> None:
        self._network, self._precision = network.eval(), precision
        self._device = next(network.parameters()).device
        self.name = f"{self._device.type}, {str(precision).removeprefix('torch.')}"
        on_gpu = self._device.type == "cuda"
        self.padding = 32 if on_gpu else 8
        self.batch_pieces = 65_536 if on_gpu else 1024
        self.group_pieces = 262_144 if on_gpu else 16_384

    @classmethod
    def load(cls, folder: Path, config: ModelConfig, device: str, threads: int) -> "TorchRuntime":
        from dist_kbp.models.weights import load_network

        torch.set_num_threads(threads)
        return cls(load_network(folder, config).to(device), torch.float16 if device == "cuda" else torch.float32)

    def run(self, stage: str, *inputs: Table) -> Sequence[Tensor]:
        reduced = self._precision != torch.float32
        with torch.no_grad(), torch.autocast(self._device.type, self._precision, enabled=reduced):
            tensors = (torch.as_tensor(table, device=self._device) for table in inputs)
            outputs: Sequence[Tensor] = self._network.get_submodule(stage)(*tensors)
        return outputs

    def join(self, tables: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(tables))

    def blank(self, rows: int, like: Tensor) -> Tensor:
        return like.new_empty(rows, like.shape[1])

    def fetch(self, table: Tensor) -> Floats:
        return table.float().cpu().numpy()
