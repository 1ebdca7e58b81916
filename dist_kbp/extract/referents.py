"""Who or what each mention of a person or an organisation refers to, within one document."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from dist_kbp.annotate.sentences import words_at
from dist_kbp.annotate.variants import Words, same_organisation, same_person
from dist_kbp.models.predictor import Prediction
from dist_kbp.schema import definitions
from dist_kbp.schema.names import Form, core_words, form_of, surname
from dist_kbp.schema.slots import PERSON

_HONORIFICS = definitions("words")["honorifics"]
_GENDERS = dict.fromkeys(_HONORIFICS["he"], Form.HE) | dict.fromkeys(_HONORIFICS["she"], Form.SHE)
_WORD_BEFORE = re.compile(r"\b([A-Z]\w+)\.?\s$")
_DISTINCT = 0.6
_DEATH = ("per:date_of_death", "per:died_in", "per:cause_of_death")
_SURVIVORS = re.compile(
    r"(?i)\bsurviv(?:ed by|ing (?:are|is|him|her)|ors?(?::| include| are))|\bleaves (?:behind|his|her|an?|two|three)\b"
    r"|\b(?:preceded in death|predeceased) by|\b(?:cherish|mourn) (?:his|her)\b"
)
_FAVOUR = 12
"""How many times likelier an antecedent becomes where the document speaks for it, which the link head cannot see."""


@dataclass(eq=False)
class Referent:
    type: str
    gender: Form | None = None
    words: Words = ()
    """The fullest name's words; empty while there are only pronouns."""
    spellings: dict[str, int] = field(default_factory=dict)
    """Each way in which the name is written, with the index of its first mention."""
    certainty: dict[int, float] = field(default_factory=dict)
    """For each mention, the probability that it refers to the bearer of the name."""

    omissions: dict[int, int] = field(default_factory=dict)
    """For each sentence's omitted subject that is this referent, the latest mention that is in the text."""
    latest: int | None = None
    titles: set[str] = field(default_factory=set)
    is_relative: bool = False
    """Whether the text brings it in by its relation to another person."""

    @cached_property
    def name(self) -> str | None:
        """The fullest spelling, and of those one that is not from a headline."""

        def merit(spelling: str) -> tuple[int, bool, int]:
            return len(core_words(spelling)), not (spelling.isupper() or spelling.islower()), len(spelling.split())

        return max(self.spellings, key=merit, default=None)

    @property
    def first_name(self) -> int:
        """The index of the first mention that is a name."""
        return next(iter(self.spellings.values()))

    def accepts(self, words: Words, gender: Form | None) -> bool:
        if gender and self.gender and gender != self.gender:
            return False
        same = same_person if self.type == PERSON else same_organisation
        return not words or not self.words or same(words, self.words)


def _favouring(antecedents: dict[int, float], favoured: list[int]) -> dict[int, float]:
    weights = antecedents | {candidate: antecedents[candidate] * _FAVOUR for candidate in favoured}
    total = sum(weights.values())
    return {candidate: weight / total for candidate, weight in weights.items()}


class _Resolver:
    """The referents of the mentions that have been placed so far."""

    def __init__(self, text: str, prediction: Prediction) -> None:
        self.referents: dict[int, Referent] = {}
        self._text, self._prediction = text, prediction
        self._bearers: defaultdict[tuple[str, Words], dict[Referent, None]] = defaultdict(dict)
        self._deceased: Referent | None = None
        self._related: defaultdict[int, set[int]] = defaultdict(set)
        self._titles: defaultdict[int, set[str]] = defaultdict(set)
        self._died: set[int] = set()
        for subject, filler, output, probability, _ in prediction.relations:
            if probability >= _DISTINCT:
                self._related[subject].add(filler)
                self._related[filler].add(subject)
                if output == "per:title":
                    title = prediction.mentions[filler]
                    self._titles[subject].add(text[title.start : title.end].casefold())
                elif output in _DEATH:
                    self._died.add(subject)

    def place(self, index: int) -> None:
        mention = self._prediction.mentions[index]
        spelling, words, gender = _read(self._text[mention.start : mention.end])
        if words and mention.type == PERSON:
            honorific = _WORD_BEFORE.search(self._text[max(mention.start - 8, 0) : mention.start])
            gender = _GENDERS.get(honorific[1].casefold()) if honorific else None
        referent, certainty = self._choose(index, mention.type, words, gender)

        self.referents[index] = referent
        referent.certainty[index] = certainty
        referent.gender = referent.gender or gender
        if index in self._titles:
            referent.titles |= self._titles[index]
        if index in self._died and not referent.is_relative:
            self._deceased = referent
        if not mention.omitted:
            referent.latest = index
        elif referent.latest is not None:
            referent.omissions[index] = referent.latest
        if words and spelling not in referent.spellings:
            referent.spellings[spelling] = index
            referent.words = max(referent.words, words, key=len)
            for key in (words, (surname(words),)) if mention.type == PERSON else (words,):
                # Two bearers already make a name ambiguous, so a crowd of them need not be kept.
                if len(namesakes := self._bearers[mention.type, key]) < 8:
                    namesakes[referent] = None

    def _choose(self, index: int, kind: str, words: Words, gender: Form | None) -> tuple[Referent, float]:
        """A mention's referent, and the probability that the mention means the bearer of its name."""
        referents, antecedents = self.referents, self._prediction.antecedents[index]
        others = {referents[other] for other in self._related.get(index, ()) if other in referents}
        namesakes = self._bearers.get((kind, words), ())
        able = [known for known in namesakes if known not in others and known.accepts(words, gender)]
        if len(able) == 1 and able[0].words == words:  # A repeated name needs no model.
            return able[0], 1.0
        if favoured := self._favoured(index, able, words, gender):
            antecedents = _favouring(antecedents, [own for own in antecedents if referents.get(own) in favoured])

        mass: defaultdict[Referent, float] = defaultdict(float)
        support: defaultdict[Referent, float] = defaultdict(float)
        for candidate, probability in antecedents.items():
            known = referents.get(candidate)
            if known and (known in mass or (known not in others and known.accepts(words, gender))):
                mass[known] += probability
                support[known] += probability * known.certainty[candidate]
        best = max(mass, key=mass.__getitem__, default=None)
        # Nor does a surname that only one person has, unless the model is set on another.
        if len(able) == 1 and (best is None or best is able[0] or mass[best] < 0.5):
            return able[0], 1.0
        if not best or (mass[best] <= antecedents[index] and best not in able):
            return Referent(kind, is_relative=any(other.type == PERSON for other in others)), 1.0
        share = 1 / (sum(mass.values()) + antecedents[index] * (not able))
        if words and not best.words:
            best.certainty = {mention: sure * share * mass[best] for mention, sure in best.certainty.items()}
        return best, 1.0 if len(words) >= max(len(best.words), 1) else share * support[best]

    def _favoured(self, index: int, able: list[Referent], words: Words, gender: Form | None) -> list[Referent]:
        if len(able) > 1:
            # "Judge Zerhouni" is the one who was called a judge.
            return [known for known in able if not known.titles.isdisjoint(self._titles.get(index, ()))]
        mention = self._prediction.mentions[index]
        if not self._deceased or words or mention.type != PERSON or not (gender or mention.omitted):
            return []
        # Survivors are those of whoever died, not of the mourner who was named last.
        sentence = self._prediction.sentences[self._prediction.sentence_of[index]]
        return [self._deceased] if _SURVIVORS.search(self._text, *sentence) else []


@lru_cache(maxsize=1 << 16)
def _read(surface: str) -> tuple[str, Words, Form | None]:
    """A mention's spelling, its words if it is a name, and its gender if it is a pronoun."""
    form = form_of(spelling := words_at(surface, 0, len(surface)))
    return spelling, core_words(spelling) if form == Form.NAME else (), form if form in (Form.HE, Form.SHE) else None


def resolve(text: str, prediction: Prediction) -> dict[int, Referent]:
    """The referent of each person and organisation, by mention index.

    A mention joins the referent that holds most of its antecedents' probability, unless the names or genders
    conflict, or the text relates the two: nobody is their own spouse or parent company.
    """
    resolver = _Resolver(text, prediction)
    for index in prediction.antecedents:
        resolver.place(index)
    return resolver.referents
