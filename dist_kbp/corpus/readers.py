"""A reader for each file format. None raises on bad input: what it cannot read becomes a reject."""

import json
import lzma
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from fsspec.utils import infer_compression

from dist_kbp.corpus.documents import LONGEST_DOCUMENT, Document, Reject, to_document, valid_text
from dist_kbp.storage import locate

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_LONGEST_RECORD = 6 * LONGEST_DOCUMENT  # A character may be a six-byte escape.
_NOT_UTF8 = "is not UTF-8 (byte {:,}). Save the file as UTF-8."


@dataclass(frozen=True, kw_only=True)
class Part:
    """A file, or a run of its lines. Positions count bytes after decompression."""

    url: str
    name: str
    """The id of a document that fills the file."""
    version: str
    """Changes when the content does."""
    size: int
    start: int = 0
    end: int | None = None
    first_line: int = 1


Reader = Callable[[IO[bytes], Part], Iterator[tuple[int | None, Any]]]
"""Yields each record with its line: a mapping of fields, or a `Reject`."""


def read_jsonl(file: IO[bytes], part: Part) -> Iterator[tuple[int | None, Any]]:
    if part.start:
        file.seek(part.start)
    position, number = part.start, part.first_line - 1
    while (part.end is None or position < part.end) and (line := file.readline(_LONGEST_RECORD)):
        position, number = position + len(line), number + 1
        try:
            if len(line) == _LONGEST_RECORD:
                while line and not line.endswith(b"\n"):
                    position += len(line := file.readline(_LONGEST_RECORD))
                detail = f"The line has more than {_LONGEST_RECORD:,} bytes. Give one document a line."
                yield number, Reject(file=part.url, line=number, reason="too_long", detail=detail)
            elif (text := line.decode("utf-8-sig")).strip():
                yield number, json.loads(text, strict=False)
        except UnicodeDecodeError as error:
            detail = f"The line {_NOT_UTF8.format(error.start + 1)}"
            yield number, Reject(file=part.url, line=number, reason="not_utf8", detail=detail)
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            detail = f"The line is not JSON ({cause}). Give one whole JSON object a line, in UTF-8."
            yield number, Reject(file=part.url, line=number, reason="not_json", detail=detail)


def read_text(file: IO[bytes], part: Part) -> Iterator[tuple[int | None, Any]]:
    data = file.read(_LONGEST_RECORD)
    try:
        # What is cut short is past the limit anyway, and may end inside a character.
        text = data.decode("utf-8-sig", "ignore" if len(data) == _LONGEST_RECORD else "strict")
        yield None, {"id": part.name, "text": text}
    except UnicodeDecodeError as error:
        detail = f"The text {_NOT_UTF8.format(error.start + 1)}"
        yield None, Reject(file=part.url, doc_id=part.name, reason="not_utf8", detail=detail)


READERS: dict[str, Reader] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_jsonl),
    **dict.fromkeys((".txt", ".text", ".md", ""), read_text),
}


def _path(url: str) -> str:
    """In a chain such as zip://a.txt::news.zip, the link that names the file."""
    return next((link for link in url.split("::") if "://" in link), url)


def compression_of(url: str) -> str | None:
    compression: str | None = infer_compression(_path(url))
    # An archive holds several files, and fsspec would silently read only the first.
    return None if compression == "zip" else compression


def reader_for(url: str) -> Reader | None:
    stem = posixpath.splitext(_path(url))[0] if compression_of(url) else _path(url)
    return READERS.get(posixpath.splitext(stem)[1].casefold())


@contextmanager
def open_input(url: str) -> Iterator[IO[bytes]]:
    fs, path = locate(url)
    with fs.open(path, "rb", compression=compression_of(url)) as file:
        yield file


def read_part(part: Part, date_order: str | None = None) -> Iterator[Document | Reject]:
    url = valid_text(part.url)
    reader = reader_for(url)
    if reader is None:
        formats = ", ".join(filter(None, READERS))
        yield Reject(file=url, reason="unknown_format", detail=f"The formats read are {formats}. Convert it to one.")
        return
    line = None
    try:
        with open_input(part.url) as file:
            for line, record in reader(file, part):
                yield record if isinstance(record, Reject) else to_document(record, url, line, date_order)
    except READ_ERRORS as error:
        detail = f"Cannot read the file{' from this line on' if line else ''}: {error}. Restore it, and run again."
        yield Reject(file=url, line=line and line + 1, reason="unreadable", detail=valid_text(detail))
