"""The expected calibration error of `confidence`, over the named facts of the `kbp-real` development passages.

python benchmarks/calibration.py KIT [--model FOLDER]

A fact has the confidence of its surest statement in the passage. Ten bins of equal width hold all from 0.1 up.
"""

import argparse
import importlib
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import dist_kbp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--model")
    options = parser.parse_args()
    sys.path.append(str(options.kit / "tools"))
    sys.dont_write_bytecode = True
    scorer, labelled = importlib.import_module("score_slots"), options.kit / "data" / "dev" / "kbp-real.jsonl.gz"
    passages = {record["id"]: scorer.Passage(record) for record in scorer.read(str(labelled))}
    with tempfile.TemporaryDirectory() as kb:
        dist_kbp.build(labelled, kb, model=options.model, threshold=0.1)
        rows = dist_kbp.KnowledgeBase(kb).table("evidence").to_pylist()

    facts: dict[object, tuple[float, bool]] = {}
    for row in sorted(rows, key=lambda row: row["confidence"]):
        if row["subject"] and row["filler"] and not scorer.BEYOND_THE_41.fullmatch(row["slot"]):
            passage = passages[row["doc_id"]]
            right = passage.readings(row) & passage.facts
            fact = min(right) if right else scorer.canonical(row["subject"], row["slot"], row["filler"])
            facts[row["doc_id"], fact] = row["confidence"], bool(right)
    bins = defaultdict(list)
    for confidence, is_right in facts.values():
        bins[min(int(confidence * 10), 9)].append((confidence, is_right))
    error = 0.0
    for _, members in sorted(bins.items()):
        confidence, accuracy = map(mean, zip(*members, strict=True))
        error += abs(confidence - accuracy) * len(members) / len(facts)
        print(f"confidence {confidence:.2f}  right {accuracy:.2f}  facts {len(members)}")
    print(f"expected calibration error {error:.3f}")


if __name__ == "__main__":
    main()
