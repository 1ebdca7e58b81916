"""The facts that have a filler as a user types it: a name, a date of any exactness, or a place with its region."""

import re

from dist_kbp.query import naming
from dist_kbp.query.tables import Row, State
from dist_kbp.schema.names import name_key
from dist_kbp.schema.slots import PLACES, Slot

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


def pointing_at(state: State, filler: str, slot: Slot | None) -> list[Row]:
    name = slot.name if slot else None
    keys = {filler, name_key(filler), *(entity.id for entity in naming.find_all(state, [filler])[filler])}
    if _YEAR.search(filler) and len(filler) < 30 and (slot is None or "DATE" in slot.fillers):
        keys |= _dates(filler)
    if (rows := state.rows("facts", "filler_key", keys, name)) or (
        slot and set(slot.fillers).isdisjoint((*PLACES, "NATIONALITY"))
    ):
        return rows
    from dist_kbp.annotate.places import spellings_of

    own, *within = (spellings_of(part) for part in filler.split(","))
    return [
        row
        for row in state.rows("facts", "filler_key", own, name)
        if all(region & set(map(name_key, (row["region"] or "").split(","))) for region in within)
    ]
