"""What the examples show: which bracket is the subject, the filler's type, and whether they agree."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dist_kbp.annotate.sentences import Span
from dist_kbp.errors import InputError
from dist_kbp.models.mentions import Mention
from dist_kbp.models.pieces import Floats
from dist_kbp.models.predictor import Passage, Predictor
from dist_kbp.schema.names import Form, form_of, name_key, name_words
from dist_kbp.schema.slots import LOCATION, ORGANIZATION, PERSON, PHRASE, PLACES
from dist_kbp.supervision.learning.definition import FEWEST_EXAMPLES, Definition, Example
from dist_kbp.supervision.learning.teacher import Judge
from dist_kbp.supervision.learning.wording import FILLER, Wording, fill, wordings

log = logging.getLogger(__name__)

_INFERRED = ((PERSON,), (ORGANIZATION,), PLACES, ("DATE",), ("NUMBER",), ("URL",))
_WELL_TAGGED = frozenset(("TITLE", "DATE", "NUMBER", "NATIONALITY", *PLACES)) - {LOCATION}
"""The tagger seldom gives these types to a thing that it does not know."""
CLEAR_LEAD = 1.5
"""The log-odds by which a claim must beat its converse for the teacher to have told them apart."""
_DENIAL = re.compile(r"(?i)\b(?:not(?! only| just)|never|no(?!\.)|denie[ds])\b|n['’]t\b")
_DENIAL_REACH = 8


def entailment(judge: Judge, wording: Wording, examples: Sequence[Example]) -> Floats:
    return judge([(own.text, fill(wording.claim, S=own.words[0], F=own.words[1])) for own in examples])


def is_denied(definition: Definition, example: Example) -> bool:
    """Whether the last words between the two parties deny, though the slot is no denial. The teacher misses that."""
    first, second = sorted(example[1:])
    clause = re.split("[,;()]", example.text[first[1] : second[0]])[-1].split()[-_DENIAL_REACH:]
    return bool(_DENIAL.search(" ".join(clause))) and not _DENIAL.search(definition.description)


def _type_at(mentions: Sequence[Mention], span: Span) -> str | None:
    """The type of a mention that is most of the span."""
    shared = ((min(m.end, span[1]) - max(m.start, span[0]), m.type) for m in mentions)
    return next((kind for length, kind in shared if 2 * length > span[1] - span[0]), None)


def checked(definition: Definition, predictor: Predictor, judge: Judge) -> tuple[Definition, Wording, bool]:
    """The definition with its examples oriented and its filler's type known, its wording, and if it is symmetric."""
    given, count = definition.examples + definition.counter_examples, len(definition.examples)
    predictions = predictor([Passage(example.text, [(0, len(example.text))]) for example in given])
    types = [[_type_at(p.mentions, span) for span in own[1:]] for own, p in zip(given, predictions, strict=True)]
    if (able := sum(definition.subject in own for own in types[:count])) < max(FEWEST_EXAMPLES - 1, count / 2):
        raise InputError(
            f"The subject is a {definition.subject}, but the model finds one in the brackets of only {able} of the "
            f"{count} examples. Correct the key subject, or put each subject's full name in brackets."
        )
    turned, unclear = _orientation(definition, types, judge)
    for row in turned:
        given[row], types[row] = given[row].turned, types[row][::-1]

    filler_types = definition.filler_types or _filler_types(definition, [filler for _, filler in types[:count]])
    if PHRASE not in filler_types and not definition.fillers and not any(f in filler_types for _, f in types[:count]):
        raise InputError(
            f"The filler is a {' or '.join(filler_types)}, but the model finds none in the examples' brackets. "
            "Correct the key filler, or leave it out."
        )
    if definition.fillers and PHRASE not in filler_types:
        filler_types += (PHRASE,)  # A listed filler counts even where the tagger misses it.
    definition = replace(definition, examples=given[:count], counter_examples=given[count:], filler_types=filler_types)
    if PHRASE in filler_types and not definition.fillers:
        pairs = zip(given[:count], predictions, strict=False)
        ending = (m.type for own, prediction in pairs for m in prediction.mentions if m.end == own.filler[1])
        definition = replace(definition, other_types=_WELL_TAGGED.difference(ending))
    _check_single_values(definition)
    wording, odds = _best_wording(definition, judge)
    is_symmetric = definition.subject in filler_types and bool(
        np.median(entailment(judge, wording, [own.turned for own in definition.examples]) - odds) > -CLEAR_LEAD
    )
    # A guess at which party is the subject would teach the slot backwards, unless the subject always comes first.
    if unclear and not is_symmetric and turned:
        definition = _without(definition, unclear)
    return definition, wording, is_symmetric


def _orientation(
    definition: Definition, types: Sequence[Sequence[str | None]], judge: Judge
) -> tuple[list[int], list[Example]]:
    """The rows of the examples and counter-examples whose subject comes second, and the examples that show neither."""
    given, count, wording = (
        definition.examples + definition.counter_examples,
        len(definition.examples),
        wordings(definition)[0],
    )
    leads = entailment(judge, wording, [own.turned for own in given]) - entailment(judge, wording, given)
    leads[count:] *= -1  # A counter-example is meant in the direction in which it is false.
    turned, unclear = [], []
    for row, (first, second) in enumerate(types):
        is_clear = (first == definition.subject) != (second == definition.subject)
        if second == definition.subject if is_clear else leads[row] > CLEAR_LEAD:
            turned.append(row)
        elif first == second and leads[row] > -CLEAR_LEAD and row < count:
            unclear.append(given[row])
    return turned, unclear


def _without(definition: Definition, unclear: Sequence[Example]) -> Definition:
    remedy = "Reword it, or put the subject first in every example."
    kept = [example for example in definition.examples if example not in unclear]
    if len(kept) < FEWEST_EXAMPLES:
        raise InputError(f"The teacher cannot tell which party is the subject in {unclear[0].text!r}. {remedy}")
    for example in unclear:
        log.warning(
            "The teacher cannot tell which party is the subject in %r, so it is left out. %s", example.text, remedy
        )
    return replace(definition, examples=kept)


def _filler_types(definition: Definition, found: list[str | None]) -> tuple[str, ...]:
    agreed = (types for types in _INFERRED if sum(own in types for own in found) >= 0.8 * len(found))
    types = next(agreed, (PHRASE,))
    # The tagger calls many things a LOCATION, such as a building, and misses many of them.
    return (PHRASE,) if types == PLACES and 2 * found.count(LOCATION) > len(found) else types


def _check_single_values(definition: Definition) -> None:
    fillers: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
    for subject, filler in (example.words for example in definition.examples):
        if definition.single_valued and form_of(subject) == Form.NAME:
            own = fillers[name_key(subject)]
            own.add(frozenset(name_words(filler)))
            if any(one.isdisjoint(other) for one in own for other in own):
                raise InputError(
                    f"The examples are contradictory: the slot is single_valued, but they give {subject} two fillers."
                )


def _best_wording(definition: Definition, judge: Judge) -> tuple[Wording, Floats]:
    """The first under which the teacher accepts most of the examples."""
    examples, all_wordings = definition.examples, wordings(definition)
    for rank, wording in enumerate(all_wordings):
        odds = entailment(judge, wording, examples)
        if 2 * (odds > 0).sum() <= len(examples):
            continue
        for example, own in zip(examples, odds, strict=True):
            if is_denied(definition, example) or (own < 0 and _DENIAL.search(example.text)):
                raise InputError(
                    f"The examples are contradictory: {example.text!r} denies what the others state. "
                    "Move it to counter_examples."
                )
            if own < 0:
                log.warning("The teacher doubts the example %r. It is used all the same.", example.text)
        if rank and wording.claim.removesuffix(f" {FILLER}.") not in all_wordings[0].claim:
            log.warning("The examples do not seem to say what the description does. Going by: %s", wording.claim)
        return wording, odds
    raise InputError(
        f"The examples are contradictory: most state neither the description ({definition.description!r}) nor what "
        'the others do. Give examples of one relation, and a description such as "an award that the person has won".'
    )
