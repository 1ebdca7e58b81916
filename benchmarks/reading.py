"""Draw facts from whole, unseen articles, for someone to read and judge.

python benchmarks/reading.py KB IDS [--slot SLOT] [--count N] > sample.jsonl

IDS lists the documents to draw from, one a line. A fact counts once for each document that states it.
"""

import argparse
import json
import random
from pathlib import Path

import dist_kbp

CONTEXT = 700


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb")
    parser.add_argument("ids", type=Path)
    parser.add_argument("--slot")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    kb, ids = dist_kbp.KnowledgeBase(options.kb), set(options.ids.read_text(encoding="utf-8").splitlines())
    rows = sorted(
        kb.tables.read(lambda state: state.rows("evidence", "doc_id", ids)), key=lambda r: (r["confidence"], str(r))
    )
    surest = {(r["doc_id"], r["fact_id"]): r for r in rows if r["fact_id"] and options.slot in (None, r["slot"])}
    for key in random.Random(1).sample(sorted(surest), min(options.count, len(surest))):
        row, text = surest[key], kb.document(key[0]).text
        where = {name: value for name, value in row.items() if name.endswith(("_start", "_end")) or name == "doc_id"}
        shown = {name: row[name] for name in ("subject", "slot", "filler", "confidence", "date", "sentence")}
        before = text[max(row["sentence_start"] - CONTEXT, 0) : row["sentence_start"]]
        print(json.dumps(where | shown | {"opening": text[:200], "before": before}, ensure_ascii=False))


if __name__ == "__main__":
    main()
