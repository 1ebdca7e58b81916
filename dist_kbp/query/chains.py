"""The shortest chains of facts between two entities, along facts in either direction."""

import heapq
from collections import defaultdict
from collections.abc import Collection
from math import prod

from dist_kbp.query.answers import Answer
from dist_kbp.query.facts import Filters, with_evidence
from dist_kbp.query.tables import Row, State

Path = tuple[Row, ...]


def _order(path: Path) -> tuple[float, list[str]]:
    return -round(prod(fact["confidence"] for fact in path), 9), [fact["id"] for fact in path]


class _Search:
    """Outward from one end, keeping the surest few of the shortest paths to each entity."""

    def __init__(self, starts: Collection[str]) -> None:
        self.paths: dict[str, list[Path]] = {start: [()] for start in starts}
        self.frontier = set(starts)

    def widen(self, state: State, filters: Filters, limit: int) -> None:
        steps: dict[tuple[str, str, str], Row] = {}
        for near, far in (("subject_id", "filler_id"), ("filler_id", "subject_id")):
            facts = [f for f in state.rows("facts", near, self.frontier) if f["filler_id"] and f[far] not in self.paths]
            if filters.since or filters.until:
                dated = {fact.id for fact in with_evidence(state, facts, filters)}
                facts = [fact for fact in facts if fact["id"] in dated]
            for fact in sorted(filter(filters.keeps_fact, facts), key=lambda fact: fact["id"]):
                relation = min(fact["slot"], state.slots[fact["slot"]].inverse or fact["slot"])
                steps.setdefault((fact[near], fact[far], relation), fact)  # A fact and its inverse are one step.
        reached: defaultdict[str, list[Path]] = defaultdict(list)
        for (near, far, _), fact in steps.items():
            reached[far] += [(*path, fact) for path in self.paths[near]]
        self.paths |= {entity: heapq.nsmallest(limit, paths, _order) for entity, paths in reached.items()}
        self.frontier = set(reached)


def chains(
    state: State, starts: Collection[str], ends: dict[str, str], filters: Filters, longest: int, limit: int
) -> list[Answer]:
    """`ends` maps ids to names. The search runs from both sides, always widening the narrower."""
    forward, backward = _Search(starts), _Search(ends.keys() - set(starts))
    for _ in range(longest):
        min(forward, backward, key=lambda search: len(search.frontier)).widen(state, filters, limit)
        if meeting := forward.frontier & backward.frontier:
            joined = (one + other[::-1] for at in meeting for one in forward.paths[at] for other in backward.paths[at])
            best = heapq.nsmallest(limit, joined, _order)
            facts = {fact.id: fact for fact in with_evidence(state, (row for path in best for row in path), filters)}
            return [
                Answer(
                    filler=ends.get(path[-1]["filler_id"]) or path[-1]["subject"],
                    confidence=round(-_order(path)[0], 6),
                    path=[facts[row["id"]] for row in path],
                )
                for path in best
            ]
    return []
