"""Score two-hop queries from raw text to Cold Start responses, through the CLI, with default settings.

python benchmarks/hops.py KIT [--model FOLDER] [--keep FOLDER]

The queries and their complete key come from the labels of KIT/data/dev/kbp-real.jsonl.gz (dist_kbp/tac/keys.py).
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree.ElementTree import parse

from dist_kbp.tac.keys import make_task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--keep", type=Path, help="a folder for the queries, the key, the knowledge base and the run")
    options = parser.parse_args()
    labelled, model = options.kit / "data/dev/kbp-real.jsonl.gz", ["--model", options.model] if options.model else []
    with tempfile.TemporaryDirectory() as scratch:
        task = make_task(str(labelled), folder := options.keep or Path(scratch))
        print(f"{len(parse(task.queries).getroot()):,} two-hop queries", flush=True)
        for command in (
            ["extract", *task.corpus, "--out", folder / "kb", *model],
            ["expand", folder / "kb", task.queries, "--out", folder / "run"],
            ["score", folder / "run" / "responses.tsv", task.key, "--match", task.match, "--complete"],
        ):
            subprocess.run([sys.executable, "-m", "dist_kbp", *command], check=True)


if __name__ == "__main__":
    main()
