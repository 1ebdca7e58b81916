"""The sentences that the model has read while a slot is learned, with the network's states."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dist_kbp.annotate.sentences import Span
from dist_kbp.extract.referents import resolve
from dist_kbp.models.learned.heads import Head, Heads
from dist_kbp.models.learned.reading import Reading
from dist_kbp.models.mentions import KINDS
from dist_kbp.models.pieces import Ints
from dist_kbp.models.predictor import Passage, Prediction, Predictor

_LEANING = 0.25


class Line(NamedTuple):
    text: str
    parties: dict[int, tuple[int, ...]]
    """For each mention of a person or an organisation, all the mentions that mean the same."""


class Notebook:
    """Pieces, mentions and sentences are numbered through, and keep their numbers as more are read."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._readings: list[Reading] = []
        self.lines: dict[int, Line] = {}

    @property
    def reading(self) -> Reading:
        return self._readings[0]

    def read(self, texts: Sequence[str]) -> list[int | None]:
        """Each text's sentence; None if it mentions nothing, or is too long to be one."""
        known = len(self.reading.owners) if self._readings else 0
        predictions = self._predict(texts, self._readings.append)
        self._readings[:] = [reading := Reading.joined(self._readings)]
        firsts = {id(owner): at for at, (owner, index) in enumerate(reading.owners[known:], known) if index == 0}
        sentences: list[int | None] = []
        for text, prediction in zip(texts, predictions, strict=True):
            if (first := firsts.get(id(prediction))) is None or len(prediction.sentences) > 1:
                sentences.append(None)
                continue
            referents = resolve(text, prediction)
            parties = {first + index: tuple(first + m for m in own.certainty) for index, own in referents.items()}
            sentences.append(sentence := int(reading.sentence[reading.first[first]]))
            self.lines[sentence] = Line(text, parties)
        return sentences

    def found_in(self, texts: Sequence[str], head: Head) -> list[bool]:
        """Whether the head leans to a statement in each text, which is not kept."""
        return [any(chance > _LEANING for *_, chance in own.learned) for own in self._predict(texts, Heads([head]))]

    def _predict(self, texts: Sequence[str], watcher: Callable[[Reading], None]) -> list[Prediction]:
        self._predictor.watchers = [watcher]
        return self._predictor([Passage(text, [(0, len(text))]) for text in texts])

    def type_at(self, span: Span) -> str | None:
        """The type of the mention that the span is, or is the end of."""
        reading = self.reading
        at = np.searchsorted(reading.first, span[1], side="right") - 1
        return KINDS[reading.kinds[at]] if reading.last[at] == span[1] and reading.first[at] <= span[0] else None

    def characters(self, first: int, last: int) -> Span:
        return int(self.reading.characters[first, 0]), int(self.reading.characters[last, 1])

    def words(self, first: int, last: int) -> str:
        return self.lines[self.reading.sentence[first]].text[slice(*self.characters(first, last))]

    def mention(self, index: int) -> Span:
        prediction, own = self.reading.owners[index]
        return prediction.mentions[own].start, prediction.mentions[own].end

    def pieces(self, sentence: int, span: Span) -> Span:
        """The first and the last piece of a span of characters."""
        low, high = self.reading.bounds[sentence : sentence + 2].tolist()
        starts, ends = self.reading.characters[low:high].T
        first = min(int(np.searchsorted(ends, span[0], side="right")), high - low - 1)
        return low + first, low + max(int(np.searchsorted(starts, span[1])) - 1, first)

    def overlapping(self, sentence: int, span: Span) -> Ints:
        """The mentions that share a character with the span."""
        low, high = np.searchsorted(self.reading.first, self.reading.bounds[sentence : sentence + 2]).tolist()
        found = (at for at in range(low, high) if max(self.mention(at)[0], span[0]) < min(self.mention(at)[1], span[1]))
        return np.fromiter(found, np.int64)
