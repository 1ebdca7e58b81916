"""The tables of a knowledge base in a folder, read from its Parquet files."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from dist_kbp.errors import StoreError
from dist_kbp.kb.sql import among, connect, literal, scan
from dist_kbp.kb.store import MANIFEST, Store
from dist_kbp.query.tables import Row, State, T
from dist_kbp.schema.slots import Slots
from dist_kbp.storage import Location, full_url, open_file

if TYPE_CHECKING:
    import duckdb

_SORTED_BY = {
    "facts": "subject_id",
    "evidence": "subject_id",
    "entities": "id",
    "mentions": "entity_id",
    "names": "key",
}
_FEW = 256  # For more values than this, one scan beats a look-up of each.
_LAST = "\U0010ffff"


def partitions_of(entities: Iterable[str], count: int) -> list[int]:
    """An entity's rows are in the partition that its id begins in."""
    return sorted({int(id[:8], 16) * count >> 32 for id in entities})


def _one_of(column: str, values: Collection[str]) -> str:
    """DuckDB checks a list against every row group, value by value, so a long one is hidden from it as a join."""
    if len(values) <= _FEW:
        return among(column, values)
    return f"coalesce({column} IN (SELECT unnest({literal(values)}::TEXT[])), false)"


class _SortedFile:
    """A file sorted by one column, of which a look-up reads only the row groups that may hold a value."""

    def __init__(self, store: Store, name: str, column: str) -> None:
        path, self._column, self._lock = store.path(name), column, Lock()
        self._file = pq.ParquetFile(pa.OSFile(path) if store.is_local else store.fs.open(path, "rb", cache_type="none"))
        at, metadata = self._file.schema_arrow.get_field_index(column), self._file.metadata
        ranges = (metadata.row_group(group).column(at).statistics for group in range(metadata.num_row_groups))
        self._ranges = [(own.min, own.max) if own and own.has_min_max else ("", _LAST) for own in ranges]
        self._keys: dict[int, pa.StringArray] = {}

    def _holds(self, group: int, values: set[str]) -> bool:
        if group not in self._keys:
            self._keys[group] = self._file.read_row_group(group, [self._column], use_threads=False)[0].chunk(0)
        keys = self._keys[group]
        places = ((bisect_left(keys, value, key=lambda key: key.as_py()), value) for value in values)
        return any(at < len(keys) and keys[at].as_py() == value for at, value in places)

    def rows(self, values: list[str], slot: str | None, columns: list[str] | None) -> Iterator[Row]:
        for group, (low, high) in enumerate(self._ranges):
            if wanted := set(values[bisect_left(values, low) : bisect_right(values, high)]):
                with self._lock:
                    # Every file of `names` spans the alphabet, and most lack a given name, so look before reading all.
                    if self._column == "key" and not self._holds(group, wanted):
                        continue
                    rows = self._file.read_row_group(group, columns, use_threads=False)
                start, slots = None, rows["slot"] if slot else []
                for at, key in enumerate([*rows[self._column].to_pylist(), None]):
                    if key in wanted and (not slot or slots[at].as_py() == slot):
                        start = at if start is None else start
                    elif start is not None:
                        yield from rows.slice(start, at - start).to_pylist()
                        start = None


class FolderState:
    def __init__(self, store: Store) -> None:
        self.store, self.manifest = store, store.manifest()
        self.slots = Slots(self.manifest.slots)
        self._open: dict[str, _SortedFile] = {}

    @cached_property
    def _sql(self) -> "duckdb.DuckDBPyConnection":
        return connect(self.store)

    def files(self, table: str) -> list[str]:
        return [full_url(self.store.fs, self.store.path(n), self.store.url) for n in self.manifest.tables[table]]

    def rows(
        self, table: str, column: str, values: Collection[str], slot: str | None = None, *, only: Sequence[str] = ()
    ) -> list[Row]:
        if _SORTED_BY.get(table) != column or len(values) > _FEW:
            own = f" AND slot = {literal(slot)}" if slot else ""
            return list(self._select(table, f"WHERE {_one_of(column, values)}{own}", only)) if values else []
        files, wanted = self.manifest.tables[table], sorted(set(values))
        if table != "names":
            files = [files[part] for part in partitions_of(wanted, len(files))]
        for name in files:
            if name not in self._open:
                self._open[name] = _SortedFile(self.store, name, column)
        columns = list(dict.fromkeys([*only, column, *["slot"] * bool(slot)])) if only else None
        return [row for name in files for row in self._open[name].rows(wanted, slot, columns)]

    def names_with(self, words: Sequence[tuple[str, int]]) -> list[Row]:
        initials = (f"contains(' ' || key, {literal(' ' + (word[0] if edits else word))})" for word, edits in words)
        alike = (
            f"""list_bool_or([
                starts_with(own, {literal(word)}) OR (own[1] = {literal(word[0])}
                AND abs(length(own) - {len(word)}) <= {edits}
                AND damerau_levenshtein(own, {literal(word)}) <= {edits * (1 if word.isascii() else 4)})
                FOR own IN string_split(key, ' ')
            ])"""
            for word, edits in words
        )
        return list(self._select("names", f"WHERE if({' AND '.join(initials)}, {' AND '.join(alike)}, false)"))

    def evidence_with(self, words: Sequence[str]) -> Iterator[Row]:
        # Only the caller's own folding is exact, so any sentence that is not plain ASCII has its accents allowed for.
        plain = " AND ".join(f"contains(folded, {literal(word)})" for word in words)
        folded = "replace(replace(replace(replace(lower(sentence), '''', ''), '. ', ''), '.', ''), '&', 'and')"
        loose = " AND ".join(f"contains(strip_accents(replace(folded, '’', '')), {literal(w)})" for w in words)
        special = "regexp_matches(folded, '[øłđıæœß]')"
        wanted = f"if(strlen(folded) = length(folded), {plain}, {special} OR {loose})".replace("folded", folded)
        return self._select("evidence", f"WHERE {wanted} ORDER BY confidence DESC, doc_id, sentence_start")

    def scan(self, table: str) -> Iterator[Row]:
        for name in self.manifest.tables[table]:
            with open_file(self.store.fs, self.store.path(name)) as file:
                for batch in pq.ParquetFile(file).iter_batches(512):
                    yield from batch.to_pylist()

    def _select(self, table: str, clauses: str, only: Sequence[str] = ()) -> Iterator[Row]:
        import duckdb

        with self._sql.cursor() as cursor:
            try:
                source = scan(self.store, self.manifest.tables[table])
                cursor.execute(f"SELECT {', '.join(only) or '*'} FROM {source} {clauses}")
                columns = [column[0] for column in cursor.description]
                while batch := cursor.fetchmany(1024):
                    yield from (dict(zip(columns, row, strict=True)) for row in batch)
            except (duckdb.IOException, duckdb.InvalidInputException) as error:
                raise OSError(str(error).splitlines()[0]) from error


class FolderTables:
    def __init__(self, location: Location) -> None:
        self.store = Store(location)
        self._version, self._state = self._latest(), FolderState(self.store)

    def _latest(self) -> object:
        self.store.fs.invalidate_cache()
        try:
            return json.dumps(self.store.fs.info(self.store.path(MANIFEST)), default=str)
        except OSError:
            return None

    def state(self) -> FolderState:
        if (version := self._latest()) != self._version:
            self._version, self._state = version, FolderState(self.store)
        return self._state

    def read(self, use: Callable[[State], T]) -> T:
        while True:
            state = self.state()
            try:
                return use(state)
            except (OSError, pa.ArrowInvalid) as error:
                if getattr(error, "errno", None) not in (None, 2):  # As on writing an export to a full disk.
                    raise
                if self.state() is state:
                    remedy = "To repair it, remove its folder `tables` and run `extract` again."
                    raise StoreError(f"Cannot read {self.store.url}: {error}. {remedy}") from error
