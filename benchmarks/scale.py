"""Time the job as the corpus, the workers and the number of files grow, and when it is run again.

python benchmarks/scale.py PART... [--corpora CORPUS...] [--keep FOLDER]

size      all of the corpora against a sample of --words, with the driver's memory
rerun     all of the corpora again, with nothing new and then with 1% new
workers   two workers against one, on the sample
planning  planning --files tiny files, and one file of --gigabytes; it needs no corpora

FOLDER keeps the corpus and the knowledge base of `size`, which `rerun` then uses.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from speed import CLI, PARAGRAPH, seconds, watch, write_sample

import dist_kbp

PLAN = """
import sys
from dist_kbp.corpus.documents import Fields
from dist_kbp.corpus.inputs import list_files
from dist_kbp.kb.store import Store
from dist_kbp.pipeline.planning import plan
plan(Store(sys.argv[2]), list_files({sys.argv[1]: Fields()}), {})
"""


def extract(label: str, corpus: Path, kb: Path, *options: str) -> float:
    """From scratch. Gives the words a second."""
    shutil.rmtree(kb, ignore_errors=True)
    taken, memory = watch([[*CLI, "extract", corpus, "--out", kb, *options]])
    status = dist_kbp.status(kb)
    stages = {stage: round(spent, 1) for stage, spent in status.seconds.items()}
    print(f"{label}: {status.words:,} words, {status.shards:,} shards, {taken:.1f} s, ", end="")
    print(f"{status.words / taken:,.0f} words a second; peak MB {memory}; seconds {stages}", flush=True)
    return status.words / taken


def extract_all(corpora: Sequence[str], folder: Path) -> float:
    write_sample(corpora, sys.maxsize, folder / "all.jsonl")
    started = time.monotonic()
    rate = extract("all", folder / "all.jsonl", folder / "kb")
    (folder / "seconds.json").write_text(json.dumps(time.monotonic() - started))
    return rate


def rerun(folder: Path, scratch: Path) -> None:
    """The new documents are every hundredth one under another id. They go into a copy of the knowledge base."""
    corpus, full = folder / "all.jsonl", json.loads((folder / "seconds.json").read_text())
    kb, new = shutil.copytree(folder / "kb", scratch / "copy"), scratch / "new.jsonl"
    print(f"rerun with nothing new: {seconds([*CLI, 'extract', corpus, '--out', kb]):.1f} s")
    with corpus.open(encoding="utf-8") as lines, new.open("w", encoding="utf-8") as file:
        for number, line in enumerate(lines):
            if number % 100 == 0:
                print(json.dumps(json.loads(line) | {"id": uuid.uuid4().hex}), file=file)
    taken, status = seconds([*CLI, "extract", corpus, new, "--out", kb]), dist_kbp.status(kb)
    print(
        f"rerun with {status.words / status.counts['words']:.1%} new: {taken:.1f} s, {taken / full:.1%} of the full run"
    )


def planning(files: int, gigabytes: float, scratch: Path) -> None:
    tiny, large = scratch / "tiny", scratch / "large.jsonl"
    for number in range(files):
        (folder := tiny / str(number // 1000)).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(PARAGRAPH, encoding="utf-8")
    with large.open("wb") as file:
        while file.tell() < gigabytes * 1e9:
            file.write(json.dumps({"id": file.tell(), "text": PARAGRAPH * 30}).encode() + b"\n")
    for label, corpus in ((f"{files:,} tiny files", tiny), (f"one file of {gigabytes:g} GB", large)):
        for when in ("first", "again"):
            taken, memory = watch([[sys.executable, "-c", PLAN, corpus, scratch / f"plan-{corpus.stem}"]])
            print(f"planning {label}, {when}: {taken:.1f} s, peak {memory['driver']} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", metavar="PART", choices=["size", "rerun", "workers", "planning"])
    parser.add_argument("--corpora", nargs="+", metavar="CORPUS")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--words", type=int, default=1_000_000)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--gigabytes", type=float, default=5)
    options = parser.parse_args()
    parts = set(options.parts)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        folder, sample, small = options.keep or scratch, scratch / "sample.jsonl", scratch / "small"
        unbuilt = "rerun" in parts and not (folder / "seconds.json").exists()
        if (unbuilt or parts & {"size", "workers"}) and not options.corpora:
            parser.error("these parts need --corpora")
        if (folder / "kb").exists() and not (folder / "all.jsonl").exists():
            parser.error(f"{folder / 'kb'} is not this script's, and would be replaced")
        folder.mkdir(parents=True, exist_ok=True)
        if parts & {"size", "workers"}:
            write_sample(options.corpora, options.words, sample)
        if "size" in parts:
            rate = extract("sample", sample, small)
            print(f"all against the sample: {extract_all(options.corpora, folder) / rate:.0%} of the rate")
        elif unbuilt:
            extract_all(options.corpora, folder)
        if "rerun" in parts:
            rerun(folder, scratch)
        if "workers" in parts:
            one, two = (extract(f"--workers {n}", sample, small, "--workers", n) for n in "12")
            print(f"two workers against one: {two / one:.2f} times")
        if "planning" in parts:
            planning(options.files, options.gigabytes, scratch)


if __name__ == "__main__":
    main()
