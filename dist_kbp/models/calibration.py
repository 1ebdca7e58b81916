"""From a statement's cues to the chance that it is right."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_SUREST = 0.9995


def logit(probability: float) -> float:
    bounded = min(probability, _SUREST)
    return math.log(bounded / (1 - bounded))


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A logistic regression, which `calibrate` fits. By default it gives the product of the model's probabilities."""

    weights: dict[str, float] = field(default_factory=lambda: {"product": 1})
    """By cue, and by relation: an offset, which in effect gives it a threshold of its own."""
    exempt: Sequence[str] = ()
    """Relations that were learned later, to which these weights do not apply."""

    def __call__(self, cues: Mapping[str, float]) -> float:
        weights = self.weights if cues.keys().isdisjoint(self.exempt) else {"product": 1.0}
        return 1 / (1 + math.exp(-sum(weights.get(name, 0) * value for name, value in cues.items())))
