"""Labelled pairs, from TACRED's records or from labelled passages (docs/training.md)."""

import difflib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, count, product

from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.annotate.words import Sentence, plain_sentence
from dist_kbp.errors import InputError
from dist_kbp.evaluation.records import Record, checked_passage, parse_records, read_records
from dist_kbp.evaluation.tacred import is_tacred, parse_tacred
from dist_kbp.models.candidates import FARTHEST_PAIR
from dist_kbp.models.pairs.config import NO_RELATION
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.predictor import Passage
from dist_kbp.schema import definitions
from dist_kbp.schema.slots import TYPES, default_slots

_MOST_WORDS = 2000
_NEGATIVES = (NO_RELATION, "other", "na")


@dataclass(frozen=True, slots=True, kw_only=True)
class Labelled:
    instance: Instance
    labels: frozenset[str]
    """Empty for `no_relation`."""
    source: str
    """The id of its record, or else the record's number. Pairs from one source are split and resampled together."""
    asked: frozenset[str] | None = None
    """The labels that were judged, if not all were."""
    single: bool = False
    """Its format gives a pair one label, even where two hold."""

    def __post_init__(self) -> None:
        if (words := len(self.instance.sentence.words)) > _MOST_WORDS:
            raise ValueError(f"a pair's sentence has {words:,} words, and the limit is {_MOST_WORDS:,}. Split it.")


@lru_cache(maxsize=4096)
def canonical(label: str) -> str:
    """A slot under its TACRED name, any spelling of `no_relation` as that, and another label as it is."""
    label, slots = label.strip(), default_slots()
    if label.casefold() in _NEGATIVES:
        return NO_RELATION
    for labels in definitions("label_sets").values():
        if label in labels:
            return str(labels[label])
    return slots[label].name if label in slots else label


@lru_cache(maxsize=4096)
def is_slot(label: str) -> bool:
    return label in default_slots() or label in default_slots().outputs


@lru_cache(maxsize=4096)
def _checked(label: str) -> str:
    label = canonical(label)
    if label != NO_RELATION and not is_slot(label) and "(" not in label:
        for near in difflib.get_close_matches(label, [NO_RELATION, *(s.name for s in default_slots())], 1, 0.88):
            raise ValueError(f"there is no slot {label!r}. Did you mean {near}?")
    return label


@cache
def _slot_types() -> frozenset[tuple[str, str]]:
    return frozenset((slot.subject, filler) for slot in default_slots() for filler in slot.fillers)


def read_labelled(url: str, texts: Mapping[str, str] | None = None) -> list[Labelled]:
    """`texts` supplies, by document id, the passages that the file gives only as offsets."""
    numbers, exhaustive = count(1), set[int]()

    def parse(record: Record) -> list[Labelled]:
        source = str(record.get("id", f"#{next(numbers)}"))
        if is_tacred(record):
            instance, label = parse_tacred(record)
            return [Labelled(instance=instance, labels=_positive({_checked(label)}), source=source, single=True)]
        own = list(_pairs(record, source, texts or {}))
        exhaustive.update(map(id, own if record.get("judged") != "listed" else ()))
        return own

    pairs = [pair for own in parse_records(url, parse) for pair in own]
    if all(is_slot(label) for pair in pairs for label in pair.labels):
        pairs = [pair for pair in pairs if pair.labels or id(pair) not in exhaustive or _may_fill_a_slot(pair.instance)]
    if not pairs:
        raise InputError(f"{url} holds no pair of mentions in one sentence.")
    return pairs


def listed_labels(urls: Iterable[str]) -> set[str] | None:
    """The labels of files that only list single pairs. None if a record is a passage with all its pairs judged."""
    labels = set()
    for _, record in chain.from_iterable(map(read_records, urls)):
        with suppress(KeyError, TypeError, AttributeError):  # The reader will name the fault.
            if is_tacred(record):
                labels.add(canonical(record["relation"]))
            elif record.get("judged") == "listed":
                labels.update(canonical(relation["label"]) for relation in record["relations"])
            else:
                return None
    return labels - {NO_RELATION}


def _positive(labels: set[str]) -> frozenset[str]:
    return frozenset(labels - {NO_RELATION})


def _may_fill_a_slot(instance: Instance) -> bool:
    types = instance.subject_type, instance.filler_type
    return types in _slot_types() or types[0] not in TYPES or types[1] not in TYPES


def _pairs(record: Record, source: str, texts: Mapping[str, str]) -> Iterator[Labelled]:
    """A listed pair may span sentences. Where all pairs are judged, only those within a sentence are taken."""
    text, mentions = checked_passage(record, texts)
    judged = record.get("judged", "all")
    spans = sorted((start, end) for start, end in record.get("sentences") or split_sentences(text)) or [(0, len(text))]
    passage, starts = Passage(text, spans, mentions), [start for start, _ in spans]
    number = [max(bisect_right(starts, mention.start) - 1, 0) for mention in mentions]
    bounds = sorted({offset for mention in mentions for offset in (mention.start, mention.end)})

    labels: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
    asked: dict[tuple[int, int], frozenset[str]] = {}
    for relation in record["relations"]:
        pair = relation["subject"], relation["object"]
        if record.get("level") == "entity":
            pair = _nearest(record["mentions"], *pair)
        is_true = float(relation.get("probability", 1)) >= 0.5
        labels[pair].add(_checked(relation["label"]) if is_true else NO_RELATION)
        if "asked" in relation:
            asked[pair] = asked.get(pair, frozenset()) | {canonical(relation["asked"])}
    pairs = list(labels)
    if judged != "listed":
        order = sorted(range(len(mentions)), key=lambda index: mentions[index].start)
        pairs = [
            (one, other)
            for rank, one in enumerate(order)
            for other in order[max(rank - FARTHEST_PAIR, 0) : rank + FARTHEST_PAIR + 1]
            if one != other and number[one] == number[other]
        ]
    if isinstance(judged, list):
        stretches = [(own["start"], own["end"], set(map(canonical, own["labels"]))) for own in judged]
        for pair in pairs:
            at = mentions[pair[0]].start
            asked[pair] = frozenset(labels[pair]).union(*(own for start, end, own in stretches if start <= at < end))
        pairs = [pair for pair in pairs if asked[pair]]

    @cache
    def words_of(start: int, end: int) -> Sentence:
        return plain_sentence(text, (start, end), bounds[bisect_right(bounds, start) : bisect_right(bounds, end)])

    for pair in pairs:
        subject, filler = (mentions[index] for index in pair)
        around = [offset for index in pair for offset in spans[number[index]]]
        sentence = words_of(min(*around, subject.start, filler.start), max(*around, subject.end, filler.end))
        one, other = sentence.covering(subject.start, subject.end), sentence.covering(filler.start, filler.end)
        if one[0] >= one[1] or other[0] >= other[1]:
            raise ValueError("one of its mentions has no word in it.")
        instance = Instance(sentence, one, other, subject.type or None, filler.type or None, passage)
        yield Labelled(instance=instance, labels=_positive(labels[pair]), source=source, asked=asked.get(pair))


def _nearest(mentions: list[Record], subject: int, filler: int) -> tuple[int, int]:
    """For a relation between entities, their two mentions that stand closest."""
    own = (
        [i for i, m in enumerate(mentions) if i == at or m.get("entity") and m["entity"] == mentions[at].get("entity")]
        for at in (subject, filler)
    )
    pairs = [(one, other) for one, other in product(*own) if one != other] or [(subject, filler)]
    return min(pairs, key=lambda pair: abs(mentions[pair[0]]["start"] - mentions[pair[1]]["start"]))
