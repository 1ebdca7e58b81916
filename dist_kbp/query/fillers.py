"""The facts that have a filler as a user types it: a name, a date of any exactness, or a place with its region."""

import re
from collections.abc import Callable

from dist_kbp.query import naming
from dist_kbp.query.tables import Row, State
from dist_kbp.schema.names import name_key
from dist_kbp.schema.slots import CITY, PLACES, Slot

_YEAR = re.compile(r"\b\d{4}\b")


def _dates(text: str) -> set[str]:
    """The date itself, and each more exact one within it."""
    from dist_kbp.annotate.dates import read_date

    iso = re.fullmatch(r"(\d{4})(-[\dX]{2})?(-[\dX]{2})?", text.strip())
    date = "".join(iso.groups("-XX")) if iso else read_date(text)
    if not date or not _YEAR.match(date):
        return set()
    months, days = (
        [part] if part != "XX" else ["XX", *map("{:02}".format, range(1, 32))] for part in date.split("-")[1:]
    )
    return {f"{date[:4]}-{month}-{day}" for month in months[:13] for day in days}


def value_keys(filler: str, slot: Slot | None) -> set[str]:
    """What `filler_key` may be where the filler is this text."""
    keys = {filler, name_key(filler)}
    if _YEAR.search(filler) and len(filler) < 30 and (slot is None or "DATE" in slot.fillers):
        keys |= _dates(filler)
    if slot is None or CITY in slot.fillers:
        from dist_kbp.annotate.places import city_key

        keys.add(city_key(filler))  # "New York" is the state's key, but not the town's.
    return keys


def filler_keys(state: State, filler: str, slot: Slot | None) -> set[str]:
    return value_keys(filler, slot) | {entity.id for entity in naming.find_all(state, [filler])[filler]}


def as_place(filler: str, slot: Slot | None) -> tuple[set[str], Callable[[str | None], bool]]:
    """Where those find nothing: the keys of the place that it may be, and a test of a fact's `region`."""
    if slot and set(slot.fillers).isdisjoint((*PLACES, "NATIONALITY")):
        return set(), bool
    from dist_kbp.annotate.places import spellings_of

    own, *within = (spellings_of(part) for part in filler.split(","))
    return own, lambda region: all(names & set(map(name_key, (region or "").split(","))) for names in within)


def pointing_at(state: State, filler: str, slot: Slot | None) -> list[Row]:
    name = slot.name if slot else None
    if rows := state.rows("facts", "filler_key", filler_keys(state, filler, slot), name):
        return rows
    keys, fits = as_place(filler, slot)
    return [row for row in state.rows("facts", "filler_key", keys, name) if fits(row["region"])]
