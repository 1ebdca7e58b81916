"""Slots, values and numbers as a reader says them."""

import calendar
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime

from dist_kbp.query.answers import Fact

_DATE = re.compile(r"([\dX]{4})-(0[1-9]|1[0-2]|XX)-(\d\d|XX)")
_PLAINER = {
    "stateorprovinces": "states or provinces",
    "stateorprovince": "state or province",
    "top members/employees": "leaders",
    "number of employees/members": "head count",
    "alternate": "other",
    "organization": "organisation",
    "/": " or ",
}


def label(name: str) -> str:
    """Of a slot, a user's own included, or of a type or a reason."""
    words = name.rpartition(":")[2].replace("_", " ").lower()
    for jargon, plain in _PLAINER.items():
        words = words.replace(jargon, plain)
    return words.capitalize()


def day(date: str) -> str:
    """As exact as it is known: 2 May 1970, May 1970, 1970s."""
    if not (found := _DATE.fullmatch(date)):
        return date
    year, month, number = found.groups()
    year = "" if year == "XXXX" else year.replace("X", "0") + "s" * ("X" in year)
    month = "" if month == "XX" else calendar.month_name[int(month)]
    return " ".join(filter(None, (number.strip("X").lstrip("0"), month, year))) or date


def moment(time: float | str) -> str:
    """A Unix or an ISO time."""
    when = datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time, UTC)
    return f"{day(when.date().isoformat())}, {when:%H:%M %Z}"


def value(fact: Fact) -> str:
    return day(fact.filler) if fact.filler_type == "DATE" else fact.filler


def percent(confidence: float) -> str:
    """Only a confirmed fact is 100% sure."""
    return f"{confidence if confidence == 1 else min(confidence, 0.99):.0%}"


def walked(path: Sequence[Fact], starts: Collection[str]) -> Iterator[tuple[str | None, str]]:
    """The id and the name of each entity along a chain, whose facts may point either way."""
    at = path[0].subject_id if path[0].subject_id in starts else path[0].filler_id
    yield at, path[0].subject if at == path[0].subject_id else path[0].filler
    for fact in path:
        at, name = (fact.filler_id, fact.filler) if at == fact.subject_id else (fact.subject_id, fact.subject)
        yield at, name
