"""The subject or the filler of a statement: what it is, and the words in the sentence that stand for it."""

import re
from collections import defaultdict
from typing import NamedTuple

from dist_kbp.annotate.sentences import Span
from dist_kbp.corpus.documents import Document
from dist_kbp.extract.referents import Referent
from dist_kbp.extract.values import Values, is_offence, tells_of_proceedings
from dist_kbp.models.predictor import Prediction
from dist_kbp.schema.names import RELATIVE_PRONOUNS, name_key
from dist_kbp.schema.slots import ALIAS_SLOTS, PERSON

_LIKELY, _SURE_ALIAS = 0.5, 0.7
_NEXT_WORD = re.compile(r"(?:\s\([^()]{0,200}\))?,?\s+(\w+)")

Place = tuple[Referent, int]
"""A referent in one sentence."""


class Argument(NamedTuple):
    spans: tuple[Span, ...]
    type: str
    text: str | None
    key: str | None
    referent: int | None
    region: str | None = None
    place_id: int | None = None


class Arguments:
    """The arguments that one document's mentions stand for. Mentions of one referent in a sentence are one."""

    def __init__(
        self, document: Document, prediction: Prediction, referents: dict[int, Referent], values: Values
    ) -> None:
        self._document, self._prediction, self._referents = document, prediction, referents
        self._values = values
        self._known: dict[int, tuple[Argument, float] | None] = {}
        self._spans: defaultdict[Place, set[Span]] = defaultdict(set)
        for index in referents:
            if not (mention := prediction.mentions[index]).omitted:
                self._spans[self._place(index)].add((mention.start, mention.end))
                self._add_relative_pronoun(index, mention.end)
        # In "Ruiz is a pilot who ...", the pronoun follows the title.
        for subject, filler, output, probability, _ in prediction.relations:
            if output == "per:title" and probability >= _LIKELY and not prediction.mentions[subject].omitted:
                self._add_relative_pronoun(subject, prediction.mentions[filler].end)
        self._bearers: dict[Place, tuple[int, float]] = {}
        self._aliases: defaultdict[Place, set[Place]] = defaultdict(set)
        aliases = (r for r in prediction.relations if r.probability >= _SURE_ALIAS and r.output in ALIAS_SLOTS)
        for relation in sorted(aliases, key=lambda r: (r.subject, -r.probability)):
            self._add_alias(relation.subject, relation.filler, relation.probability)

    def _place(self, index: int) -> Place:
        return self._referents[index], self._prediction.sentence_of[index]

    def _add_alias(self, bearer: int, alias: int, probability: float) -> None:
        bearer, certainty = self._bearers.get(self._place(bearer), (bearer, 1.0))
        ours, theirs = self._place(bearer), self._place(alias)
        is_new = theirs != ours and theirs not in self._bearers and theirs not in self._aliases
        if is_new and ours in self._spans and theirs in self._spans and (own := self[bearer]) and own[0].text:
            self._bearers[theirs] = bearer, certainty * probability
            self._aliases[ours].add(theirs)

    def under_any_name(self, index: int) -> tuple[Argument, float] | None:
        """What a sentence says of "Tarn Books (TB)", it says of one party, under either name."""
        if not self._bearers or index not in self._referents or self._prediction.mentions[index].omitted:
            return self[index]
        index, sure = self._bearers.get(self._place(index), (index, 1.0))
        if not (found := self[index]) or not found[0].text or (place := self._place(index)) not in self._aliases:
            return found
        spans = set(found[0].spans).union(*(self._spans[alias] for alias in self._aliases[place]))
        return found[0]._replace(spans=tuple(sorted(spans))), found[1] * sure

    def _add_relative_pronoun(self, index: int, after: int) -> None:
        referent, sentence = place = self._place(index)
        word = _NEXT_WORD.match(self._document.text, after, self._prediction.sentences[sentence][1])
        if word and word[1] in RELATIVE_PRONOUNS and (referent.type != PERSON or word[1].startswith("who")):
            self._spans[place].add(word.span(1))

    def __getitem__(self, index: int) -> tuple[Argument, float] | None:
        """The argument, and how sure it is that this mention means it. None if it can be no argument."""
        if index not in self._known:
            self._known[index] = self._find(index)
        return self._known[index]

    def _find(self, index: int) -> tuple[Argument, float] | None:
        mentions, referent = self._prediction.mentions, self._referents.get(index)
        mention = mentions[index]
        if referent is None:
            text, kind, key, region, place_id = self._values[index]
            start, end = self._prediction.sentences[self._prediction.sentence_of[index]]
            if kind == "CRIMINAL_CHARGE" and not (
                is_offence(text) and tells_of_proceedings(self._document.text[start:end])
            ):
                return None
            return Argument(
                ((mention.start, mention.end),), kind, text, key, None, region, place_id
            ), mention.probability
        name, certainty = referent.name, referent.certainty[index]
        if not mention.omitted:
            spans = tuple(sorted(self._spans[self._place(index)]))
        elif name and certainty >= _LIKELY and index in referent.omissions:
            earlier = mentions[referent.omissions[index]]
            spans = ((earlier.start, earlier.end),)
        else:
            return None
        if not name:
            return Argument(spans, mention.type, None, None, None), mention.probability
        if certainty < _LIKELY:
            return Argument(((mention.start, mention.end),), mention.type, None, None, None), mention.probability
        anchor = mentions[referent.first_name].start
        return Argument(spans, mention.type, name, name_key(name), anchor), mention.probability * certainty
