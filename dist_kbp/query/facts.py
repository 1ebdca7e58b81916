"""Facts with their evidence, narrowed by a user's filters, and the answers that they make."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from math import prod

from dist_kbp.errors import InputError
from dist_kbp.query.answers import Answer, Evidence, Fact
from dist_kbp.query.tables import Row, State
from dist_kbp.schema.slots import ALIAS_SLOTS, Slot

_DAY = re.compile(r"\d{4}(-(0[1-9]|1[0-2])(-(0[1-9]|[12]\d|3[01]))?)?")
_FACT = [field.name for field in fields(Fact) if field.name != "evidence"]
_FEW_SUBJECTS = 256  # A folder looks up so many one by one. For more it scans, and may as well skip their other facts.
_EVIDENCE = [field.name for field in fields(Evidence)]
QUOTED = ["fact_id", *_EVIDENCE]


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Each applies to every hop. `since` and `until` are inclusive, and leave out documents that have no date."""

    min_confidence: float = 0
    since: str | None = None
    until: str | None = None
    current: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise InputError(f"The least confidence must be from 0 to 1, not {self.min_confidence}.")
        for day in (self.since, self.until):
            if day is not None and not (isinstance(day, str) and _DAY.fullmatch(day)):
                raise InputError(f"Cannot read the date {day!r}. Write it as text: 2024, 2024-05 or 2024-05-02.")

    def keeps_fact(self, fact: Row) -> bool:
        return fact["confidence"] >= self.min_confidence and not (self.current and not self.until and fact["former"])

    def keeps_evidence(self, evidence: Collection[Evidence]) -> bool:
        """With `until`, a fact is current if it was so by the latest evidence then."""
        if not (self.current and self.until and evidence):
            return True
        last = max(source.date or "" for source in evidence)
        return 2 * sum(source.former for source in evidence if source.date == last) < sum(
            s.date == last for s in evidence
        )

    def keeps_date(self, date: str | None) -> bool:
        if date is None:
            return not (self.since or self.until)
        return date.replace("X", "9") >= (self.since or "") and date.replace("X", "0") <= f"{self.until or ''}~"


def check_hops(first: Slot, second: Slot) -> None:
    if second.subject not in first.fillers or first.name in ALIAS_SLOTS:
        raise InputError(f"{second.name} cannot follow {first.name}, whose fillers do not have that slot.")


def to_evidence(row: Row) -> Evidence:
    return Evidence(**{name: row[name] for name in _EVIDENCE})


def to_fact(row: Row, evidence: Iterable[Row] = ()) -> Fact:
    return Fact(**{name: row[name] for name in _FACT}, evidence=list(map(to_evidence, evidence)))


def without_evidence(rows: Iterable[Row], filters: Filters) -> list[Fact]:
    """Each fact once, by id, for `add_evidence` to complete. Only the evidence shows which pass a filter on dates."""
    kept = {row["id"]: row for row in rows if filters.keeps_fact(row)}
    return [to_fact(row) for _, row in sorted(kept.items())]


def add_evidence(state: State, facts: Sequence[Fact], filters: Filters) -> None:
    sentences: dict[str, dict[tuple[str, int], Evidence]] = {fact.id: {} for fact in facts}
    slots, subjects = {fact.slot for fact in facts}, {fact.subject_id for fact in facts}
    if len(subjects) > _FEW_SUBJECTS:
        statements = state.rows("evidence", "fact_id", sentences, only=QUOTED)
    else:
        slot = slots.pop() if len(slots) == 1 else None
        statements = state.rows("evidence", "subject_id", subjects, slot, only=QUOTED)
    statements = [row for row in statements if row["fact_id"] in sentences and filters.keeps_date(row["date"])]
    statements.sort(
        key=lambda r: (-r["confidence"], not r["independent"], r["doc_id"], r["subject_start"], r["filler_start"])
    )
    for row in statements:
        if (sentence := (row["doc_id"], row["sentence_start"])) not in sentences[row["fact_id"]]:
            sentences[row["fact_id"]][sentence] = to_evidence(row)
    for fact in facts:
        own = sentences[fact.id].values()
        fact.evidence[:] = own if filters.keeps_evidence(own) else ()


def with_evidence(state: State, rows: Iterable[Row], filters: Filters) -> list[Fact]:
    add_evidence(state, facts := without_evidence(rows, filters), filters)
    return [fact for fact in facts if fact.evidence]


def facts_of(state: State, subjects: Collection[str], slot: Slot | None, filters: Filters) -> dict[str, list[Fact]]:
    """By subject; one with no facts has an empty list."""
    facts: dict[str, list[Fact]] = {subject: [] for subject in subjects}
    for fact in with_evidence(state, state.rows("facts", "subject_id", subjects, slot.name if slot else None), filters):
        facts[fact.subject_id].append(fact)
    return facts


def joint_confidence(path: Sequence[Fact]) -> float:
    return round(prod(fact.confidence for fact in path), 6)


def path_order(path: Sequence[Fact]) -> tuple[bool, float, int, list[str]]:
    """Best first. The rivals of a preferred fact come after every path that rests on none."""
    is_rival = not all(fact.preferred for fact in path)
    return is_rival, -joint_confidence(path), -path[-1].sources, [fact.id for fact in path]


def answers(paths: Iterable[Sequence[Fact]]) -> list[Answer]:
    return [
        Answer(filler=path[-1].filler, confidence=joint_confidence(path), path=list(path))
        for path in sorted(paths, key=path_order)
    ]
