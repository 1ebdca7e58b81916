"""Time the whole job beside its peers, on the same words and the same cores, start-up included.

python benchmarks/speed.py CORPUS... [--words N] [--spacy PYTHON] [--pa-lstm FOLDER] [--transformer FOLDER]

Documents are drawn in turn from each corpus. PYTHON is an interpreter that has spaCy and en_core_web_sm. A FOLDER is a
checkpoint for recipes.py, whose time on a sample is scaled up to all the words, less its start-up.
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
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from random import Random

import psutil

import dist_kbp
from dist_kbp.corpus.inputs import read_documents

Command = Sequence[str | Path]
CORES = os.cpu_count() or 1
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
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) for command in commands]
    while any(process.poll() is None for process in running):
        try:
            drivers = [psutil.Process(process.pid) for process in running]
            actors = [child for p in drivers for child in p.children(True) if "MapWorker" in " ".join(child.cmdline())]
            for role, processes in (("driver", drivers), ("worker", actors)):
                memory[role] = max([memory[role], *(process.memory_info().rss >> 20 for process in processes)])
        except psutil.Error:
            pass  # A process ended while it was being looked at.
        with suppress(subprocess.TimeoutExpired):  # Looking takes time from the commands, so it is seldom done.
            next((process for process in running if process.poll() is None), running[0]).wait(1)
    if any(process.returncode for process in running):
        sys.exit("A command failed.")
    return time.monotonic() - started, memory


def on_every_core(python: str, script: str, corpus: Path, *arguments: str) -> float:
    peer = [python, Path(__file__).with_name(script), corpus]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return watch([[*peer, str(core), str(CORES), *arguments] for core in range(CORES)], one_thread)[0]


def recipe_rate(corpus: Path, words: int, sampled: int, *arguments: str) -> float:
    """The sample is of paragraphs from all over the corpus, so that even a small one is typical."""
    paragraphs = [line for document in read_documents([str(corpus)]) for line in document.text.split("\n\n")]
    chosen = Random(0).sample(paragraphs, min(len(paragraphs) * sampled // words, len(paragraphs)))
    taken, sample = [], corpus.with_name("sample.jsonl")
    for texts in ([PARAGRAPH] * CORES, sorted(chosen, key=len)):
        sample.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
        taken.append(on_every_core(sys.executable, "recipes.py", sample, *arguments))
    return words / (taken[0] + (taken[1] - taken[0]) * words / len(" ".join(chosen).split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--words", type=int, default=3_000_000)
    parser.add_argument("--spacy", metavar="PYTHON")
    parser.add_argument("--pa-lstm", metavar="FOLDER", help="needs --spacy")
    parser.add_argument("--transformer", metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpus, kb, note = Path(scratch, "corpus.jsonl"), Path(scratch, "kb"), Path(scratch, "note.txt")
        words = write_sample(options.corpora, options.words, corpus)
        print(f"{words:,} words, {CORES} cores")
        taken, memory = watch([[*CLI, "extract", corpus, "--out", kb]])
        print(f"dist-kbp extract: {taken:.1f} s, {words / taken:,.0f} words a second; peak MB {memory}")
        print(dist_kbp.status(kb).seconds, dist_kbp.status(kb).worker_seconds, flush=True)
        if options.spacy:
            taken = on_every_core(options.spacy, "spacy_annotate.py", corpus)
            print(f"spaCy en_core_web_sm: {taken:.1f} s, {words / taken:,.0f} words a second")
        if options.pa_lstm:
            rate = recipe_rate(corpus, words, 80_000, options.pa_lstm, options.spacy)
            print(f"spaCy, then pa-lstm: {rate:,.0f} words a second")
        if options.transformer:
            rate = recipe_rate(corpus, words, 15_000, options.transformer)
            print(f"bert-base-NER, then a transformer: {rate:,.0f} words a second")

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
