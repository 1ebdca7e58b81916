"""TACRED's records."""

from dataclasses import replace
from typing import Any

from dist_kbp.annotate.sentences import Span
from dist_kbp.annotate.words import given_sentence
from dist_kbp.evaluation.records import Record
from dist_kbp.models.pairs.instances import Instance, passage_of

_TREEBANK = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "``": '"', "''": '"'}
_COLUMNS = {"pos": "stanford_pos", "ner": "stanford_ner", "deprels": "stanford_deprel"}


def is_tacred(record: Record) -> bool:
    return "text" not in record and not record.keys().isdisjoint(("token", "subj_start", "relation"))


def parse_tacred(record: Record) -> tuple[Instance, str]:
    """The pair, with whatever tags the record has, and its label."""
    words = [_TREEBANK.get(word, word) for word in _strings(record, "token")]
    columns: dict[str, Any] = {
        name: _strings(record, key, len(words)) for name, key in _COLUMNS.items() if record.get(key) is not None
    }
    if record.get("stanford_head") is not None:
        columns["heads"] = _heads(record["stanford_head"], len(words))
    label, types = record["relation"], [record.get(key) or None for key in ("subj_type", "obj_type")]
    if not isinstance(label, str) or not label.strip():
        raise ValueError(f"the relation {label!r} is not a name.")
    if not all(isinstance(own, str | None) for own in types):
        raise ValueError("subj_type and obj_type must be strings.")
    subject, filler = (_span(record, role, len(words)) for role in ("subj", "obj"))
    if subject == filler:
        raise ValueError("the subject and the object are the same words.")
    return Instance(replace(given_sentence(words), **columns), subject, filler, *types), label


def as_passage(record: Record) -> Record:
    """The record in our own format."""
    instance, label = parse_tacred(record)
    passage, *mentions = passage_of(instance)
    return {
        "id": record.get("id", ""),
        "text": passage.text,
        "sentences": passage.sentences,
        "mentions": [{"start": mention.start, "end": mention.end, "type": mention.type} for mention in mentions],
        "relations": [{"subject": 0, "object": 1, "label": label}],
        "judged": "listed",
    }


def _strings(record: Record, key: str, count: int | None = None) -> list[str]:
    values = record[key]
    if not (isinstance(values, list) and values and all(isinstance(value, str) and value for value in values)):
        raise ValueError(f"{key} must be a list of strings, none of them empty.")
    if count not in (None, len(values)):
        raise ValueError(f"{key} has {len(values)} entries for {count} tokens.")
    "".join(values).encode()
    return values


def _span(record: Record, role: str, count: int) -> Span:
    start, last = record[f"{role}_start"], record[f"{role}_end"]
    if not (type(start) is int and type(last) is int and 0 <= start <= last < count):
        raise ValueError(
            f"{role}_start {start!r} to {role}_end {last!r} is not a span of its {count} tokens. "
            "Both are whole numbers counted from 0, and the end is inclusive."
        )
    return start, last + 1


def _heads(given: Any, count: int) -> list[int]:
    if not isinstance(given, list) or len(given) != count:
        raise ValueError(f"stanford_head must have an entry for each of the {count} tokens.")
    if not all(str(head).isdecimal() and int(head) <= count for head in given):
        raise ValueError(f"stanford_head must hold numbers from 0 to {count}.")
    heads, rooted = list(map(int, given)), {0}
    for word in range(1, count + 1):
        trail = set()
        while word not in rooted:
            if word in trail:
                raise ValueError(f"stanford_head is not a tree: token {word} is its own ancestor.")
            trail.add(word)
            word = heads[word - 1]
        rooted |= trail
    return heads
