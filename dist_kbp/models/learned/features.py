"""What the two scorers of a learned slot see: a span as a filler, and a subject with a filler.

Stored weights depend on all of this, so a change needs a new `LEARNED_FORMAT`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dist_kbp.models.candidates import FARTHEST_PAIR, PAIR_FEATURES, Pairs, pair_features, stack
from dist_kbp.models.learned.phrases import FORMS, Phrases
from dist_kbp.models.learned.reading import Reading
from dist_kbp.models.mentions import KINDS, TYPE_INDEX
from dist_kbp.models.pieces import LONGEST_WINDOW, Floats, Ints
from dist_kbp.schema.slots import TYPES

_POOLING = -0.7  # A view's sum is scaled by this power of its length: a mean would drown one telling word.
_RANKS = 4


@dataclass(frozen=True)
class Features:
    views: Ints
    """[rows, views, 2]: half-open ranges of pieces, whose vectors are pooled."""
    categories: Ints
    """[rows, columns]: rows of one table of weights, which has `category_count`."""
    category_count: int
    numbers: Floats

    @property
    def scales(self) -> Floats:
        scales: Floats = np.maximum(self.views[..., 1] - self.views[..., 0], 1).astype(np.float32) ** _POOLING
        return scales

    def __getitem__(self, rows: Ints) -> "Features":
        return replace(self, views=self.views[rows], categories=self.categories[rows], numbers=self.numbers[rows])


class Marks:
    """Scores of each piece, such as its likeness to the slot's cue words, and their maxima over any range."""

    def __init__(self, scores: Floats) -> None:
        levels = [scores]
        for step in (1 << level for level in range(LONGEST_WINDOW.bit_length() - 2)):
            levels.append(np.concatenate([np.maximum(levels[-1][:-step], levels[-1][step:]), levels[-1][-step:]]))
        self._levels = np.stack(levels)

    def within(self, ranges: Ints) -> Floats:
        """[rows, ranges, 2] to [rows, ranges * scores]; 0 for an empty range."""
        low, high = ranges[..., 0], ranges[..., 1]
        level = np.log2(np.maximum(high - low, 1)).astype(np.int64)
        ends = self._levels[level, np.where(high > low, low, 0)], self._levels[level, high - (1 << level)]
        most: Floats = np.maximum(*ends) * (high > low)[..., None]
        return most.reshape(len(ranges), ranges.shape[1] * self._levels.shape[2])


def _ranges(reading: Reading, pieces: Ints, ranges: Sequence[tuple[Ints, Ints]]) -> Ints:
    """The ranges as an array, each cut to the sentence of its row's piece."""
    sentence = reading.sentence[pieces]
    table: Ints = np.clip(ranges, reading.bounds[sentence], reading.bounds[sentence + 1]).transpose(2, 0, 1)
    table[..., 1] = table.max(-1)
    return table


def span_features(reading: Reading, phrases: Phrases, marks: Marks, spans: Ints) -> Features:
    low, high, far = spans[:, 0], spans[:, 1] + 1, LONGEST_WINDOW
    inside = [(low, high), (low, low + 1), (high - 1, high)]
    views = _ranges(reading, low, [*inside, (low - 1, low), (high, high + 1), (low - 4, low), (high, high + 4)])
    sentence = _ranges(reading, low, [(low - far, high + far)])
    numbers = marks.within(np.concatenate([views[:, [0, 1, 2, 5, 6]], sentence], axis=1))
    return Features(views, stack(phrases.forms(spans), FORMS), sum(FORMS), numbers)


class Couples(NamedTuple):
    """Rows of (a mention as the subject, a span as the filler), grouped by span."""

    subject: Ints
    span: Ints


def find_couples(reading: Reading, subject_type: str, spans: Ints) -> Couples:
    """Each span with each mention of the type in its sentence, but for those that it overlaps."""
    able = np.flatnonzero(np.array(KINDS)[reading.kinds] == subject_type)
    starts, sentence = reading.first[able], reading.sentence[spans[:, 0]]
    near = np.searchsorted(starts, spans[:, 0])
    low = np.maximum(np.searchsorted(starts, reading.bounds[sentence]), near - FARTHEST_PAIR // 4)
    counts = np.minimum(np.searchsorted(starts, reading.bounds[sentence + 1]), near + FARTHEST_PAIR // 4) - low
    span = np.repeat(np.arange(len(spans)), counts)
    subject = able[np.arange(len(span)) - np.repeat(np.cumsum(counts) - counts - low, counts)]
    is_apart = (reading.last[subject] < spans[span, 0]) | (reading.first[subject] > spans[span, 1])
    keep = is_apart | (reading.kinds[subject] >= len(TYPES))
    return Couples(subject[keep], span[keep])


def _lead(scores: Floats, span: Ints) -> Floats:
    """By how much each row trails the best of its span's, in each column."""
    is_first = np.diff(span, prepend=-1) > 0
    lead: Floats = scores - np.maximum.reduceat(scores, np.flatnonzero(is_first))[np.cumsum(is_first) - 1]
    return lead


def _relations(reading: Reading, spans: Ints, couples: Couples, kinds: Ints) -> tuple[Floats, Ints]:
    """The relation head's logits if the spans were mentions of these kinds, and its features of each pair."""
    runtime, (subject, span), count = reading.runtime, couples, len(reading.kinds)
    first, last = np.append(reading.first, spans[:, 0]), np.append(reading.last, spans[:, 1])
    backward = first[subject] > first[count + span]
    end, start = last[np.where(backward, count + span, subject)], first[np.where(backward, subject, count + span)]
    low = np.searchsorted(reading.first, end, side="right")
    high = np.maximum(np.searchsorted(reading.first, start), low)
    seen = np.cumsum(np.append(-1, reading.kinds)[:, None] == np.arange(len(KINDS)), axis=0)
    own = reading.kinds[subject], kinds[span]
    features = pair_features(start - end, high - low + 1, [seen[high, k] - seen[low, k] for k in own], backward, *own)
    sentence = reading.sentence[start]
    pairs = Pairs(subject, count + span, features, reading.bounds[sentence], np.diff(reading.bounds)[sentence])
    fillers = runtime.run("mentions", reading.states, first[count:], last[count:], kinds)[1]
    order, logits = [], []
    for rows, length in pairs.batches(32, runtime.batch_pieces * 4):
        _, _, *rest = pairs.inputs(rows, length, first, last)
        tables = reading.keys, reading.values, reading.subjects, fillers
        logits.append(runtime.fetch(runtime.run("relations", *tables, subject[rows], span[rows], *rest)[0]))
        order.append(rows)
    return np.concatenate(logits)[np.argsort(np.concatenate(order))], features


def couple_features(
    reading: Reading, phrases: Phrases, marks: Marks, spans: Ints, couples: Couples, guises: dict[str, list[int]]
) -> Features:
    """There must be a couple. The relation head knows whom a phrase is about and what is denied, whatever the slot.

    So it is asked about each couple with the filler in each of the `guises`: a type, and the outputs that it allows.
    """
    subject, span = couples
    numbers = []
    for guise, outputs in guises.items():
        logits, features = _relations(reading, spans, couples, np.full(len(spans), TYPE_INDEX[guise]))
        best = logits[:, outputs].max(1, keepdims=True) / 4
        numbers += [logits / 16, best, _lead(best, span)]

    (low, high), far = (spans[span] + [0, 1]).T, LONGEST_WINDOW
    start = reading.first[subject]
    end = np.where(reading.kinds[subject] >= len(TYPES), start, reading.last[subject] + 1)
    backward = start > low
    between = np.minimum(high, end), np.maximum(low, start)
    near = [between, (low - 3, low), (high, high + 3), (start - 3, start), (end, end + 3)]
    shared = _ranges(reading, low, [*near, (low, high), (high - 1, high), (start, end), (low - far, high + far)])
    # Once more for each order, in which the same words mean the opposite: "A bought B", "A, bought by B".
    ordered = [shared[:, : len(near)] * own[:, None, None] for own in (~backward, backward)]
    earlier = _ranges(reading, low, [(low - far, np.minimum(low, start))])
    numbers.append(marks.within(np.concatenate([shared, earlier], axis=1)))

    order = np.lexsort((between[1] - between[0], span))
    rank = np.empty_like(order)
    rank[order] = np.minimum(np.arange(len(span)) - np.searchsorted(span, span), _RANKS - 1)
    is_first = np.diff(span, prepend=-1) > 0
    columns = [2 * rank + backward, 2 * is_first + backward, *phrases.forms(spans[span])]
    sizes, placed = (2 * _RANKS, 4, *FORMS), sum(PAIR_FEATURES[:-1])
    categories = np.concatenate([features[:, :-1], placed + stack(columns, sizes)], axis=1)
    views = np.concatenate([shared, *ordered], axis=1)
    return Features(views, categories, placed + sum(sizes), np.concatenate(numbers, axis=1))
