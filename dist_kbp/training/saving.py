"""Writing a trained network as a model folder."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from random import Random

from tokenizers import Tokenizer

from dist_kbp.evaluation.examples import Example
from dist_kbp.models.config import TOKENIZER_FILE, ModelConfig
from dist_kbp.models.graphs import save_graphs
from dist_kbp.models.network import Network
from dist_kbp.models.predictor import Passage, Predictor
from dist_kbp.models.quantised import quantise
from dist_kbp.models.torch_runtime import TorchRuntime
from dist_kbp.models.weights import save_weights

_CALIBRATION_PASSAGES = 160


def save_model(
    folder: Path, config: ModelConfig, tokenizer: Tokenizer, network: Network, examples: Sequence[Example]
) -> None:
    """A sample of `examples` sets the ranges of the 8-bit activations. The config comes last: it marks a model."""
    network = deepcopy(network)
    sample = Random(0).sample(examples, min(len(examples), _CALIBRATION_PASSAGES))
    predictor = Predictor(config, tokenizer, TorchRuntime(network))
    quantise(network, lambda: predictor([Passage(example.text, example.sentences) for example in sample]))
    folder.mkdir(parents=True, exist_ok=True)
    save_weights(network, folder)
    save_graphs(network, config, folder)
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
    config.save(folder)
