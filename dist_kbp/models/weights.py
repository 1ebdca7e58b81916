"""A model folder's weights, to and from the torch network."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from dist_kbp.models.config import WEIGHTS_FILE, ModelConfig, damaged
from dist_kbp.models.network import Network
from dist_kbp.models.quantised import dequantise


def save_weights(network: Network, folder: Path) -> None:
    (folder / WEIGHTS_FILE).write_bytes(save({name: t.contiguous() for name, t in network.state_dict().items()}))


def load_network(folder: Path, config: ModelConfig) -> Network:
    """The network in floating point, from the 8-bit file."""
    network = Network(config)
    try:
        network.load_state_dict(dequantise(load_file(folder / WEIGHTS_FILE)))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise damaged(folder, error) from error
    return network
