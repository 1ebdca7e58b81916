"""Several classifiers as one, optionally joined with patterns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.registry import Classifier, load_classifier
from dist_kbp.models.pieces import Floats

MEMBER_FOLDER, PATTERNS_FOLDER = "member-{}", "patterns"


class Ensemble:
    def __init__(self, config: PairConfig, members: Sequence[Classifier], patterns: Classifier | None) -> None:
        self.config, self._members, self._patterns = config, members, patterns
        self._votes = config.settings["method"] == "vote" and len(members) > 1

    @classmethod
    def load(cls, folder: Path, config: PairConfig) -> Self:
        members = [load_classifier(folder / MEMBER_FOLDER.format(n + 1)) for n in range(config.settings["members"])]
        return cls(config, members, load_classifier(folder / PATTERNS_FOLDER) if config.settings["patterns"] else None)

    def predict(self, instances: Sequence[Instance]) -> Floats:
        means, votes = np.zeros((2, len(instances), len(self.config.labels)), np.float32)
        for member in self._members:
            own, columns = member.predict(instances), self._columns(member)
            means[:, columns] += own / len(self._members)
            votes[:, columns] += member.config.decide(own)
        # The mean counts as less than one vote, so it only breaks ties.
        probabilities: Floats = (votes + means) / (len(self._members) + 1) if self._votes else means
        if self._patterns:
            matched = np.zeros_like(probabilities)
            matched[:, self._columns(self._patterns)] = self._patterns.predict(instances)
            if self.config.exclusive:  # A pattern speaks where the members are silent, and never overrules them.
                asserted = self.config.decide(probabilities)
                best = np.arange(matched.shape[1]) == matched.argmax(1)[:, None]
                is_surer = (asserted & best & (matched > probabilities)).any(1)  # Of the label that they gave.
                is_open = is_surer | (~asserted.any(1) & matched.any(1))
                probabilities[is_open] = (matched * best)[is_open]
            else:
                probabilities = np.maximum(probabilities, matched)
        return probabilities

    def _columns(self, member: Classifier) -> list[int]:
        return [self.config.labels.index(label) for label in member.config.labels]
