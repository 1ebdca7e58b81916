"""Both hops of many queries, from one state of a knowledge base."""

from collections.abc import Sequence
from typing import NamedTuple

from dist_kbp.expansion.edits import Answered, Edits, edited
from dist_kbp.expansion.entry import Note, entry_points
from dist_kbp.expansion.hops import ADDED, Node, Step, follow
from dist_kbp.expansion.queries import Query, Question
from dist_kbp.query.answers import Answer
from dist_kbp.query.facts import Filters, add_evidence, joint_confidence, path_order
from dist_kbp.query.tables import State


class FirstHops(NamedTuple):
    asked: dict[Question, Query]
    starts: dict[Question, list[Node]]
    steps: dict[Question, Answered]
    notes: list[Note]


class Found(NamedTuple):
    query: Query
    steps: tuple[Step, ...]
    answer: Answer


def first_hops(state: State, queries: Sequence[Query], edits: Edits, filters: Filters) -> FirstHops:
    asked = {query.question: query for query in queries}
    notes: list[Note] = []
    starts = entry_points(state, list(asked.values()), notes)
    stated = follow(state, ((query.first, starts[question]) for question, query in asked.items()), filters)
    steps = edited(state, edits, asked, starts, dict(zip(asked, stated, strict=True)), notes)
    for own in steps.values():
        if len(own) > 1:
            own.sort(key=lambda pair: path_order([pair[0].fact]))
    return FirstHops(asked, starts, steps, list(dict.fromkeys(notes)))


def both_hops(state: State, queries: Sequence[Query], first: FirstHops, filters: Filters) -> list[Found]:
    """Query by query: its hop 0, then its hop 1, each best first. This completes the facts of `first` too."""
    asked = ((q.second, step.onward(q.second)) for q in queries if q.second for step, _ in first.steps[q.question])
    onward, found = iter(follow(state, asked, filters)), []
    for query in queries:
        paths: list[tuple[Step, ...]] = [(step,) for step, _ in first.steps[query.question]]
        if query.second:
            longer = [(*path, step) for path in paths for step in next(onward)]
            paths += sorted(longer, key=lambda path: path_order([step.fact for step in path]))
        for path in paths:
            facts = [step.fact for step in path]
            answer = Answer(filler=path[-1].filler, confidence=joint_confidence(facts), path=facts)
            found.append(Found(query, path, answer))
    facts = [own.steps[-1].fact for own in found]
    add_evidence(state, [fact for fact in facts if not fact.evidence and fact.verdict != ADDED], filters)
    return found
