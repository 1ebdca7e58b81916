"""The labels gathered for a slot, and the head that is fitted to them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dist_kbp.annotate.sentences import Span
from dist_kbp.models.learned.features import Couples, Marks, couple_features, find_couples, span_features
from dist_kbp.models.learned.heads import Head
from dist_kbp.models.learned.phrases import Phrases
from dist_kbp.models.pieces import Floats, Ints
from dist_kbp.supervision.learning.fitting import Fitter
from dist_kbp.supervision.learning.notebook import Notebook

_UNLABELLED_SPANS, _UNLABELLED_WEIGHT, _FILLER_WEIGHT = 5000, 0.3, 2.0


class Label(NamedTuple):
    target: float
    weight: float


UNKNOWN = Label(0, 0)


class Student:
    """Spans are (first piece, last piece) in the notebook."""

    def __init__(self, head: Head, notebook: Notebook, embeddings: Floats, seed: int) -> None:
        self.head, self._notebook, self._random = head, notebook, np.random.default_rng(seed)
        self.fillers: dict[Span, Label] = {}
        """Whether a span is anyone's filler. One that is `UNKNOWN` is not even presumed to be none."""
        self.couples: dict[tuple[int, Span], Label] = {}
        """Whether the sentence states the slot of this subject's mention, with this span."""
        self._fitter = Fitter(notebook.reading, embeddings)
        self.catch_up()

    def catch_up(self) -> None:
        """Take in the sentences that have been read since."""
        reading = self._notebook.reading
        self._fitter.see(reading)
        self._phrases, self._marks = Phrases(reading, self.head.classes), Marks(self.head.marks[reading.ids])
        self.spans = self.head.spans(reading, self._phrases)

    def find(self, gate: float) -> tuple[Ints, Couples, Floats]:
        return self.head.find(self._notebook.reading, self._phrases, gate)

    def filler_logits(self, spans: Ints) -> Floats:
        if self.head.filler is None:
            return np.zeros(len(spans), np.float32)
        reading = self._notebook.reading
        return self.head.filler(reading, span_features(reading, self._phrases, self._marks, spans))

    def fit_fillers(self) -> None:
        """Few spans are fillers, so a sample of the unlabelled ones serves as negatives, but for the likely ones."""
        if not self.head.is_open:
            return
        reading, size = self._notebook.reading, len(self._notebook.reading.ids)
        labelled, (targets, weights) = np.array(list(self.fillers)), np.array(list(self.fillers.values()), np.float32).T
        others = self.spans[~np.isin(self.spans @ [size, 1], labelled @ [size, 1])]

        def touch(spans: Ints) -> Ints:
            edges = np.bincount(spans[:, 0], minlength=size + 1) - np.bincount(spans[:, 1] + 1, minlength=size + 1)
            covered = np.append(0, np.cumsum(np.cumsum(edges) > 0))
            return np.flatnonzero(covered[others[:, 1] + 1] > covered[others[:, 0]])

        chances = np.ones(len(others))
        chances[self.filler_logits(others) > 0] = 0
        chances[touch(labelled[weights == 0])] = 0
        chances[touch(labelled[(targets > 0.5) & (weights > 0)])] = 5  # These teach where a filler ends.
        drawn = np.argsort(-chances / self._random.exponential(size=len(others)))
        others = others[drawn[: min(_UNLABELLED_SPANS, np.count_nonzero(chances))]]
        features = span_features(reading, self._phrases, self._marks, np.concatenate([labelled, others]))
        weights = np.append(weights * _FILLER_WEIGHT, np.full(len(others), _UNLABELLED_WEIGHT, np.float32))
        targets = np.append(targets, np.zeros(len(others), np.float32))
        self.head = replace(self.head, filler=self._fitter(features, targets, weights))

    def fit_couples(self, bias: float = 0) -> None:
        reading, spans = self._notebook.reading, np.array(sorted({span for _, span in self.couples}))
        couples = find_couples(reading, self.head.slot.subject, spans)
        features = couple_features(reading, self._phrases, self._marks, spans, couples, self.head.guises)
        keys = zip(couples.subject.tolist(), *spans[couples.span].T.tolist(), strict=True)
        labels = [self.couples.get((subject, (first, last)), UNKNOWN) for subject, first, last in keys]
        targets, weights = np.array(labels, np.float32).T
        rows = np.flatnonzero(weights)
        self.head = replace(self.head, couple=self._fitter(features[rows], targets[rows], weights[rows], bias))
