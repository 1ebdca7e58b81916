"""Sending rows to the indexes of a generation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from elasticsearch import Elasticsearch
from elasticsearch.helpers import streaming_bulk

from dist_kbp.errors import StoreError
from dist_kbp.kb.store import Store
from dist_kbp.query.tables import Row
from dist_kbp.schema.names import sentence_words
from dist_kbp.search.address import Address
from dist_kbp.search.client import connect, explained, reason
from dist_kbp.search.indexes import Generation

_BATCH_ROWS, _BATCH_BYTES = 2000, 8 << 20
_PASSING = (429, 502, 503, 504)
_RETRIES, _FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 9, 0.25, 30


def file_rows(store: Store, table: str, file: str, number: int) -> Iterator[Row]:
    """The rows of a table's file of this number, as its index holds them."""
    positions = count(number << 32)
    try:
        with store.reading(file) as opened:
            for batch in pq.ParquetFile(opened).iter_batches(512, use_threads=False):
                for row in batch.to_pylist():
                    row["row"] = next(positions)
                    if table == "evidence":
                        row["sentence_words"] = " ".join(sentence_words(row["sentence"]))
                    yield row
    except pa.ArrowInvalid as error:
        raise StoreError(
            f"Cannot read {file} in {store.url}: {error}. Run `extract` again with a new --out."
        ) from error


def _action(row: Any) -> tuple[dict[str, Any], Row]:
    """A row's `row` is its id, so that sending it twice does no harm."""
    return {"index": {"_id": str(row["row"])}}, row


def send(client: Elasticsearch, generation: Generation, table: str, rows: Sequence[Row]) -> None:
    failures = streaming_bulk(
        client.options(retry_on_timeout=True),
        rows,
        index=generation.inlet(table),
        require_alias=True,
        expand_action_callback=_action,
        filter_path="items.*.status,items.*.error",
        chunk_size=_BATCH_ROWS,
        max_chunk_bytes=_BATCH_BYTES,
        raise_on_error=False,
        yield_ok=False,
        retry_on_status=_PASSING,
        max_retries=_RETRIES,
        initial_backoff=_FIRST_WAIT_SECONDS,
        max_backoff=_LONGEST_WAIT_SECONDS,
    )
    if reasons := Counter(reason(item["index"].get("error")) for _, item in failures):
        causes = "; ".join(f"{times:,} for {cause}" for cause, times in reasons.most_common(3))
        remedy = "Mend that on the server, and publish again."
        raise StoreError(f"The server rejected {reasons.total():,} rows of {table} ({causes}). {remedy}")


@dataclass(frozen=True, kw_only=True)
class Load:
    """One file, to be sent from any process."""

    address: Address
    generation: Generation
    store: str
    table: str
    file: str
    number: int

    def __call__(self) -> int:
        """Gives the number of rows."""
        rows, sent = file_rows(Store(self.store), self.table, self.file, self.number), 0
        with connect(self.address) as client, explained(self.address):
            while batch := list(islice(rows, _BATCH_ROWS)):
                send(client, self.generation, self.table, batch)
                sent += len(batch)
        return sent
