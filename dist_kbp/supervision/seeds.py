"""Files of known facts: tables with a triple a row, and the XML of TAC's reference knowledge base."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

from dist_kbp.corpus.documents import column_key, valid_text
from dist_kbp.corpus.formats.tac import read_tac
from dist_kbp.corpus.inputs import absolute, list_files
from dist_kbp.corpus.parts import Part, Problem
from dist_kbp.corpus.readers import WHOLE_FILE_READERS, open_input, read_records, reader_for
from dist_kbp.errors import InputError
from dist_kbp.storage import Location
from dist_kbp.supervision.columns import FILLER, SUBJECT, Columns

_COLUMNS = (
    SUBJECT,
    ("property", "slot", "field", "relation", "predicate"),
    FILLER,
    ("doc", "doc_id"),
    ("subject_type", "type"),
)
_REMEDY = "Give seeds as CSV or JSONL with the columns subject, property and value, or as TAC's XML."


class Triple(NamedTuple):
    subject: str
    field: str
    value: str
    doc: str = ""
    """The id of a document about the subject."""
    type: str = ""


def read_triples(location: Location) -> Iterator[Triple]:
    """From a file, a folder or a pattern. A row with an empty cell states nothing, and is passed over."""
    for file in list_files({absolute(location): Columns(_COLUMNS, _REMEDY)}):
        reader = reader_for(file.url)
        if reader is None or reader in WHOLE_FILE_READERS:
            raise InputError(f"Cannot read seeds from {file.url}. {_REMEDY}")
        yield from (own for own in (_from_xml if reader is read_tac else _from_table)(file) if all(own[:3]))


def _from_table(file: Part) -> Iterator[Triple]:
    keys: dict[tuple[str, ...], list[str | None]] = {}
    for line, record in read_records(file):
        where = file.url + (f", line {line}" if line else "")
        if not isinstance(record, Mapping):
            raise InputError(f"{where}: {record.detail if isinstance(record, Problem) else _REMEDY}")
        if (header := tuple(record)) not in keys:
            given = {column_key(key): key for key in header}
            keys[header] = [next((given[name] for name in names if name in given), None) for names in _COLUMNS]
            if missing := [names[0] for names, key in zip(_COLUMNS[:3], keys[header], strict=False) if not key]:
                raise InputError(f"{where}: there is no {' or '.join(missing)}. {_REMEDY}")
        subject, field, values, doc, kind = (record[key] if key else None for key in keys[header])
        for value in values if isinstance(values, list) else [values]:
            yield Triple(*(_text(cell, where) for cell in (subject, field, value, doc, kind)))


def _text(cell: Any, where: str) -> str:
    if isinstance(cell, dict | list):
        raise InputError(f"{where}: a cell holds an object or a list. Give text or a number.")
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None or cell != cell else valid_text(str(cell)).strip()


def _from_xml(file: Part) -> Iterator[Triple]:
    try:
        with open_input(file.url) as stream:
            for _, element in ElementTree.iterparse(stream):
                if element.tag == "entity":
                    name, kind = element.get("name") or element.get("wiki_title", ""), element.get("type", "")
                    for fact in element.iter("fact"):
                        yield Triple(name.strip(), fact.get("name", ""), "".join(fact.itertext()).strip(), "", kind)
                    element.clear()
    except (ElementTree.ParseError, OSError, EOFError, ValueError) as error:
        raise InputError(f"Cannot read {file.url} as XML: {error}. {_REMEDY}") from error
