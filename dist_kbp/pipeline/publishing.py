"""The job that copies a knowledge base to Elasticsearch or OpenSearch."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Unpack

from tqdm import tqdm

from dist_kbp.kb.store import Store
from dist_kbp.pipeline.limits import check_workers
from dist_kbp.pipeline.reducing import has_ray
from dist_kbp.search.address import Credentials, address_of, check_folder
from dist_kbp.search.client import connect
from dist_kbp.search.generations import new_generation, our_indexes
from dist_kbp.search.indexes import FORMAT, TABLES
from dist_kbp.search.loading import Load, send
from dist_kbp.storage import Location

_ROWS_WORTH_STARTING_RAY = 500_000
_MOST_SENDERS = 8  # A large Ray cluster would swamp a small server.


@dataclass(frozen=True, kw_only=True)
class Publication:
    url: str
    """What to give as the knowledge base. It holds no credentials."""
    counts: dict[str, int]
    seconds: float


def check_destination(url: str, index: str | None = None, **credentials: Unpack[Credentials]) -> None:
    """Raise now what `publish` would after a long extraction."""
    target = address_of(url, index, credentials)
    with connect(target) as client:
        our_indexes(client, target)


def publish(
    kb: Location,
    url: str,
    index: str | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    progress: bool = False,
    **credentials: Unpack[Credentials],
) -> Publication:
    """Replace the knowledge base named `index` on the server, in one step. With no `index`, the URL ends in the name.

    `address` is that of a Ray cluster. docs/elasticsearch.md describes the rest.
    """
    started = time.monotonic()
    check_workers(workers)
    check_folder(kb, "publish")
    target, store = address_of(url, index, credentials), Store(kb)
    manifest = store.manifest()
    counts = {table: len(manifest.slots) if table == "slots" else manifest.counts[table] for table in TABLES}
    total = sum(counts.values())
    with connect(target) as client, new_generation(client, target, counts) as generation:
        slots = [record | {"row": row, "format": FORMAT} for row, record in enumerate(manifest.slots)]
        send(client, generation, "slots", slots)
        loads = [
            Load(address=target, generation=generation, store=store.url, table=table, file=file, number=number)
            for table in sorted(TABLES, key=counts.__getitem__, reverse=True)
            for number, file in enumerate(manifest.tables.get(table, ()))
        ]
        is_parallel = has_ray(address) or (workers != 1 and total >= _ROWS_WORTH_STARTING_RAY)
        running = _on_ray(loads, address, workers) if is_parallel else (load() for load in loads)
        bar = tqdm(total=total, initial=len(slots), unit=" rows", leave=False, disable=None if progress else True)
        with closing(running), bar:
            for rows in running:
                bar.update(rows)
    return Publication(url=str(target), counts=counts, seconds=time.monotonic() - started)


def _on_ray(loads: Sequence[Load], address: str | None, workers: int | None) -> Generator[int, None, None]:
    from dist_kbp.pipeline.cluster import connected
    from dist_kbp.pipeline.partitions import calls_on_ray

    with connected(address):
        yield from calls_on_ray(loads, workers or _MOST_SENDERS)
