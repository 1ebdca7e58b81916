"""Screening a list of names: a CSV file in, and a row for each match out."""

import io
from collections.abc import Iterator, Sequence

from dist_kbp.corpus.documents import Fields, column_key
from dist_kbp.corpus.formats.tables import read_csv
from dist_kbp.corpus.parts import NOT_UTF8, Part, Problem
from dist_kbp.errors import InputError
from dist_kbp.query.knowledge_base import KnowledgeBase
from dist_kbp.query.tables import Row
from dist_kbp.storage import locate

COLUMNS = ("name", "match", "likeness", "entity_id", "entity", "type", "documents", "facts")


def read_table(url: str, column: str, remedy: str, short_rows: bool = False) -> list[Row]:
    """The rows of a user's CSV file that has this column, keyed by `column_key`."""
    fs, path = locate(url)
    part, rows = Part(url=url, name="", version="", size=0, fields=Fields(text_column=column)), []
    with fs.open(path, "rb", compression="infer") as file:
        for line, record in read_csv(file, part, short_rows):
            if isinstance(record, Problem) and record.reason != "no_text":
                raise InputError(f"{url}{f', line {line}' if line else ''}: {record.detail}")
            row = {column_key(name): cell.strip() for name, cell in record.items()} if isinstance(record, dict) else {}
            if column_key(column) not in row:
                raise InputError(f"{url} has no header with the column {column!r}. {remedy}")
            rows.append(row)
    return rows


def read_names(url: str, column: str) -> list[str]:
    """A .txt file with tabs is a table, as a spreadsheet saves one."""
    if url.casefold().endswith(".txt") and "\t" not in "".join(lines := _lines(url)):
        return lines
    rows = read_table(url, column, "Name the column with --column, or give a .txt file with only a name a line.")
    return [name for row in rows if (name := row[column_key(column)])]


def _lines(url: str) -> list[str]:
    fs, path = locate(url)
    try:
        return [line.strip() for line in io.StringIO(fs.cat_file(path).decode("utf-8-sig"), None) if line.strip()]
    except UnicodeDecodeError:
        raise InputError(f"{url}: {NOT_UTF8.detail}") from None


def screened(kb: KnowledgeBase, names: Sequence[str]) -> Iterator[Row]:
    """A name with no match has a row too, so that the result accounts for the whole list."""
    for name, matches in kb.screen(names).items():
        if not matches:
            yield dict.fromkeys(COLUMNS) | {"name": name, "match": "none"}
        for match in matches:
            entity, facts = match.entity, "; ".join(f"{slot}: {filler}" for slot, filler in match.facts.items())
            kind = "exact" if match.likeness == 1 else "close"
            cells = name, kind, match.likeness, entity.id, entity.name, entity.type, entity.documents, facts
            yield dict(zip(COLUMNS, cells, strict=True))
