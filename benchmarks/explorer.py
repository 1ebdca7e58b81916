"""Time the explorer's pages on a knowledge base, such as one from reducer.py.

python benchmarks/explorer.py KB [--samples N]

It starts `dist-kbp serve` and asks over HTTP, one request at a time. A kind of page is asked for other entities each
time, so that the server's cache does not flatter it. Beside the time to the last byte is the
server's own CPU time, which is the one to read on a busy machine.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import urlencode

import httpx
import psutil
import pyarrow.parquet as pq

import dist_kbp

TEXT = "Ona Brel, a Latvian sculptor, was born in Riga. She lives in Reno with her husband, Tam Ruiz, a pilot. "


def sample(kb: str, slot: str, count: int) -> list[dict]:
    """Facts from files and row groups far apart."""
    files, found = dist_kbp.KnowledgeBase(kb).files("facts"), []
    for number in range(count):
        file = pq.ParquetFile(files[number * 7 % len(files)])
        rows = file.read_row_group(number * 11 % file.num_row_groups).to_pylist()
        own = [row for row in rows if row["slot"] == slot]
        found.append(own[number * 13 % len(own)])
    return found


def pages(client: httpx.Client, kb: str, count: int) -> Iterator[tuple[str, str]]:
    def get(path: str, **parameters):
        return client.get(f"/api{path}", params=parameters).raise_for_status().json()

    def link(path: str, **parameters) -> str:
        return f"{path}?{urlencode(parameters)}"

    yield from (("Home, overview and lists", path) for path in ("/", "/overview", "/entities?page=500", "/documents"))
    hubs = [entity["id"] for entity in get("/entities")["items"][:4]]
    yield from (("A hub's page", f"/entity/{hub}") for hub in hubs)
    hub = max(hubs, key=lambda hub: sum(own["facts"][0]["documents"] for own in get(f"/entities/{hub}")["slots"]))
    for view in ("graph", "mentions", "mentions?page=999", "merge"):
        yield "A hub's other views", f"/entity/{hub}/{view}"
    for group in get(f"/entities/{hub}")["slots"]:
        yield "A fact of a hub", link(f"/fact/{group['facts'][0]['id']}", page=1 + len(group["slot"]) % 2 * 999)
    yield "Two hops", link("/query", name=hub, slot="per:spouse", then="per:title")

    jobs, homes = (sample(kb, slot, count) for slot in ("per:employee_of", "per:cities_of_residence"))
    for number, (job, home) in enumerate(zip(jobs, homes, strict=True)):
        name = home["subject"]
        yield "Search as you type", link("/suggest", q=name[: 1 + number % len(name)])
        yield "Search results", link("/", q=job["subject"].split()[-(number % 2)])
        yield "An entity", f"/entity/{job['subject_id']}"
        yield "An entity", f"/entity/{job['filler_id']}"
        yield "A graph", f"/entity/{home['subject_id']}/graph"
        yield "A fact", f"/fact/{home['id']}"
        source = get(f"/facts/{home['id']}")["evidence"]["items"][0]
        yield "A document, and its facts", link("/document", id=source["doc_id"], fact=home["id"])
        yield "A document, and its facts", link("/document/facts", id=source["doc_id"])
        if source["sentence"] in get("/document", id=source["doc_id"])["text"]:  # A generated document has no text.
            yield (
                "Why",
                link(f"/fact/{home['id']}/why", doc_id=source["doc_id"], sentence_start=source["sentence_start"]),
            )
        yield "Who points to a place", link("/pointing", filler=home["filler"], page=1 + number % 3)
        yield "Two hops", link("/query", name=name, slot="per:spouse", then="per:title")
        yield (
            "Two hops back from a place",
            link("/query", name=home["filler"], slot=home["slot"], then="per:title", inverse=1),
        )
        walk = [job["subject_id"]]
        for _ in range(4):
            near = get(f"/entities/{walk[-1]}/neighbours")
            facts = [fact for group in near["slots"] + near["pointing"] for fact in group["facts"]]
            onward = [id for fact in facts for id in (fact["subject_id"], fact["filler_id"]) if id not in walk]
            walk += onward[-1:]
        yield "A chain", link("/chains", one=walk[0], other=walk[-1])
        yield "Try it, 200 words", link("/try", text=TEXT * 10 + name)
    for one, other in pairwise([hub, *(home["subject_id"] for home in homes)]):
        yield "A chain between strangers", link("/chains", one=one, other=other)


def cpu_seconds(process: psutil.Process) -> float:
    """Linux's clock of another process, which is finer than its `cpu_times`."""
    return time.clock_gettime(~process.pid << 3 | 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb")
    parser.add_argument("--samples", type=int, default=20, help="entities to ask each kind of page for")
    options = parser.parse_args()
    command = [sys.executable, "-m", "dist_kbp", "serve", options.kb, "--port", "0", "--read-only"]
    started, times = time.perf_counter(), {}
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[2]
            print(f"Start: {time.perf_counter() - started:.1f} s, {cpu_seconds(server):.1f} s of CPU")
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                for kind, address in pages(client, options.kb, options.samples):
                    started, used = time.perf_counter(), cpu_seconds(server)
                    client.get(address).raise_for_status()
                    times.setdefault(kind, []).append((time.perf_counter() - started, cpu_seconds(server) - used))
            print(f"Memory: {server.memory_info().rss / 1e9:.1f} GB")
        finally:
            server.terminate()
    print(f"{'Milliseconds':<30}{'pages':>8}{'median':>8}{'worst':>8}{'CPU':>8}{'worst':>8}")
    for kind, own in times.items():
        figures = (summary(column) * 1000 for column in zip(*own, strict=True) for summary in (statistics.median, max))
        print(f"{kind:<30}{len(own):>8}" + "".join(f"{figure:>8.0f}" for figure in figures))


if __name__ == "__main__":
    main()
