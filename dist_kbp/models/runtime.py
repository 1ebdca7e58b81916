"""What executes the network's stages, and the choice of one for this machine."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from dist_kbp.models.config import ModelConfig
from dist_kbp.models.pieces import Floats

Table = Any
"""Rows of numbers where the runtime keeps them: a NumPy array, or a tensor on its device."""


class Runtime(Protocol):
    name: str
    padding: int
    """Windows share a batch when their lengths round up to the same multiple of this."""
    batch_pieces: int
    group_pieces: int
    """How many pieces are encoded before their pairs are scored and their states dropped."""

    def run(self, stage: str, *inputs: Table) -> Sequence[Table]: ...

    def join(self, tables: Sequence[Table]) -> Table: ...

    def blank(self, rows: int, like: Table) -> Table:
        """A table to be filled, with this many rows of the kind that `like` has."""

    def fetch(self, table: Table) -> Floats: ...


def stages_of(config: ModelConfig) -> list[str]:
    return ["pieces", "mentions", *["screen"] * config.screened, "relations", "links"]


def count_gpus() -> int:
    """The CUDA devices that torch can use. A machine with no driver answers without importing torch."""
    if not (shutil.which("nvidia-smi") or os.path.exists("/dev/nvidiactl")):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def load_runtime(folder: Path, config: ModelConfig, threads: int) -> Runtime:
    if count_gpus():
        from dist_kbp.models.torch_runtime import TorchRuntime

        return TorchRuntime.load(folder, config, "cuda", threads)
    from dist_kbp.models.onnx_runtime import OnnxRuntime

    return OnnxRuntime(folder, config, threads)
