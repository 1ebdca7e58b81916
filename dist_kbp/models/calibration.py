"""From the product of a statement's probabilities to the chance that it is right."""

import math
import re
from dataclasses import dataclass, field

from dist_kbp.schema import definitions

_HEDGE = re.compile(rf"(?i)\b(?:{'|'.join(definitions('words')['hedges'])})\b|n['’]t\b")
_HEDGE_REACH, _SUREST = 60, 0.9995


def logit(probability: float) -> float:
    return math.log(min(probability, _SUREST) / (1 - min(probability, _SUREST)))


def is_hedged(sentence: str, start: int, end: int) -> bool:
    """Whether a word that denies, plans or supposes stands in this part of the sentence, or shortly before it."""
    return any(hedge[0] != "May" for hedge in _HEDGE.finditer(sentence, max(start - _HEDGE_REACH, 0), end))


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A logistic regression, which `calibrate` fits. The default changes nothing."""

    slope: float = 1
    intercept: float = 0
    hedged: float = 0
    outputs: dict[str, float] = field(default_factory=dict)
    """An offset for each relation, which in effect gives it a threshold of its own."""

    def __call__(self, probability: float, output: str, hedged: bool) -> float:
        score = self.slope * logit(probability) + self.intercept + self.hedged * hedged + self.outputs.get(output, 0)
        return 1 / (1 + math.exp(-score))
