"""The few facts that best tell an entity from its namesakes."""

from collections import defaultdict
from collections.abc import Iterable

from dist_kbp.query.answers import Entity, Match
from dist_kbp.query.tables import Row, State

_TELLING = (
    "per:date_of_birth per:title per:employee_of per:cities_of_residence per:city_of_birth per:spouse per:age "
    "org:city_of_headquarters org:founded org:parents org:top_members/employees"
).split()
_MOST_TELLING = 4


def telling(facts: Iterable[Row], most: int = _MOST_TELLING) -> dict[str, list[Row]]:
    """Of one entity's facts, those of the `most` telling slots and any charges, each slot's best first."""
    own = defaultdict(list)
    for row in sorted(facts, key=lambda row: (row["former"], not row["preferred"], -row["confidence"], row["id"])):
        own[row["slot"]].append(row)
    slots = [*(slot for slot in _TELLING if slot in own), *sorted(own.keys() - set(_TELLING))][:most]
    return {slot: own[slot] for slot in (*slots, "per:charges") if slot in own}


def described(state: State, scored: list[tuple[Entity, float]]) -> list[Match]:
    facts = defaultdict(list)
    for row in state.rows("facts", "subject_id", {entity.id for entity, _ in scored}):
        facts[row["subject_id"]].append(row)
    # One who is only a filler is known by what points to them: "org:founded_by of".
    for row in state.rows("facts", "filler_key", {entity.id for entity, _ in scored} - facts.keys()):
        facts[row["filler_key"]].append(row | {"slot": f"{row['slot']} of", "filler": row["subject"]})

    def fillers(entity: Entity) -> dict[str, str]:
        return {s: best["filler"] + " (former)" * best["former"] for s, [best, *_] in telling(facts[entity.id]).items()}

    return [Match(entity=entity, likeness=likeness, facts=fillers(entity)) for entity, likeness in scored]
