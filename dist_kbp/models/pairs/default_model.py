"""The default architecture as a classifier of pairs: its relation head, run on given mentions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from dist_kbp.models.mentions import TYPE_INDEX, Mention
from dist_kbp.models.pairs.config import PairConfig
from dist_kbp.models.pairs.instances import Instance, overlap, passage_of
from dist_kbp.models.pieces import Floats
from dist_kbp.models.predictor import Passage, Predictor


class DefaultModel:
    def __init__(self, config: PairConfig, predictor: Predictor) -> None:
        self.config, self._predictor = config, predictor

    @classmethod
    def load(cls, folder: Path, config: PairConfig) -> Self:
        return cls(config, Predictor.load(folder))

    def predict(self, instances: Sequence[Instance]) -> Floats:
        placed = [passage_of(instance) for instance in instances]
        passages = {id(passage): passage for passage, _, _ in placed}
        given = {key: {(m.start, m.end): m for m in passage.mentions or ()} for key, passage in passages.items()}
        for passage, *mentions in placed:
            given[id(passage)] |= {(mention.start, mention.end): mention for mention in mentions}
        typed = self._typed([own._replace(mentions=list(given[key].values())) for key, own in passages.items()])

        slots, columns = self.config.slots, {label: column for column, label in enumerate(self.config.labels)}
        rows: dict[tuple[int, ...], list[int]] = {}
        for row, (passage, subject, filler) in enumerate(placed):
            rows.setdefault((id(passage), subject.start, subject.end, filler.start, filler.end), []).append(row)
        probabilities = np.zeros((len(instances), len(columns)), np.float32)
        for key, prediction in zip(passages, self._predictor(typed), strict=True):
            prediction.admit_learned()
            for relation in prediction.relations:
                subject, filler = prediction.mentions[relation.subject], prediction.mentions[relation.filler]
                own = rows.get((key, subject.start, subject.end, filler.start, filler.end))
                if own and (slot := slots.for_types(relation.output, subject.type, filler.type)):
                    probabilities[own, columns[slot.name]] = relation.probability
        return probabilities

    def _typed(self, passages: list[Passage]) -> list[Passage]:
        """A mention with none of our types takes that of the tagger's mention at its place, or else is left out."""
        doubtful = [own for own in passages if any(m.type not in TYPE_INDEX for m in own.mentions or ())]
        predictions = self._predictor([own._replace(mentions=None) for own in doubtful])
        tagged = {id(own): prediction.mentions for own, prediction in zip(doubtful, predictions, strict=True)}

        def known(mention: Mention, found: list[Mention]) -> list[Mention]:
            if mention.type in TYPE_INDEX:
                return [mention]
            return [replace(mention, type=m.type) for m in found if overlap(m, mention)][-1:]

        return [
            own._replace(mentions=[m for given in own.mentions or () for m in known(given, tagged.get(id(own), []))])
            for own in passages
        ]
