"""Invented documents, and ways to write and read them back."""

import json
import random
import tempfile
from functools import cache
from pathlib import Path

import dist_kbp
from dist_kbp.corpus.documents import Fields
from dist_kbp.corpus.inputs import list_files
from dist_kbp.corpus.readers import read_part
from dist_kbp.corpus.shards import layout_of, plan_shards
from dist_kbp.schema import PUBLIC_TABLES

DEMO = Path(dist_kbp.__file__).parent / "cli" / "demo.jsonl"
NEWS = [json.loads(line) for line in DEMO.read_text(encoding="utf-8").splitlines()]
WEATHER = "Rain fell all week, and the river rose until the lower road was under water."


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def stories(count, padding=0):
    """Variations of the demo's news. `padding` adds bytes that the model never sees, to make shards cheaply."""
    draw = random.Random(count)
    for number in range(count):
        story = draw.choice(NEWS)
        text = story["text"].replace("Brel", draw.choice(["Brel", "Kalnins", "Ozola"]))
        yield {"id": f"story-{number}", "date": story["date"], "text": text, "padding": " " * padding}


def plan(*inputs, size, earlier=(), **options):
    return plan_shards(list_files(dict.fromkeys(map(str, inputs), Fields(**options))), size, layout_of(earlier))


def read(*inputs, size=1 << 20, **options):
    return [item for shard in plan(*inputs, size=size, **options) for part in shard.parts for item in read_part(part)]


def contents(location):
    kb = dist_kbp.KnowledgeBase(location)
    return {table: kb.table(table).to_pylist() for table in PUBLIC_TABLES}


def findings(location):
    tables = contents(location)
    return {table: tables[table] for table in ("entities", "facts", "evidence")}


@cache
def unbroken(count):
    """What one process, with nothing going wrong, finds in so many stories."""
    with tempfile.TemporaryDirectory() as scratch:
        summary = dist_kbp.build(write_jsonl(Path(scratch, "news.jsonl"), stories(count)), Path(scratch, "kb"))
        assert summary.shards == 1 and summary.facts
        return findings(Path(scratch, "kb"))
