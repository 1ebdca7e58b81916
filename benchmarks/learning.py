"""Slots learned from five examples, on relations that other people labelled and the default model never trained on.

python benchmarks/learning.py KIT WORK [--model FOLDER] [--corpus INPUT] [--questions N] [--only NAME...]

Each slot of benchmarks/slots is learned on top of the last, by default from the bare text of the sets' training splits.
The models stay in the folder WORK, and are reused. `extract` then reads the bare text of the development splits.

The sets label one pair a passage. It is found if a statement overlaps both its parts. `pairs` counts a statement as
wrong if it is on a pair that has another label or none, or has the right label in the other direction. `passages`
counts every passage of another label that gets any statement, although many do state the slot of some other pair.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import dist_kbp
from dist_kbp.corpus.inputs import read_documents
from dist_kbp.evaluation.records import read_records
from dist_kbp.extract.extractor import Extractor
from dist_kbp.extract.reader import Reader
from dist_kbp.models.config import model_folder
from dist_kbp.models.predictor import Predictor
from dist_kbp.supervision.learning.definition import read_definition

SLOTS = Path(__file__).parent / "slots"
WIKIPEDIA, COMPANIES = ("wiki80", "fewrel"), ("core",)


class Task(NamedTuple):
    label: str
    sets: tuple[str, ...]
    directions: tuple[bool, ...] = (False,)
    """Whether the set's subject is the slot's filler."""
    overlapping: tuple[str, ...] = ()
    """Labels that imply the slot, and so are no negatives."""


AUTHORS = ("after a work by", "architect", "composer", "director", "performer", "screenwriter")
TASKS = {
    "instrument": Task("instrument", WIKIPEDIA),
    "competitor": Task("competitor_of", COMPANIES, (False, True)),
    "notable_work": Task("notable work", WIKIPEDIA, overlapping=AUTHORS),
    "product": Task("product_or_service_of", COMPANIES, (True,), ("brand_of",)),
    "voice_type": Task("voice type", WIKIPEDIA),
    "exchange": Task("traded_on", COMPANIES),
    "rank": Task("military rank", WIKIPEDIA),
    "position": Task("position played on team / speciality", WIKIPEDIA),
    "partner": Task("collaboration", COMPANIES, (False, True)),
    "client": Task("client_of", COMPANIES),
}


def run(*arguments: object) -> float:
    """Gives the command's CPU time."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "dist_kbp", *map(str, arguments)], check=True, stdout=sys.stderr)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def bare(kit: Path, split: str, out: Path) -> dict[str, dict]:
    """Write the split's text alone, and give its labelled passages by their ids there."""
    passages = {
        f"{name}/{number}": record
        for name in WIKIPEDIA + COMPANIES
        for number, (_, record) in enumerate(read_records(str(kit / "data" / split / f"{name}.jsonl.gz")))
    }
    out.write_text("".join(json.dumps({"id": key, "text": own["text"]}) + "\n" for key, own in passages.items()))
    return passages


def is_on(rows: list[dict], passage: dict, turned: bool) -> bool:
    [relation] = passage["relations"]
    pair = [passage["mentions"][relation[key]] for key in ("subject", "object")][:: -1 if turned else 1]
    return any(
        all(
            row[f"{role}_start"] < own["end"] and own["start"] < row[f"{role}_end"]
            for role, own in zip(("subject", "filler"), pair, strict=True)
        )
        for row in rows
    )


def score(task: Task, passages: dict[str, dict], rows: dict[str, list[dict]]) -> dict[str, float]:
    true = found = negatives = wrong_pairs = wrong_passages = 0
    for key, passage in passages.items():
        label, own = passage["relations"][0]["label"], rows.get(key, [])
        if key.partition("/")[0] not in task.sets or label in task.overlapping:
            continue
        hits = {turned for turned in (False, True) if is_on(own, passage, turned)}
        right = hits.intersection(task.directions) if label == task.label else set()
        true, negatives = true + (label == task.label), negatives + (label != task.label)
        found, wrong_pairs = found + bool(right), wrong_pairs + bool(hits - right)
        wrong_passages += bool(hits - right if label == task.label else own)
    return {
        "true": true,
        "negatives": negatives,
        "recall": found / true,
        "precision, pairs": found / max(found + wrong_pairs, 1),
        "F1, pairs": 2 * found / (true + found + wrong_pairs),
        "F1, passages": 2 * found / (true + found + wrong_passages),
    }


def report_cost(kit: Path, model: Path) -> None:
    """The time of each head as a share of the rest of extraction, and whether the old slots' statements change."""
    documents = list(read_documents([kit / "data" / "dev" / "kbp-real.jsonl.gz"]))
    predictor = Predictor.load(model, threads=1)
    [heads], seconds, statements = predictor.watchers, [], []
    learned = {record["slot"]["name"] for record in predictor.config.learned_records}
    for watchers in ([], [], [heads], [heads], []):  # The first warms up.
        predictor.watchers, start = watchers, time.process_time()
        rows = Extractor(Reader.of(predictor)).rows(documents)["statements"]
        seconds.append(time.process_time() - start)
        statements.append([row for row in rows if row["slot"] not in learned])
    slower = (seconds[2] + seconds[3]) / (seconds[1] + seconds[4]) - 1
    print(f"{len(learned)} learned slots slow extraction by {slower:.1%}, or {slower / len(learned):.1%} each.")
    print(f"The old slots' {len(statements[1]):,} statements are the same: {statements[1] == statements[2]}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", type=Path, default=Path("default"))
    parser.add_argument("--corpus", nargs="+")
    parser.add_argument("--questions", type=int)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    options = parser.parse_args()
    work, model = options.work, model_folder(options.model)
    work.mkdir(parents=True, exist_ok=True)
    bare(options.kit, "train", work / "train.jsonl")
    passages = bare(options.kit, "dev", work / "dev.jsonl")
    given = ["--corpus", *(options.corpus or [work / "train.jsonl"])]
    given += [] if options.questions is None else ["--questions", options.questions]
    for name in options.only:
        if not (work / name).exists():
            seconds = run("learn", SLOTS / f"{name}.yaml", "--model", model, "--out", work / name, *given)
            print(f"Learned {name} in {seconds:.0f} core-seconds.", flush=True)
        model = work / name

    rows: dict[str, dict[str, list[dict]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as kb:
        run("extract", work / "dev.jsonl", "--out", kb, "--model", model, "--workers", 1)
        for row in dist_kbp.KnowledgeBase(kb).table("evidence").to_pylist():
            rows[row["slot"]][row["doc_id"]].append(row)
    slots = {name: read_definition(SLOTS / f"{name}.yaml").name for name in options.only}
    scores = {name: score(TASKS[name], passages, rows[slot]) for name, slot in slots.items()}
    columns = list(scores[options.only[0]])
    scores["mean"] = {column: mean(own[column] for own in scores.values()) for column in columns}
    print("slot", *columns, sep=" | ")
    for name, own in scores.items():
        print(name, *(round(value, 3) for value in own.values()), sep=" | ")
    report_cost(options.kit, model)


if __name__ == "__main__":
    main()
