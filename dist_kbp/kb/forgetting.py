"""Erasing forgotten documents from the shards, their text included."""

import posixpath
from collections.abc import Collection, Sequence

from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.sql import among, connect, scan
from dist_kbp.kb.store import SHARDS, Store, shard_file, shard_marker

_ERASED = "forgotten.json"


def erase(store: Store, forgotten: Collection[str]) -> None:
    """`documents` is rewritten last, so that an interrupted erasure is found and finished by the next run."""
    if not forgotten:
        return
    files = store.stamps(SHARDS)
    for draft in (name for name in files if name.endswith(".part")):  # What a killed worker left may hold the text.
        store.fs.rm_file(store.path(draft))
    with connect(store) as sql:
        documents = scan(store, (name for name in files if name.endswith("/documents.parquet")))
        query = f"SELECT filename, list(id) FROM {documents} WHERE {among('id', forgotten)} GROUP BY filename"
        for file, ids in sql.sql(query).fetchall():
            shard = posixpath.basename(posixpath.dirname(file))
            store.write_json(_note(shard), sorted({*_erased(store, shard), *ids}))
            for table, column in (("statements", "doc_id"), ("referents", "doc_id"), ("documents", "id")):
                name = shard_file(shard, table)
                if name in files:
                    kept = sql.sql(f"FROM {scan(store, [name])} WHERE NOT {among(column, ids)}").to_arrow_table()
                    with table_writer(store, name, table) as append:
                        append(kept)


def reopen(store: Store, shards: Sequence[str], forgotten: Collection[str]) -> None:
    """Mark as not done each shard that lacks a document which is no longer forgotten."""
    files = store.stamps(SHARDS)
    for shard in shards:
        if _note(shard) in files and not set(_erased(store, shard)) <= set(forgotten):
            for name in (shard_marker(shard), _note(shard)):
                if name in files:
                    store.fs.rm_file(store.path(name))


def _note(shard: str) -> str:
    return f"{SHARDS}/{shard}/{_ERASED}"


def _erased(store: Store, shard: str) -> list[str]:
    return list(store.read_json(_note(shard))) if store.exists(_note(shard)) else []
