"""What is new, gone and changed since the last run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dist_kbp.expansion.answering import Found
from dist_kbp.query.naming import find_all, is_id
from dist_kbp.query.tables import State


class Brief(NamedTuple):
    """As much of an answer as a later run needs. A query's id is no part of it, since that may follow `slot1`."""

    question: Sequence[str | None]
    ends: Sequence[str]
    """The id or the key of each node on the path."""
    name: str
    fillers: Sequence[str]
    confidence: float
    sentences: int


@dataclass(frozen=True, kw_only=True)
class Change:
    change: str
    """new, gone or changed"""
    hop: int
    name: str
    slot0: str | None
    via: str | None
    """At hop 1, the hop-0 answer."""
    slot1: str | None
    filler: str
    confidence: float
    sentences: int
    filler_before: str | None = None
    confidence_before: float | None = None
    sentences_before: int | None = None


def briefs(found: Iterable[Found]) -> list[Brief]:
    return [
        Brief(
            (*query.question, query.second.name if query.second and len(steps) > 1 else None),
            [steps[0].start_id or "", *[step.key or step.filler for step in steps]],
            query.name,
            [step.filler for step in steps],
            answer.confidence,
            sum([len(step.fact.evidence) for step in steps]),
        )
        for query, steps, answer in found
    ]


def changes(state: State, before: Iterable[Brief], now: Iterable[Brief]) -> list[Change]:
    """An answer whose entity has another id now is still the same answer."""
    old, new = ({(tuple(brief.question), tuple(brief.ends)): brief for brief in own} for own in (before, now))
    missing = [key for key in old if key not in new]
    heirs = find_all(state, {end for _, ends in missing for end in ends if is_id(end)})
    for question, ends in missing:
        moved = question, tuple(heirs[end][0].id if heirs.get(end) else end for end in ends)
        if moved in new:
            old.setdefault(moved, old.pop((question, ends)))
    found = [_change("new", brief) for key, brief in new.items() if key not in old]
    found += [_change("gone", brief) for key, brief in old.items() if key not in new]
    return found + [
        _change("changed", brief, old[key]) for key, brief in new.items() if key in old and brief[3:] != old[key][3:]
    ]


def _change(change: str, brief: Brief, before: Brief | None = None) -> Change:
    return Change(
        change=change,
        hop=len(brief.fillers) - 1,
        name=brief.name,
        slot0=brief.question[2],
        via=brief.fillers[0] if len(brief.fillers) > 1 else None,
        slot1=brief.question[3],
        filler=brief.fillers[-1],
        confidence=brief.confidence,
        sentences=brief.sentences,
        filler_before=before.fillers[-1] if before else None,
        confidence_before=before.confidence if before else None,
        sentences_before=before.sentences if before else None,
    )
