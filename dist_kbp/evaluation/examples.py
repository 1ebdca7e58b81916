"""Labelled passages, and the JSONL format that holds them (docs/training.md)."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import fsspec

from dist_kbp.annotate.sentences import Span, split_sentences
from dist_kbp.errors import InputError, KbpError
from dist_kbp.models.mentions import Mention
from dist_kbp.models.predictor import Relation
from dist_kbp.schema import definitions
from dist_kbp.schema.slots import TYPES, Slots

UNTYPED = ""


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


def read_records(url: str) -> Iterator[tuple[int, Any]]:
    try:
        with fsspec.open(url, "rt", compression="infer", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield number, json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"{url}, line {number}: not JSON ({error.msg}). Give one labelled passage a line.") from error
    except (OSError, EOFError, UnicodeError) as error:
        raise InputError(f"Cannot read {url}: {error}") from error


def read_examples(url: str, slots: Slots, texts: Mapping[str, str] | None = None) -> list[Example]:
    """`texts` supplies, by document id, the passages that the file gives only as offsets."""
    examples = []
    for number, record in read_records(url):
        try:
            examples.append(_parse(record, slots, texts or {}))
        except KeyError as error:
            raise InputError(f"{url}, line {number}: the key {error} is missing.") from error
        except (TypeError, ValueError, AttributeError, KbpError) as error:
            raise InputError(f"{url}, line {number}: {error}") from error
    if not examples:
        raise InputError(f"{url} holds no labelled passages.")
    return examples


def _outputs(label: str, slots: Slots) -> str:
    for labels in definitions("label_sets").values():
        if label in labels:
            return str(labels[label])
    return slots[label].output


def _parse(record: dict[str, Any], slots: Slots, texts: Mapping[str, str]) -> Example:
    if "text" not in record and "doc" in record:
        if record["doc"] not in texts:
            raise ValueError(
                f"its text is in the document {record['doc']!r}. Name the corpus that has it with --corpus."
            )
        record = record | {"text": " ".join(texts[record["doc"]][record["start"] : record["end"]].split())}
    text, judged = record["text"], record.get("judged", "all")
    if judged != "all" and not isinstance(judged, list):
        raise ValueError('"judged" must be "all", or a list of spans with the labels that were judged in each.')

    mentions = [Mention(m["start"], m["end"], m.get("type") or UNTYPED) for m in record["mentions"]]
    for mention in mentions:
        if not 0 <= mention.start < mention.end <= len(text):
            raise ValueError(f"the mention from {mention.start} to {mention.end} is not inside the text.")
        if mention.type not in TYPES and (judged == "all" or mention.type != UNTYPED):
            raise ValueError(f"{mention.type!r} is not a mention type. The types are {', '.join(TYPES)}.")
    relations = []
    for r in record["relations"]:
        if not (0 <= r["subject"] < len(mentions) and 0 <= r["object"] < len(mentions)):
            raise ValueError(f"the relation {r['label']} points past the list of mentions.")
        scores = float(r.get("probability", 1)), float(r.get("former", 0))
        relations.append(Relation(r["subject"], r["object"], _outputs(r["label"], slots), *scores))
    return Example(
        id=str(record.get("id", "")),
        text=text,
        sentences=[(start, end) for start, end in record.get("sentences") or split_sentences(text)],
        mentions=mentions,
        entities=[mention.get("entity") for mention in record["mentions"]],
        relations=relations,
        judged=None
        if judged == "all"
        else [Judgement(j["start"], j["end"], frozenset(_outputs(x, slots) for x in j["labels"])) for j in judged],
    )
