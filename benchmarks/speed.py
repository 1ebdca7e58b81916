"""Time the whole job beside spaCy's annotation of the same words on the same cores, start-up included.

python benchmarks/speed.py CORPUS... [--words N] [--spacy PYTHON]

Documents are drawn in turn from each corpus. PYTHON is an interpreter that has spaCy and en_core_web_sm.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

import psutil

from dist_kbp.corpus.inputs import read_documents

Command = Sequence[str | Path]
CLI = [sys.executable, "-m", "dist_kbp"]
PARAGRAPH = "Ona Brel, 53, a sculptor, lives in Reno, Nev., with her husband, Tam Ruiz. He is a pilot for Basin Air."


def write_sample(corpora: Sequence[str], wanted: int, path: Path) -> int:
    words = 0
    with path.open("w", encoding="utf-8") as file:
        for document in filter(None, chain.from_iterable(zip_longest(*(read_documents([c]) for c in corpora)))):
            if words >= wanted:
                break
            words += len(document.text.split())
            file.write(json.dumps({"id": document.id, "text": document.text, "date": document.date}) + "\n")
    return words


def seconds(command: Command) -> float:
    started = time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - started


def watch(commands: Sequence[Command], environment: dict[str, str] | None = None) -> tuple[float, dict[str, int]]:
    """Run the commands side by side. Gives the seconds, and the most memory in MB of any driver and any actor."""
    started, memory = time.monotonic(), {"driver": 0, "worker": 0}
    running = [psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment) for command in commands]
    while any(process.poll() is None for process in running):
        try:
            actors = [child for p in running for child in p.children(True) if "MapWorker" in " ".join(child.cmdline())]
            for role, processes in (("driver", running), ("worker", actors)):
                memory[role] = max([memory[role], *(process.memory_info().rss >> 20 for process in processes)])
        except psutil.Error:
            pass  # A process ended while it was being looked at.
        time.sleep(0.25)
    if any(process.returncode for process in running):
        sys.exit("A command failed.")
    return time.monotonic() - started, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--words", type=int, default=1_000_000)
    parser.add_argument("--spacy", metavar="PYTHON")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpus, kb, note = Path(scratch, "corpus.jsonl"), Path(scratch, "kb"), Path(scratch, "note.txt")
        words, cores = write_sample(options.corpora, options.words, corpus), os.cpu_count() or 1
        print(f"{words:,} words, {cores} cores")
        taken, memory = watch([[*CLI, "extract", corpus, "--out", kb]])
        print(f"dist-kbp extract: {taken:.1f} s, {words / taken:,.0f} words a second; peak MB {memory}")
        if options.spacy:
            peer = Path(__file__).with_name("spacy_annotate.py")
            one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            taken, _ = watch(
                [[options.spacy, peer, corpus, str(core), str(cores)] for core in range(cores)], one_thread
            )
            print(f"spaCy en_core_web_sm: {taken:.1f} s, {words / taken:,.0f} words a second")

        note.write_text(PARAGRAPH, encoding="utf-8")
        facts = subprocess.check_output([*CLI, "export", kb], encoding="utf-8").splitlines()
        name = next(fact["subject"] for fact in map(json.loads, facts) if fact["slot"] == "per:spouse")
        small: dict[str, list[Command]] = {
            "one paragraph": [[*CLI, "extract", note, "--out", f"{kb}-{run}"] for run in range(3)],
            "two-hop query": [[*CLI, "query", kb, name, "per:spouse", "per:title"]] * 3,
            "export of the evidence": [[*CLI, "export", kb, "--table", "evidence"]] * 3,
            "rerun with nothing new": [[*CLI, "extract", corpus, "--out", kb]] * 3,
            "--help": [[*CLI, "--help"]] * 3,
        }
        for label, commands in small.items():
            print(f"{label}: {statistics.median(map(seconds, commands)):.2f} s")


if __name__ == "__main__":
    main()
