"""A run's hold on its folder, and the state from which a stopped run goes on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from dist_kbp.errors import InputError
from dist_kbp.models.config import CONFIG_FILE


def check_free(out: Path, run: str = "*") -> None:
    """A folder is free if it is empty, or holds the unfinished run."""
    files = list(out.iterdir()) if out.is_dir() else []
    others = [file for file in files if not (file.match("checkpoint-*.started") or file.match("checkpoint-*.part"))]
    is_own = any(file.match(f"checkpoint-{run}.*") for file in files)
    if out.is_file() or (out / CONFIG_FILE).exists() or (others and not is_own):
        raise InputError(f"{out} already holds a model, another run or other files. Give --out a new or empty folder.")


@contextmanager
def claimed(out: Path, run: str) -> Iterator[Path]:
    """The file for the run's state, which is kept unless the run ends well. `run` fingerprints its data and options."""
    check_free(out, run)
    is_new, marker = not out.exists(), out / f"checkpoint-{run}.started"
    out.mkdir(parents=True, exist_ok=True)
    marker.touch()
    try:
        yield marker.with_suffix(".safetensors")
    except BaseException:
        if list(out.iterdir()) == [marker]:
            marker.unlink()
            if is_new:
                out.rmdir()
        raise
    for file in out.glob("checkpoint-*"):
        file.unlink()


def save_state(
    path: Path, network: nn.Module, optimizers: list[torch.optim.Optimizer], more: dict[str, Tensor]
) -> None:
    """Whole or not at all. Frozen weights are left out, since the same run makes them again."""
    tensors = dict(more)
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            tensors[f"network.{name}"] = parameter.detach()
            for optimizer in optimizers:
                tensors |= {f"{key}.{name}": value for key, value in optimizer.state.get(parameter, {}).items()}
    save_file(tensors, unfinished := path.with_suffix(".part"))
    unfinished.replace(path)


def restore_state(tensors: dict[str, Tensor], network: nn.Module, optimizers: list[torch.optim.Optimizer]) -> None:
    names = {parameter: name for name, parameter in network.named_parameters()}
    for optimizer in optimizers:
        for parameter in (own for group in optimizer.param_groups for own in group["params"]):
            parameter.data.copy_(tensors[f"network.{names[parameter]}"])
            keys = (key for key in ("step", "exp_avg", "exp_avg_sq", "sum") if f"{key}.{names[parameter]}" in tensors)
            optimizer.state[parameter] = {key: tensors[f"{key}.{names[parameter]}"].clone() for key in keys}
