"""The shortest chains of facts between two entities, along facts in either direction."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dist_kbp.errors import InputError
from dist_kbp.query.answers import Answer, Fact
from dist_kbp.query.facts import Filters, joint_confidence, with_evidence
from dist_kbp.query.outlines import Ids, Outlines, distinct, outline, to_ids, to_numbers
from dist_kbp.query.tables import State
from dist_kbp.schema.slots import IMPLIED, Slots

LONGEST_CHAIN = 8
_DIRECTIONS = (("subject_id", "filler_id"), ("filler_id", "subject_id"))


class Step(NamedTuple):
    fact_id: str
    subject_id: str
    confidence: float


Path = tuple[Step, ...]
Links = Callable[[str, Ids], Outlines]
"""The facts that may be walked and have one of the ids in the column."""


def _order(path: Path) -> tuple[float, Path]:
    return -round(prod(step.confidence for step in path), 9), path


class _Search:
    """Outward from one end. It finds how far entities are in arrays, and spells out only the paths that arrive."""

    def __init__(self, starts: Collection[str]) -> None:
        self._starts = self._seen = self.frontier = distinct(to_numbers(starts))
        self._surest = np.ones(len(self.frontier))
        self._levels: list[list[Outlines]] = []

    def widen(self, links: Links) -> None:
        level, reached, confidences = [], [], []
        for near, far in _DIRECTIONS:
            facts = links(near, self.frontier)
            level.append(facts := facts.compress((facts["filler_id"] != 0) & ~np.isin(facts[far], self._seen)))
            reached.append(facts[far])
            confidences.append(self.surest_to(facts[near]) * facts["confidence"])
        self._levels.append(level)
        self.frontier = distinct(ends := np.concatenate(reached))
        self._seen, self._surest = np.concatenate([self._seen, self.frontier]), np.zeros(len(self.frontier))
        np.maximum.at(self._surest, np.searchsorted(self.frontier, ends), np.concatenate(confidences))

    def surest_to(self, ends: Ids) -> NDArray[np.float64]:
        """The confidence of the best path to each of these entities of the frontier."""
        return self._surest[np.searchsorted(self.frontier, ends)]

    def paths(self, ends: Ids, relations: Sequence[str], limit: int) -> dict[int, list[Path]]:
        """The surest few of the shortest paths to each of these entities of the frontier."""
        levels = []
        for level in reversed(self._levels):
            steps: dict[tuple[int, int, str], Step] = {}
            for (near, far), facts in zip(_DIRECTIONS, level, strict=True):
                arriving = np.sort(facts[np.isin(facts[far], ends)], order="id")
                columns = (arriving[column].tolist() for column in (near, far, "slot", "confidence"))
                ids = (to_ids(arriving[column].tolist()) for column in ("id", "subject_id"))
                for start, end, slot, confidence, id, subject in zip(*columns, *ids, strict=True):
                    key = start, end, relations[slot]  # A fact, its inverse and what it implies are one step.
                    if key not in steps or confidence > steps[key].confidence:
                        steps[key] = Step(id, subject, confidence)
            levels.append(steps)
            ends = np.array([start for start, _, _ in steps], np.uint64)
        paths: dict[int, list[Path]] = {start: [()] for start in self._starts.tolist()}
        for steps in reversed(levels):
            reached: defaultdict[int, list[Path]] = defaultdict(list)
            for (start, end, _), step in steps.items():
                reached[end] += [(*path, step) for path in paths[start]]
            paths = {entity: heapq.nsmallest(limit, own, _order) for entity, own in reached.items()}
        return paths


def shortest_paths(
    links: Links, slots: Slots, starts: Collection[str], ends: Collection[str], longest: int, limit: int
) -> list[Path]:
    """The search runs from both sides, always widening the narrower."""
    if not 0 < longest <= LONGEST_CHAIN:
        raise InputError(f"A chain can have from 1 to {LONGEST_CHAIN} facts, not {longest}.")
    relations = [min(slot.name, slot.inverse or slot.name) for slot in slots]
    for stronger, weaker, _ in IMPLIED:
        relations = [weaker if own == stronger else own for own in relations]
    searches = _Search(starts), _Search(set(ends) - set(starts))
    for _ in range(longest):
        min(searches, key=lambda search: len(search.frontier)).widen(links)
        if len(meeting := np.intersect1d(searches[0].frontier, searches[1].frontier, assume_unique=True)):
            best = searches[0].surest_to(meeting) * searches[1].surest_to(meeting)
            meeting = meeting[best >= np.sort(best)[-limit:][0] - 1e-9]
            forward, backward = (search.paths(meeting, relations, limit) for search in searches)
            joined = (one + other[::-1] for at in meeting.tolist() for one in forward[at] for other in backward[at])
            return heapq.nsmallest(limit, joined, _order)
    return []


def chain_answers(paths: Sequence[Path], facts: Sequence[Fact], ends: Mapping[str, str]) -> list[Answer]:
    """`ends` maps ids to names."""
    by_id = {fact.id: fact for fact in facts}
    return [
        Answer(filler=ends.get(own[-1].filler_id or "") or own[-1].subject, confidence=joint_confidence(own), path=own)
        for own in ([by_id[step.fact_id] for step in path] for path in paths)
    ]


def chains(
    state: State, starts: Collection[str], ends: dict[str, str], filters: Filters, longest: int, limit: int
) -> list[Answer]:
    def links(column: str, ids: Ids) -> Outlines:
        facts = [f for f in state.rows("facts", column, to_ids(ids.tolist())) if f["filler_id"]]
        if filters.since or filters.until:
            dated = {fact.id for fact in with_evidence(state, facts, filters)}
            facts = [fact for fact in facts if fact["id"] in dated]
        return outline(filter(filters.keeps_fact, facts), state.slots)

    paths = shortest_paths(links, state.slots, starts, ends, longest, limit)
    walked = {step.fact_id: step.subject_id for path in paths for step in path}
    rows = (row for row in state.rows("facts", "subject_id", set(walked.values())) if row["id"] in walked)
    return chain_answers(paths, with_evidence(state, rows, filters), ends)
