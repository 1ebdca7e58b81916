"""Entities and facts from the shard tables alone. The logic is in `reduce.sql`."""

import tempfile
from collections.abc import Sequence
from importlib import resources

import duckdb

from dist_kbp.errors import StoreError
from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.sql import connect, literal, scan
from dist_kbp.kb.store import GENERATIONS, Store, shard_file
from dist_kbp.schema.slots import ALIAS_SLOTS, Slots
from dist_kbp.schema.tables import SHARD_TABLES

_MEMORY = "2GB"
_ROW_GROUP, _DOCUMENT_ROW_GROUP = 16_384, 512
_REPEATS = """
CREATE TABLE repeats AS
SELECT record, file, line, id AS doc_id, 'repeated_id' AS reason,
    'The id is already that of ' || first(file) OVER same || coalesce(', line ' || first(line) OVER same, '')
    || if(content = first(content) OVER same, ', with the same text.', ', with other text. Give each its own.')
    AS detail
FROM (
    SELECT id, record, file, line, md5_number(text) AS content FROM shard_documents
    WHERE id IN (SELECT id FROM shard_documents GROUP BY id HAVING count(*) > 1)
)
WINDOW same AS (PARTITION BY id ORDER BY file, line)
QUALIFY row_number() OVER same > 1
"""


def reduce(
    store: Store, shards: Sequence[str], slots: Slots, generation: str
) -> tuple[dict[str, list[str]], dict[str, int]]:
    """Write a generation of tables. Returns each table's files, and counts of rows and words."""
    with tempfile.TemporaryDirectory() as spill, connect(store, memory_limit=_MEMORY, temp_directory=spill) as sql:
        try:
            return _reduce(sql, store, shards, slots, f"{GENERATIONS}/{generation}")
        except (duckdb.IOException, duckdb.InvalidInputException, duckdb.OutOfMemoryException) as error:
            remedy = "If it names a shard, remove that shard's folder; if space ran out, make room. Then run again."
            raise StoreError(f"Cannot reduce {store.url}: {error}. {remedy}") from error


def _reduce(
    sql: duckdb.DuckDBPyConnection, store: Store, shards: Sequence[str], slots: Slots, folder: str
) -> tuple[dict[str, list[str]], dict[str, int]]:
    def write(table: str, query: str, name: str) -> str:
        with table_writer(store, path := f"{folder}/{name}.parquet", table) as append:
            for batch in sql.sql(query).to_arrow_reader(_DOCUMENT_ROW_GROUP if table == "documents" else _ROW_GROUP):
                append(batch)
        return path

    def number(query: str) -> int:
        return int(sql.sql(query).fetchall()[0][0] or 0)

    for table in SHARD_TABLES:
        sql.execute(f"CREATE VIEW shard_{table} AS FROM {scan(store, (shard_file(shard, table) for shard in shards))}")
    rows = ((s.name, s.subject, s.single_valued, s.inverse, s.threshold or 0, s.name in ALIAS_SLOTS) for s in slots)
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    columns = "name TEXT, subject_type TEXT, single_valued BOOL, inverse TEXT, threshold DOUBLE, is_alias BOOL"
    sql.execute(f"CREATE TABLE slots ({columns}); INSERT INTO slots VALUES {values}; {_REPEATS}")
    sql.execute(resources.files(__package__).joinpath("reduce.sql").read_text(encoding="utf-8"))

    tables = {table: [write(table, f"FROM {table}", table)] for table in ("entities", "facts", "evidence", "names")}
    rejects = "FROM (FROM shard_rejects UNION ALL BY NAME FROM repeats) ORDER BY file, line"
    tables["rejects"] = [write("rejects", rejects, "rejects")]
    # The text stays in the shards. Only a shard that holds a repeated id needs a copy without it.
    tables["documents"] = [shard_file(shard, "documents") for shard in shards]
    if number("SELECT count(*) FROM repeats"):
        for index, shard in enumerate(shards):
            own = scan(store, [shard_file(shard, "documents")])
            if number(f"SELECT count(*) FROM {own} SEMI JOIN repeats USING (record)"):
                kept = f"FROM {own} ANTI JOIN repeats USING (record) ORDER BY file, line"
                tables["documents"][index] = write("documents", kept, f"documents-{shard}")
    counts = {table: number(f"SELECT count(*) FROM {scan(store, files)}") for table, files in tables.items()}
    return tables, counts | {"words": number(f"SELECT sum(words) FROM {scan(store, tables['documents'])}")}
