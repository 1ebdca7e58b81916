"""The spans that could be a filler of a kind that the tagger does not know, found from word classes and capitals."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dist_kbp.models.learned.reading import Reading
from dist_kbp.models.mentions import KINDS
from dist_kbp.models.pieces import Ints
from dist_kbp.schema.slots import TYPES

_MOST_JOINTS, _WIDEST_JOINT, _LONGEST_QUOTE, _MOST_WORDS = 4, 3, 16, 6


class Word(IntEnum):
    """The class of a piece that is a word by itself."""

    CONTENT = 0
    NUMBER = 1
    FUNCTION = 2
    CONNECTOR = 3
    """May stand inside a name: "Award for Best Actress"."""
    OF = 4
    """May stand inside any phrase: "cancer of the liver"."""
    GLUE = 5
    QUOTE = 6


class Joint(IntEnum):
    """What lies between two content words. A phrase never crosses a break, and never ends at a tight joint."""

    BREAK = 0
    SPACE = 1
    HYPHEN = 2
    PUNCTUATION = 3
    CONNECTOR = 4
    TIGHT = 5


# The number of values that each column of `Phrases.forms` takes.
FORMS = (4 * len(Joint), 4 * len(Joint), _MOST_WORDS + 1, 8, 4, *[len(KINDS) + 1] * 4)


def _counts(flags: NDArray[np.bool_]) -> Ints:
    return np.append(0, np.cumsum(flags))


class Phrases:
    """Spans are arrays [spans, 2] of first and last pieces."""

    def __init__(self, reading: Reading, classes: NDArray[np.int8]) -> None:
        self._reading, size = reading, len(reading.ids)
        self._tagged = np.flatnonzero(reading.kinds < len(TYPES))
        self._mention = np.full(size + 1, -1)
        for index in self._tagged.tolist():
            self._mention[reading.first[index] : reading.last[index] + 1] = index

        first = np.flatnonzero(reading.begins_word)
        last = np.append(first[1:], size) - 1
        own = classes[reading.ids[first]]
        spacing, case = np.divmod(reading.shapes[first] - 1, 4)
        is_opening = spacing == 2
        is_content = (own <= Word.NUMBER) | (last > first) | ((case > 0) & ~is_opening)
        content = np.flatnonzero(is_content)
        self._first, self._last = first[content], last[content]
        self._quotes = first[own == Word.QUOTE]
        is_name = ((case > 0) | (own == Word.NUMBER))[content]

        left, right = content[:-1], content[1:]
        gap, names = right - left - 1, is_name[:-1] & is_name[1:]
        is_number = own[content] == Word.NUMBER
        may_connect = (names & ~is_number[:-1] & ~is_number[1:]) | ((own[left + 1] == Word.OF) & (gap <= 2))
        glue, of, connectors = (
            np.diff(_counts((own == kind) & ~is_content)[content]) for kind in (Word.GLUE, Word.OF, Word.CONNECTOR)
        )
        joints = np.select(
            [
                (np.diff(reading.sentence[self._first]) > 0) | (gap > _WIDEST_JOINT),
                gap == 0,
                (gap == glue) & (spacing[right] == 1),
                gap == glue,
                (gap == glue + of + connectors) & may_connect,
            ],
            [Joint.BREAK, Joint.SPACE, Joint.HYPHEN, Joint.PUNCTUATION, Joint.CONNECTOR],
            Joint.BREAK,
        )
        # A sentence's first capital says nothing, and the year in "1998 Harlow Prize" may be no part of the name.
        in_name = (joints == Joint.SPACE) & names & ~is_opening[left] & ~is_number[:-1]
        in_word = (joints == Joint.HYPHEN) & (is_name[:-1] == is_name[1:])
        joints[(in_name | in_word) & (self._mention[self._last[:-1]] == self._mention[self._first[1:]])] = Joint.TIGHT
        self._joints = np.concatenate([[Joint.BREAK], joints, [Joint.BREAK]])[: len(content) + 1]
        self._is_name = np.concatenate([[False], is_name, [False]])
        self._words = _counts(reading.begins_word)
        self._is_quote = np.zeros(size + 1, bool)
        self._is_quote[self._quotes] = True

    @cached_property
    def spans(self) -> Ints:
        """Runs of content words, quotations and mentions other than pronouns, each once and in order. They overlap."""
        reading, edges = self._reading, np.flatnonzero(self._joints != Joint.TIGHT)
        starts, ends = self._first[edges[:-1]], self._last[edges[1:] - 1]
        run = np.cumsum(self._joints[edges[:-1]] == Joint.BREAK)
        tagged = np.stack([reading.first, reading.last])[:, self._tagged]
        found = [tagged[:, np.searchsorted(self._first, tagged[0]) < np.searchsorted(self._first, tagged[1] + 1)]]
        for crossed in range(min(_MOST_JOINTS + 1, len(run))):
            at = np.flatnonzero(run[crossed:] == run[: len(run) - crossed])
            found.append(np.stack([starts[at], ends[at + crossed]]))
        opening, closing = self._quotes[:-1] + 1, self._quotes[1:]
        last = np.append(self._last, -1)[np.searchsorted(self._last, closing) - 1]
        is_attached = (reading.shapes[opening] - 1) // 4 == 1
        is_quoted = is_attached & np.isin(opening, self._first) & (last - opening < _LONGEST_QUOTE)
        found.append(np.stack([opening, last])[:, is_quoted & (reading.sentence[opening] == reading.sentence[closing])])
        first, last = np.concatenate(found, axis=1)
        return np.stack(np.divmod(np.unique(first * len(reading.ids) + last), len(reading.ids)), axis=1)

    def listed(self, entries: Sequence[Sequence[int]]) -> Ints:
        """The spans of whole words that spell one of these sequences of pieces."""
        reading, known = self._reading, set(map(tuple, entries))
        edges, ids = np.append(reading.begins_word, True), reading.ids.tolist()
        starts = np.flatnonzero(reading.begins_word & np.isin(reading.ids, [entry[0] for entry in known]))
        lengths, limits = sorted(set(map(len, known))), reading.bounds[reading.sentence[starts] + 1]
        found = [
            (start, start + length - 1)
            for start, limit in zip(starts.tolist(), limits.tolist(), strict=True)
            for length in lengths
            if start + length <= limit and tuple(ids[start : start + length]) in known and edges[start + length]
        ]
        return np.array(found, dtype=np.int64).reshape(-1, 2)

    def mention_at(self, spans: Ints) -> Ints:
        """The mention that is exactly each span, or -1."""
        index, reading = self._mention[spans[:, 0]], self._reading
        return np.where((reading.first[index] == spans[:, 0]) & (reading.last[index] == spans[:, 1]), index, -1)

    def forms(self, spans: Ints) -> list[Ints]:
        """How each span joins its neighbours, its length, capitals and quotes, and the mentions in and after it."""
        first, last = spans.T
        low, high = np.searchsorted(self._first, first), np.searchsorted(self._last, last, side="right")
        opens, closes = self._is_name[low + 1], self._is_name[high]
        words = self._words[last + 1] - self._words[first]
        kinds = np.append(self._reading.kinds + 1, 0)
        return [
            4 * self._joints[low] + 2 * self._is_name[low] + opens,
            4 * self._joints[high] + 2 * self._is_name[high + 1] + closes,
            np.minimum(words, _MOST_WORDS),
            4 * (words > high - low) + 2 * opens + closes,
            2 * self._is_quote[first - 1] + self._is_quote[last + 1],
            kinds[self.mention_at(spans)],
            *(kinds[self._mention[piece]] for piece in (first, last, last + 1)),
        ]
