"""What every pair classifier's folder says of it. Reading this loads no weights and no torch."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dist_kbp.errors import InputError, ModelError
from dist_kbp.models.config import CONFIG_FILE
from dist_kbp.models.pieces import Floats
from dist_kbp.schema.slots import Slots
from dist_kbp.storage import Folder

FORMAT = 1
THRESHOLD = 0.5
NO_RELATION = "no_relation"
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class PairConfig:
    architecture: str
    labels: list[str]
    """The columns of its probabilities. `no_relation` is not one."""
    exclusive: bool
    """A pair has at most one label, so `no_relation` has the probability that the labels leave."""
    typed: bool
    """Whether the mentions that it learned from had types."""
    columns: list[str] = field(default_factory=list)
    """The columns of a `Sentence` that it learned from, and is better for."""
    needs_parse: bool = False
    """Whether it cannot run at all without `heads`."""
    settings: dict[str, Any] = field(default_factory=dict)
    slot_records: list[dict[str, Any]] = field(default_factory=list)
    """Empty if no label is a slot."""
    training: dict[str, Any] = field(default_factory=dict)
    """How it was trained, for the record."""

    @cached_property
    def slots(self) -> Slots:
        return Slots({"threshold": THRESHOLD} | record for record in self.slot_records)

    @cached_property
    def outputs(self) -> dict[str, str]:
        """For each label that is a slot or a family of slots, what `Slots.for_types` takes."""
        known = {output: output for output in self.slots.outputs} | {slot.name: slot.output for slot in self.slots}
        return {label: known[label] for label in self.labels if label in known}

    def decide(self, probabilities: Floats) -> NDArray[np.bool_]:
        """[instances, labels]: the labels that the model asserts."""
        if not self.exclusive:
            return probabilities >= THRESHOLD
        is_best = np.arange(len(self.labels)) == probabilities.argmax(1)[:, None]
        asserted: NDArray[np.bool_] = is_best & (probabilities > 1 - probabilities.sum(1, keepdims=True))
        return asserted

    def save(self, folder: Path) -> None:
        Folder(folder).write_json(CONFIG_FILE, {"format": FORMAT} | asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "PairConfig":
        record = _record(folder)
        if (found := record.pop("format", None)) != FORMAT:
            raise ModelError(f"The model in {folder} has the format {found}. Upgrade dist-kbp to use it.")
        try:
            return cls(**record)
        except TypeError as error:
            raise _not_a_model(folder) from error


def _not_a_model(folder: Path) -> ModelError:
    remedy = "Give a folder that `dist-kbp train` wrote."
    return ModelError(f"{folder} is not a model: its {CONFIG_FILE} is missing or does not describe one. {remedy}")


def _record(folder: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads((folder / CONFIG_FILE).read_bytes())
        return record | {"architecture": str(record["architecture"])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _not_a_model(folder) from error


def architecture_of(folder: Path) -> str:
    """Of any model's folder. All but "default" are pair classifiers."""
    return str(_record(folder)["architecture"])


def with_settings(defaults: T, given: Mapping[str, Any]) -> T:
    """A dataclass with some fields changed. A value has the type of its default."""
    values = {own.name: getattr(defaults, own.name) for own in fields(defaults)}  # type: ignore[arg-type]
    for name, value in given.items():
        if name not in values:
            known = ", ".join(f"{key}={json.dumps(default)}" for key, default in values.items()) or "none"
            raise InputError(f"This architecture has no setting {name!r}. Its settings are: {known}.")
        kind = type(values[name])
        if values[name] is not None and type(value) not in (kind, int if kind is float else kind):
            raise InputError(f"The setting {name} takes a value like {json.dumps(values[name])}, not {value!r}.")
    return type(defaults)(**(values | dict(given)))
