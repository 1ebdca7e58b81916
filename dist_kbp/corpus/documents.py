"""A document, and the checks that make one out of an input record."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cached_property, partial
from itertools import islice
from typing import Any
from uuid import UUID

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
_NO_DATE = frozenset({"", "-", "#n/a", "n.d.", "n/a", "na", "nan", "nat", "none", "null", "unknown"})
_SURROGATE = re.compile("[\ud800-\udfff]")
_ISO_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
# As a Unix time, such a stamp would be a day of 1976 or of the 2030s.
_STAMP = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(?:[01]\d|2[0-3])(?:[0-5]\d){0,2}$")
_MAY_OPEN_WITH_YEAR = re.compile(r"\d\d(-?)\d\d\1\d\d(?!\d)")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?")  # Seconds, down to nanoseconds.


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
        keys = _KEYS | {field: (key, *_KEYS[field]) for field, key in self.named.items()}
        return keys | {"id": ()} if self.named.get("id") == "none" else keys

    def overridden(self, by: "Fields") -> "Fields":
        return replace(self, **{name: value for name, value in asdict(by).items() if value})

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


def _is_given(value: object) -> bool:
    return bool(value) and not value.isspace() if isinstance(value, str) else value is not None and value == value


def _unwrapped(value: Any) -> Any:
    """MongoDB's JSON wraps a value in its type, as in {"$oid": ...} and {"$date": {"$numberLong": ...}}."""
    while isinstance(value, dict) and len(value) == 1 and (key := next(iter(value))).startswith("$"):
        value = value[key]
        if key == "$date" and re.fullmatch(r"-?\d{1,13}", milliseconds := str(_unwrapped(value))):
            return datetime(1970, 1, 1) + timedelta(milliseconds=int(milliseconds))
    return value


def _why_no_text(record: Mapping[str, Any], fields: Fields) -> str:
    if any(map(fields.is_text, record)):
        return "The text is empty."
    for key, value in record.items():
        if isinstance(value, list) and value and isinstance(value[0], dict) and any(map(fields.is_text, value[0])):
            command = f"jq -c '.[{json.dumps(key[:40])}][]' FILE > documents.jsonl"
            return f"The documents are in a list inside the record. Write them one a line: {command}"
    return fields.no_text(record)


def to_document(record: Any, file: str, line: int | None, fields: Fields) -> Document | Reject:
    doc_id = None

    def reject(reason: str, detail: str) -> Reject:
        return Reject(file=file, line=line, doc_id=doc_id, reason=reason, detail=valid_text(detail))

    if not isinstance(record, Mapping):
        return reject(
            "not_an_object", 'The record is not a JSON object. Write each document as {"id": ..., "text": ...}.'
        )
    given = {column_key(key): value for key, value in reversed(list(record.items())) if _is_given(value)}
    text, name, day, title = (
        next((_unwrapped(given[k]) for k in keys if k in given), None) for keys in fields.keys.values()
    )
    if name is not None and not isinstance(name, str | int | float | Decimal | UUID):
        return reject("bad_id", "The id is not a string or a number.")
    if name not in (None, ""):
        doc_id = valid_text(str(name))
    if text is None:
        return reject("no_text", _why_no_text(record, fields))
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


class _PastYears(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """No document is from the future, so 68 is 1968."""
        now = date.today().year
        return year if century_specified or year > 99 else now - (now - year) % 100


_DATES = parser.parser(_PastYears())


def read_date(value: object, order: str | None = None) -> str | None:
    """A document's date as YYYY-MM-DD. `order`, "dmy" or "mdy", settles 01/02/2024; nothing is guessed."""
    text = re.sub(r"^(\d+)\.0+$", r"\1", str(value).strip())  # A column of numbers with gaps holds floats.
    if text.casefold() in _NO_DATE or text.startswith(("0000-00-00", "00000000")):
        return None
    try:
        if match := _ISO_DAY.match(text) or _STAMP.match(text):
            year, *rest = map(int, match.groups())
            known = date(year, *(number or 1 for number in rest)).isoformat()  # MySQL writes 00 for the unknown.
            return known if all(rest) else f"{known[:7]}-XX" if rest[0] else f"{known[:4]}-XX-XX"
        if match := _UNIX_TIME.fullmatch(text):
            return datetime.fromtimestamp(int(match[1]), UTC).date().isoformat()
        # A field that the text does not give shows as a difference between two defaults.
        parse = partial(_DATES.parse, text[:100], ignoretz=True)
        one, other, swapped = (
            parse(default=default, dayfirst=first and not text[:4].isdigit())
            for default, first in (
                (datetime(2000, 1, 1), order == "dmy"),
                (datetime(2004, 3, 3), order == "dmy"),
                (datetime(2000, 1, 1), order != "mdy"),
            )
        )
        if one == swapped and not order and _MAY_OPEN_WITH_YEAR.match(text):
            swapped = parse(default=one, yearfirst=True)
    except (ValueError, OverflowError):
        raise ValueError(f"Cannot read the date {text[:60]!r}. Write it as YYYY-MM-DD, or leave it out.") from None
    if one.year != other.year:
        raise ValueError(f"The date {text!r} has no year. Write it as YYYY-MM-DD, or leave it out.")
    if one != swapped:
        readings = f"{one:%Y-%m-%d} or {swapped:%Y-%m-%d}"
        raise ValueError(
            f"The date {text!r} may be {readings}. Say which with --date-order mdy or dmy, or write YYYY-MM-DD."
        )
    month = f"{one.month:02}" if one.month == other.month else "XX"
    return f"{one.year:04}-{month}-{f'{one.day:02}' if one.day == other.day else 'XX'}"
