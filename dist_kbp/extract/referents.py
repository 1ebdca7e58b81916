"""Who or what each mention of a person or an organisation refers to, within one document."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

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


def resolve(text: str, prediction: Prediction) -> dict[int, Referent]:
    """The referent of each person and organisation, by mention index.

    A mention joins the referent that holds most of its antecedents' probability, unless the names or genders
    conflict, or the text relates the two: nobody is their own spouse or parent company.
    """
    related, titles, died = defaultdict(set), defaultdict(set), set()
    for relation in prediction.relations:
        if relation.probability >= _DISTINCT:
            related[relation.subject].add(relation.filler)
            related[relation.filler].add(relation.subject)
            if relation.output == "per:title":
                title = prediction.mentions[relation.filler]
                titles[relation.subject].add(text[title.start : title.end].casefold())
            elif relation.output in _DEATH:
                died.add(relation.subject)

    referents: dict[int, Referent] = {}
    bearers: defaultdict[tuple[str, Words], dict[Referent, None]] = defaultdict(dict)
    deceased: Referent | None = None
    for index, antecedents in prediction.antecedents.items():
        mention = prediction.mentions[index]
        spelling = words_at(text, mention.start, mention.end)
        form = form_of(spelling)
        words = core_words(spelling) if form == Form.NAME else ()
        gender: Form | None = form if form in (Form.HE, Form.SHE) else None
        if words and mention.type == PERSON:
            honorific = _WORD_BEFORE.search(text[max(mention.start - 8, 0) : mention.start])
            gender = _GENDERS.get(honorific[1].casefold()) if honorific else None
        others = {referents[other] for other in related[index] if other in referents}
        namesakes = bearers.get((mention.type, words), {})
        able = [known for known in namesakes if known not in others and known.accepts(words, gender)]
        if len(able) > 1:
            # "Judge Zerhouni" is the one who was called a judge.
            favoured = [known for known in able if known.titles & titles[index]]
        elif deceased and (gender or mention.omitted) and not words and mention.type == PERSON:
            # Survivors are those of whoever died, not of the mourner who was named last.
            favoured = (
                [deceased] if _SURVIVORS.search(text, *prediction.sentences[prediction.sentence_of[index]]) else []
            )
        else:
            favoured = []
        if favoured:
            antecedents = _favouring(antecedents, [own for own in antecedents if referents.get(own) in favoured])

        mass: defaultdict[Referent, float] = defaultdict(float)
        support: defaultdict[Referent, float] = defaultdict(float)
        for candidate, probability in antecedents.items():
            known = referents.get(candidate)
            if known and known not in others and known.accepts(words, gender):
                mass[known] += probability
                support[known] += probability * known.certainty[candidate]
        referent, certainty = max(mass, key=mass.__getitem__, default=None), 1.0
        # A repeated name, or a surname that only one person has, needs no model.
        if len(able) == 1 and (referent in (None, able[0]) or able[0].words == words or mass[referent] < 0.5):
            referent = able[0]
        elif referent and (mass[referent] > antecedents[index] or referent in able):
            share = 1 / (sum(mass.values()) + antecedents[index] * (not able))
            certainty = share * support[referent]
            if words and not referent.words:
                referent.certainty = {m: sure * share * mass[referent] for m, sure in referent.certainty.items()}
            if len(words) >= max(len(referent.words), 1):
                certainty = 1.0
        else:
            referent = Referent(mention.type, is_relative=any(other.type == PERSON for other in others))

        referents[index] = referent
        referent.certainty[index] = certainty
        referent.gender = referent.gender or gender
        referent.titles.update(titles.get(index, ()))
        if index in died and not referent.is_relative:
            deceased = referent
        if not mention.omitted:
            referent.latest = index
        elif referent.latest is not None:
            referent.omissions[index] = referent.latest
        if words:
            referent.spellings.setdefault(spelling, index)
            referent.words = max(referent.words, words, key=len)
            for key in (words, (surname(words),)) if mention.type == PERSON else (words,):
                # Two bearers already make a name ambiguous, so a crowd of them need not be kept.
                if len(namesakes := bearers[mention.type, key]) < 8:
                    namesakes[referent] = None
    return referents
