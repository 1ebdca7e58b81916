"""A document, and the checks that make one out of an input record."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from dateutil import parser

from dist_kbp.ids import digest

LONGEST_DOCUMENT = 10_000_000
_KEYS = {
    "text": ("text", "body", "content", "contents"),
    "id": ("id", "doc_id", "docid", "_id"),
    "date": ("date", "published", "publication_date"),
    "title": ("title", "headline"),
}
_NO_DATE = frozenset({"", "-", "n/a", "na", "nan", "nat", "none", "null", "unknown"})
_SURROGATE = re.compile("[\ud800-\udfff]")
_ISO_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")


@dataclass(frozen=True, kw_only=True)
class Document:
    id: str
    text: str
    date: str | None = None
    """YYYY-MM-DD, with X for what is not known."""
    title: str | None = None
    file: str = ""
    line: int | None = None

    @property
    def record(self) -> int:
        return int(digest(self.file, self.line), 16) >> 1


@dataclass(frozen=True, kw_only=True)
class Reject:
    file: str
    line: int | None = None
    doc_id: str | None = None
    reason: str
    detail: str


def valid_text(text: str) -> str:
    """Half of a surrogate pair cannot be stored. It becomes U+FFFD, which keeps the offsets."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def to_document(record: Any, file: str, line: int | None, date_order: str | None = None) -> Document | Reject:
    doc_id = None

    def reject(reason: str, detail: str) -> Reject:
        return Reject(file=file, line=line, doc_id=doc_id, reason=reason, detail=valid_text(detail))

    if not isinstance(record, Mapping):
        return reject(
            "not_an_object", 'The line is not a JSON object. Write each document as {"id": ..., "text": ...}.'
        )
    given = {key.strip().casefold(): value for key, value in record.items() if value is not None and value == value}
    text, name, day, title = (next((given[k] for k in keys if k in given), None) for keys in _KEYS.values())
    if name is not None and not isinstance(name, str | int | float):
        return reject("bad_id", "The id is not a string or a number.")
    if name not in (None, ""):
        doc_id = valid_text(str(name))
    if text is None:
        keys = ", ".join(list(record)[:20])
        return reject("no_text", f'There is no "text", "body" or "content". The record has the keys: {keys}.')
    if not isinstance(text, str):
        return reject("no_text", f"The text is of the type {type(text).__name__}. Give it as one string.")
    if not text.strip():
        return reject("no_text", "The text is empty.")
    if len(text) > LONGEST_DOCUMENT:
        return reject("too_long", f"The text has more than {LONGEST_DOCUMENT:,} characters. Split it into documents.")
    try:
        day = None if day is None else read_date(day, date_order)
    except ValueError as error:
        return reject("bad_date", str(error))
    text, title = valid_text(text), valid_text(title) if isinstance(title, str) else None
    return Document(id=doc_id or digest(text, day), text=text, date=day, title=title, file=file, line=line)


def read_date(value: object, order: str | None = None) -> str | None:
    """A document's date as YYYY-MM-DD. `order`, "dmy" or "mdy", settles 01/02/2024; nothing is guessed."""
    text = str(value).strip()
    if text.casefold() in _NO_DATE:
        return None
    try:
        if match := _ISO_DAY.match(text):
            return date(*map(int, match.groups())).isoformat()
        if re.fullmatch(r"(\d{9,10}|\d{12,13})(\.\d+)?", text):  # Seconds or milliseconds since 1970.
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC).date().isoformat()
        # A field that the text does not give shows as a difference between two defaults.
        one, other, swapped = (
            parser.parse(text[:100], default=default, dayfirst=first and not text[:4].isdigit(), ignoretz=True)
            for default, first in (
                (datetime(2000, 1, 1), order == "dmy"),
                (datetime(2004, 3, 3), order == "dmy"),
                (datetime(2000, 1, 1), order != "mdy"),
            )
        )
    except (ValueError, OverflowError):
        raise ValueError(f"Cannot read the date {text[:60]!r}. Write it as YYYY-MM-DD, or leave it out.") from None
    if one.year != other.year:
        raise ValueError(f"The date {text!r} has no year. Write it as YYYY-MM-DD, or leave it out.")
    if one != swapped:
        readings = f"{one:%Y-%m-%d} or {swapped:%Y-%m-%d}"
        raise ValueError(f"The date {text!r} may be {readings}. Say which with --date-order mdy or dmy.")
    month = f"{one.month:02}" if one.month == other.month else "XX"
    return f"{one.year:04}-{month}-{f'{one.day:02}' if one.day == other.day else 'XX'}"
