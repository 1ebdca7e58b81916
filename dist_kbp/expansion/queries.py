"""A file of queries: CSV, JSON lines, or the XML of TAC 2010 or Cold Start."""

import re
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from xml.etree import ElementTree

from dist_kbp.corpus.documents import column_key, valid_text
from dist_kbp.corpus.formats.plain import read_json, read_jsonl
from dist_kbp.corpus.formats.tac import read_tac
from dist_kbp.corpus.parts import Part, Problem
from dist_kbp.corpus.readers import open_input, read_records, reader_for
from dist_kbp.errors import InputError, UnknownSlotError
from dist_kbp.expansion.hops import ORG, PER, Hop, Hops
from dist_kbp.ids import digest
from dist_kbp.query.screening import read_table
from dist_kbp.query.tables import Row
from dist_kbp.schema.names import name_key
from dist_kbp.schema.slots import default_slots
from dist_kbp.storage import exists, locate

COLD_START, TAC_2010 = "Cold Start", "TAC 2010"
_ROOTS = {"query_set": COLD_START, "kbpslotfill": TAC_2010}
_SLOT = re.compile(r"(?i)(?:per|org|gpe):[a-z_/]+")
_COLUMNS = "Give it the columns name, slot0 and, for a second hop, slot1."


class Question(NamedTuple):
    """What a hop 0 asks. Queries that differ only in their id or their second slot share it, and its edits."""

    name: str
    at: str
    slot: str

    @classmethod
    def of(cls, name: str, at: str, hop: Hop) -> "Question":
        return cls(name_key(name), at, hop.name)


@dataclass(frozen=True, kw_only=True)
class Query:
    """A query of TAC 2010 becomes one of these for each slot, all with its id."""

    id: str
    name: str
    first: Hop
    second: Hop | None = None
    doc_id: str | None = None
    span: tuple[int, int] | None = None
    """Half-open."""
    ignored: frozenset[str] = frozenset()

    @property
    def at(self) -> str:
        return (self.doc_id or "") + (f":{self.span[0]}-{self.span[1]}" if self.span else "")

    @cached_property
    def question(self) -> Question:
        return Question.of(self.name, self.at, self.first)


def nist_hash(text: str, digits: int) -> str:
    """How Cold Start derives the ids of queries."""
    return uuid.uuid3(uuid.UUID(int=0), text).hex[-digits:]


def read_queries(url: str, hops: Hops) -> tuple[list[Query], str | None]:
    """The queries, each once, and the TAC task whose format they have."""
    if not exists(*locate(url)):
        raise InputError(f"{url} does not exist. Give a file of queries in CSV, JSONL or TAC's XML.")
    reader, task = reader_for(url), None
    if reader is read_tac:
        task, records = _from_xml(url)
    elif reader in (read_jsonl, read_json):
        records = list(_from_json(url))
    else:
        records = read_table(url, "name", _COLUMNS, short_rows=True)
    queries: dict[str, list[Query]] = {}
    for number, record in enumerate(records, 1):
        fields = {
            column_key(k).replace("_", ""): valid_text(str(v)).strip() for k, v in record.items() if v is not None
        }
        try:
            own = _queries(fields, hops, task)
            if own and queries.setdefault(own[0].id, own) != own:
                raise InputError(f"An earlier query has the id {own[0].id!r} too. Give each its own.")
        except (InputError, UnknownSlotError) as error:
            raise type(error)(f"{url}, query {number} ({fields.get('name', '')[:60]}): {error}") from None
    if not queries:
        raise InputError(f"{url} has no queries. {_COLUMNS}")
    return [query for own in queries.values() for query in own], task


def _from_json(url: str) -> Iterator[Row]:
    for line, record in read_records(Part(url=url, name="", version="", size=0)):
        if not isinstance(record, dict):
            cause = record.detail if isinstance(record, Problem) else 'Write a query as {"name": ..., "slot0": ...}.'
            raise InputError(f"{url}, line {line or 1}: {cause}")
        yield record


def _from_xml(url: str) -> tuple[str, list[Row]]:
    try:
        with open_input(url) as file:
            root = ElementTree.parse(file).getroot()  # It fetches no DTD and no external entity.
    except (ElementTree.ParseError, LookupError, ValueError, EOFError) as error:
        raise InputError(f"{url} is not well-formed XML ({error}). In a name, write & as &amp;.") from None
    if root.tag not in _ROOTS:
        raise InputError(f"{url} begins with <{root.tag}>. TAC's queries are in <query_set> or <kbpslotfill>.")
    records: list[Row] = []
    for query in root.iter("query"):
        record: dict[str, Any] = {child.tag: child.text for child in query} | {"id": query.get("id")}
        mentions = [record | {child.tag: child.text for child in mention} for mention in query.iter("mention")]
        for own in mentions:  # The LDC's form lists several entry points, and each is a query.
            parts = filter(None, ((own.get(key) or "").strip() for key in ("docid", "beg", "end", "slot0", "slot1")))
            own["id"] = f"{own['id'] or 'query'}_{nist_hash(':'.join(parts), 10)}"
        records += mentions or [record]
    return _ROOTS[root.tag], records


def _queries(fields: Mapping[str, str], hops: Hops, task: str | None) -> list[Query]:
    if "name" not in fields:
        raise InputError("It has no name. Give the name or the id of the entity to ask about.")
    name, doc_id, span = fields["name"], fields.get("docid") or None, _span(fields)
    kind, second, ignored = fields.get("enttype", "").casefold(), None, frozenset[str]()
    if task == TAC_2010:
        if kind not in (PER, ORG):
            raise InputError(f"Its enttype is {kind!r}. Give PER or ORG.")
        ignored = frozenset(fields.get("ignore", "").casefold().split())
        ignored |= {hop.name for spelling in ignored if not (hop := hops[spelling]).slot.tac_2010}
        firsts = [hop for hop in hops if hop.start == kind and not hop.inverse]
        # A learned slot is the surprise task's.
        firsts = [hop for hop in firsts if hop.slot.tac or hop.slot.name not in default_slots()]
        firsts = [hop for hop in firsts if not ignored.issuperset(hop.slot.tac_2010 or [hop.name])]
    elif spelling := fields.get("slot0") or fields.get("slot"):
        firsts, second = [hops[spelling]], _second(fields, hops)
        if kind and kind != firsts[0].start:
            raise InputError(f"Its enttype is {kind}, which has no slot {spelling}. Correct one of them.")
        if second and second.start not in firsts[0].ends:
            raise InputError(f"{second.name} cannot follow {firsts[0].name}, whose fillers do not have that slot.")
    else:
        raise InputError(f"It has no slot0. {_COLUMNS}")
    id = "_".join(fields.get("id", "").split()) or "q" + digest(
        name, doc_id, span, [hop.name for hop in firsts], second and second.name
    )
    return [
        Query(id=id, name=name, first=first, second=second, doc_id=doc_id, span=span, ignored=ignored)
        for first in firsts
    ]


def _second(fields: Mapping[str, str], hops: Hops) -> Hop | None:
    if spelling := fields.get("slot1") or fields.get("then"):
        return hops[spelling]
    for column, value in fields.items():
        if column not in ("slot", "slot0", "ignore") and _SLOT.fullmatch(value):
            raise InputError(f"{value} is in a column that is not read. {_COLUMNS}")
    return None


def _span(fields: Mapping[str, str]) -> tuple[int, int] | None:
    """`start` and `end` are half-open; after TAC's `beg`, the end is inclusive."""
    start, end = fields.get("beg") or fields.get("start"), fields.get("end")
    if not fields.get("docid") or not (start or end):
        return None
    try:
        span = int(start or ""), int(end or "") + bool(fields.get("beg"))
        if 0 <= span[0] < span[1]:
            return span
    except ValueError:
        pass
    raise InputError(f"Its offsets are {start!r} and {end!r}. Give two whole numbers, the smaller first.")
