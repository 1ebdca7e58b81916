"""A step of the reducer: one stage's work on one partition, in DuckDB, from Parquet files to Parquet files."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import resources
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dist_kbp.errors import StoreError
from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.sql import connect, literal, scan
from dist_kbp.kb.store import Store, step_file, step_marker
from dist_kbp.storage import retried

_MEMORY = "900MB"
_ROW_GROUP, _LARGEST_ROW_GROUP, _DOCUMENT_ROW_GROUP = 2048, 1 << 16, 512

_EXCHANGE = {"compression": "zstd", "use_dictionary": False, "write_statistics": ["part"]}

Receipt = dict[str, Any]
"""For each table that a step wrote: a final table's rows, or a checksum for each partition that it sends rows to."""


@dataclass(frozen=True, kw_only=True)
class Source:
    files: list[str]
    version: object
    """Changes when the rows do."""
    part: int | None = None
    """Of files that hold rows for many partitions, the one to read."""


@dataclass(frozen=True, kw_only=True)
class Step:
    id: str
    """A fingerprint of all that the result depends on."""
    store: str
    stage: Callable[["Workspace"], None]
    partitions: int
    sources: dict[str, Source]
    settings: dict[str, Any]

    def run(self, threads: int | None = None) -> Receipt:
        """Write the step's tables, then its marker. Running it twice does no harm."""
        store, limits = Store(self.store), {"memory_limit": _MEMORY} | ({"threads": str(threads)} if threads else {})

        def attempt() -> Receipt:
            with tempfile.TemporaryDirectory() as spill, connect(store, temp_directory=spill, **limits) as sql:
                self.stage(workspace := Workspace(self, store, sql))
            return workspace.receipt

        try:
            receipt = attempt() if store.is_local else retried(attempt)  # DuckDB gives up on a store's first failure.
        except (OSError, duckdb.IOException, duckdb.InvalidInputException, duckdb.OutOfMemoryException) as error:
            remedy = "If it names a damaged file, remove that file's folder; if space ran out, make room."
            raise StoreError(f"Cannot reduce {store.url}: {error}. {remedy} Then run again.") from error
        store.write_json(step_marker(self.id), receipt)
        return receipt


def _numbers(column: pa.Array) -> np.ndarray:
    return np.from_dlpack(column)  # `to_numpy` imports pandas, which takes longer than a small step.


def by_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Sorted rows, cut where a partition ends. Small partitions share a row group, and a huge one has several."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        parts = _numbers(batch["part"])
        cut = int(parts.searchsorted(parts[-1]))
        size = sum(map(len, held)) + cut
        if size >= (_ROW_GROUP if cut else _LARGEST_ROW_GROUP):
            yield pa.Table.from_batches([*held, batch[:cut]])
            held, batch = [], batch[cut:]
        held.append(batch)
    if held:
        yield pa.Table.from_batches(held)


class Workspace:
    """What a stage works with: a view of each source, and ways to hand on its results."""

    def __init__(self, step: Step, store: Store, sql: duckdb.DuckDBPyConnection) -> None:
        self.sql, self.settings, self.receipt = sql, step.settings, Receipt()
        self._step, self._store = step, store
        sql.execute(f"CREATE MACRO partition_of(id) AS (('0x' || left(id, 8))::BIGINT * {step.partitions}) >> 32")
        sql.execute("SET parquet_metadata_cache = true")  # A source is many files, and is often read more than once.
        self.script("macros")
        for name, source in step.sources.items():
            own = "" if source.part is None else f"WHERE part = {source.part}"
            sql.execute(f"CREATE VIEW {name} AS FROM {self.scan(name)} {own}")

    def scan(self, source: str) -> str:
        return scan(self._store, self._step.sources[source].files)

    def script(self, name: str) -> None:
        self.sql.execute(resources.files(__package__).joinpath("stages", f"{name}.sql").read_text(encoding="utf-8"))

    def create(self, table: str, columns: str, rows: Iterable[Iterable[Any]]) -> None:
        """A small table from Python's values."""
        self.sql.execute(f"CREATE TABLE {table} ({columns})")
        if values := ", ".join(f"({', '.join(map(literal, row))})" for row in rows):
            self.sql.execute(f"INSERT INTO {table} VALUES {values}")

    def number(self, query: str) -> int:
        return int(self.sql.sql(query).fetchall()[0][0] or 0)

    def send(self, table: str, query: str) -> None:
        """Write rows for the partitions in their column `part`, sorted so that each reads only its own row groups."""
        rows = self.sql.sql(f"SELECT *, hash(sent) AS checksum FROM ({query}) AS sent ORDER BY part")
        batches, sums = rows.to_arrow_reader(_ROW_GROUP), np.zeros(self._step.partitions, np.uint64)
        columns = pa.schema(list(batches.schema)[:-1])
        with (
            self._store.writing(step_file(self._step.id, table)) as file,
            pq.ParquetWriter(file, columns, **_EXCHANGE) as writer,
        ):
            for group in by_partition(batches):
                writer.write(group.select(columns.names))
                for batch in group.to_batches():
                    np.add.at(sums, _numbers(batch["part"]), _numbers(batch["checksum"]))
        self.receipt[table] = {str(part): str(sums[part]) for part in np.flatnonzero(sums)}

    def finish(self, table: str, query: str) -> None:
        """Write this step's share of one of the knowledge base's tables."""
        self.receipt[table] = 0
        with table_writer(self._store, step_file(self._step.id, table), table) as append:
            for batch in self.sql.sql(query).to_arrow_reader(
                _DOCUMENT_ROW_GROUP if table == "documents" else _ROW_GROUP
            ):
                append(batch)
                self.receipt[table] += len(batch)
