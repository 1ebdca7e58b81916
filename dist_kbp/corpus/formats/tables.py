"""CSV, TSV and Parquet."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice, repeat, takewhile, tee
from typing import IO

import pyarrow.parquet as pq

from dist_kbp.corpus.documents import Fields, column_key, valid_text
from dist_kbp.corpus.parts import LONGEST_RECORD, NOT_UTF8, Part, Problem, Records

_SEPARATORS, _LINES_ABOVE_HEADER = ",\t;|", 20
_QUOTING = "Put double quotes around a field that holds a separator, a line break or a (doubled) quote."


def read_csv(file: IO[bytes], part: Part, short_rows: bool = False) -> Records:
    """The header names a text column, and shows the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    lines = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape", newline="")
    top = list(islice(lines, _LINES_ABOVE_HEADER))
    splits = {mark: [next(csv.reader([line], delimiter=mark)) for line in top] for mark in _SEPARATORS}
    merits = {(n, mark): _as_header(own, n, part.fields) for n in range(len(top)) for mark, own in splits.items()}
    if not any(merits.values()):
        first = max((cells for own in splits.values() for cells in own[:1]), key=len, default=[])
        detail = part.fields.no_text(first) if top else "The file is empty."
        yield None, NOT_UTF8 if "\0" in "".join(top[:1]) else Problem("no_text", detail)
        return
    skipped, separator = max(merits, key=merits.__getitem__)
    header = splits[separator][skipped]
    if len(header) == 1 and part.url.casefold().endswith((".tsv", ".tsv.gz", ".tsv.bz2", ".tsv.xz")):
        separator = "\t"
    firsts: dict[str, int] = {}  # A repeated name must not hide the first column that has it.
    header = [c if firsts.setdefault(column_key(c), n) == n else f"{c} (column {n + 1})" for n, c in enumerate(header)]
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


def _as_header(rows: list[list[str]], number: int, fields: Fields) -> int:
    """How well a row would serve, and 0 for not at all. A title, or a row of data, may have a cell "text" too."""
    if not any(map(fields.is_text, cells := rows[number])):
        return 0
    keys = set(map(column_key, cells))
    if fields.named.get("text") in keys:
        return 4
    above, below = takewhile(any, reversed(rows[:number])), next(filter(any, rows[number + 1 :]), [])
    if any(fields.is_text(name) and " " in cell.strip() for name, cell in zip(cells, below, strict=False)):
        return 3
    if any(1 < len(row) == len(cells) and row.count("") <= cells.count("") for row in above):
        return 0
    if sum(not keys.isdisjoint(own) for own in fields.keys.values()) > 1:
        return 3
    return 2 if len(cells) == 1 or any(cells[1:]) else 1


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
            if isinstance(row, csv.Error) or (are_rows and (is_unquoted or width > 2 or len(row) != width)):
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
