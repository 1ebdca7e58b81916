"""Precision, recall and F1 of slot-filling responses at hop 0, at hop 1 and over both, by TAC's rules."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from dist_kbp.errors import InputError
from dist_kbp.expansion.hops import Hop, Hops
from dist_kbp.schema.slots import Slots, default_slots
from dist_kbp.storage import Location
from dist_kbp.tac.lines import hop1_id
from dist_kbp.tac.reading import Assessment, Response, read_key, read_responses

MATCHES = ("provenance", "overlap", "string", "nocase")
_SPAN, _HOP1_ID = re.compile(r"(.*):(\d{1,12})-(\d{1,12})"), re.compile(r"(.*)_[0-9a-f]{12}")
_Pool = tuple[str, Hop, tuple[str, ...]]
"""The answers that compete: those to one query and slot and, at hop 1, under one class of parents."""


@dataclass(frozen=True, kw_only=True)
class Score:
    """Micro-averaged. `truth` is the number of equivalence classes, and `ignored` that of unassessed responses."""

    precision: float
    recall: float
    f1: float
    right: int
    wrong: int
    ignored: int
    truth: int

    @classmethod
    def of(cls, tally: Counter[str]) -> "Score":
        right, wrong, truth = tally["right"], tally["wrong"], tally["truth"]
        return cls(
            precision=right / max(right + wrong, 1),
            recall=right / max(truth, 1),
            f1=2 * right / max(right + wrong + truth, 1),
            right=right,
            wrong=wrong,
            ignored=tally["ignored"],
            truth=truth,
        )


def score(
    responses: Location, key: Location, *, match: str = MATCHES[0], complete: bool = False, slots: Slots | None = None
) -> dict[str, Score]:
    """The scores `hop0`, `hop1` and `all`. With a `complete` key, a response that it does not list is wrong."""
    if match not in MATCHES:
        raise InputError(f"There is no way to match called {match!r}. The ways are {', '.join(MATCHES)}.")
    hops = Hops(slots or default_slots())
    pools: defaultdict[_Pool, list[Assessment]] = defaultdict(list)
    for assessment in read_key(os.fspath(key), hops):
        pools[assessment.query, assessment.hop, assessment.classes[:-1]].append(assessment)
    if not pools:
        raise InputError(f"The key {key} is empty. Give it a line for each assessed answer.")
    tallies = Counter[str](), Counter[str]()
    for (_, hop, parent), own in pools.items():
        truth = len({assessment.classes for assessment in own if assessment.is_correct})
        tallies[len(parent)]["truth"] += min(truth, 1) if hop.single_valued else truth

    credited: set[tuple[_Pool, tuple[str, ...]]] = set()

    def judge(response: Response, pool: _Pool) -> tuple[str, tuple[str, ...]]:
        """Its outcome and, if it is correct, its class, even where it is redundant."""
        fitting = [assessment for assessment in pools[pool] if _matches(response, assessment, match)]
        correct = [assessment for assessment in fitting if assessment.is_correct]
        if not correct:
            return "wrong" if fitting or complete or response.is_2010 else "ignored", ()
        classes = max(correct, key=lambda assessment: assessment.filler == response.filler).classes
        is_redundant = (credit := (pool, () if response.hop.single_valued else classes)) in credited
        credited.add(credit)
        return "wrong" if is_redundant else "right", classes

    given = list(read_responses(os.fspath(responses), hops))
    queries = {query for query, _, _ in pools}
    known = queries | {response.query for response in given}
    parents: dict[str, tuple[str, str, tuple[str, ...]]] = {}
    second, read = [], set()
    for response in given:
        if response.query not in queries and (stem := _HOP1_ID.fullmatch(response.query)) and stem[1] in known:
            second.append(response)
        elif not (response.is_2010 and response.hop.single_valued and response[:2] in read):
            read.add(response[:2])
            outcome, classes = judge(response, (response.query, response.hop, ()))
            tallies[0][outcome] += 1
            parents[hop1_id(response.query, response.filler, response.provenance)] = response.query, outcome, classes
    for response in second:  # Under a parent that is wrong, or that the run did not give, even a true answer is wrong.
        query, outcome, classes = parents.get(response.query, ("", "wrong", ()))
        tallies[1][judge(response, (query, response.hop, classes))[0] if classes else outcome] += 1
    return {"hop0": Score.of(tallies[0]), "hop1": Score.of(tallies[1]), "all": Score.of(tallies[0] + tallies[1])}


def _matches(response: Response, assessment: Assessment, match: str) -> bool:
    """Where either side gives only a document, as in 2010, the documents are compared."""
    if match == "nocase":
        return response.filler.casefold() == assessment.filler.casefold()
    is_same = response.filler == assessment.filler
    if match == "string" or not assessment.provenance:
        return is_same
    ours, theirs = _SPAN.fullmatch(response.provenance), _SPAN.fullmatch(assessment.provenance)
    if not (ours and theirs):
        return is_same and (ours[1] if ours else response.provenance) == (
            theirs[1] if theirs else assessment.provenance
        )
    if match == "overlap":
        return ours[1] == theirs[1] and int(ours[2]) <= int(theirs[3]) and int(theirs[2]) <= int(ours[3])
    return is_same and response.provenance == assessment.provenance
