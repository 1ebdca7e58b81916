"""Time the commands that make or judge a model, at a size and at ten times it.

python benchmarks/model_commands.py KIT [--passages N] [--only TEXT]

For each labelled passage, the corpus has 250 words and the run to score has ten responses.
"""

import argparse
import gzip
import os
import shutil
import tempfile
from contextlib import chdir
from itertools import islice
from pathlib import Path

from speed import CLI, watch, write_sample

from dist_kbp.models.config import DEFAULT_MODEL

SLOT = Path(__file__).resolve().parent / "slots" / "instrument.yaml"
TRAIN = "train --train labelled.jsonl --out"
COMMANDS = {
    "train --from default, one epoch": f"{TRAIN} tuned --from default --epochs 1",
    "train, `pa-lstm`, one epoch": f"{TRAIN} lstm --architecture pa-lstm --epochs 1",
    "train, `lr`, one epoch": f"{TRAIN} lr --architecture lr --epochs 1",
    "train, `patterns`": f"{TRAIN} patterns --architecture patterns",
    "evaluate, `default`": "evaluate default labelled.jsonl",
    "evaluate, `pa-lstm`": "evaluate lstm labelled.jsonl",
    "analyse length, `lr`": "analyse length lr --test labelled.jsonl --out analysis",
    "ensemble": "ensemble lstm lr --out ensemble",
    "calibrate": "calibrate copy labelled.jsonl",
    "label": "label in.jsonl --model default --out taught.jsonl",
    "supervise": "supervise seeds --corpus in.jsonl --out distant",
    "train, `svm`, on that": "train --architecture svm --train distant/train.jsonl --dev distant/dev.jsonl --out svm",
    "learn, 100 questions": "learn slot.yaml --corpus in.jsonl --questions 100 --out learned",
    "score": "score responses.tsv key.tsv",
}


def write_inputs(data: Path, passages: int) -> None:
    with gzip.open(data / "train" / "kbp-real.jsonl.gz") as lines:
        Path("labelled.jsonl").write_bytes(b"".join(islice(lines, passages)))
    write_sample([str(path) for path in sorted(data.glob("raw/wikipedia-*.gz"))], 250 * passages, Path("in.jsonl"))
    Path("seeds").symlink_to(data / "seed-kb")
    shutil.copy(SLOT, "slot.yaml")
    shutil.copytree(DEFAULT_MODEL, "copy")
    with open("responses.tsv", "w", encoding="utf-8") as run, open("key.tsv", "w", encoding="utf-8") as key:
        for n in range(10 * passages):
            query, filler, place = f"Q{n // 2}\tper:title", f"post {n}", f"D{n}:5-9"
            print(query, "run1", f"D{n}:0-40", filler, "STRING", place, 0.9, sep="\t", file=run)
            print(query, filler, place, *(("C", 1) if n % 2 else ("W", 0)), sep="\t", file=key)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=os.path.abspath)
    parser.add_argument("--passages", type=int, default=300)
    parser.add_argument("--only", default="", help="the commands whose label has this text")
    options = parser.parse_args()
    cells: dict[str, list[str]] = {label: [] for label in COMMANDS if options.only in label}
    for passages in (options.passages, 10 * options.passages):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            write_inputs(Path(options.kit, "data"), passages)
            for label, own in cells.items():
                taken, memory = watch([[*CLI, *COMMANDS[label].split()]])
                own.append(f"{taken:.1f} s, {memory['driver'] / 1000:.1f} GB")
    for label, own in cells.items():
        print("", label, *own, "", sep=" | ")


if __name__ == "__main__":
    main()
