"""Slots as hops, forwards and in Cold Start's inverse direction, and following many of them at once."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dist_kbp.errors import UnknownSlotError
from dist_kbp.query.answers import Fact
from dist_kbp.query.facts import Filters, with_evidence, without_evidence
from dist_kbp.query.tables import State
from dist_kbp.schema.slots import ALIAS_SLOTS, ORGANIZATION, PERSON, PLACES, Slot, Slots

PER, ORG, GPE, STRING = "per", "org", "gpe", "string"
KINDS = {PERSON: PER, ORGANIZATION: ORG} | dict.fromkeys(PLACES, GPE)
ADDED = "added"
"""The verdict of a fact that only the user states."""


def filler_kind(slot: Slot, filler_type: str) -> str:
    """Another name is only a string, and so is a place from which no slot leads back, such as an origin."""
    kind = KINDS.get(filler_type, STRING)
    is_string = slot.name in ALIAS_SLOTS or (kind == GPE and not (slot.inverse or slot.cold_start_inverse))
    return STRING if is_string else kind


@dataclass(frozen=True, eq=False)
class Hop:
    name: str
    slot: Slot
    start: str
    """The kind of entity that it is asked of."""
    inverse: bool = False

    @cached_property
    def ends(self) -> frozenset[str]:
        if self.inverse:
            return frozenset({KINDS[self.slot.subject]})
        return frozenset(filler_kind(self.slot, filler) for filler in self.slot.fillers)

    @property
    def single_valued(self) -> bool:
        return self.slot.single_valued and not self.inverse

    @property
    def cold_start(self) -> str:
        return self.name if self.inverse else self.slot.cold_start or self.name


class Hops:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._hops = {slot.name: Hop(slot.name, slot, KINDS[slot.subject]) for slot in slots}
        for slot in slots:
            # Where the inverse is a slot itself, only its form for places is missing, such as gpe:member_of.
            if name := slot.cold_start_inverse or (slot.inverse or "").partition(":")[2]:
                for kind in sorted(self._hops[slot.name].ends - {STRING}):
                    self._hops.setdefault(f"{kind}:{name}", Hop(f"{kind}:{name}", slot, kind, inverse=True))

    def __iter__(self) -> Iterator[Hop]:
        return iter(self._hops.values())

    def __getitem__(self, spelling: str) -> Hop:
        if hop := self._hops.get(key := spelling.strip().casefold()):
            return hop
        if spelling not in self._slots:
            near = difflib.get_close_matches(key, self._hops, 1, cutoff=0.8)
            if near and self._hops[near[0]].inverse:
                raise UnknownSlotError(f"There is no slot {spelling!r}. Did you mean {near[0]}?")
        return self._hops[self._slots[spelling].name]


class Node(NamedTuple):
    """Where a hop starts: an entity's id, or the key of a place's name."""

    key: str
    place_id: int | None = None


class Step(NamedTuple):
    """A fact, read in the direction of a hop. Only people and organisations have ids."""

    fact: Fact
    start_id: str | None
    end_id: str | None
    filler: str
    kind: str
    key: str
    """What the filler is however it is spelt: its id, or the key of a value."""

    @classmethod
    def along(cls, hop: Hop, fact: Fact, filler_key: str) -> "Step":
        if hop.inverse:
            return cls(fact, fact.filler_id, fact.subject_id, fact.subject, KINDS[hop.slot.subject], fact.subject_id)
        kind = filler_kind(hop.slot, fact.filler_type)
        return cls(fact, fact.subject_id, fact.filler_id, fact.filler, kind, filler_key)

    def onward(self, hop: Hop) -> list[Node]:
        if self.kind != hop.start:
            return []
        if self.kind == GPE and self.fact.verdict == ADDED:  # A place as the user typed it.
            from dist_kbp.annotate.places import spellings_of

            return [Node(key) for key in spellings_of(self.filler)]
        return [Node(self.key, self.fact.place_id)] if self.end_id or self.kind == GPE else []


def follow(state: State, asked: Iterable[tuple[Hop, Collection[Node]]], filters: Filters) -> list[list[Step]]:
    """The steps of each hop from its nodes, in the order asked, by one read for each direction.

    Evidence is by far the largest table, so it is left for the caller to add once, unless the filters need it now.
    """
    asked = list(asked)
    keys: dict[bool, defaultdict[str, set[str]]] = {False: defaultdict(set), True: defaultdict(set)}
    for hop, nodes in asked:
        keys[hop.inverse][hop.slot.name].update(node.key for node in nodes)
    facts = {way: _facts(state, "filler_key" if way else "subject_id", own, filters) for way, own in keys.items()}
    found = []
    for hop, nodes in asked:
        own = {
            fact.id: Step.along(hop, fact, key)
            for node in nodes
            for fact, key in facts[hop.inverse].get((hop.slot.name, node.key), ())
            if node.place_id is None or fact.place_id in (None, node.place_id)
        }
        found.append(list(own.values()))
    return found


def _facts(
    state: State, column: str, keys: Mapping[str, set[str]], filters: Filters
) -> dict[tuple[str, str], list[tuple[Fact, str]]]:
    """By slot and key, each with the key of its filler."""
    rows = state.rows("facts", column, set().union(*keys.values()), next(iter(keys)) if len(keys) == 1 else None)
    wanted = {row["id"]: row for row in rows if row[column] in keys.get(row["slot"], ())}
    if filters.since or filters.until:
        facts = with_evidence(state, wanted.values(), filters)
    else:
        facts = without_evidence(wanted.values(), filters)
    found = defaultdict(list)
    for fact in facts:
        found[fact.slot, wanted[fact.id][column]].append((fact, wanted[fact.id]["filler_key"]))
    return found
