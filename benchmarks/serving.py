"""Time queries on a knowledge base, such as one from reducer.py, and with a server also publishing and queries there.

python benchmarks/serving.py KB [--url URL] [--queries N]
python benchmarks/serving.py KB --published URL/NAME [--queries N]

The bare loop gives the same rows to `helpers.bulk`, with its defaults and the plain JSON serialiser, in one process.
Its indexes have the same mappings. Both times run from making the indexes until their rows can be searched.
"""

import argparse
import statistics
import subprocess
import sys
import time
import uuid

import duckdb
from elasticsearch import helpers
from elasticsearch.serializer import JsonSerializer

import dist_kbp
from dist_kbp.kb.store import Store
from dist_kbp.search.address import address_of
from dist_kbp.search.client import connect
from dist_kbp.search.generations import our_indexes
from dist_kbp.search.indexes import TABLES, Generation
from dist_kbp.search.loading import file_rows

HOPS = ("per:spouse", "per:title")


def subjects(location: str, count: int) -> list[str]:
    """Names of people who have a spouse, in a random order that is the same in every run."""
    files = dist_kbp.KnowledgeBase(location).files("facts")
    married = "SELECT DISTINCT subject FROM read_parquet($1) WHERE slot = $2 ORDER BY hash(subject) LIMIT $3"
    return [name for (name,) in duckdb.execute(married, [files, HOPS[0], count]).fetchall()]


def seconds(call, *arguments, **options) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def time_queries(store: str, location: str, names: list[str]) -> None:
    """The first half of the names warm up the store, and the others are timed."""
    kb = dist_kbp.KnowledgeBase(location)
    assert any(kb.query(name, *HOPS) for name in names), (
        "The queries have no answers, so their times would say nothing."
    )
    times = [seconds(kb.query, name, *HOPS) * 1000 for name in names][len(names) // 2 :]
    middle, worst = statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[-1]
    command = [sys.executable, "-m", "dist_kbp", "query", location]
    runs = [seconds(subprocess.run, [*command, name, *HOPS], check=True, capture_output=True) for name in names[:5]]
    print(f"{store}: two hops {middle:.1f} ms median, {worst:.1f} ms 99th percentile ({len(times):,} queries)")
    print(f"{store}: a CLI query {statistics.median(runs):.2f} s")


def bare_loop(client, store: Store, generation: Generation) -> None:
    manifest, serializer = store.manifest(), JsonSerializer()
    for table in manifest.tables.keys() & TABLES:
        index = generation.index(table)
        client.indices.create(index=index, **generation.definition(table, manifest.counts[table]))
        rows = (row for n, file in enumerate(manifest.tables[table]) for row in file_rows(store, table, file, n))
        helpers.bulk(client, ({"_index": index, "_id": row["row"], "_source": serializer.dumps(row)} for row in rows))
        client.indices.refresh(index=index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb")
    parser.add_argument("--url", help="a server; the indexes made there are deleted again")
    parser.add_argument("--published", metavar="URL/NAME", help="only time queries there, where KB is published")
    parser.add_argument("--queries", type=int, default=2000)
    options = parser.parse_args()
    names = subjects(options.kb, 2 * options.queries)
    if options.published:
        time_queries("server", options.published, names)
        return
    time_queries("folder", options.kb, names)
    if not options.url:
        return
    address = address_of(options.url, f"benchmark{uuid.uuid4().hex[:8]}", {})
    client = connect(address)

    def clear() -> None:
        for index in our_indexes(client, address):
            client.indices.delete(index=index)

    try:
        # Publishing goes first, so that it is the bare loop that finds the server's code compiled.
        published = dist_kbp.publish(options.kb, options.url, address.name)
        rows = sum(published.counts.values())
        print(f"publish: {rows:,} rows, {rows / published.seconds:,.0f} a second")
        time_queries("server", f"{options.url.rstrip('/')}/{address.name}", names)
        clear()
        bare = seconds(bare_loop, client, Store(options.kb), Generation.new(address.name))
        print(f"bare loop: {rows / bare:,.0f} a second; publishing has {bare / published.seconds:.0%} of its rate")
    finally:
        clear()


if __name__ == "__main__":
    main()
