"""Facts as arrays of a few numbers each, so that a walk through a hub touches no row in Python."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dist_kbp.query.tables import Row
from dist_kbp.schema.slots import Slots

Ids = NDArray[np.uint64]
Outlines = NDArray[np.void]
OUTLINE = np.dtype(
    [
        *((column, np.uint64) for column in ("id", "subject_id", "filler_id")),  # A plain value's `filler_id` is 0.
        ("slot", np.uint16),  # Its place among the slots.
        ("confidence", np.float64),
        ("sources", np.int32),
        ("former", np.bool_),
        ("preferred", np.bool_),
    ]
)


def to_numbers(ids: Iterable[str]) -> Ids:
    return np.array([int(id, 16) for id in ids], np.uint64)


def to_ids(numbers: Iterable[Any]) -> list[str]:
    return [f"{number:016x}" for number in numbers]


def outline(facts: Iterable[Row], slots: Slots) -> Outlines:
    places = {slot.name: place for place, slot in enumerate(slots)}
    return np.array(
        [
            (
                *(int(fact[column] or "0", 16) for column in ("id", "subject_id", "filler_id")),
                places[fact["slot"]],
                *(fact[column] for column in ("confidence", "sources", "former", "preferred")),
            )
            for fact in facts
        ],
        OUTLINE,
    )


def ranges(starts: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.intp]:
    """The numbers of each half-open range in turn."""
    counts = ends - starts
    numbers: NDArray[np.intp] = np.arange(counts.sum()) + np.repeat(ends - np.cumsum(counts), counts)
    return numbers


def ranked(keys: Sequence[NDArray[Any]], start: int, end: int) -> NDArray[np.intp]:
    """A slice of the places, were they sorted by the keys and then by their own order. Only that slice is sorted."""
    places = np.flatnonzero(_among_first(keys, end) & ~_among_first(keys, start))
    return places[np.lexsort([key[places] for key in reversed(keys)])]


def _among_first(keys: Sequence[NDArray[Any]], count: int) -> NDArray[np.bool_]:
    key, *later = keys
    if not 0 < count < len(key):
        return np.full(len(key), count > 0)
    cut = np.sort(key)[count]  # `partition` is slower where most are tied.
    chosen: NDArray[np.bool_] = key < cut
    tied = np.flatnonzero(key == cut)
    left = count - int(np.count_nonzero(chosen))
    chosen[tied[_among_first([own[tied] for own in later], left)] if later else tied[:left]] = True
    return chosen


def distinct(numbers: Ids) -> Ids:
    """In order. NumPy's `unique` hashes, which is several times slower."""
    numbers = np.sort(numbers)
    return np.concatenate([numbers[:1], numbers[1:].compress(numbers[1:] != numbers[:-1])])
