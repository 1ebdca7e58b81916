"""A Cold Start task made from labelled passages: their text, two-hop queries, and a complete key.

There is a query for each named person or organisation and each pair of Cold Start slots, inverses included, by which
the labels lead from it, through another such entity, to something other than itself. Entities of two passages are one
if their longest names are equal, unless that is a person's lone name.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

from dist_kbp.errors import InputError
from dist_kbp.evaluation.labelled import canonical
from dist_kbp.evaluation.records import Record, checked_passage, parse_records
from dist_kbp.expansion.hops import Hop, Hops
from dist_kbp.schema.names import Form, core_words, form_of, is_full_name, name_key
from dist_kbp.schema.slots import default_slots
from dist_kbp.tac.lines import Span, line

_KINDS = {"PERSON": "per", "ORGANIZATION": "org"}
Node = tuple[str, ...]
"""Its kind, then what identifies it."""


class _Labels:
    def __init__(self, passages: list[Record]) -> None:
        self.mentions: defaultdict[Node, dict[Span, str]] = defaultdict(dict)
        self.fillers: defaultdict[Node, defaultdict[Hop, set[Node]]] = defaultdict(lambda: defaultdict(set))
        hops = [hop for hop in Hops(default_slots()) if hop.slot.tac and hop.start in _KINDS.values()]
        for passage in passages:
            nodes = self._nodes(passage)
            for relation in passage["relations"]:
                subject, filler = nodes[relation["subject"]], nodes[relation["object"]]
                for hop in hops if subject and filler and subject != filler else ():
                    start, end = (filler, subject) if hop.inverse else (subject, filler)
                    if hop.slot.name == canonical(relation["label"]) and start[0] == hop.start:
                        self.fillers[start][hop].add(end)

    def _nodes(self, passage: Record) -> list[Node | None]:
        """Of each mention. An entity that is never named has none."""
        texts = [passage["text"][mention["start"] : mention["end"]] for mention in passage["mentions"]]
        names = defaultdict(list)
        for mention, text in zip(passage["mentions"], texts, strict=True):
            if mention.get("entity") and form_of(text) == Form.NAME:
                names[mention.get("entity")].append(text)
        nodes: list[Node | None] = []
        for mention, text in zip(passage["mentions"], texts, strict=True):
            name, kind = max(names[mention.get("entity")], key=len, default=None), _KINDS.get(mention.get("type"))
            node: Node | None
            if not kind:
                node = ("value", name_key(name or text))
            elif name:
                is_lone = kind == "per" and not is_full_name(name)
                node = (kind, passage["id"], str(mention["entity"])) if is_lone else (kind, " ".join(core_words(name)))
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


class Task(NamedTuple):
    """What `extract`, `expand` and `score` take."""

    corpus: list[str]
    queries: str
    key: str
    match: str
    complete: bool


def make_task(labelled: str, folder: Path) -> Task:
    """Its files are written in the folder. A response matches the key by the overlap of its filler's span."""
    numbers = count(1)

    def checked(record: Record) -> Record:
        if "token" in record or record.get("judged", "all") != "all":
            raise ValueError("queries need passages with every fact labelled. Or give --corpus, --queries and --key.")
        return record | {"id": f"passage-{next(numbers)}", "text": checked_passage(record, {})[0]}

    labels = _Labels(passages := parse_records(labelled, checked))
    root, lines = Element("query_set"), list[str]()
    for number, (start, first, second) in enumerate(labels.queries(), 1):
        span, name = max(labels.mentions[start].items(), key=lambda mention: len(mention[1]))
        query = SubElement(root, "query", id=f"Q{number}")
        fields = {"name": name, "docid": span.doc_id, "beg": span.start, "end": span.end - 1, "enttype": first.start}
        for tag, value in (fields | {"slot0": first.cold_start, "slot1": second.cold_start}).items():
            SubElement(query, tag).text = str(value)
        lines += labels.key(f"Q{number}", start, [first, second])
    if not lines:
        raise InputError(f"No two facts in {labelled} make a chain of named entities, so there is no two-hop query.")
    folder.mkdir(parents=True, exist_ok=True)
    corpus, queries, key = (folder / name for name in ("passages.jsonl", "queries.xml", "key.tsv"))
    ElementTree(root).write(queries, encoding="utf-8")
    key.write_text("".join(lines), encoding="utf-8")
    texts = ({name: passage.get(name) for name in ("id", "date", "text")} for passage in passages)
    content = "".join(json.dumps(text, ensure_ascii=False) + "\n" for text in texts).encode()
    if not corpus.exists() or corpus.read_bytes() != content:  # A file that is written again is extracted again.
        corpus.write_bytes(content)
    return Task([str(corpus)], str(queries), str(key), "overlap", complete=True)
