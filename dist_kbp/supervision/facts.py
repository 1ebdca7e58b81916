"""The fillers in a subject's values. "2 May 1970 (age 50) Elko, Nevada" holds a date, a city and a state."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from typing import NamedTuple

from dist_kbp.annotate.closed_lists import find_patterns
from dist_kbp.annotate.dates import read_date
from dist_kbp.annotate.numbers import read_number
from dist_kbp.annotate.places import place
from dist_kbp.extract.reader import Read
from dist_kbp.models.mentions import Mention
from dist_kbp.schema.slots import ACTORS, CITY, LOCATION, PERSON, PLACES, STATE, default_slots
from dist_kbp.supervision.fields import filler_types, turned
from dist_kbp.supervision.subjects import Entry, Subject, names_in
from dist_kbp.supervision.variants import same_value

_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_NUMBER = re.compile(r"\d+(?!\d|-?[A-Z])")  # Unlike "3M" and "7-Eleven".
_DISTRICT = re.compile(r"(?:County|District|Parish|Township)$")
_EMPTY = frozenset({"", "-", "n/a", "na", "nan", "none", "null", "unknown"})


class Fact(NamedTuple):
    output: str
    text: str
    type: str


class Known(NamedTuple):
    facts: list[Fact]
    contradictory: list[Fact]
    """Left out of `facts`."""
    unread: list[str]
    """Values in which no filler was found."""


def facts_of(subjects: Sequence[Subject], read: Read, paper: bool) -> list[Known]:
    """Unless `paper`, facts that contradict each other are set aside."""
    unclear = list({entry.value: None for subject in subjects for entry in subject.entries if _is_unclear(entry)})
    names = dict(zip(unclear, names_in(unclear, read), strict=True))
    known = []
    for subject in subjects:
        found = {entry: list(_fillers(entry, names.get(entry.value, []))) for entry in subject.entries}
        sources = {fact: entry for entry, facts in found.items() for fact in facts}
        unread = [value for (_, value), facts in found.items() if not facts and value.casefold() not in _EMPTY]
        doubted = set() if paper else _contradictory(sources)
        known.append(Known([fact for fact in sources if fact not in doubted], sorted(doubted), unread))
    return known


def _types(entry: Entry) -> set[str]:
    return {kind for output in entry.outputs for kind in filler_types(output)}


def _is_unclear(entry: Entry) -> bool:
    """Whether it takes the annotator to tell which slot a value fills, or where its names are."""
    types = _types(entry)
    if types <= set(PLACES) or types.isdisjoint((*ACTORS, *PLACES)):
        return False
    return len(types) > 1 or bool(re.search(r"[\d(,]| and " if PERSON in types else r"[\d(,]", entry.value))


def _pieces(value: str) -> list[list[str]]:
    """The items of a list, each as its parts between commas."""
    items = (item.split(",") for item in re.split(r"[;\n]", _ASIDE.sub(",", value)))
    return [[piece for own in item if (piece := " ".join(own.split())).casefold() not in _EMPTY] for item in items]


def _fillers(entry: Entry, names: Sequence[Mention]) -> Iterator[Fact]:
    value = entry.value
    patterns = list(find_patterns(value, 0, len(value)))
    items = _pieces(value)
    pieces = list(chain.from_iterable(items))
    capitalised = [[piece for piece in item if value.islower() or not piece.islower()] for item in items]
    named = [(value[name.start : name.end], name.type) for name in names] if _is_unclear(entry) else []
    for output in entry.outputs:
        types = filler_types(output)
        is_alone = all(filler_types(other)[0] == types[0] for other in entry.outputs)
        if types[0] == "URL":
            found = [(piece.replace(" ", ""), "URL") for piece in pieces if "." in piece]
        elif types[0] in ("DATE", "NUMBER"):
            found = [(value[own.start : own.end], own.type) for own in patterns if own.type == types[0]]
            if is_alone and len(found) != 1 and (_has_year if types[0] == "DATE" else read_number)(value):
                found = [(value, types[0])]
        elif set(types) <= set(PLACES):
            addresses = capitalised if is_alone else [[text for text, kind in named if kind in PLACES]]
            found = [(text, _kind_of_place(text, rank)) for own in addresses for rank, text in enumerate(own)]
        else:
            found = [(text, kind) for text, kind in named if kind in types]
            if is_alone and (not found or len(pieces) == 1 == len(found)):
                kind = found[0][1] if found else types[0]
                whole = [item[0] for item in capitalised if item] if kind in ACTORS else pieces
                found = [(text, kind) for text in whole if not _NUMBER.match(text)]
        yield from (Fact(output, text, kind) for text, kind in found)


def _has_year(value: str) -> bool:
    return not (read_date(value) or "X").startswith("X")


def _kind_of_place(name: str, rank: int) -> str:
    """An address runs from the town to the country."""
    return place(name, LOCATION if _DISTRICT.search(name) else STATE if rank else CITY)[1]


def _contradictory(sources: dict[Fact, Entry]) -> set[Fact]:
    """Two seeds that give a single-valued slot different fillers, or make one person both a parent and a child."""
    slots, doubted = default_slots(), set()
    single = {(slot.output, kind) for slot in slots if slot.single_valued for kind in slot.fillers if kind != LOCATION}
    firsts: dict[tuple[str, str], list[Fact]] = {}
    for fact in sources:
        if (fact.output, fact.type) in single:
            firsts.setdefault((fact.output, fact.type), []).append(fact)
        inverse = turned(fact.output)
        if inverse and inverse != fact.output and fact._replace(output=inverse) in sources:
            doubted.add(fact)
    for rivals in firsts.values():
        pairs = combinations(rivals, 2)
        if any(sources[a] != sources[b] and not same_value(a.text, b.text, a.type) for a, b in pairs):
            doubted.update(rivals)
    return doubted
