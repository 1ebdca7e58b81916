"""Stanza's sentences, names and coreference, put in the place of the default model's own."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from functools import partial

from dist_kbp.annotate.outline import Chain, Name, outlines
from dist_kbp.annotate.places import place
from dist_kbp.annotate.sentences import Span, words_at
from dist_kbp.annotate.stanza_annotator import StanzaAnnotator
from dist_kbp.annotate.stanza_model import COREFERENCE, NAMES
from dist_kbp.extract.reader import Predict
from dist_kbp.models.mentions import Mention, without_loose_end
from dist_kbp.models.predictor import Passage, Prediction
from dist_kbp.schema import definitions
from dist_kbp.schema.names import Form, form_of
from dist_kbp.schema.slots import ACTORS, CITY, LOCATION, ORGANIZATION, PERSON, PLACES, VALUES

# The types of OntoNotes, of CoNLL 2003 and of Stanza's other English models.
_TYPES = (
    dict.fromkeys(("PERSON", "PER", "Person"), PERSON)
    | dict.fromkeys(("ORG", "ORGANIZATION", "Organization"), ORGANIZATION)
    | dict.fromkeys(("LOC", "LOCATION", "Location", "FAC", "Facility"), LOCATION)
    | {"GPE": CITY}
)
_GROUP = "NORP"  # A nationality, a religion or a party: only the mention head can say which.
_HONORIFICS = "|".join(word for words in definitions("words")["honorifics"].values() for word in words)
_ARTICLE, _HONORIFIC = re.compile(r"(?i)the\s+(?=\w)"), re.compile(rf"(?i)(?:(?:{_HONORIFICS})\.?\s+)+(?=\w)")
_POSSESSIVE = re.compile(r"\s*['’][sS]?$")
_NEXT_WORD = re.compile(r"\s+(?=\w)")


def read_with_stanza(annotator: StanzaAnnotator, predict: Predict, texts: Sequence[str]) -> list[Prediction]:
    loaded = annotator.model.processors
    found = outlines(annotator, texts, loaded if COREFERENCE in loaded else NAMES)
    known = {_coarse(_TYPES[name]) for name in annotator.name_types if name in _TYPES}
    predictions = predict(
        [
            Passage(text, outline.sentences, amend=partial(with_names, text, outline.names, known))
            for text, outline in zip(texts, found, strict=True)
        ]
    )
    for text, prediction, outline in zip(texts, predictions, found, strict=True):
        follow_chains(text, prediction, outline.chains)
    return predictions


def _coarse(kind: str) -> str:
    return LOCATION if kind in PLACES else kind


def _touching(spans: Sequence[Mention] | Sequence[Name], start: int, end: int) -> slice:
    return slice(bisect_right(spans, start, key=lambda s: s.end), bisect_left(spans, end, key=lambda s: s.start))


def with_names(
    text: str, names: Sequence[Name], known: Collection[str], tagged: list[Mention], span: Span
) -> list[Mention]:
    """Stanza's names within a span, and those of the tagger's mentions that Stanza has no type for.

    `known` are the types that Stanza has, with LOCATION for every place.
    """
    taken: list[Mention] = []
    for name in names[_touching(names, *span)]:
        if name.type in _TYPES and span[0] <= name.start and name.end <= span[1]:
            taken += filter(None, [_as_mention(text, name, tagged[_touching(tagged, name.start, name.end)])])

    def is_lacking(mention: Mention) -> bool:
        return (
            _coarse(mention.type) not in known
            or (mention.type in ACTORS and form_of(words_at(text, mention.start, mention.end)) != Form.NAME)
            or any(name.type == _GROUP for name in names[_touching(names, mention.start, mention.end)])
        )

    return taken + [own for own in tagged if not taken[_touching(taken, own.start, own.end)] and is_lacking(own)]


def _as_mention(text: str, name: Name, tagged: Sequence[Mention]) -> Mention | None:
    """A name with the extent that the relation head learned. `tagged` are the tagger's mentions that touch it."""
    start, end, kind = name.start, name.end, _TYPES[name.type]
    if any(own.type in VALUES and own.start <= start and end <= own.end for own in tagged):
        return None  # As is "State" in "Secretary of State".
    # The tagger can tell "The Hague" and "McDonald's" from an article and a possessive.
    if all(own.start != start for own in tagged) and (article := _ARTICLE.match(text, start, end)):
        start = article.end()
    if all(own.end != end for own in tagged) and (possessive := _POSSESSIVE.search(text, start + 1, end)):
        end = possessive.start()
    if kind == PERSON:
        for own in tagged:
            if own.type in VALUES and own.start <= start and (gap := _NEXT_WORD.match(text, own.end, end)):
                start = gap.end()
        if honorific := _HONORIFIC.match(text, start, end):
            start = honorific.end()
    elif kind in PLACES:
        guess = next((own.type for own in tagged if own.type in PLACES), None)
        kind = guess or place(words_at(text, start, end), kind)[1]
    end = without_loose_end(text, start, end)
    return Mention(start, end, kind) if any(map(str.isalnum, text[start:end])) else None


def follow_chains(text: str, prediction: Prediction, chains: Sequence[Chain]) -> None:
    """Give each mention in a chain the chain's latest name as its antecedent, or else its latest mention.

    A mention in no chain keeps the model's antecedents, and a chain's first keeps those that Stanza did not see.
    """
    mentions = prediction.mentions
    for chain in chains:
        at_heads = (
            [i for at in own for i in range(len(mentions))[_touching(mentions, at, at + 1)]] for own in chain.heads
        )
        members = {index for own in at_heads for index in [i for i in own if mentions[i].type in ACTORS][:1]}
        latest: dict[str, tuple[bool, int]] = {}
        for index in sorted(members):
            mention = mentions[index]
            if mention.type in latest:
                linked = {latest[mention.type][1]: 1.0}
            else:
                linked = {
                    i: p for i, p in prediction.antecedents[index].items() if mentions[i].start < chain.section_start
                }
            prediction.antecedents[index] = {index: 1 - sum(linked.values())} | linked
            own = form_of(words_at(text, mention.start, mention.end)) == Form.NAME, index
            latest[mention.type] = max(own, latest.get(mention.type, own))
