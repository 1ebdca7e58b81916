"""CSV, TSV and Parquet."""

import csv
import io
from itertools import chain, islice, repeat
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
    firsts: dict[str, int] = {}  # A repeated name must not hide the first column that has it.
    header = [name if firsts.setdefault(name, n) == n else f"{name} (column {n + 1})" for n, name in enumerate(header)]
    rows = csv.reader(chain(top[skipped + 1 :], lines), delimiter=separator, strict=True)
    while True:
        number = skipped + rows.line_num + 2
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            last = skipped + rows.line_num + 1
            yield number, Problem("bad_row", f"Cannot read from here to line {last}: {error}. {_QUOTING}")
            continue
        if not (content := "".join(row)).strip():
            continue
        if valid_text(content) != content:
            yield number, NOT_UTF8
        elif (len(row) < len(header) and not short_rows) or any(row[len(header) :]):
            yield number, Problem("bad_row", f"The row has {len(row)} fields, and the header {len(header)}. {_QUOTING}")
        else:
            yield number, dict(zip(header, chain(row, repeat("")), strict=False))


def read_parquet(file: IO[bytes], part: Part) -> Records:
    table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    names = table.schema_arrow.names
    if not any(map(part.fields.is_text, names)):
        yield None, Problem("no_text", part.fields.no_text(names))
        return
    batches = table.iter_batches(256, columns=list(filter(part.fields.is_used, names)), use_threads=False)
    yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
