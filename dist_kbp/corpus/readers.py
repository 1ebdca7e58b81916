"""Reading a part of a file as documents. Nothing raises on bad input: what cannot be read becomes a reject."""

import gzip
import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from fsspec.compression import compr
from fsspec.utils import infer_compression

from dist_kbp.corpus.documents import Document, Reject, to_document, valid_text
from dist_kbp.corpus.formats.markdown import read_markdown
from dist_kbp.corpus.formats.office import read_docx, read_pdf
from dist_kbp.corpus.formats.plain import read_json, read_jsonl, read_text
from dist_kbp.corpus.formats.tables import read_csv, read_parquet
from dist_kbp.corpus.formats.tac import read_tac
from dist_kbp.corpus.formats.web import article, read_html, read_warc
from dist_kbp.corpus.parts import Page, Part, Problem, Reader, Record, Records
from dist_kbp.storage import locate, open_file

READERS: dict[str, Reader] = {
    **dict.fromkeys((".jsonl", ".ndjson"), read_jsonl),
    ".json": read_json,
    **dict.fromkeys((".csv", ".tsv"), read_csv),
    ".parquet": read_parquet,
    **dict.fromkeys((".txt", ".text"), read_text),
    **dict.fromkeys((".md", ".markdown"), read_markdown),
    **dict.fromkeys((".html", ".htm"), read_html),
    **dict.fromkeys((".warc", ".wet"), read_warc),
    ".pdf": read_pdf,
    ".docx": read_docx,
    **dict.fromkeys((".sgm", ".sgml", ".xml"), read_tac),
}
# How a file with no ending begins, if it is not plain text.
_OPENINGS: dict[bytes, Reader] = {
    rb"(?i:(<[^<>]*>\s*)*<doc[\s>])": read_tac,
    rb"(?i:(<[^<>]*>\s*)*<(!doctype )?html[\s>])": read_html,
    rb'\{ *"': read_jsonl,
    rb'(\[\s*)?\{\s*"': read_json,
    rb'(?i:(?=.*[,\t;|])([\w" -]*[,\t;|])*"?(text|body|contents?)"?([,\t;|](?! )[\w" -]*)*\r?\n)': read_csv,
    rb"PAR1\x15": read_parquet,
    rb"WARC/\d": read_warc,
    rb"%PDF-": read_pdf,
}
WHOLE_FILE_READERS = (read_text, read_markdown, read_html, read_pdf, read_docx)
_PACKAGES = {"trafilatura": "trafilatura", "warcio": "warcio", "pypdf": "pypdf", "docx": "python-docx"}


def _path(url: str) -> str:
    """In a chain such as zip://a.txt::news.zip, the link that names the file."""
    return next((link for link in url.split("::") if "://" in link), url)


def compression_of(url: str) -> str | None:
    compression: str | None = infer_compression(_path(url))
    # An archive holds several files, and fsspec would silently read only the first.
    return None if compression == "zip" else compression


def _ending(url: str) -> str:
    stem = posixpath.splitext(_path(url))[0] if compression_of(url) else _path(url)
    ending = posixpath.splitext(stem)[1].casefold()
    return "" if ending[1:].isdigit() else ending


def _reader(url: str) -> Reader | None:
    if ending := _ending(url):
        return READERS.get(ending)
    with open_input(url) as file:  # What is read from a pipe would be gone.
        head = file.read(1024).removeprefix(BOM_UTF8).lstrip() if file.seekable() else b""
    return next((reader for opening, reader in _OPENINGS.items() if re.match(opening, head)), read_text)


def reader_for(url: str) -> Reader | None:
    try:
        return _reader(url)
    except Exception:  # Reading the file reports it.
        return read_text


@contextmanager
def open_input(url: str) -> Iterator[IO[bytes]]:
    fs, path = locate(url)
    with open_file(fs, path) as raw, compr[compression_of(url)](raw, mode="rb") as file:
        yield file


def is_store_failure(error: Exception) -> bool:
    """Whether the file could not be fetched, as opposed to being malformed. Decompressors raise a bare OSError."""
    return isinstance(error, OSError) and bool(error.errno or type(error) not in (OSError, gzip.BadGzipFile))


def _problem(error: Exception) -> Problem:
    if isinstance(error, ModuleNotFoundError) and (package := _PACKAGES.get((error.name or "").partition(".")[0])):
        return Problem("missing_package", f"This format needs a package. Run: pip install {package}")
    if is_store_failure(error):
        return Problem("unreadable", f"Cannot read the file from here on: {error}. The next run tries again.")
    return Problem("damaged", f"From here on the file is damaged, or not of its ending's format: {error}")


def _unknown_format(url: str) -> Problem:
    ending = _ending(url)
    if ending == ".zst":  # With the package, or from Python 3.14, fsspec takes this for a compression.
        return Problem("missing_package", "This compression needs a package. Run: pip install backports.zstd")
    if ending == ".zip":
        return Problem("unknown_format", f"To read the files in this archive, give the input 'zip://*::{url}'.")
    remedy = "Unpack or convert the file, or give it the ending of its format."
    return Problem("unknown_format", f"The formats read are {', '.join(READERS)}. {remedy}")


def read_records(part: Part) -> Records:
    line = None
    try:
        if (reader := _reader(part.url)) is None:
            yield None, _unknown_format(part.url)
            return
        with open_input(part.url) as file:
            records = reader(file, part)
            for line, record in records if reader is read_jsonl else islice(records, part.start, part.end):
                yield line, record
    except Exception as error:  # The formats' libraries raise errors of every kind on a malformed file.
        yield line + 1 if line else part.first_line if part.start else None, _problem(error)


def to_item(part: Part, line: int | None, record: Record) -> Document | Reject:
    url = valid_text(part.url)
    if isinstance(record, Page):
        try:
            record = article(record)
        except Exception as error:
            record = _problem(error)
    if isinstance(record, Problem):
        return Reject(file=url, line=line, reason=record.reason, detail=valid_text(record.detail))
    return to_document(record, url, line, part.fields)


def read_part(part: Part) -> Iterator[Document | Reject]:
    return (to_item(part, line, record) for line, record in read_records(part))
