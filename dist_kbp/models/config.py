"""The sizes and settings that a model folder carries."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dist_kbp.errors import ModelError
from dist_kbp.models.calibration import Calibration
from dist_kbp.schema.slots import Slots

FORMAT = 1
DEFAULT_MODEL = Path(__file__).parent / "default"
CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE = "config.json", "tokenizer.json", "weights.safetensors"
GRAPH_FILE = "{}.onnx"
LEARNED_FORMAT = 1
LEARNED_FILE, LEARNED_WEIGHTS_FILE = "learned.json", "learned-{}.safetensors"


def model_folder(given: Path) -> Path:
    return DEFAULT_MODEL if str(given) == "default" and not given.exists() else given.expanduser().resolve()


def damaged(folder: Path, error: Exception) -> ModelError:
    return ModelError(f"The model in {folder} is incomplete or damaged ({error}). Copy or train it again.")


def _learned_records(folder: Path) -> list[dict[str, Any]]:
    if not (folder / LEARNED_FILE).exists():
        return []
    try:
        stored = json.loads((folder / LEARNED_FILE).read_text(encoding="utf-8"))
        if stored["format"] != LEARNED_FORMAT:
            raise ModelError(f"The learned slots in {folder} have format {stored['format']}. Upgrade dist-kbp.")
        Slots(record["slot"] for record in stored["slots"])
        return list(stored["slots"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(folder, error) from error


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    encoder: str
    vocabulary: int
    width: int
    layers: int
    heads: int
    feedforward: int
    norm_epsilon: float
    opening_piece: int
    closing_piece: int
    mask_piece: int
    slot_records: list[dict[str, Any]]
    layer_sizes: list[list[int]] = field(default_factory=list)
    """The attention heads and the feedforward units that pruning has left in each layer. Empty if it has all."""
    screened: bool = False
    """Whether the network has a cheap stage that spares most pairs the relation head."""
    window: int = 112
    """Sentences are packed into windows of this many word pieces; a longer sentence has a window to itself."""
    threshold: float = 0.6
    """The confidence from which a statement counts, in slots that have no threshold of their own."""
    calibration_record: dict[str, Any] = field(default_factory=dict)
    learned_records: list[dict[str, Any]] = field(default_factory=list)
    """The slots that `learn` added. They fit only these weights, so they have their own file, which `save` leaves."""

    @cached_property
    def calibration(self) -> Calibration:
        learned = [record["slot"]["name"] for record in self.learned_records]
        return replace(Calibration(**self.calibration_record), exempt=learned)

    @cached_property
    def slots(self) -> Slots:
        own = ({"threshold": self.threshold} | record for record in self.slot_records)
        return Slots(own, [record["slot"] for record in self.learned_records])

    def save(self, folder: Path) -> None:
        record = {"format": FORMAT, "architecture": "default"} | asdict(self)
        del record["learned_records"]
        (folder / CONFIG_FILE).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "ModelConfig":
        remedy = "Give a folder that `dist-kbp train` wrote."
        try:
            record = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
            if (found := record.pop("architecture")) != "default":
                raise ModelError(f"{folder} is a pair classifier, {found!r}. Give a model of the default architecture.")
            if (found := record.pop("format")) != FORMAT:
                raise ModelError(f"The model in {folder} has the format {found}. Upgrade dist-kbp to use it.")
            return cls(**record, learned_records=_learned_records(folder))
        except OSError as error:
            raise ModelError(f"{folder} is not a model: cannot read its {CONFIG_FILE}. {remedy}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{folder / CONFIG_FILE} does not describe a dist-kbp model. {remedy}") from error
