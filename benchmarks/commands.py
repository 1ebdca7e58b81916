"""Time the commands that read or change a knowledge base, and their calls in the API, at a size and at ten times it.

python benchmarks/commands.py CORPUS... [--words N] [--url URL]

The lists of names and of queries grow with the corpus. With the URL of a search server, `publish` is timed too, into
the index dist-kbp-benchmark.
"""

import argparse
import csv
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from random import Random

from speed import CLI, seconds, write_sample

import dist_kbp

Job = tuple[list[str], Callable[[], object] | None]


def write(path: str, rows: list[tuple[str, ...]]) -> None:
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def jobs(words: int, url: str | None) -> dict[str, Job]:
    kb = dist_kbp.KnowledgeBase("kb")
    posts = [row for row in kb.table("facts").to_pylist() if row["slot"] == "per:employee_of" and row["filler_id"]]
    [(hub, _)] = Counter(row["filler_id"] for row in posts).most_common(1)
    one, *_, other = (row for row in posts if row["filler_id"] == hub)
    person, slots = one["subject_id"], ("per:employee_of", "org:city_of_headquarters")
    names = [row["subject"] for row in Random(0).choices(posts, k=words // 1000)]
    write("names.csv", [("name",), *((name,) for name in names)])
    write("queries.csv", [("name", "slot0", "slot1"), *((name, *slots) for name in names)])
    found: dict[str, Job] = {
        "extract, with nothing new": (["extract", "in.jsonl", "--out", "kb"], lambda: dist_kbp.build("in.jsonl", "kb")),
        "status": (["status", "kb"], lambda: dist_kbp.status("kb")),
        "query, two hops": (["query", "kb", person, *slots], lambda: kb.query(person, *slots)),
        "query --inverse, of a hub": (["query", "kb", hub, "--inverse"], lambda: kb.inverse(hub)),
        "chain": (["chain", "kb", person, other["subject_id"]], lambda: kb.chains(person, other["subject_id"])),
        "search": (["search", "kb", "john"], lambda: kb.search("john")),
        "search --evidence": (["search", "kb", "was born", "--evidence"], lambda: kb.search_evidence("was born")),
        "explain": (["explain", "kb", person, slots[0]], lambda: kb.facts(person, slots[0])),
        "screen": (["screen", "kb", "names.csv"], lambda: kb.screen(names)),
        "expand": (
            ["expand", "kb", "queries.csv", "--out", "run"],
            lambda: dist_kbp.expand("kb", "queries.csv", "api"),
        ),
        "export, all evidence": (["export", "kb", "--table", "evidence"], lambda: export(kb)),
        "coldstart": (["coldstart", "kb"], None),
        "correct": (["correct", "kb", "reject", one["id"]], lambda: dist_kbp.Corrections("kb").reject(other["id"])),
    }
    if url:
        found["publish"] = ["publish", "kb", "--url", url, "--index", "dist-kbp-benchmark"], None
    return found


def export(kb: dist_kbp.KnowledgeBase) -> None:
    with open(os.devnull, "w", encoding="utf-8") as file:
        kb.export("evidence", file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=os.path.abspath)
    parser.add_argument("--words", type=int, default=100_000)
    parser.add_argument("--url")
    options = parser.parse_args()
    cells: dict[str, list[str]] = {}
    for words in (options.words, 10 * options.words):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            write_sample(options.corpora, words, Path("in.jsonl"))
            cells.setdefault("extract", []).append(f"{seconds([*CLI, 'extract', 'in.jsonl', '--out', 'kb']):.1f} s")
            for label, (command, call) in jobs(words, options.url).items():
                cell, started = f"{seconds([*CLI, *command]):.2f} s", time.monotonic()
                if call:
                    call()
                    cell += f"; {time.monotonic() - started:.2f} s"
                cells.setdefault(label, []).append(cell)
    for label, own in cells.items():
        print("", label, *own, "", sep=" | ")


if __name__ == "__main__":
    main()
