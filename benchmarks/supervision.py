"""The paper's distant supervision and the fixed one, side by side, through the CLI (docs/supervise.md).

python benchmarks/supervision.py KIT [--keep FOLDER]

Only the last row uses the default model, and none learns from a labelled passage.
"""

import argparse
import gzip
import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

CORPUS = {"wikipedia-people": 2, "wikipedia-featured-biographies": 4, "wikipedia-organisations": 1}  # Every nth.
DATA = {"paper": ["--recipe", "paper"], "fixed": ["--no-filter"], "filtered": []}
ROWS = [  # Data, features and collation.
    ("paper", "mintz", "ubc2"),
    ("paper", "zhou", "ubc2"),
    ("paper", "both", "ubc2"),
    ("paper", "both", "ubc1"),
    ("paper", "both", "ubc3"),
    ("fixed", "both", "sources"),
    ("fixed", "wide", "sources"),
    ("filtered", "wide", "sources"),
]


def run(*arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.check_output([sys.executable, "-B", *map(str, arguments)], text=True)
    print(
        f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.0f} s of CPU:", *arguments, file=sys.stderr
    )
    return output


def cli(*arguments):
    return run("-m", "dist_kbp", *arguments)


def records(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def measure(kit, work):
    labelled, raw = kit / "data" / "dev" / "kbp-real.jsonl.gz", kit / "data" / "raw"
    passages = records(labelled)
    tested = {own["doc"] for own in passages}
    test = write(work / "test.jsonl", ({key: own.get(key) for key in ("id", "date", "text")} for own in passages))
    documents = (own for name, step in CORPUS.items() for own in records(raw / f"{name}.jsonl.gz")[::step])
    corpus = write(work / "corpus.jsonl", (own for own in documents if own["id"] not in tested))
    inputs = [kit / "data" / "seed-kb", "--corpus", corpus, "--exclude", kit / "data" / "reserved.txt"]
    for data, features, collation in ROWS:
        folder, model, kb = work / data, work / f"{data}-{features}.svm", work / f"{data}-{features}.kb"
        if not (folder / "report.json").exists():
            options = ["--annotator", "lists", "--most", 2000, "--workers", 1, *DATA[data]]
            print(cli("supervise", *inputs, *options, "--out", folder), file=sys.stderr)
        if not (model / "config.json").exists():
            options = ["--set", f"features={features}", *(DATA[data] if data == "paper" else [])]
            files = ["--train", folder / "train.jsonl", "--dev", folder / "dev.jsonl"]
            cli("train", "--architecture", "svm", *files, *options, "--out", model)
        cli("extract", test, "--model", model, "--annotator", "lists", "--collation", collation, "--out", kb)
        rows = map(json.loads, cli("export", kb, "--table", "evidence", "--format", "jsonl").splitlines())
        evidence = write(kb.with_suffix(f".{collation}.jsonl"), (row for row in rows if row["fact_id"]))
        scores = re.search(r"micro.*facts(.*)", run(kit / "tools" / "score_slots.py", labelled, evidence))[1]
        cost = json.loads((model / "config.json").read_bytes())["settings"]["cost"]
        print(f"{data:<9} {features:<6} {collation:<8} C {cost:<4g}{scores}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the data and the models, which a later run reuses")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (work := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        measure(options.kit, work)


if __name__ == "__main__":
    main()
