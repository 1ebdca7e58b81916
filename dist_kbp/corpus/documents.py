"""A document, and the checks that make one out of an input record."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import islice
from typing import Any

from dateutil import parser

from dist_kbp.annotate.language import is_foreign
from dist_kbp.errors import InputError
from dist_kbp.ids import digest

LONGEST_DOCUMENT = 10_000_000
PASSING_REASONS = frozenset({"unreadable", "missing_package", "failed"})
"""A reject for one of these may go better next time, though its file has not changed."""
_KEYS: dict[str, tuple[str, ...]] = {
    "text": ("text", "body", "content", "contents"),
    "id": ("id", "doc_id", "docid", "_id"),
    "date": ("date", "published", "publication_date"),
    "title": ("title", "headline"),
}
_NO_DATE = frozenset({"", "-", "n/a", "na", "nan", "nat", "none", "null", "unknown"})
_SURROGATE = re.compile("[\ud800-\udfff]")
_ISO_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")


@dataclass(frozen=True, kw_only=True)
class Fields:
    """How an input's records are read: columns to prefer to the usual ones, and the order of 01/02/2024."""

    text_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"The date order must be dmy or mdy, not {self.date_order!r}.")

    @cached_property
    def named(self) -> dict[str, str]:
        columns = {"text": self.text_column, "id": self.id_column, "date": self.date_column}
        return {field: column_key(column) for field, column in columns.items() if column}

    @cached_property
    def keys(self) -> dict[str, tuple[str, ...]]:
        return _KEYS | {field: (key, *_KEYS[field]) for field, key in self.named.items()}

    def is_text(self, column: str) -> bool:
        return column_key(column) in self.keys["text"]

    def is_used(self, column: str) -> bool:
        return any(column_key(column) in keys for keys in self.keys.values())

    def no_text(self, columns: Iterable[str]) -> str:
        present = ", ".join(column[:40] for column in islice(columns, 30))
        return f"There is no column {' or '.join(self.keys['text'][:3])}. Name it with --text-column, from: {present}."


def column_key(column: str) -> str:
    return re.sub(r"[\s-]+", "_", column.strip().casefold())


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
        return record_number(self.file, self.line)


def record_number(file: str, line: int | None) -> int:
    return int(digest(file, line), 16) >> 1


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


def to_document(record: Any, file: str, line: int | None, fields: Fields) -> Document | Reject:
    doc_id = None

    def reject(reason: str, detail: str) -> Reject:
        return Reject(file=file, line=line, doc_id=doc_id, reason=reason, detail=valid_text(detail))

    if not isinstance(record, Mapping):
        return reject(
            "not_an_object", 'The record is not a JSON object. Write each document as {"id": ..., "text": ...}.'
        )
    given = {column_key(key): value for key, value in record.items() if value is not None and value == value}
    text, name, day, title = (next((given[k] for k in keys if k in given), None) for keys in fields.keys.values())
    if name is not None and not isinstance(name, str | int | float):
        return reject("bad_id", "The id is not a string or a number.")
    if name not in (None, ""):
        doc_id = valid_text(str(name))
    if text is None:
        return reject("no_text", "The text is empty." if any(map(fields.is_text, record)) else fields.no_text(record))
    if isinstance(text, bytes):
        try:
            text = text.decode("utf-8-sig")
        except UnicodeDecodeError:
            return reject("not_utf8", "The text is not UTF-8.")
    if not isinstance(text, str):
        return reject("no_text", f"The text is of the type {type(text).__name__}. Give it as one string.")
    if not text.strip():
        return reject("no_text", "The text is empty.")
    if len(text) > LONGEST_DOCUMENT:
        return reject("too_long", f"The text has more than {LONGEST_DOCUMENT:,} characters. Split it into documents.")
    if is_foreign(text):
        return reject("not_english", "The text is not in English, which is all that the model reads. Translate it.")
    try:
        day = None if day is None else read_date(day, fields.date_order)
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
