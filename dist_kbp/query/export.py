"""A table as JSON lines, CSV or Parquet, and the facts as a graph."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dist_kbp.errors import InputError, StoreError
from dist_kbp.query.tables import Row, State, Tables
from dist_kbp.schema import FORMATS, PUBLIC_TABLES
from dist_kbp.schema.tables import public_schema

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ROW_GROUP = 8192
_GRAPH = {
    "node": {"label": "string", "type": "string", "region": "string", "documents": "long"},
    "edge": {"slot": "string", "confidence": "double", "former": "boolean", "disputed": "boolean", "sources": "long"}
    | {"preferred": "boolean", "verdict": "string", "first_date": "string", "last_date": "string"},
}


def check_table(table: str) -> None:
    if table not in PUBLIC_TABLES:
        raise InputError(f"There is no table {table!r}. The tables are {', '.join(PUBLIC_TABLES)}.")


def check_format(table: str, format: str) -> None:
    check_table(table)
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. The formats are {', '.join(FORMATS)}.")
    if format == "graphml" and table != "facts":
        raise InputError("GraphML holds the facts, with their entities as nodes. Leave out --table.")


def export(tables: Tables, table: str, file: IO[Any], format: str) -> None:
    check_format(table, format)
    started = False

    def write(state: State) -> None:
        nonlocal started
        if started:
            raise StoreError("The knowledge base was updated during the export, which is incomplete. Run it again.")
        rows = _rows(state, table)
        rows = chain(list(islice(rows, 1)), rows)
        started = True
        if format == "graphml":
            _write_graphml(state.scan("entities"), rows, file)
        elif format == "parquet":
            with pq.ParquetWriter(file, public_schema(table), compression="zstd") as writer:
                for batch in _batches(rows, table):
                    writer.write(batch)
        else:
            WRITERS[format](public_schema(table).names, rows, file)

    tables.read(write)


def to_arrow(state: State, table: str) -> pa.Table:
    return pa.Table.from_batches(_batches(_rows(state, table), table), public_schema(table))


def _rows(state: State, table: str) -> Iterator[Row]:
    columns = public_schema(table).names
    return ({column: row[column] for column in columns} for row in state.scan(table))


def _batches(rows: Iterator[Row], table: str) -> Iterator[pa.RecordBatch]:
    while batch := list(islice(rows, _ROW_GROUP)):
        yield pa.RecordBatch.from_pylist(batch, public_schema(table))


def write_jsonl(columns: Sequence[str], rows: Iterable[Row], file: IO[str]) -> None:
    for row in rows:
        # These three are legal inside JSON strings, but many readers take them for line ends.
        line = json.dumps(row, ensure_ascii=False).replace("\x85", "\\u0085")
        file.write(line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n")


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run such text as a formula; after an apostrophe it stays text.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" \n").startswith(_FORMULA) else value


def cell_text(cell: str) -> str:
    """The text of a cell that `write_csv` wrote."""
    return cell[1:] if _cell(cell[1:]) == cell else cell


def write_csv(columns: Sequence[str], rows: Iterable[Row], file: IO[str]) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(value) for value in row.values()] for row in rows)


WRITERS: dict[str, Callable[[Sequence[str], Iterable[Row], IO[str]], None]] = {"jsonl": write_jsonl, "csv": write_csv}


def _write_graphml(entities: Iterable[Row], facts: Iterable[Row], file: IO[str]) -> None:
    """A place is one node for all its facts; any other value, such as a date or a title, is a node of its own."""
    from xml.etree.ElementTree import Element, SubElement, tostring

    def write(tag: str, data: Row, **attributes: str) -> None:
        element = Element(tag, attributes)
        for name in _GRAPH.get(tag, ()):
            if (value := data.get(name)) is not None:
                text = value if isinstance(value, str) else json.dumps(value)
                SubElement(element, "data", key=name).text = _NOT_XML.sub("\ufffd", text)
        file.write(tostring(element, encoding="unicode") + "\n")

    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for owner, attributes in _GRAPH.items():
        for name, kind in attributes.items():
            write("key", {}, **{"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    file.write('<graph edgedefault="directed">\n')
    for entity in entities:
        write("node", entity | {"label": entity["name"]}, id=entity["id"])
    places = set()
    for fact in facts:
        target = fact["filler_id"] or (f"place-{fact['place_id']}" if fact["place_id"] else f"value-{fact['id']}")
        if not fact["filler_id"] and target not in places:
            places |= {target} if fact["place_id"] else set()
            write("node", {"label": fact["filler"], "type": fact["filler_type"], "region": fact["region"]}, id=target)
        write("edge", fact, id=fact["id"], source=fact["subject_id"], target=target)
    file.write("</graph>\n</graphml>\n")
