"""A question of one or two hops, ranked on the outlines of its facts."""

from dataclasses import dataclass

import numpy as np

from dist_kbp.errors import InputError
from dist_kbp.query import naming
from dist_kbp.query.answers import Entity
from dist_kbp.query.browsing.store import Shelf, Where
from dist_kbp.query.facts import Filters, check_hops
from dist_kbp.query.fillers import as_place, filler_keys, value_keys
from dist_kbp.query.outlines import Outlines, ranges, ranked, to_ids
from dist_kbp.schema.slots import Slot


@dataclass(frozen=True, kw_only=True)
class Question:
    name: str
    slot: str | None = None
    then: str | None = None
    inverse: bool = False
    """Ask who has `name` in `slot`; `then` is asked of each of those."""
    min_confidence: float = 0
    current: bool = False


def bearers(shelf: Shelf, name: str) -> list[Entity]:
    if found := naming.find_all(shelf.state, [name])[name]:
        return found
    raise naming.unknown_name(name, shelf.alike(naming.words_asked(name), 0, 3)[0])


def pointing_where(shelf: Shelf, filler: str, slot: Slot | None, values_only: bool = False) -> Where:
    """The facts that `pointing_at` gives."""
    own = {"slot": [slot.name]} if slot else {}
    keys = value_keys(filler, slot) if values_only else filler_keys(shelf.state, filler, slot)
    if shelf.page("facts", where := {"filler_key": keys, **own}, limit=0)[1]:
        return where
    keys, fits = as_place(filler, slot)
    where = {"filler_key": keys, **own}
    return where if fits(None) else where | {"region": list(filter(fits, shelf.counts("facts", "region", where)))}


class Paths:
    """Every path of facts that answers a question."""

    def __init__(self, shelf: Shelf, question: Question) -> None:
        filters = Filters(min_confidence=question.min_confidence, current=question.current)
        first, second = (shelf.state.slots[name] if name else None for name in (question.slot, question.then))
        if second and not first:
            raise InputError("A second slot needs a first. Choose one.")
        if first and second and not question.inverse:
            check_hops(first, second)
        elif first and second and first.subject != second.subject:
            raise InputError(f"{second.name} cannot be asked of those who have {first.name}.")

        def kept(facts: Outlines) -> Outlines:
            return facts.compress(
                (facts["confidence"] >= filters.min_confidence) & ~(facts["former"] & filters.current)
            )

        if question.inverse:
            where = pointing_where(shelf, question.name, first)
        else:
            where = {"subject_id": [entity.id for entity in bearers(shelf, question.name)]}
            where |= {"slot": [first.name]} if first else {}
        self._hops = [facts := kept(shelf.outlines(where))]
        if second:
            middle = facts["subject_id" if question.inverse else "filler_id"]
            onward = kept(shelf.outlines({"subject_id": middle[middle != 0], "slot": [second.name]}))
            onward = onward.take(np.argsort(onward["subject_id"], kind="stable"))
            starts, ends = (np.searchsorted(onward["subject_id"], middle, side) for side in ("left", "right"))
            self._hops = [facts.repeat(ends - starts), onward.take(ranges(starts, ends))]

    def __len__(self) -> int:
        return len(self._hops[0])

    def best(self, offset: int, limit: int) -> list[tuple[str, ...]]:
        """The ids of each path's facts, in the order of `path_order`."""
        is_rival = ~np.all([hop["preferred"] for hop in self._hops], axis=0)
        confidence = np.prod([hop["confidence"] for hop in self._hops], axis=0).round(6)
        keys = [2 * is_rival - confidence, -self._hops[-1]["sources"], *(hop["id"] for hop in self._hops)]
        places = ranked(keys, offset, offset + limit)
        return list(zip(*(to_ids(hop["id"][places].tolist()) for hop in self._hops), strict=True))
