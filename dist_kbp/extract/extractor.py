"""Documents in; their referents and statements out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import product
from operator import itemgetter
from typing import Any

import pyarrow as pa

from dist_kbp.annotate.sentences import Span
from dist_kbp.annotate.sketch import sketch, wording
from dist_kbp.corpus.documents import Document
from dist_kbp.extract.arguments import Argument, Arguments
from dist_kbp.extract.cues import Candidate, cues_of
from dist_kbp.extract.reader import Reader
from dist_kbp.extract.referents import Referent, resolve
from dist_kbp.extract.values import Values
from dist_kbp.garbage import without_gc
from dist_kbp.models.predictor import Prediction
from dist_kbp.schema.names import block_of, core_words, is_full_name, is_generic, name_key
from dist_kbp.schema.slots import ALIAS_SLOTS, IMPLIED, PERSON
from dist_kbp.schema.tables import table_schema

FLOOR = 0.1
"""Statements are stored from this confidence, so that changing a threshold never needs the model again."""

_CLOSING_QUESTION = re.compile(r"\?[!?\"'”’)\]]*(?:\[\d+\])*$")
_INNER_QUESTION = re.compile(r"(?:^|(?<=[\"“”?(]))[^\"“”?(]*(?:[^\W\d]|\b\d{4}|\.)\?(?=[!?]*[\"'”’]|\s+[a-z–—-]+\s)")

Row = dict[str, Any]


class Extractor:
    def __init__(self, reader: Reader) -> None:
        self.reader, self._slots, self._calibration = reader, reader.slots, reader.calibration
        self._inverses = {slot.output: self._slots[slot.inverse].output for slot in self._slots if slot.inverse}

    @without_gc()
    def __call__(self, documents: Sequence[Document]) -> dict[str, pa.Table]:
        """The tables `documents`, `referents` and `statements`, in the order of the documents."""
        return {table: _as_table(own, table_schema(table)) for table, own in self.rows(documents).items()}

    def rows(self, documents: Sequence[Document]) -> dict[str, list[Row]]:
        """A statement's row also has the `cues` behind its confidence, which are not stored."""
        rows: dict[str, list[Row]] = {"documents": [], "referents": [], "statements": []}
        predictions = self.reader.read([document.text for document in documents])
        for document, prediction in zip(documents, predictions, strict=True):
            referents, values = resolve(document.text, prediction), Values(document, prediction.mentions)
            source = {"record": document.record, "doc_id": document.id}
            rows["documents"].append(
                asdict(document) | source | {"words": len(document.text.split()), "sketch": sketch(document.text)}
            )
            rows["referents"] += (source | row for row in _named(prediction, referents, values))
            prediction.admit_learned()
            candidates = self._candidates(document, prediction, referents, values)
            rows["statements"] += (source | row for row in self._statements(document.text, candidates))
        return rows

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
        for stronger, weaker, is_turned in IMPLIED:
            for (subject, filler, output), scores in list(merged.items()):
                if output == stronger and weaker in self._slots:
                    key = (filler, subject, weaker) if is_turned else (subject, filler, weaker)
                    merged[key] = max(scores, merged.get(key, scores))
        return {key: (total, former / total) for key, (total, former) in sorted(merged.items()) if total >= FLOOR}

    def _candidates(
        self, document: Document, prediction: Prediction, referents: dict[int, Referent], values: Values
    ) -> Iterator[Candidate]:
        arguments = Arguments(document, prediction, referents, values)
        for (one, other, output), (probability, former) in self._both_ways(prediction).items():
            find = arguments.__getitem__ if output in ALIAS_SLOTS else arguments.under_any_name
            if referents.get(other) is referents[one] or not ((left := find(one)) and (right := find(other))):
                continue
            (subject, subject_certainty), (filler, filler_certainty) = left, right
            if subject == filler:
                continue
            sentence = prediction.sentences[prediction.sentence_of[one]]
            joint = probability * subject_certainty * filler_certainty
            slot = self._slots.for_types(output, subject.type, filler.type)
            if joint >= FLOOR and slot and not _is_asked(document.text, sentence, subject, filler):
                yield Candidate(sentence, slot, subject, filler, probability, joint, former > 0.5)

    def _statements(self, text: str, candidates: Iterable[Candidate]) -> list[Row]:
        """A statement is as sure as its surest pair of mentions, and has a row for every pair."""
        surest = list(
            {
                (own.sentence, own.slot.name, own.subject, own.filler): own
                for own in sorted(candidates, key=lambda own: own.product)
            }.values()
        )
        scored = [
            (round(self._calibration(cues), 3), cues, own) for cues, own in zip(cues_of(surest), surest, strict=True)
        ]
        rows: dict[tuple[Span, str | None, Span, Span], Row] = {}
        sentences = {(start, end): text[start:end] for start, end in {own.sentence for own in surest}}
        wordings = {span: wording(words) for span, words in sentences.items()}
        for confidence, cues, own in sorted(scored, key=lambda s: (s[2].sentence, -s[0])):
            sentence, slot, subject, filler = own[:4]
            for subject_span, filler_span in product(subject.spans, filler.spans) if confidence >= FLOOR else ():
                key = sentence, slot.name, subject_span, filler_span
                if key not in rows and (sentence, slot.inverse, filler_span, subject_span) not in rows:
                    rows[key] = {
                        "slot": slot.name,
                        "subject": subject.text,
                        "filler": filler.text,
                        "subject_start": subject_span[0],
                        "subject_end": subject_span[1],
                        "filler_start": filler_span[0],
                        "filler_end": filler_span[1],
                        "confidence": confidence,
                        "former": own.former,
                        "sentence": sentences[sentence],
                        "sentence_start": sentence[0],
                        "wording": wordings[sentence],
                        "filler_type": filler.type,
                        "filler_key": filler.key,
                        "region": filler.region,
                        "place_id": filler.place_id,
                        "subject_referent": subject.referent,
                        "filler_referent": filler.referent,
                        "cues": cues,
                    }
        return list(rows.values())


def _as_table(rows: list[Row], schema: pa.Schema) -> pa.Table:
    """`from_pylist` goes through all the rows once for each column, which takes half as long again."""
    columns = list(zip(*map(itemgetter(*schema.names), rows), strict=True))
    return pa.table(columns, schema=schema) if rows else schema.empty_table()


def _is_asked(text: str, sentence: Span, *arguments: Argument) -> bool:
    """A question states nothing, whether it is the sentence or is quoted in it."""
    if "?" not in (words := text[slice(*sentence)]):
        return False
    if _CLOSING_QUESTION.search(words):
        return True
    questions = [range(*match.span()) for match in _INNER_QUESTION.finditer(words)]
    return any(
        all(any(start - sentence[0] in question for question in questions) for start, _ in own.spans)
        for own in arguments
    )


def _named(prediction: Prediction, referents: dict[int, Referent], values: Values) -> Iterator[Row]:
    for referent in dict.fromkeys(referents.values()):
        if name := referent.name:
            key = " ".join(core_words(name) if referent.type != PERSON else name_key(name).split())
            needs_country = referent.type != PERSON and is_generic(key)
            sentence = prediction.sentences[prediction.sentence_of[referent.first_name]]
            country = values.country_at(referent.first_name, sentence) if needs_country else None
            yield {
                "start": prediction.mentions[referent.first_name].start,
                "type": referent.type,
                "name": name,
                "key": key,
                "is_full_name": referent.type != PERSON or is_full_name(name),
                "block": None if country == "" else block_of(name, referent.type == PERSON),
                "gender": referent.gender and referent.gender.name,
                "country": country or None,
                "spellings": list(referent.spellings),
                "spelling_keys": [name_key(spelling) for spelling in referent.spellings],
                "mentions": len(referent.certainty),
            }
