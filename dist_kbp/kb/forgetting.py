"""Erasing forgotten documents from the shards, their text included."""

import posixpath
from collections.abc import Collection

from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.sql import among, connect, scan
from dist_kbp.kb.store import SHARDS, Store, shard_file, shard_marker

_ERASED = "erased.json"  # The ids that were erased from each shard, by the fingerprint with which its name begins.


def erase(store: Store, forgotten: Collection[str]) -> None:
    """`documents` is rewritten last, so that an interrupted erasure is found and finished by the next run."""
    if not forgotten:
        return
    files, erased = store.files(SHARDS), _erased(store)
    for draft in (name for name in files if name.endswith(".part")):  # What a killed worker left may hold the text.
        store.remove_file(draft)
    with connect(store) as sql:
        documents = scan(store, (name for name in files if name.endswith("/documents.parquet")))
        query = f"SELECT filename, list(id) FROM {documents} WHERE {among('id', forgotten)} GROUP BY filename"
        for file, ids in sql.sql(query).fetchall():
            shard = posixpath.basename(posixpath.dirname(file))
            erased[_fingerprint(shard)] = sorted({*erased.get(_fingerprint(shard), ()), *ids})
            store.write_json(_ERASED, erased)
            for table, column in (("statements", "doc_id"), ("referents", "doc_id"), ("documents", "id")):
                if (name := shard_file(shard, table)) in files:
                    kept = sql.sql(f"FROM {scan(store, [name])} WHERE NOT {among(column, ids)}").to_arrow_table()
                    with table_writer(store, name, table) as append:
                        append(kept)


def reopen(store: Store, forgotten: Collection[str]) -> None:
    """Mark as not done each shard that lacks a document which is no longer forgotten."""
    erased = _erased(store)
    if lacking := {fingerprint for fingerprint, ids in erased.items() if not set(ids) <= set(forgotten)}:
        for shard in store.children(SHARDS):
            if _fingerprint(shard) in lacking:
                store.remove_file(shard_marker(shard))
        store.write_json(
            _ERASED, {fingerprint: ids for fingerprint, ids in erased.items() if fingerprint not in lacking}
        )


def _fingerprint(shard: str) -> str:
    return shard.partition("-")[0]


def _erased(store: Store) -> dict[str, list[str]]:
    return dict(store.read_json(_ERASED)) if store.exists(_ERASED) else {}
