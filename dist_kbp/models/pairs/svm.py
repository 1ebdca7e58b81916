"""One linear support vector machine for each slot, after Intxaurrondo et al. (2010)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit

from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.svm_features import features_of, matrix_of
from dist_kbp.models.pieces import Floats
from dist_kbp.schema.names import Form, form_of

_TABLES, _WEIGHTS = "svm.json", "svm.safetensors"
_PAPERS_REACH, _REACH = 30, 60
Types = tuple[str | None, str | None]


@dataclass
class Svm:
    config: PairConfig
    vocabulary: dict[str, int]
    machines: list[int]
    """For each label, its column of the weights. A place's city, state and country share one."""
    types: list[list[Types]]
    """For each label, the subjects and fillers that it takes."""
    weights: Floats
    biases: Floats
    """With each machine's threshold taken off, so that a probability of 0.5 is at it."""

    def predict(self, instances: Sequence[Instance]) -> Floats:
        """The sigmoid of the margin, which is no calibrated probability."""
        features = self.config.settings["features"]
        given = instances if self.config.typed else [instance.untyped() for instance in instances]
        if "pos" not in self.config.columns:  # No conjunction with tags would match.
            given = [
                replace(own, sentence=replace(own.sentence, pos=None)) if own.sentence.pos else own for own in given
            ]
        kinds = [(instance.subject_type, instance.filler_type) for instance in given]
        takes = {own: np.array([own in types for types in self.types]) for own in set(kinds)}
        rows = [
            row
            for row, (own, instance) in enumerate(zip(kinds, given, strict=True))
            if takes[own].any() and self._is_candidate(instance)
        ]
        probabilities = np.zeros((len(given), len(self.machines)), np.float32)
        if rows:
            margins = (
                matrix_of(features_of((given[row] for row in rows), features), self.vocabulary) @ self.weights
                + self.biases
            )
            probabilities[rows] = expit(margins[:, self.machines]) * [takes[kinds[row]] for row in rows]
        return probabilities

    def _is_candidate(self, instance: Instance) -> bool:
        """The paper looks only within 30 words of a subject's name, and so follows no pronoun (section 3.2)."""
        start, end = instance.between
        if not self.config.settings["paper"]:
            return end - start <= _REACH
        return (
            end - start <= _PAPERS_REACH
            and form_of(" ".join(instance.sentence.words[slice(*instance.subject)])) == Form.NAME
        )

    def save(self, folder: Path) -> None:
        tables = {"features": list(self.vocabulary), "machines": self.machines, "types": self.types}
        (folder / _TABLES).write_text(json.dumps(tables), encoding="utf-8")
        save_file({"weights": np.ascontiguousarray(self.weights), "biases": self.biases}, folder / _WEIGHTS)

    @classmethod
    def load(cls, folder: Path, config: PairConfig) -> Self:
        tables, tensors = json.loads((folder / _TABLES).read_bytes()), load_file(folder / _WEIGHTS)
        vocabulary = {feature: at for at, feature in enumerate(tables["features"])}
        types = [[(subject, filler) for subject, filler in own] for own in tables["types"]]
        return cls(config, vocabulary, tables["machines"], types, tensors["weights"], tensors["biases"])
