"""Check a GPU's facts against the CPU's, and time the whole job on it.

python benchmarks/gpu.py CORPUS... [--words N] [--workers N]

A corpus smaller than --words is repeated under new ids.
"""

import argparse
import json
import os
import sys
import tempfile
from itertools import count
from pathlib import Path

from speed import write_sample

import dist_kbp
from dist_kbp.models.runtime import count_gpus

COMPARED_WORDS = 200_000
KEY = ("doc_id", "slot", "subject_start", "filler_start", "subject", "filler")


def evidence(corpus: Path, kb: Path, share: float) -> dict[tuple[object, ...], float]:
    print(dist_kbp.build(corpus, kb, gpus_per_worker=share).device)
    rows = dist_kbp.KnowledgeBase(kb).table("evidence").to_pylist()
    return {tuple(row[column] for column in KEY): row["confidence"] for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--words", type=int, default=50_000_000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if not count_gpus():
        sys.exit("Torch finds no GPU on this machine.")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        write_sample(options.corpora, COMPARED_WORDS, sample := scratch / "sample.jsonl")
        cpu, gpu = evidence(sample, scratch / "cpu", 0), evidence(sample, scratch / "gpu", 0.25)
        gaps = [abs(cpu[key] - gpu[key]) for key in cpu.keys() & gpu.keys()]
        print(f"{len(gaps) / len(cpu | gpu):.1%} of the rows agree; confidence differs by {sum(gaps) / len(gaps):.3f}")

        words, copies = write_sample(options.corpora, options.words, sample), count()
        with (corpus := scratch / "corpus.jsonl").open("w", encoding="utf-8") as file:
            while (copy := next(copies)) * words < options.words:
                for record in map(json.loads, sample.read_text(encoding="utf-8").splitlines()):
                    print(json.dumps(record | {"id": f"{copy}:{record['id']}"}), file=file)
        summary = dist_kbp.build(corpus, scratch / "kb", workers=options.workers)
        seconds = dist_kbp.status(scratch / "kb").seconds
        print(f"{summary.words_per_second:,.0f} words a second on {summary.device}; seconds {seconds}")


if __name__ == "__main__":
    main()
