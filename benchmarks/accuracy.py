"""Score a model through the CLI, with default settings, on the development sets.

python benchmarks/accuracy.py KIT [--only SET] [OPTION...]

KIT holds `data/dev` and the scoring scripts in `tools` (docs/model.md). Other options go to `extract`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

SCORERS = {
    "kbp-real.jsonl.gz": "score_slots.py",
    "knowledgenet.jsonl.gz": "score_knowledgenet.py",
    "traps.jsonl": "score_traps.py",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--only", choices=SCORERS)
    options, passed = parser.parse_known_args()
    cli = [sys.executable, "-m", "dist_kbp"]
    for name, scorer in SCORERS.items():
        if options.only not in (None, name):
            continue
        labelled = options.kit / "data" / "dev" / name
        with tempfile.TemporaryDirectory() as scratch:
            kb, evidence = Path(scratch, "kb"), Path(scratch, "evidence.jsonl")
            subprocess.run([*cli, "extract", labelled, "--out", kb, *passed], check=True, stdout=subprocess.DEVNULL)
            subprocess.run([*cli, "export", kb, "--table", "evidence", "--out", evidence], check=True)
            print(f"\n{name}", flush=True)
            subprocess.run([sys.executable, "-B", options.kit / "tools" / scorer, labelled, evidence], check=True)


if __name__ == "__main__":
    main()
