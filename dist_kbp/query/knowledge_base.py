"""The query interface of a knowledge base in a folder."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from math import prod
from typing import TYPE_CHECKING, Any, TextIO

import duckdb

from dist_kbp.errors import InputError, StoreError, UnknownNameError
from dist_kbp.kb.sql import connect, literal, scan
from dist_kbp.kb.store import Store
from dist_kbp.query.answers import Answer, Entity, Evidence, Fact
from dist_kbp.query.export import WRITERS
from dist_kbp.schema import PUBLIC_TABLES, definitions
from dist_kbp.schema.names import core_words, name_key
from dist_kbp.schema.slots import ALIAS_SLOTS, Slot, Slots
from dist_kbp.storage import Location, full_url

if TYPE_CHECKING:
    import pyarrow as pa

_LONGEST_NAME = 1000


class KnowledgeBase:
    """A knowledge base at a path or an fsspec URL. It follows the folder when a later run updates it."""

    def __init__(self, location: Location) -> None:
        self._store = Store(location)
        self._manifest = self._store.manifest()
        self._sql = connect(self._store)

    @property
    def slots(self) -> Slots:
        return Slots(self._manifest.slots)

    def find(self, name: str) -> list[Entity]:
        """The entities that have this name, in any case. A short form, such as a surname, may give several."""
        self._manifest = self._store.manifest()
        keys = [name_key(name[:_LONGEST_NAME]), " ".join(core_words(name[:_LONGEST_NAME]))]
        found = self._rows(f"FROM {self._scan('names')} WHERE {_among('key', keys)}")
        if not found:
            near = self._near(keys[0])
            hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
            raise UnknownNameError(f"No person or organisation is named {name[:100]!r}.{hint}")
        best = min(row["rank"] for row in found)
        ids = [row["entity_id"] for row in found if row["rank"] == best]
        query = f"FROM {self._scan('entities')} WHERE {_among('id', ids)} ORDER BY documents DESC, id"
        return [Entity(**row) for row in self._rows(query)]

    def query(self, name: str, slot: str | None = None, then: str | None = None) -> list[Answer]:
        """The fillers of `slot`, or of every slot, best first; with `then`, that slot of each of those fillers."""
        slots = self.slots
        first, second = (None if spelling is None else slots[spelling] for spelling in (slot, then))
        if first and second and (second.subject not in first.fillers or first.name in ALIAS_SLOTS):
            raise InputError(f"{second.name} cannot follow {first.name}, whose fillers do not have that slot.")
        paths = [[fact] for fact in self._facts([entity.id for entity in self.find(name)], first)]
        if second:
            onward = defaultdict(list)
            for fact in self._facts([path[0].filler_id for path in paths if path[0].filler_id], second):
                onward[fact.subject_id].append(fact)
            paths = [[hop, fact] for [hop] in paths for fact in onward[hop.filler_id or ""]]
        answers = [
            Answer(filler=path[-1].filler, confidence=round(prod(fact.confidence for fact in path), 6), path=path)
            for path in paths
        ]
        return sorted(answers, key=lambda a: (-a.confidence, -a.path[-1].documents, [fact.id for fact in a.path]))

    def files(self, table: str) -> list[str]:
        """The Parquet files that hold a table now."""
        self._columns(table)
        return [
            full_url(self._store.fs, self._store.path(name), self._store.url) for name in self._manifest.tables[table]
        ]

    def table(self, table: str) -> "pa.Table":
        """A whole table, in memory."""
        columns = self._columns(table)
        return self._guarded(lambda: self._sql.cursor().sql(self._select(table, columns)).to_arrow_table())

    def export(self, table: str, file: TextIO, format: str = "jsonl") -> None:
        """Stream a table to a text file. For CSV, open the file with `newline=""`."""
        if format not in WRITERS:
            raise InputError(f"There is no format {format!r}. The formats are {', '.join(WRITERS)}.")
        columns = self._columns(table)

        def rows() -> Iterator[dict[str, Any]]:
            result = self._sql.cursor().execute(self._select(table, columns))
            while batch := result.fetchmany(1024):
                yield from (dict(zip(columns, row, strict=True)) for row in batch)

        self._guarded(lambda: WRITERS[format](columns, rows(), file))

    def _columns(self, table: str) -> list[str]:
        if table not in PUBLIC_TABLES:
            raise InputError(f"There is no table {table!r}. The tables are {', '.join(PUBLIC_TABLES)}.")
        self._manifest = self._store.manifest()
        return [column for column in definitions("tables")[table] if column != "record"]

    def _select(self, table: str, columns: Sequence[str]) -> str:
        return f"SELECT {', '.join(columns)} FROM {self._scan(table)}"

    def _scan(self, table: str) -> str:
        return scan(self._store, self._manifest.tables[table])

    def _guarded(self, read: Callable[[], Any]) -> Any:
        try:
            return read()
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            remedy = "If a run has just updated it, try again; otherwise run `extract` again to repair it."
            raise StoreError(f"Cannot read {self._store.url}: {str(error).splitlines()[0]}. {remedy}") from error

    def _rows(self, query: str) -> list[dict[str, Any]]:
        with self._sql.cursor() as cursor:
            rows = self._guarded(lambda: cursor.execute(query).fetchall())
            columns = [column[0] for column in cursor.description]
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _near(self, key: str) -> list[str]:
        text = literal(key)
        rows = self._rows(f"""
            SELECT min(name) AS name, greatest(
                jaro_winkler_similarity(key, {text}),
                if(list_has_all(string_split(key, ' '), string_split({text}, ' ')), 0.9, 0)
            ) AS likeness
            FROM {self._scan("names")} WHERE likeness >= 0.84 GROUP BY key ORDER BY likeness DESC, key LIMIT 3
        """)
        return [row["name"] for row in rows]

    def _facts(self, subjects: Sequence[str], slot: Slot | None) -> list[Fact]:
        if not subjects:
            return []
        wanted = _among("subject_id", subjects) + (f" AND slot = {literal(slot.name)}" if slot else "")
        sentences: defaultdict[str, dict[tuple[str, int], Evidence]] = defaultdict(dict)
        columns = ", ".join(field.name for field in fields(Evidence))
        order = "confidence DESC, doc_id, subject_start, filler_start"
        for row in self._rows(
            f"SELECT fact_id, {columns} FROM {self._scan('evidence')} WHERE {wanted} ORDER BY {order}"
        ):
            own = sentences[row.pop("fact_id")]
            own.setdefault((row["doc_id"], row["sentence_start"]), Evidence(**row))
        facts = self._rows(f"FROM {self._scan('facts')} WHERE {wanted}")
        return [Fact(**row, evidence=list(sentences[row["id"]].values())) for row in facts]


def _among(column: str, values: Sequence[str]) -> str:
    return f"{column} IN ({', '.join(map(literal, sorted(set(values))))})"
