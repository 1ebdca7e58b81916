"""Documents in; their referents and statements out."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import pyarrow as pa

from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.corpus.documents import Document
from dist_kbp.extract.referents import Referent, resolve
from dist_kbp.extract.values import value_of
from dist_kbp.models.predictor import Passage, Prediction, Predictor
from dist_kbp.schema.names import core_words, is_full_name, name_key
from dist_kbp.schema.slots import PERSON
from dist_kbp.schema.tables import table_schema

FLOOR = 0.1
"""Statements are stored from this confidence, so that changing a threshold never needs the model again."""
_RESOLVED = 0.5

Row = dict[str, Any]


class _Side(NamedTuple):
    """The subject or the filler of a statement."""

    start: int
    end: int
    type: str
    text: str | None
    key: str | None
    referent: int | None
    certainty: float


class Extractor:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._slots = predictor, predictor.config.slots
        self._inverses = {slot.output: self._slots[slot.inverse].output for slot in self._slots if slot.inverse}

    def __call__(self, documents: Sequence[Document]) -> dict[str, pa.Table]:
        """The tables `documents`, `referents` and `statements`, in the order of the documents."""
        rows: dict[str, list[Row]] = {"documents": [], "referents": [], "statements": []}
        predictions = self._predictor([Passage(d.text, split_sentences(d.text)) for d in documents])
        for document, prediction in zip(documents, predictions, strict=True):
            referents = resolve(document.text, prediction)
            source = {"record": document.record, "doc_id": document.id}
            rows["documents"].append(asdict(document) | source | {"words": len(document.text.split())})
            rows["referents"] += (source | row for row in _named(prediction, referents))
            rows["statements"] += (source | row for row in self._statements(document, prediction, referents))
        return {table: pa.Table.from_pylist(own, table_schema(table)) for table, own in rows.items()}

    def _both_ways(self, prediction: Prediction) -> dict[tuple[int, int, str], tuple[float, float]]:
        """A relation and its inverse are one statement, with the mean of their two probabilities."""
        merged: dict[tuple[int, int, str], tuple[float, float]] = {}
        for subject, filler, output, probability, former in prediction.relations:
            key, inverse = (subject, filler, output), self._inverses.get(output)
            types = prediction.mentions[filler].type, prediction.mentions[subject].type
            if inverse and self._slots.for_types(inverse, *types):
                key, probability = min(key, (filler, subject, inverse)), probability / 2
            total, was_former = merged.get(key, (0.0, 0.0))
            merged[key] = total + probability, was_former + former * probability
        return {key: (total, former / total) for key, (total, former) in sorted(merged.items()) if total >= FLOOR}

    def _statements(self, document: Document, prediction: Prediction, referents: dict[int, Referent]) -> Iterator[Row]:
        sides: dict[int, _Side | None] = {}
        for (one, other, output), (probability, former) in self._both_ways(prediction).items():
            for index in {one, other} - sides.keys():
                sides[index] = _side(document, prediction, referents.get(index), index)
            subject, filler = sides[one], sides[other]
            if not subject or not filler or referents.get(other) is referents[one]:
                continue
            slot = self._slots.for_types(output, subject.type, filler.type)
            confidence = round(probability * subject.certainty * filler.certainty, 3)
            if slot and confidence >= FLOOR:
                start, end = prediction.sentences[prediction.sentence_of[one]]
                yield {
                    "slot": slot.name,
                    "subject": subject.text,
                    "filler": filler.text,
                    "subject_start": subject.start,
                    "subject_end": subject.end,
                    "filler_start": filler.start,
                    "filler_end": filler.end,
                    "confidence": confidence,
                    "former": former > 0.5,
                    "sentence": document.text[start:end],
                    "sentence_start": start,
                    "filler_type": filler.type,
                    "filler_key": filler.key,
                    "subject_referent": subject.referent,
                    "filler_referent": filler.referent,
                }


def _anchor(prediction: Prediction, referent: Referent) -> int:
    return prediction.mentions[next(iter(referent.spellings.values()))].start


def _side(document: Document, prediction: Prediction, referent: Referent | None, index: int) -> _Side | None:
    """None for an omitted subject that stands for nobody."""
    mention = prediction.mentions[index]
    if referent is None:
        value = value_of(document, prediction.mentions, index)
        return _Side(mention.start, mention.end, value.type, value.text, value.key, None, mention.probability)
    name, certainty = referent.name, referent.certainty[index]
    if name is None or certainty < _RESOLVED:
        unnamed = _Side(mention.start, mention.end, mention.type, None, None, None, mention.probability)
        return None if mention.omitted else unnamed
    if mention.omitted:
        if index not in referent.omissions:
            return None
        mention = prediction.mentions[referent.omissions[index]]
    anchor = _anchor(prediction, referent)
    return _Side(
        mention.start, mention.end, mention.type, name, name_key(name), anchor, mention.probability * certainty
    )


def _named(prediction: Prediction, referents: dict[int, Referent]) -> Iterator[Row]:
    for referent in dict.fromkeys(referents.values()):
        if name := referent.name:
            yield {
                "start": _anchor(prediction, referent),
                "type": referent.type,
                "name": name,
                "key": " ".join(core_words(name) if referent.type != PERSON else name_key(name).split()),
                "is_full_name": referent.type != PERSON or is_full_name(name),
                "spellings": list(referent.spellings),
                "spelling_keys": [name_key(spelling) for spelling in referent.spellings],
                "mentions": len(referent.certainty),
            }
