"""What a pair classifier's trainer is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dist_kbp.errors import InputError
from dist_kbp.evaluation.labelled import Labelled
from dist_kbp.models.pairs.config import PairConfig

RECIPES = ("fast", "paper")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user may choose. None leaves the choice to the architecture and the recipe."""

    recipe: str = RECIPES[0]
    seed: int = 0
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    patience: int | None = None
    vectors: str | None = None
    encoder: str | None = None
    sample: int | None = None
    """Learn from at most this many pairs."""
    negatives: float = 1.0
    """The share of the negative pairs to learn from."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The architecture's own, for `with_settings`."""

    def __post_init__(self) -> None:
        if self.recipe not in RECIPES:
            raise InputError(f"There is no recipe {self.recipe!r}. The recipes are {', '.join(RECIPES)}.")
        for name in ("epochs", "learning_rate", "batch_size", "patience", "sample"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e12:
                raise InputError(f"--{name.replace('_', '-')} must be above 0.")
        if not 0 <= self.negatives <= 1 or not 0 <= self.seed < 1 << 32:
            raise InputError("Give a share of negatives from 0 to 1, and a seed from 0 to 4294967295.")


@dataclass(frozen=True, kw_only=True)
class Lesson:
    config: PairConfig
    """As the data dictate. The trainer adds `settings` and `training`."""
    train: list[Labelled]
    dev: list[Labelled]
    """For stopping and tuning, and never empty: a part of the training file, or all of a tiny one, if none is given."""
    options: Options
    progress: Path
    """A file in which the trainer may keep its state. It is there again after a kill, and is removed at the end."""
