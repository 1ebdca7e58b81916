"""What the network has computed for a group of sentences, before it is dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dist_kbp.models.pieces import Floats, Ints, Pieces
from dist_kbp.models.runtime import Runtime, Table

if TYPE_CHECKING:
    from dist_kbp.models.predictor import Prediction


@dataclass(frozen=True, eq=False)
class Reading:
    """The pieces of all stretches are numbered through from 0, and so are their mentions, in text order."""

    runtime: Runtime
    stretches: Sequence[tuple[Pieces, int, int]]
    """Each a text's pieces, and a range of them that holds whole sentences."""
    states: Table
    keys: Table
    values: Table
    subjects: Table
    """Each mention's vector as a subject."""
    first: Ints
    last: Ints
    kinds: Ints
    owners: Sequence[tuple["Prediction", int]]
    """Each mention's passage, and its index there."""

    @classmethod
    def joined(cls, readings: Sequence["Reading"]) -> "Reading":
        """The earlier readings' pieces and mentions keep their numbers."""
        runtime, shifts = readings[0].runtime, np.cumsum([0, *(len(reading.states) for reading in readings[:-1])])
        tables = zip(*((r.states, r.keys, r.values, r.subjects) for r in readings), strict=True)
        states, keys, values, subjects = map(runtime.join, tables)
        columns = [[r.first + shift, r.last + shift, r.kinds] for r, shift in zip(readings, shifts, strict=True)]
        first, last, kinds = np.concatenate(columns, axis=1)
        stretches, owners = [s for r in readings for s in r.stretches], [o for r in readings for o in r.owners]
        return cls(runtime, stretches, states, keys, values, subjects, first, last, kinds, owners)

    @cached_property
    def ids(self) -> Ints:
        return np.concatenate([pieces.ids[start:end] for pieces, start, end in self.stretches])

    @cached_property
    def shapes(self) -> Ints:
        return np.concatenate([pieces.shapes[start:end] for pieces, start, end in self.stretches])

    @cached_property
    def begins_word(self) -> NDArray[np.bool_]:
        return np.concatenate([pieces.begins_word[start:end] for pieces, start, end in self.stretches])

    @cached_property
    def characters(self) -> Ints:
        """[pieces, 2]: where each starts and ends in its own text."""
        return np.concatenate([[p.starts[start:end], p.ends[start:end]] for p, start, end in self.stretches], axis=1).T

    @cached_property
    def bounds(self) -> Ints:
        """Sentence i holds the pieces from `bounds[i]` to `bounds[i + 1]`."""
        lengths = [np.diff(p.bounds[(start <= p.bounds) & (p.bounds <= end)]) for p, start, end in self.stretches]
        return np.append(0, np.cumsum(np.concatenate(lengths)))

    @cached_property
    def sentence(self) -> Ints:
        """Each piece's sentence."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @cached_property
    def vectors(self) -> Floats:
        return self.runtime.fetch(self.states)
