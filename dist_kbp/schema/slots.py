"""Mention types and slots."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any

from dist_kbp.errors import UnknownSlotError
from dist_kbp.schema import definitions

PERSON, ORGANIZATION = "PERSON", "ORGANIZATION"
CITY, STATE, COUNTRY, LOCATION = "CITY", "STATE_OR_PROVINCE", "COUNTRY", "LOCATION"
ACTORS = (PERSON, ORGANIZATION)
PLACES = (CITY, STATE, COUNTRY, LOCATION)
VALUES = ("DATE", "NUMBER", "TITLE", "NATIONALITY", "RELIGION", "IDEOLOGY", "CRIMINAL_CHARGE", "CAUSE_OF_DEATH", "URL")
TYPES = (*ACTORS, *PLACES, *VALUES)
PHRASE = "PHRASE"
"""The type of a learned slot's filler that is of none of these."""
# A chief executive is a top member, and a top member is an employee, whose slot has the parties the other way round.
IMPLIED = (
    ("org:chief_executive", "org:top_members/employees", False),
    ("org:top_members/employees", "per:employee_of", True),
)
ALIAS_SLOTS = ("per:alternate_names", "org:alternate_names")


@dataclass(frozen=True, kw_only=True)
class Slot:
    """One entry of `schemas/slots.toml`, which describes the fields."""

    name: str
    description: str
    subject: str
    fillers: tuple[str, ...]
    single_valued: bool
    inverse: str | None = None
    relation: str | None = None
    tac: bool = True
    tac_2010: tuple[str, ...] = ()
    cold_start: str | None = None
    cold_start_inverse: str | None = None
    other_spellings: tuple[str, ...] = ()
    threshold: float | None = None

    @cached_property
    def output(self) -> str:
        return self.relation or self.name

    @property
    def record(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value not in (None, ())}

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *self.tac_2010, *self.other_spellings, *filter(None, [self.cold_start]))


class Slots:
    """The slots of one model or knowledge base."""

    def __init__(self, records: Iterable[Mapping[str, Any]], learned: Sequence[Mapping[str, Any]] = ()) -> None:
        """The `learned` slots have heads of their own, and so are not among the network's `outputs`."""
        self._slots: dict[str, Slot] = {}
        for record in (*records, *learned):
            fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in record.items()}
            self._slots[record["name"]] = Slot(**fields)
        self._spelled = {spelling: slot for slot in self for spelling in slot.spellings}
        self._typed = {(slot.output, slot.subject, filler): slot for slot in self for filler in slot.fillers}
        self.outputs = list(dict.fromkeys(slot.output for slot in list(self)[: len(self._slots) - len(learned)]))

    def __iter__(self) -> Iterator[Slot]:
        return iter(self._slots.values())

    def __contains__(self, spelling: str) -> bool:
        return spelling.strip().casefold() in self._spelled

    def __getitem__(self, spelling: str) -> Slot:
        """The slot with this TACRED name or TAC spelling, in any case."""
        key = spelling.strip().casefold()
        if key in self._spelled:
            return self._spelled[key]
        near = [name for name in self._slots if key.rpartition(":")[2] in name][:4]
        near = near or difflib.get_close_matches(key, self._slots, cutoff=0.7)
        hint = f"Did you mean {' or '.join(near)}? " if near else ""
        raise UnknownSlotError(f"There is no slot {spelling!r}. {hint}`dist-kbp slots` lists them all.")

    def for_types(self, output: str, subject: str, filler: str) -> Slot | None:
        """The slot that an output of the model means between mentions of these types."""
        return self._typed.get((output, subject, filler))

    def with_threshold(self, threshold: float) -> "Slots":
        """One that is stricter than the usual one loosens no slot, such as a charge, whose own is stricter still."""
        own = [slot.threshold or 0 for slot in self]
        floors = own if threshold > max(own, key=own.count) else [0] * len(own)
        return Slots(s.record | {"threshold": max(threshold, floor)} for s, floor in zip(self, floors, strict=True))

    def records(self) -> list[dict[str, Any]]:
        return [slot.record for slot in self]


@cache
def default_slots() -> Slots:
    return Slots(definitions("slots")["slot"])
