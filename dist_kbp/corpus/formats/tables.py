"""CSV, TSV and Parquet."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice, repeat, tee
from typing import IO

import pyarrow.parquet as pq

from dist_kbp.corpus.documents import valid_text
from dist_kbp.corpus.parts import LONGEST_RECORD, NOT_UTF8, Part, Problem, Records

_SEPARATORS, _LINES_ABOVE_HEADER = ",\t;|", 20
_QUOTING = "Put double quotes around a field that holds a separator, a line break or a (doubled) quote."


def read_csv(file: IO[bytes], part: Part, short_rows: bool = False) -> Records:
    """The header is the first line that names a text column, and it shows the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    lines = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape", newline="")
    top = list(islice(lines, _LINES_ABOVE_HEADER))
    splits = [(n, mark, next(csv.reader([line], delimiter=mark))) for n, line in enumerate(top) for mark in _SEPARATORS]
    headers = [split for split in splits if any(map(part.fields.is_text, split[2]))]
    if not headers:
        first = max((cells for _, _, cells in splits[: len(_SEPARATORS)]), key=len, default=[])
        detail = part.fields.no_text(first) if top else "The file is empty."
        yield None, NOT_UTF8 if "\0" in "".join(top[:1]) else Problem("no_text", detail)
        return
    skipped, separator, header = headers[0]
    if len(header) == 1 and part.url.casefold().endswith((".tsv", ".tsv.gz", ".tsv.bz2", ".tsv.xz")):
        separator = "\t"
    firsts: dict[str, int] = {}  # A repeated name must not hide the first column that has it.
    header = [name if firsts.setdefault(name, n) == n else f"{name} (column {n + 1})" for n, name in enumerate(header)]
    last = skipped + 1
    for length, row in _rows(chain(top[last:], lines), separator, len(header)):
        number, last = last + 1, last + length
        if isinstance(row, csv.Error):
            yield number, Problem("bad_row", f"Cannot read from here to line {last}: {row}. {_QUOTING}")
            continue
        if not (content := "".join(row)).strip():
            continue
        if valid_text(content) != content:
            yield number, NOT_UTF8
        elif (len(row) < len(header) and not short_rows) or any(row[len(header) :]):
            yield number, Problem("bad_row", f"The row has {len(row)} fields, and the header {len(header)}. {_QUOTING}")
        else:
            yield number, dict(zip(header, chain(row, repeat("")), strict=False))


def _rows(lines: Iterator[str], separator: str, width: int) -> Iterator[tuple[int, list[str] | csv.Error]]:
    """Each row, after the number of its lines. Between tabs, a quote that opens no quoted field is part of the text."""
    is_unquoted = False
    while True:
        lines, ahead, taken = tee(lines, 3)
        rows = csv.reader(ahead, delimiter=separator, strict=True)
        row: list[str] | csv.Error
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            row = error
        length = rows.line_num
        if separator == "\t" and (isinstance(row, csv.Error) or length > 1):
            plain = [line.rstrip("\r\n").split("\t") for line in islice(taken, length)]
            # A quotation that ends in a later row looks like a quoted field.
            are_rows = all(len(cells) == width for cells in plain)
            if isinstance(row, csv.Error) or (are_rows and (is_unquoted or len(row) != width)):
                row, length, is_unquoted = plain[0], 1, True
        next(islice(lines, length, length), None)
        yield length, row


def read_parquet(file: IO[bytes], part: Part) -> Records:
    table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    names = table.schema_arrow.names
    if not any(map(part.fields.is_text, names)):
        yield None, Problem("no_text", part.fields.no_text(names))
        return
    batches = table.iter_batches(256, columns=list(filter(part.fields.is_used, names)), use_threads=False)
    yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
