"""Labelled passages, and the JSONL format that holds them (docs/training.md)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from dist_kbp.annotate.sentences import Span, split_sentences
from dist_kbp.errors import UnknownSlotError
from dist_kbp.evaluation.labelled import canonical
from dist_kbp.evaluation.records import UNTYPED, Record, checked_passage, parse_records
from dist_kbp.evaluation.tacred import as_passage, is_tacred
from dist_kbp.models.mentions import Mention
from dist_kbp.models.pairs.config import NO_RELATION
from dist_kbp.models.predictor import Relation
from dist_kbp.schema.slots import TYPES, Slots


class Judgement(NamedTuple):
    """A stretch of text, and the outputs whose every instance in it is labelled."""

    start: int
    end: int
    outputs: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Example:
    id: str
    text: str
    sentences: list[Span]
    mentions: list[Mention]
    entities: list[str | None]
    """For each mention, a key that it shares with those that refer to the same thing."""
    relations: list[Relation]
    judged: list[Judgement] | None = None
    """None when every mention and every fact is labelled."""
    listed: Sequence[tuple[int, int]] = ()
    """Subjects and fillers that were judged one pair at a time, with or without a relation."""

    def record(self, slots: Slots) -> dict[str, Any]:
        """A fully labelled example as a line of a training file."""
        relations = []
        for subject, filler, output, probability, former in self.relations:
            if slot := slots.for_types(output, self.mentions[subject].type, self.mentions[filler].type):
                scores = {"probability": round(probability, 3), "former": round(former, 2)}
                relations.append({"subject": subject, "object": filler, "label": slot.name} | scores)
        mentions = [
            {"start": mention.start, "end": mention.end, "type": mention.type, "entity": entity}
            for mention, entity in zip(self.mentions, self.entities, strict=True)
        ]
        passage = {"id": self.id, "text": self.text, "judged": "all", "sentences": self.sentences}
        return passage | {"mentions": mentions, "relations": relations}


def read_examples(url: str, slots: Slots, texts: Mapping[str, str] | None = None) -> list[Example]:
    """`texts` supplies, by document id, the passages that the file gives only as offsets."""
    numbers = count(1)
    return parse_records(url, lambda record: _parse({"id": f"#{next(numbers)}"} | record, slots, texts or {}))


def _output(label: str, slots: Slots) -> str:
    label = canonical(label)
    try:
        return label if label in slots.outputs else slots[label].output
    except UnknownSlotError as error:
        raise ValueError(f"{error} For labels of your own, train another --architecture, or use `learn`.") from None


def _parse(record: Record, slots: Slots, texts: Mapping[str, str]) -> Example:
    record = as_passage(record) if is_tacred(record) else record
    (text, mentions), judged = checked_passage(record, texts), record.get("judged", "all")
    for mention in mentions if judged != "listed" else ():
        if mention.type not in TYPES and (judged == "all" or mention.type != UNTYPED):
            raise ValueError(f"{mention.type!r} is not a mention type. The types are {', '.join(TYPES)}.")
    relations = []
    for r in record["relations"]:
        if canonical(r["label"]) != NO_RELATION:
            scores = float(r.get("probability", 1)), float(r.get("former", 0))
            relations.append(Relation(r["subject"], r["object"], _output(r["label"], slots), *scores))
    stretches = [
        Judgement(own["start"], own["end"], frozenset(_output(label, slots) for label in own["labels"]))
        for own in (judged if isinstance(judged, list) else ())
    ]
    return Example(
        id=str(record["id"]),
        text=text,
        sentences=[(start, end) for start, end in record.get("sentences") or split_sentences(text)],
        mentions=[mention if mention.type in TYPES else replace(mention, type=UNTYPED) for mention in mentions],
        entities=[mention.get("entity") for mention in record["mentions"]],
        relations=relations,
        judged=None if judged == "all" else stretches,
        listed=[(r["subject"], r["object"]) for r in record["relations"] if judged == "listed"],
    )
