"""Score two-hop queries from raw text to Cold Start responses, through the CLI, with default settings.

python benchmarks/hops.py KIT [--model FOLDER] [--keep FOLDER]

The queries and their key come from the labels of KIT/data/dev/kbp-real.jsonl.gz. There is a query for each named person
or organisation and each pair of Cold Start slots, inverses included, by which the labels lead from it, through another
such entity, to something other than itself. Entities of two passages are one if their longest names are equal, unless
that is a person's lone name. The key is complete, and a response is matched to it by the overlap of its filler's span.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from dist_kbp.expansion.hops import Hop, Hops
from dist_kbp.schema.names import Form, core_words, form_of, is_full_name, name_key
from dist_kbp.schema.slots import default_slots
from dist_kbp.tac.lines import Span, line

KINDS = {"PERSON": "per", "ORGANIZATION": "org"}
Node = tuple[str, ...]
"""Its kind, then what identifies it."""


class Labels:
    def __init__(self, passages: list[dict]) -> None:
        self.mentions: defaultdict[Node, dict[Span, str]] = defaultdict(dict)
        self.fillers: defaultdict[Node, defaultdict[Hop, set[Node]]] = defaultdict(lambda: defaultdict(set))
        hops = [hop for hop in Hops(default_slots()) if hop.slot.tac and hop.start in KINDS.values()]
        for passage in passages:
            nodes = self._nodes(passage)
            for relation in passage["relations"]:
                subject, filler = nodes[relation["subject"]], nodes[relation["object"]]
                for hop in hops if subject and filler and subject != filler else ():
                    start, end = (filler, subject) if hop.inverse else (subject, filler)
                    if hop.slot.name == relation["label"] and start[0] == hop.start:
                        self.fillers[start][hop].add(end)

    def _nodes(self, passage: dict) -> list[Node | None]:
        """Of each mention. An entity that is never named has none."""
        texts = [passage["text"][mention["start"] : mention["end"]] for mention in passage["mentions"]]
        names = defaultdict(list)
        for mention, text in zip(passage["mentions"], texts, strict=True):
            if mention["entity"] and form_of(text) == Form.NAME:
                names[mention["entity"]].append(text)
        nodes: list[Node | None] = []
        for mention, text in zip(passage["mentions"], texts, strict=True):
            name, kind = max(names[mention["entity"]], key=len, default=None), KINDS.get(mention["type"])
            if not kind:
                node = ("value", name_key(name or text))
            elif name:
                is_lone = kind == "per" and not is_full_name(name)
                node = (kind, passage["id"], mention["entity"]) if is_lone else (kind, " ".join(core_words(name)))
            else:
                node = None
            if node and (not kind or form_of(text) == Form.NAME):
                self.mentions[node][Span(passage["id"], mention["start"], mention["end"])] = text
            nodes.append(node)
        return nodes

    def queries(self) -> Iterator[tuple[Node, Hop, Hop]]:
        for start, own in list(self.fillers.items()):
            for first, middles in own.items():
                onward = (
                    pair for middle in middles if middle[0] in first.ends for pair in self.fillers[middle].items()
                )
                seconds = {second for second, ends in onward if ends - {start}}
                yield from ((start, first, second) for second in sorted(seconds, key=lambda hop: hop.name))

    def key(self, id: str, start: Node, hops: list[Hop], parent: str = "") -> Iterator[str]:
        for number, end in enumerate(sorted(self.fillers[start].get(hops[0], ())), 1):
            for span, text in self.mentions[end].items():
                yield line(id, hops[0].cold_start, text, span, "C", f"{parent}{number}")
            if hops[1:]:
                yield from self.key(id, end, hops[1:], f"{number}:")


def generate(labelled: Path, queries: Path, key: Path) -> int:
    with gzip.open(labelled, "rt", encoding="utf-8") as file:
        labels = Labels([json.loads(own) for own in file])
    root, lines = Element("query_set"), []
    for number, (start, first, second) in enumerate(labels.queries(), 1):
        span, name = max(labels.mentions[start].items(), key=lambda mention: len(mention[1]))
        query = SubElement(root, "query", id=f"Q{number}")
        fields = {"name": name, "docid": span.doc_id, "beg": span.start, "end": span.end - 1, "enttype": first.start}
        for tag, value in (fields | {"slot0": first.cold_start, "slot1": second.cold_start}).items():
            SubElement(query, tag).text = str(value)
        lines += labels.key(f"Q{number}", start, [first, second])
    ElementTree(root).write(queries, encoding="utf-8")
    key.write_text("".join(lines), encoding="utf-8")
    return len(root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--keep", type=Path, help="a folder for the queries, the key, the knowledge base and the run")
    options = parser.parse_args()
    labelled, model = options.kit / "data/dev/kbp-real.jsonl.gz", ["--model", options.model] if options.model else []
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        queries, key, kb, run = (folder / name for name in ("queries.xml", "key.tsv", "kb", "run"))
        print(f"{generate(labelled, queries, key):,} two-hop queries", flush=True)
        # Only the text goes in, without the labels.
        with gzip.open(labelled, "rt", encoding="utf-8") as file:
            texts = [{name: record.get(name) for name in ("id", "date", "text")} for record in map(json.loads, file)]
        corpus, content = (
            folder / "passages.jsonl",
            "".join(json.dumps(text, ensure_ascii=False) + "\n" for text in texts),
        )
        corpus.write_text(content, encoding="utf-8")
        for command in (
            ["extract", corpus, "--out", kb, *model],
            ["expand", kb, queries, "--out", run],
            ["score", run / "responses.tsv", key, "--match", "overlap", "--complete"],
        ):
            subprocess.run([sys.executable, "-m", "dist_kbp", *command], check=True)


if __name__ == "__main__":
    main()
