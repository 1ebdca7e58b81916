"""Time `expand` through the CLI, on seeded random two-hop queries that the knowledge base KB can answer.

python benchmarks/expansion.py KB [--queries 10000]
python benchmarks/expansion.py KB --corpus INPUT... [--queries 20] [--most-documents N]

With --corpus, KB must be the full extraction of those inputs, and is only read. The queries are answered from it
and again from an empty knowledge base, and the answers are compared by their fillers. An entity is named by its
commonest spelling, which fewer documents may change, so answers are also compared by the statements behind each hop.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

import dist_kbp
from dist_kbp.corpus.documents import Fields
from dist_kbp.corpus.index import opened_index
from dist_kbp.corpus.inputs import absolute, list_files
from dist_kbp.kb.store import Store
from dist_kbp.schema.names import name_key

# Each entity has the same chance, however many facts it has. A person's lone name, such as "Ann", is no query.
SAMPLE = """
WITH facts AS (FROM read_parquet($files)), starts AS (
    FROM facts WHERE filler_id IS NOT NULL AND (slot LIKE 'org:%' OR contains(subject, ' '))
    ORDER BY hash(subject, $seed), subject LIMIT 50 * $count
)
SELECT one.subject, one.slot, two.slot FROM starts AS one JOIN facts AS two ON two.subject_id = one.filler_id
WHERE two.filler_id IS DISTINCT FROM one.subject_id
QUALIFY row_number() OVER (PARTITION BY one.subject ORDER BY hash(one.subject, one.slot, two.slot, $seed)) = 1
ORDER BY hash(one.subject, $seed) LIMIT $count
"""


def expand(label: str, *arguments: object) -> None:
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "dist_kbp", "expand", *map(str, arguments)], check=True)
    print(f"{label}: {time.monotonic() - started:.1f} s\n", flush=True)


def answers(run: Path, hops: tuple[int, ...]) -> dict[tuple[str, ...], list[set[tuple]]]:
    """By query and fillers, the statements behind each hop."""
    found = {}
    with open(run / "answers.jsonl", encoding="utf-8") as file:
        for answer in (answer for answer in map(json.loads, file) if answer["hop"] in hops):
            key = answer["query"], *(name_key(fact["filler"]) for fact in answer["path"])
            for own, fact in zip(found.setdefault(key, [set() for _ in key[1:]]), answer["path"], strict=True):
                own |= {
                    (key[0], len(key), e["doc_id"], e["subject_start"], e["filler_start"]) for e in fact["evidence"]
                }
    return found


def compare(label: str, expected: dict, found: dict) -> None:
    same, total = expected.keys() & found.keys(), max(len(expected), 1)
    renamed = sum(
        any(all(map(set.intersection, expected[key], other)) for other in found.values())
        for key in expected.keys() - same
    )
    print(
        f"{label}: {len(same) / total:.1%} of {len(expected):,} answers are the same, with {len(found) - len(same):,} "
        f"others; {(len(same) + renamed) / total:.1%} are found under any name"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb")
    parser.add_argument("--corpus", nargs="+")
    parser.add_argument("--queries", type=int)
    parser.add_argument("--most-documents")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    count, files = (
        options.queries or (20 if options.corpus else 10_000),
        dist_kbp.KnowledgeBase(options.kb).files("facts"),
    )
    with duckdb.connect() as sql:
        rows = sql.execute(SAMPLE, {"files": files, "seed": options.seed, "count": count}).fetchall()
    with tempfile.TemporaryDirectory() as scratch:
        queries, full, partial, index, kb = (Path(scratch, own) for own in ("q.csv", "full", "partial", "index", "kb"))
        with open(queries, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("name", "slot0", "slot1"), *rows])
        expand(f"{len(rows):,} queries", options.kb, queries, "--out", full)
        if not options.corpus:
            expand("again", options.kb, queries, "--out", full)
            return
        started = time.monotonic()
        with opened_index(index) as opened:
            opened.refresh(list_files(dict.fromkeys(sorted(map(absolute, options.corpus)), Fields())))
        print(f"index: {time.monotonic() - started:.1f} s, {index.stat().st_size >> 20:,} MB\n", flush=True)
        limit = ["--most-documents", options.most_documents] if options.most_documents else []
        for label in ("with --corpus, once indexed", "again"):
            expand(label, kb, queries, "--out", partial, "--corpus-index", index, *limit, "--corpus", *options.corpus)
        words = [Store(own).manifest().counts["words"] for own in (kb, options.kb)]
        print(f"extracted: {words[0]:,} words, {words[0] / words[1]:.1%} of all")
        for label, hops in (("hop 0", (0,)), ("hop 1", (1,)), ("all", (0, 1))):
            compare(label, answers(full, hops), answers(partial, hops))


if __name__ == "__main__":
    main()
