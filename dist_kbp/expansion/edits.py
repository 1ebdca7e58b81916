"""The user's deletions and additions of hop-0 answers, and how they apply to what the knowledge base says now."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dist_kbp.expansion.entry import Note, namesakes_note
from dist_kbp.expansion.hops import ADDED, GPE, KINDS, ORG, PER, STRING, Node, Step, filler_kind
from dist_kbp.expansion.queries import Query, Question
from dist_kbp.ids import digest
from dist_kbp.query.answers import Entity, Fact
from dist_kbp.query.naming import find_all
from dist_kbp.query.tables import State
from dist_kbp.schema.names import name_key


class Saved(NamedTuple):
    """A hop-0 answer as it was shown to the user."""

    question: Question
    start_id: str | None
    end_id: str | None
    filler: str
    key: str
    typed: str | None
    """What the user wrote, if that is why it is there."""
    stated: bool = True
    """Whether the knowledge base has it too."""


@dataclass
class Edits:
    """A changed answer is a deletion and an addition. An addition outweighs a deletion."""

    deleted: set[Saved] = field(default_factory=set)
    added: set[tuple[Question, str]] = field(default_factory=set)


Answered = list[tuple[Step, str | None]]
"""A question's steps, each with what the user wrote to have it."""


def edited(
    state: State,
    edits: Edits,
    asked: Mapping[Question, Query],
    starts: Mapping[Question, Sequence[Node]],
    steps: Mapping[Question, Sequence[Step]],
    notes: list[Note],
) -> dict[Question, Answered]:
    deleted = [answer for answer in edits.deleted if answer.question in asked]
    added = sorted(addition for addition in edits.added if addition[0] in asked)
    names = {name for answer in deleted for name in (answer.start_id, answer.end_id, answer.filler) if name}
    known = find_all(state, names | {typed for _, typed in added})

    # An id may have been retired since. If it has no heir, the name stands in for it.
    unwanted: defaultdict[Question, list[tuple[set[str], set[str]]]] = defaultdict(list)
    for answer in deleted:
        heirs, ends = ({e.id for e in known.get(own or "", ())} for own in (answer.start_id, answer.end_id))
        if not ends:
            ends = {answer.key, *(entity.id for entity in known.get(answer.filler, ()))}
        unwanted[answer.question].append((heirs, ends))

    def is_deleted(question: Question, step: Step) -> bool:
        return any(
            (not heirs or step.start_id in heirs) and step.key in ends for heirs, ends in unwanted.get(question, ())
        )

    found: dict[Question, dict[str, tuple[Step, str | None]]] = {
        question: {step.fact.id: (step, None) for step in own if not is_deleted(question, step)}
        for question, own in steps.items()
    }
    for question, typed in added:
        query = asked[question]
        bearers = [entity for entity in known[typed] if KINDS[entity.type] in query.first.ends]
        keys = {name_key(typed), *(entity.id for entity in bearers)}
        stated = [step for step in steps[question] if step.filler == typed or keys & {step.key, step.end_id}]
        if not stated and len(bearers) > 1:
            notes.append(namesakes_note(typed, bearers, "all of them were added"))
        elif not (stated or bearers) and query.second and query.second.start in (PER, ORG):
            notes.append(Note(typed, "unknown_name", "This added answer names no entity, so it has no second hop."))
        start = next((node.key for node in starts[question] if query.first.start != GPE), None)
        unstated = [_unstated(query, start, typed, entity) for entity in bearers]
        for step in stated or unstated or [_unstated(query, start, typed, None)]:
            found[question][step.fact.id] = step, typed
    return {question: list(own.values()) for question, own in found.items()}


def _unstated(query: Query, start_id: str | None, typed: str, entity: Entity | None) -> Step:
    """A step on the user's word alone: certain, and with no evidence."""
    hop, slot = query.first, query.first.slot
    ends = [(start_id, query.name), (entity.id, entity.name) if entity else (None, typed)]
    (subject_id, subject), (filler_id, filler) = ends[::-1] if hop.inverse else ends
    kinds = [hop.start] if hop.inverse else [KINDS[entity.type]] if entity else [GPE, STRING, ORG, PER]
    fact = Fact(
        id=digest(subject_id or subject, slot.name, filler_id or filler),
        subject_id=subject_id or "",
        subject=subject,
        slot=slot.name,
        filler=filler,
        filler_id=filler_id,
        filler_type=next(own for kind in kinds for own in slot.fillers if filler_kind(slot, own) == kind),
        confidence=1.0,
        former=False,
        disputed=False,
        preferred=True,
        verdict=ADDED,
        documents=0,
        sources=0,
        first_date=None,
        last_date=None,
        region=None,
        place_id=None,
        evidence=[],
    )
    return Step.along(hop, fact, filler_id or name_key(filler))
