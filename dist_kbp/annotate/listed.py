"""The annotator `lists`: mentions and their antecedents by rule, with no trained model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dist_kbp.annotate.capitals import UNSURE, Words
from dist_kbp.annotate.closed_lists import find_patterns
from dist_kbp.annotate.variants import same_organisation, same_person
from dist_kbp.models.mentions import Mention
from dist_kbp.models.predictor import Passage, Prediction
from dist_kbp.schema.names import Form, core_words, form_of
from dist_kbp.schema.slots import ACTORS, ORGANIZATION, PERSON

_REACH = 24  # Earlier mentions of its type among which an antecedent is sought.
_FADING = 0.1


def find_listed(passages: Sequence[Passage]) -> list[Prediction]:
    """As a `Predictor`, but with no relations."""
    return [_predict(passage) for passage in passages]


def _predict(passage: Passage) -> Prediction:
    text, prediction = passage.text, Prediction(list(passage.sentences))
    found = []
    for number, (start, end) in enumerate(passage.sentences):
        taken = list(find_patterns(text, start, end))
        own = sorted((*taken, *Words(text, start, end, taken).mentions()), key=lambda mention: mention.start)
        found += [(number, mention) for mention in own]
    for (number, _), mention in zip(found, _settled(text, [mention for _, mention in found]), strict=True):
        if mention.type:
            prediction.mentions.append(mention)
            prediction.sentence_of.append(number)
    _link(text, prediction)
    return prediction


def _settled(text: str, mentions: list[Mention]) -> list[Mention]:
    """A lone word has the type of the first longer name that it begins or, for a person, ends."""
    names = [core_words(text[mention.start : mention.end]) for mention in mentions]
    types: dict[tuple[str, ...], str] = {}
    for mention, words in zip(mentions, names, strict=True):
        if mention.type == PERSON and len(words) > 1:
            types.setdefault(words[-1:], PERSON)
        if mention.type in ACTORS and (len(words) > 1 or mention.probability > UNSURE):
            types.setdefault(words[:1], mention.type)
            if mention.probability > UNSURE or mention.type == ORGANIZATION:
                types.setdefault(words, mention.type)
    return [
        replace(mention, type=types.get(words, mention.type), probability=1.0)
        if mention.probability <= UNSURE
        else mention
        for mention, words in zip(mentions, names, strict=True)
    ]


def _link(text: str, prediction: Prediction) -> None:
    """A name goes back to the latest like name, and a pronoun to the first mention of the nearest sentence."""
    earlier: defaultdict[str, list[tuple[int, tuple[str, ...]]]] = defaultdict(list)
    for index, mention in enumerate(prediction.mentions):
        if mention.type not in ACTORS:
            continue
        spelling, recent = text[mention.start : mention.end], earlier[mention.type][-_REACH:]
        words = core_words(spelling) if form_of(spelling) == Form.NAME else ()
        if words:
            same = same_person if mention.type == PERSON else same_organisation
            able = [other for other, name in reversed(recent) if len(name) >= len(words) and same(words, name)]
            able.sort(key=lambda other: prediction.sentence_of[other] == prediction.sentence_of[index])
            able = [other for other in able[:1] if prediction.sentence_of[other] < prediction.sentence_of[index]]
        else:
            able = sorted((other for other, _ in recent), key=lambda other: -prediction.sentence_of[other])[:4]
        prediction.antecedents[index] = {other: _FADING**rank for rank, other in enumerate((*able, index))}
        earlier[mention.type].append((index, words))
