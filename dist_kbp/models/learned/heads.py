"""A learned slot's two linear scorers, and how they are run and stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from dist_kbp.models.config import LEARNED_WEIGHTS_FILE, ModelConfig, damaged
from dist_kbp.models.learned.features import Couples, Features, Marks, couple_features, find_couples, span_features
from dist_kbp.models.learned.phrases import Phrases
from dist_kbp.models.learned.reading import Reading
from dist_kbp.models.mentions import TYPE_INDEX, Mention
from dist_kbp.models.pieces import Floats, Ints
from dist_kbp.schema.slots import PHRASE, Slot

GATE = -3.0
"""The logit from which a phrase is paired with subjects."""
_DOUBT = 0.3
"""The share of a phrase's logit, where that is negative, that counts against its couples."""
_FLOOR = 0.05


class Scorer(NamedTuple):
    """Logistic regression on pooled vectors. Being linear, it weighs each piece first and pools the results."""

    states: Floats
    """[width, views]"""
    words: Floats
    """[vocabulary, views]: the weights on word embeddings, multiplied out."""
    categories: Floats
    numbers: Floats

    def __call__(self, reading: Reading, features: Features) -> Floats:
        sums = np.zeros((len(reading.ids) + 1, self.states.shape[1]))
        np.cumsum(reading.vectors @ self.states + self.words[reading.ids], axis=0, dtype=np.float64, out=sums[1:])
        view = np.arange(sums.shape[1])
        pooled = (sums[features.views[..., 1], view] - sums[features.views[..., 0], view]) * features.scales
        others = self.categories[features.categories].sum(1) + features.numbers @ self.numbers
        return np.asarray(pooled.sum(1) + others, np.float32)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def best_apart(spans: Ints, scores: Floats) -> Ints:
    """The rows, in order, of spans that overlap no better one that is kept."""
    kept, taken = [], set[int]()
    for row in np.argsort(-scores, kind="stable").tolist():
        if taken.isdisjoint(pieces := range(spans[row, 0], spans[row, 1] + 1)):
            kept.append(row)
            taken.update(pieces)
    return np.sort(np.array(kept, dtype=np.int64))


@dataclass(frozen=True, kw_only=True)
class Head:
    slot: Slot
    guises: dict[str, list[int]]
    """The types as which the relation head is shown a filler, each with the outputs that it allows."""
    listed: list[list[int]]
    """The pieces of each entry of a closed list of fillers, if there is one."""
    classes: NDArray[np.int8]
    marks: Floats
    """[vocabulary, scores]"""
    filler: Scorer | None = None
    """None if the fillers are the tagger's mentions or a closed list."""
    couple: Scorer | None = None

    @property
    def is_open(self) -> bool:
        return PHRASE in self.slot.fillers and not self.listed

    def spans(self, reading: Reading, phrases: Phrases) -> Ints:
        """All that could be fillers."""
        if self.is_open:
            return phrases.spans
        if self.listed:
            spans = phrases.listed(self.listed)
            return spans[best_apart(spans, (spans[:, 1] - spans[:, 0]).astype(np.float32))]
        typed = np.isin(reading.kinds, [TYPE_INDEX[name] for name in self.slot.fillers])
        return np.stack([reading.first, reading.last], axis=1)[typed]

    def fillers(self, reading: Reading, phrases: Phrases, marks: Marks, gate: float = GATE) -> tuple[Ints, Floats]:
        """The likely fillers, which do not overlap, and their logits."""
        spans = self.spans(reading, phrases)
        spans = spans[np.unique(find_couples(reading, self.slot.subject, spans).span)]
        if self.filler is None:
            return spans, np.zeros(len(spans), np.float32)
        logits = self.filler(reading, span_features(reading, phrases, marks, spans))
        rows = np.flatnonzero(logits > gate)
        rows = rows[best_apart(spans[rows], logits[rows])]
        return spans[rows], logits[rows]

    def find(self, reading: Reading, phrases: Phrases, gate: float = GATE) -> tuple[Ints, Couples, Floats]:
        """The likely fillers, their couples, and the logit of each couple."""
        marks = Marks(self.marks[reading.ids])
        spans, logits = self.fillers(reading, phrases, marks, gate)
        couples = find_couples(reading, self.slot.subject, spans)
        if self.couple is None or not len(couples.span):
            return spans, couples, logits[couples.span]
        features = couple_features(reading, phrases, marks, spans, couples, self.guises)
        doubt = np.minimum(logits[couples.span] * np.float32(_DOUBT), 0)
        return spans, couples, self.couple(reading, features) + doubt

    def save(self, path: Path) -> dict[str, Any]:
        """Write the weights, and give the record that describes them."""
        tensors: dict[str, NDArray[Any]] = {"classes": self.classes, "marks": self.marks.astype(np.float16)}
        for role, scorer in (("filler", self.filler), ("couple", self.couple)):
            tensors |= {f"{role}.{k}": v.astype(np.float16, "C") for k, v in scorer._asdict().items()} if scorer else {}
        path.write_bytes(save(tensors))
        return {"guises": self.guises, "listed": self.listed}


class Heads:
    """Adds to each prediction what the learned slots find in a reading."""

    def __init__(self, heads: Sequence[Head]) -> None:
        self._heads = heads

    @classmethod
    def load(cls, folder: Path, config: ModelConfig) -> "Heads":
        heads = []
        try:
            for number, record in enumerate(config.learned_records):
                stored = load_file(folder / LEARNED_WEIGHTS_FILE.format(number))
                scorers: dict[str, Any] = {
                    role: Scorer(*(stored[f"{role}.{name}"].astype(np.float32) for name in Scorer._fields))
                    for role in ("filler", "couple")
                    if f"{role}.words" in stored
                }
                slot, marks = config.slots[record["slot"]["name"]], stored["marks"].astype(np.float32)
                heads.append(Head(slot=slot, classes=stored["classes"], marks=marks, **scorers, **record["head"]))
        except (OSError, SafetensorError, KeyError, TypeError) as error:
            raise damaged(folder, error) from error
        return cls(heads)

    def __call__(self, reading: Reading) -> None:
        known: dict[bytes, Phrases] = {}
        for head in self._heads:
            if (key := head.classes.tobytes()) not in known:
                known[key] = Phrases(reading, head.classes)
            spans, couples, logits = head.find(reading, known[key])
            probabilities, mentions = sigmoid(logits), known[key].mention_at(spans)
            for row in np.flatnonzero(probabilities >= _FLOOR).tolist():
                (prediction, subject), span = reading.owners[couples.subject[row]], couples.span[row]
                index = reading.owners[mentions[span]][1]
                filler: int | Mention = index
                if mentions[span] < 0 or prediction.mentions[index].type not in head.slot.fillers:
                    start, end = reading.characters[spans[span], [0, 1]].tolist()
                    filler = Mention(start, end, PHRASE)
                prediction.learned.append((subject, filler, head.slot.name, float(probabilities[row])))
