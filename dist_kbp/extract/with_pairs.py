"""A pair classifier's relations, put in the place of the default model's own."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dist_kbp.annotate.stanza_annotator import StanzaAnnotator
from dist_kbp.annotate.words import plain_sentence
from dist_kbp.extract.reader import Read
from dist_kbp.models.candidates import allowed_outputs, find_pairs
from dist_kbp.models.pairs.config import THRESHOLD, PairConfig
from dist_kbp.models.pairs.instances import Instance
from dist_kbp.models.pairs.registry import Classifier
from dist_kbp.models.predictor import RELATION_FLOOR, Passage, Prediction, Relation
from dist_kbp.schema.slots import Slots, default_slots

_DIRECTED = re.compile(r"(.+)\((e1,e2|e2,e1)\)")


class Meaning(NamedTuple):
    output: str
    is_turned: bool = False
    """Whether the second mention is the subject."""


def pair_slots(config: PairConfig) -> Slots:
    records = config.slot_records or default_slots().records()
    return Slots({"threshold": THRESHOLD} | record for record in records)


def meanings(config: PairConfig) -> dict[str, Meaning]:
    """Of the labels that are slots. KBP37's have the form `per:title(e2,e1)`, for mentions in the order of the text."""
    slots, found = pair_slots(config), {label: Meaning(output) for label, output in config.outputs.items()}
    for label in config.labels:
        if (directed := _DIRECTED.fullmatch(label)) and directed[1] in slots:
            found[label] = Meaning(slots[directed[1]].output, directed[2] == "e2,e1")
    return found


class _Pair(NamedTuple):
    document: int
    sentence: int
    one: int
    other: int


class PairReader:
    def __init__(self, classifier: Classifier, read: Read, tagger: StanzaAnnotator | None) -> None:
        """`read` supplies the sentences, the mentions and their antecedents."""
        self._classifier, self._read, self._tagger = classifier, read, tagger
        self.slots, by_label = pair_slots(classifier.config), meanings(classifier.config)
        self._meanings = sorted(set(by_label.values()))
        self._pooled = np.array(
            [[by_label.get(label) == m for m in self._meanings] for label in classifier.config.labels]
        )
        self._in_text_order = any(map(_DIRECTED.fullmatch, by_label))
        self._inverses = {slot.output: self.slots[slot.inverse].output for slot in self.slots if slot.inverse}
        learned = [output in {meaning.output for meaning in self._meanings} for output in self.slots.outputs]
        self._allowed = allowed_outputs(self.slots)[:, :, learned]

    def __call__(self, texts: Sequence[str]) -> list[Prediction]:
        predictions = self._read(texts)
        pairs = [pair for number, own in enumerate(predictions) for pair in self._pairs(number, texts[number], own)]
        scores = self._classifier.predict(self._instances(texts, predictions, pairs))
        if self._classifier.config.exclusive:
            scores = np.minimum(scores @ self._pooled.astype(np.float32), 1)
        else:
            scores = np.stack([scores[:, labels].max(1) for labels in self._pooled.T], axis=1)

        found: list[dict[tuple[int, int, str], float]] = [{} for _ in texts]
        for row, column in np.argwhere(scores >= RELATION_FLOOR).tolist():
            (number, _, one, other), (output, is_turned) = pairs[row], self._meanings[column]
            subject, filler = (other, one) if is_turned else (one, other)
            for key in self._readings(predictions[number], subject, filler, output):
                found[number][key] = max(found[number].get(key, 0.0), float(scores[row, column]))
        for prediction, own in zip(predictions, found, strict=True):
            former = {relation[:3]: relation.former for relation in prediction.relations}
            prediction.relations = [Relation(*key, score, former.get(key, 0.0)) for key, score in own.items()]
        return predictions

    def _readings(
        self, prediction: Prediction, subject: int, filler: int, output: str
    ) -> Iterator[tuple[int, int, str]]:
        """A relation holds with its inverse, which a pattern or a one-sided label set would never state."""
        types = prediction.mentions[subject].type, prediction.mentions[filler].type
        if self.slots.for_types(output, *types):
            yield subject, filler, output
            if (inverse := self._inverses.get(output)) and self.slots.for_types(inverse, types[1], types[0]):
                yield filler, subject, inverse

    def _pairs(self, number: int, text: str, prediction: Prediction) -> list[_Pair]:
        """Those that the types allow. A party that the sentence omits has no words, and so no pair."""
        kinds = np.array([mention.kind for mention in prediction.mentions], dtype=np.int64)
        sentences = np.array(prediction.sentence_of, dtype=np.int64)
        # No distance is needed, so each sentence counts as one piece.
        found = find_pairs(kinds, sentences, sentences, np.arange(len(prediction.sentences) + 1), self._allowed)
        worded = [any(map(str.isalnum, text[mention.start : mention.end])) for mention in prediction.mentions]
        both = zip(found.subject.tolist(), found.filler.tolist(), strict=True)
        pairs = [(one, other) for one, other in both if worded[one] and worded[other]]
        if self._in_text_order:
            pairs = sorted({(min(pair), max(pair)) for pair in pairs})
        return [_Pair(number, prediction.sentence_of[one], one, other) for one, other in pairs]

    def _instances(self, texts: Sequence[str], predictions: list[Prediction], pairs: list[_Pair]) -> list[Instance]:
        """With the words that training makes. Only the sentences that hold a pair are tagged."""
        passages = [
            Passage(text, own.sentences, [mention for mention in own.mentions if not mention.omitted])
            for text, own in zip(texts, predictions, strict=True)
        ]
        breaks: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for number, prediction in enumerate(predictions):
            for place, mention in zip(prediction.sentence_of, prediction.mentions, strict=True):
                breaks[number, place] += mention.start, mention.end
        places = list(dict.fromkeys((pair.document, pair.sentence) for pair in pairs))
        words = [plain_sentence(texts[n], predictions[n].sentences[s], breaks[n, s]) for n, s in places]
        if self._tagger:
            words = self._tagger.tag(words, self._classifier.config.columns)
        sentences, instances = dict(zip(places, words, strict=True)), []
        for number, place, one, other in pairs:
            sentence, mentions = sentences[number, place], predictions[number].mentions
            subject, filler = mentions[one], mentions[other]
            spans = sentence.covering(subject.start, subject.end), sentence.covering(filler.start, filler.end)
            instances.append(Instance(sentence, *spans, subject.type, filler.type, passages[number]))
        return instances
