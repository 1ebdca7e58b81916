"""The sizes and settings that a model folder carries."""

import json
from dataclasses import asdict, dataclass, field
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


def model_folder(given: Path) -> Path:
    return DEFAULT_MODEL if str(given) == "default" and not given.exists() else given.expanduser().resolve()


def damaged(folder: Path, error: Exception) -> ModelError:
    return ModelError(f"The model in {folder} is incomplete or damaged ({error}). Copy or train it again.")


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
    window: int = 192
    """Sentences are packed into windows of this many word pieces; a longer sentence has a window to itself."""
    threshold: float = 0.65
    """The confidence from which a statement counts, in slots that have no threshold of their own."""
    calibration_record: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(**self.calibration_record)

    @cached_property
    def slots(self) -> Slots:
        return Slots({"threshold": self.threshold} | record for record in self.slot_records)

    def save(self, folder: Path) -> None:
        record = {"format": FORMAT, "architecture": "default"} | asdict(self)
        (folder / CONFIG_FILE).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "ModelConfig":
        remedy = "Give a folder that `dist-kbp train` wrote."
        try:
            record = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
            if (found := (record.pop("architecture"), record.pop("format"))) != ("default", FORMAT):
                raise ModelError(
                    f"The model in {folder} is {found[0]!r}, format {found[1]}. Upgrade dist-kbp to use it."
                )
            return cls(**record)
        except OSError as error:
            raise ModelError(f"{folder} is not a model: cannot read its {CONFIG_FILE}. {remedy}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{folder / CONFIG_FILE} does not describe a dist-kbp model. {remedy}") from error
