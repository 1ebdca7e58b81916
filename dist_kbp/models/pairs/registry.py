"""The pair classifiers by name, and the one way to save and load them."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple, Protocol, Self

from safetensors import SafetensorError

from dist_kbp.annotate.words import COLUMNS
from dist_kbp.errors import InputError, ModelError
from dist_kbp.models.config import ModelConfig, damaged
from dist_kbp.models.pairs.config import PairConfig, architecture_of
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pieces import Floats


class Classifier(Protocol):
    config: PairConfig

    def predict(self, instances: Sequence[Instance]) -> Floats:
        """[instances, labels]: the probability of each label. It batches, so pass many at once."""

    @classmethod
    def load(cls, folder: Path, config: PairConfig) -> Self: ...


class Trained(Classifier, Protocol):
    def save(self, folder: Path) -> None:
        """Write its files, apart from the config."""


class Architecture(NamedTuple):
    home: str
    """Its class, which is imported on first use."""
    columns: tuple[str, ...] = ()
    """Those of a `Sentence` that it learns from, if they can be had."""
    needs_parse: bool = False


_HERE = "dist_kbp.models.pairs"
ARCHITECTURES = {
    "patterns": Architecture(f"{_HERE}.patterns:Patterns", ("heads", "deprels")),
    "lr": Architecture(f"{_HERE}.logistic:LogisticRegression", COLUMNS),
    "svm": Architecture(f"{_HERE}.svm:Svm", ("pos",)),
    "cnn": Architecture(f"{_HERE}.convolutional:Cnn", ("pos", "ner")),
    "cnn-pe": Architecture(f"{_HERE}.convolutional:PositionCnn", ("pos", "ner")),
    "sdp-lstm": Architecture(f"{_HERE}.recurrent:PathLstm", ("pos", "ner", "heads", "deprels"), needs_parse=True),
    "lstm": Architecture(f"{_HERE}.recurrent:Lstm", ("pos", "ner")),
    "pa-lstm": Architecture(f"{_HERE}.recurrent:PositionAwareLstm", ("pos", "ner")),
    "transformer": Architecture(f"{_HERE}.transformer:MarkedTransformer"),
    "default-pairs": Architecture(f"{_HERE}.default_network:DefaultPairs"),
    "ensemble": Architecture(f"{_HERE}.ensemble:Ensemble"),
}


def load_config(folder: Path) -> PairConfig:
    """Of any model. The default architecture is described as a classifier of its slots."""
    if (name := architecture_of(folder)) == "default":
        slots = ModelConfig.load(folder).slots
        labels = [slot.name for slot in slots]
        return PairConfig(architecture=name, labels=labels, exclusive=False, typed=True, slot_records=slots.records())
    if name not in ARCHITECTURES:
        raise ModelError(f"The model in {folder} is of the architecture {name!r}. Upgrade dist-kbp to use it.")
    return PairConfig.load(folder)


def load_classifier(folder: Path) -> Classifier:
    """Any model, on a GPU if there is one."""
    config = load_config(folder)
    is_default = config.architecture == "default"
    home = f"{_HERE}.default_model:DefaultModel" if is_default else ARCHITECTURES[config.architecture].home
    try:
        classifier: Classifier = resolve_name(home).load(folder, config)
    except (OSError, SafetensorError, RuntimeError, ValueError, LookupError, TypeError, InputError) as error:
        raise damaged(folder, error) from error
    return classifier


def save_classifier(classifier: Trained, folder: Path) -> None:
    """The config comes last: it marks a model."""
    folder.mkdir(parents=True, exist_ok=True)
    classifier.save(folder)
    classifier.config.save(folder)
