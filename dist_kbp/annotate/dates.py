"""Dates as YYYY-MM-DD, with X for each unknown digit. Relative ones depend on the document's date, never the clock."""

import re
from datetime import date, timedelta

from dist_kbp.annotate.numbers import read_number

_MONTH_NAMES = "january february march april may june july august september october november december".split()
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, None)}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
DATE_NAMES = frozenset((*_MONTHS, *_WEEKDAYS))
_DAYS_AGO = {"today": 0, "tonight": 0, "this morning": 0, "yesterday": 1, "last night": 1, "tomorrow": -1}
_STEPS = {"last": -1, "this": 0, "next": 1}
_NUMERIC = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})")
_DECADE = re.compile(r"\b(\d{3})0['’]?s\b")
_RELATIVE = re.compile(r"\b(?:(last|this|next) (year|month)|(.+) (year|month|day)s? ago)\b")
# These count from a time in the story, not from the day on which it was written.
_NARRATIVE = re.compile(r"\b(the (next|last)|that|following|previous|same|later|earlier (?!this|today)|after|before)\b")
_TOKEN = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")
_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")


def _write(year: int | None, month: int | None = None, day: int | None = None) -> str | None:
    try:
        date(year or 2000, month or 1, day or 1)
    except (ValueError, OverflowError):
        return None
    return f"{f'{year:04}' if year else 'XXXX'}-{f'{month:02}' if month else 'XX'}-{f'{day:02}' if day else 'XX'}"


def _days_before(today: date, days: int) -> str | None:
    return (today - timedelta(days)).isoformat() if -365 < days < today.toordinal() and today.year < 9999 else None


def read_date(words: str, written: str | None = None, before: str = "") -> str | None:
    """None when nothing of the date can be told.

    `written` is the document's date. Facts lie in the past, so "Monday" and "May 2" are the latest such day. But
    where the text `before` it speaks of another year, "May 2" is resolved only if it was within the last month.
    """
    text = " ".join(words.casefold().split())
    today = date.fromisoformat(written) if written and "X" not in written else None
    if re.search(r"\b(b\.?c\.?(e\.?)?|a\.?h\.?|century)(?!\w)", text):
        return None
    if numeric := _NUMERIC.fullmatch(text):
        first, second, third = map(int, numeric.groups())
        if len(numeric[1]) == 4:
            return _write(first, second, third)
        if len(numeric[3]) != 4:
            return None
        readings = {_write(third, first, second), _write(third, second, first)} - {None}
        return readings.pop() if len(readings) == 1 else _write(third)
    if decade := _DECADE.search(text):
        return f"{decade[1]}X-XX-XX"

    tokens = _TOKEN.findall(text)
    numbers, names = [digits for digits, _ in tokens if digits], [name for _, name in tokens if name]
    month = next((_MONTHS[name] for name in names if name in _MONTHS), None)
    years = {int(n) for n in numbers if len(n) in (3, 4)}
    days = [int(n) for n in numbers if len(n) <= 2] if month else []
    day = days[0] if len(days) == 1 else None
    relative = _RELATIVE.search(text)
    if years and not relative:
        return _write(years.pop(), month, day) if len(years) == 1 else None
    if _NARRATIVE.search(text):
        today = None
    if today and relative:
        return _relative(relative, today, month, day)
    if month:
        if today and any(int(year) != today.year for year in _YEAR.findall(before)[-1:]):
            today = today if day and (today.month - month) % 12 * 30 + today.day - day in range(31) else None
        year = today.year - ((month, day or 0) > (today.month, today.day)) if today else None
        if today and "next" in names:
            year = today.year + (month <= today.month)
        elif today and "last" in names and month == today.month and not day:
            year = today.year - 1
        return _write(year, month, day)
    if today:
        for phrase, ago in _DAYS_AGO.items():
            if phrase in text:
                return _days_before(today, ago)
        for weekday in (_WEEKDAYS.index(name) for name in names if name in _WEEKDAYS):
            ago = (today.weekday() - weekday) % 7
            return _days_before(today, ago - 7 if "next" in names else ago or 7 * ("last" in names))
    return None


def _relative(match: re.Match[str], today: date, month: int | None, day: int | None) -> str | None:
    if match[1]:
        step, unit = _STEPS[match[1]], match[2]
    elif count := read_number(match[3]):
        step, unit = -count, match[4]
    else:
        return None
    if unit == "day":
        return _days_before(today, -step)
    if unit == "year":
        return _write(today.year + step, month, day) if today.year + step > 0 else None
    year, index = divmod(today.year * 12 + today.month - 1 + step, 12)
    return _write(year, index + 1) if year > 0 else None
