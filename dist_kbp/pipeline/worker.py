"""The work on one shard, the same in an actor and in the driver's own process."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa

from dist_kbp.corpus.documents import Document, Reject
from dist_kbp.corpus.readers import read_part
from dist_kbp.corpus.shards import Shard
from dist_kbp.errors import StoreError
from dist_kbp.extract.extractor import Extractor
from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.store import CLAIM, Store, shard_file, shard_marker
from dist_kbp.models.predictor import Predictor
from dist_kbp.schema.tables import SHARD_TABLES, table_schema

log = logging.getLogger(__name__)

_BATCH_CHARACTERS, _BATCH_RECORDS = 1 << 19, 4096


@dataclass(frozen=True, kw_only=True)
class WorkerConfig:
    out: str
    model: Path | None
    """None is the default model, wherever the worker's own installation keeps it."""


@dataclass(frozen=True)
class Task:
    id: str
    """A fingerprint of the input, the settings and the model."""
    shard: Shard


@dataclass(frozen=True, kw_only=True)
class ShardReport:
    id: str
    size: int
    words: int
    device: str


class ShardWorker:
    def __init__(self, config: WorkerConfig, threads: int | None) -> None:
        self._config, self._store = config, Store(config.out)
        if not self._store.exists(CLAIM):
            raise StoreError(f"A worker cannot see {config.out}. Give --out a place that every node can reach.")
        predictor = Predictor.load(config.model, threads)
        self._extract, self._device = Extractor(predictor), predictor.runtime.name

    def __call__(self, task: Task) -> ShardReport:
        """Write the shard's tables, then its marker. Running it twice does no harm."""
        words, complete = 0, True
        with ExitStack() as files:
            append = {
                t: files.enter_context(table_writer(self._store, shard_file(task.id, t), t)) for t in SHARD_TABLES
            }
            for documents, rejects in self._batches(task.shard):
                for tables in self._tables(documents, rejects):
                    for table, rows in tables.items():
                        append[table](rows)
                    words += sum(tables["documents"]["words"].to_pylist())
                append["rejects"](pa.Table.from_pylist([asdict(reject) for reject in rejects], table_schema("rejects")))
                complete &= not any(reject.reason in ("unreadable", "missing_package", "failed") for reject in rejects)
        report = ShardReport(id=task.id, size=task.shard.size, words=words, device=self._device)
        # These may go better next time though the file has not changed, so such a shard is not marked as done.
        if complete:
            self._store.write_json(shard_marker(task.id), asdict(report) | asdict(task.shard))
        return report

    def _batches(self, shard: Shard) -> Iterator[tuple[list[Document], list[Reject]]]:
        documents: list[Document] = []
        rejects: list[Reject] = []
        size = 0
        for part in shard.parts:
            for item in read_part(part):
                if isinstance(item, Reject):
                    rejects.append(item)
                else:
                    documents.append(item)
                    size += len(item.text)
                if size >= _BATCH_CHARACTERS or len(documents) + len(rejects) >= _BATCH_RECORDS:
                    yield documents, rejects
                    documents, rejects, size = [], [], 0
        yield documents, rejects

    def _tables(self, documents: list[Document], rejects: list[Reject]) -> list[dict[str, pa.Table]]:
        """If a batch fails, its halves are tried, until the document at fault alone joins `rejects`."""
        try:
            return [self._extract(documents)]
        except Exception as error:
            if len(documents) > 1:
                half = len(documents) // 2
                return self._tables(documents[:half], rejects) + self._tables(documents[half:], rejects)
            [document] = documents
            log.debug("Extraction failed on %s", document.id, exc_info=True)
            detail = f"Extraction failed on this document: {error!r}. The next run tries it again."
            rejects.append(
                Reject(file=document.file, line=document.line, doc_id=document.id, reason="failed", detail=detail)
            )
            return []
