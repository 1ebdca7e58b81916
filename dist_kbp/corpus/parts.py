"""What a reader is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, NamedTuple

from dist_kbp.corpus.documents import LONGEST_DOCUMENT, Fields
from dist_kbp.ids import digest

LONGEST_RECORD = 6 * LONGEST_DOCUMENT  # A character may be a six-byte escape.


@dataclass(frozen=True, kw_only=True)
class Part:
    """A file, or a run of its records."""

    url: str
    name: str
    """The id of a document that fills the file."""
    version: str
    """Changes when the content does."""
    size: int
    fields: Fields = Fields()
    start: int = 0
    end: int | None = None
    """In JSONL, `start` and `end` count bytes after decompression; in other formats, records."""
    first_line: int = 1

    @cached_property
    def key(self) -> str:
        """A fingerprint of what it holds and how that is read, wherever in the file it lies."""
        return digest(self.url, self.name, self.version, repr(self.fields))


class Problem(NamedTuple):
    """Why a record cannot be read."""

    reason: str
    detail: str


class Page(NamedTuple):
    """HTML whose article has yet to be found, so that passing over it costs little."""

    html: bytes
    id: str


Record = Mapping[str, Any] | Page | Problem
Records = Iterator[tuple[int | None, Record]]
"""Each record with its line or, in a format that has no lines, its number. None is the whole file."""
Reader = Callable[[IO[bytes], Part], Records]

NOT_UTF8 = Problem("not_utf8", 'The text is not UTF-8. Save the file as UTF-8, and a spreadsheet as "CSV UTF-8".')
TOO_LONG = Problem("too_long", f"The record has more than {LONGEST_RECORD:,} bytes. Split it into documents.")
