"""A shard's rows, a batch at a time: extracted from its input, or renumbered from its twin."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dist_kbp.corpus.documents import Document, Reject, record_number
from dist_kbp.corpus.readers import read_part
from dist_kbp.corpus.shards import Shard
from dist_kbp.extract.extractor import Extractor
from dist_kbp.kb.store import Store, shard_file
from dist_kbp.schema.tables import SHARD_TABLES, table_schema

log = logging.getLogger(__name__)

Tables = dict[str, pa.Table]
_BATCH_CHARACTERS, _BATCH_RECORDS = 1 << 19, 4096


def read_batches(shard: Shard) -> Iterator[list[Document | Reject]]:
    batch: list[Document | Reject] = []
    size = 0
    for item in (item for part in shard.parts for item in read_part(part)):
        batch.append(item)
        size += len(item.text) if isinstance(item, Document) else 0
        if size >= _BATCH_CHARACTERS or len(batch) >= _BATCH_RECORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def rejected(rejects: Sequence[Reject]) -> Tables:
    return {"rejects": pa.Table.from_pylist([asdict(reject) for reject in rejects], table_schema("rejects"))}


def joined(batches: Sequence[Tables]) -> Tables:
    names = dict.fromkeys(name for tables in batches for name in tables)
    return {name: pa.concat_tables(tables[name] for tables in batches if name in tables) for name in names}


def extracted(extract: Extractor, batch: Sequence[Document | Reject]) -> Tables:
    """If a batch fails, its halves are tried, until the document at fault alone is rejected."""
    documents = [item for item in batch if isinstance(item, Document)]
    try:
        return (extract(documents) if documents else {}) | rejected([i for i in batch if isinstance(i, Reject)])
    except Exception as error:
        if half := len(batch) // 2:
            return joined([extracted(extract, batch[:half]), extracted(extract, batch[half:])])
        [document] = documents
        log.debug("Extraction failed on %s", document.id, exc_info=True)
        detail = f"Extraction failed on this document: {error!r}. The next run tries it again."
        reject = Reject(file=document.file, line=document.line, doc_id=document.id, reason="failed", detail=detail)
        return rejected([reject])


def renumbered(store: Store, twin: str, lines: int) -> Iterator[Tables]:
    """A finished shard's rows as they would be `lines` further down their file."""
    with store.reading(shard_file(twin, "documents")) as file:
        places = pq.ParquetFile(file).read(["file", "line", "record"])
    records = pa.array([record_number(row["file"], row["line"] + lines) for row in places.to_pylist()], pa.int64())
    moves = {
        "line": lambda old: pc.add(old, lines),
        "record": lambda old: records.take(pc.index_in(old, places["record"])),
    }
    for table in SHARD_TABLES:
        with store.reading(shard_file(twin, table)) as file:
            source = pq.ParquetFile(file)
            for rows in map(source.read_row_group, range(source.num_row_groups)):
                yield {table: pa.table({c: moves[c](rows[c]) if c in moves else rows[c] for c in rows.column_names})}
