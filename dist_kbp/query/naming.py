"""From what a user types to entities: by id, by any of their names, or by a name that is nearly right."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from dist_kbp.errors import UnknownNameError
from dist_kbp.query.answers import Entity
from dist_kbp.query.tables import Row, State
from dist_kbp.schema.names import GENERATIONS, LEGAL_SUFFIXES, core_words, name_key, name_words, surname

_LONGEST_NAME, _MOST_WORDS, _MOST_SEARCHES = 1000, 12, 60
SHORT_FORM, _VARIANT, _CLOSE = 0.9, 0.85, 0.75
_LOST_APOSTROPHE = re.compile(r"\b([od]) (?=\w\w)")
_ID = re.compile("[0-9a-f]{16}")

FullNames = Callable[[str], list[tuple[str, str]]]
"""From a word to the full names that have it, or nearly, each after its entity's id."""


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def entities_by_id(state: State, ids: Collection[str]) -> dict[str, Entity]:
    return {row["id"]: Entity(**row) for row in state.rows("entities", "id", ids)}


def find_all(state: State, names: Collection[str]) -> dict[str, list[Entity]]:
    """For each name or id, its bearers, the best known first. A short form counts only where nobody has it in full."""
    keys = {name: {name_key(cut := name[:_LONGEST_NAME]), " ".join(core_words(cut))} - {""} for name in names}
    bearers = defaultdict(list)
    for row in state.rows("names", "key", {key for own in keys.values() for key in own}):
        bearers[row["key"]].append((row["rank"], row["entity_id"]))
    ids: dict[str, set[str]] = {}
    for name, own in keys.items():
        found = [bearer for key in own for bearer in bearers[key]]
        ids[name] = {name} if is_id(name) else {entity for rank, entity in found if rank == min(found)[0]}
    entities = entities_by_id(state, {entity for own in ids.values() for entity in own})

    if retired := {entity for own in ids.values() for entity in own} - entities.keys():
        heirs: defaultdict[str, set[str]] = defaultdict(set)
        for column in ("id", "name_id"):
            for row in state.rows("mentions", column, retired):
                heirs[row[column]].add(row["entity_id"])
        ids = {name: heirs[min(own)] if own & retired else own for name, own in ids.items()}
        entities |= entities_by_id(state, {entity for own in heirs.values() for entity in own})
    return {
        name: sorted(map(entities.__getitem__, own), key=lambda e: (-e.documents, e.id)) for name, own in ids.items()
    }


def find(state: State, name: str) -> list[Entity]:
    if found := find_all(state, [name])[name]:
        return found
    raise unknown_name(name, alike(state, name, 3) or close(state, name, 3, full_names(state, 1)))


def unknown_name(name: str, near: Iterable[tuple[Entity, float]]) -> UnknownNameError:
    names = " or ".join(dict.fromkeys(repr(entity.name) for entity, _ in near))
    hint = f" Did you mean {names}?" if names else ""
    return UnknownNameError(f"No person or organisation is named {name[:100]!r}.{hint}")


def most_slips(word: str) -> int:
    return (len(word) > 2) + (len(word) > 5)


# These three score one name, or NumPy arrays of many.


def begun_score(length: int, whole: Any) -> Any:
    return 0.5 + length / whole / 2


def slipped_score(slips: Any, longer: Any) -> Any:
    return 1 - slips / longer


def name_score(total: Any, asked: int, fewer_words: Any, more_words: Any) -> Any:
    return total / asked * (0.8 + 0.2 * fewer_words / more_words)


def _likeness(asked: Sequence[str], key: str) -> float:
    """From 0 to 1. Each word asked must begin one of the name's, or be a slip or two from one."""
    from rapidfuzz.distance import OSA

    words, total = key.split(), 0.0
    for word in asked:
        slips = [(OSA.distance(word, own), own) for own in words if own[0] == word[0]]
        scores = [slipped_score(n, max(len(word), len(own))) for n, own in slips if n <= most_slips(word)]
        scores += [begun_score(len(word), len(own)) for own in words if own.startswith(word)]
        if not scores:
            return 0
        total += max(scores)
    score: float = name_score(total, len(asked), *sorted((len(asked), len(words))))
    return round(score * 1000) / 1000  # As NumPy rounds.


def words_asked(text: str) -> tuple[str, ...]:
    """None, if they are too many for a name."""
    words = core_words(text[:_LONGEST_NAME])
    return words if len(words) <= _MOST_WORDS else ()


def alike(state: State, text: str, limit: int) -> list[tuple[Entity, float]]:
    """The entities with a name that has all these words, or nearly, each with its likeness."""
    asked = words_asked(text)
    return best_bearers(state, asked, state.names_with([(w, most_slips(w)) for w in asked]) if asked else [], limit)


def best_bearers(state: State, asked: Sequence[str], names: Iterable[Row], limit: int) -> list[tuple[Entity, float]]:
    scores = ((row["entity_id"], _likeness(asked, row["key"]) * (SHORT_FORM if row["rank"] else 1)) for row in names)
    return _best(state, scores, limit)


def full_names(state: State, lookups: int) -> FullNames:
    """Each search of the store reads all its names, so for many lookups they are read once and indexed here."""
    if lookups <= _MOST_SEARCHES:
        return lambda word: [
            (row["entity_id"], row["key"]) for row in state.names_with([(word, most_slips(word))]) if not row["rank"]
        ]
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    bearers = defaultdict(list)
    for bearer in ((row["entity_id"], row["key"]) for row in state.scan("names") if not row["rank"]):
        for word in bearer[1].split():
            bearers[word].append(bearer)
    words = sorted(bearers)

    def begun(start: str) -> list[str]:
        return words[bisect_left(words, start) : bisect_left(words, start + "\U0010ffff")]

    def with_word(word: str) -> list[tuple[str, str]]:
        slipped = extract(word, begun(word[0]), scorer=OSA.distance, score_cutoff=most_slips(word), limit=None)
        return [bearer for own in {*begun(word), *(match[0] for match in slipped)} for bearer in bearers[own]]

    return with_word


def close(
    state: State, name: str, limit: int | None, names: FullNames, besides: Iterable[Entity] = ()
) -> list[tuple[Entity, float]]:
    """The entities with a full name that may be this one: misspelt, turned about, or with other given names' forms."""
    from dist_kbp.annotate.variants import same_person

    family, comma, given = name[:_LONGEST_NAME].partition(",")
    is_turned = comma and not GENERATIONS.union(LEGAL_SUFFIXES).issuperset(name_words(given))
    if not (written := words_asked(f"{given} {family}" if is_turned else name)):
        return []
    # Lists write "O'Keefe" as "O Keefe", and have a second surname that the press leaves off.
    readings = {written[:-1]: SHORT_FORM} if len(written) > 2 and len(written[-2]) > 2 else {}
    readings |= {tuple(_LOST_APOSTROPHE.sub(r"\1", " ".join(written)).split()): 1, written: 1}

    def likeness(asked: tuple[str, ...], key: str) -> float:
        words = tuple(key.split())
        is_variant = min(len(words), len(asked)) > 1 and same_person(asked, words)
        return min(max(min(_likeness(asked, key), _likeness(words, " ".join(asked))), _VARIANT * is_variant), 0.99)

    known = {entity.id for entity in besides}
    scores = (
        (entity, likeness(asked, key) * weight)
        for asked, weight in readings.items()
        for entity, key in names(surname(asked))
        if entity not in known
    )
    return _best(state, (pair for pair in scores if pair[1] >= _CLOSE), limit)


def _best(state: State, scored: Iterable[tuple[str, float]], limit: int | None) -> list[tuple[Entity, float]]:
    """The closest first, then the best known."""
    scores = dict(sorted(scored, key=lambda pair: pair[1]))
    least = max(min(sorted(scores.values(), reverse=True)[:limit], default=0), 0.001)
    entities = entities_by_id(state, [entity for entity, score in scores.items() if score >= least])
    ranked = sorted(entities.values(), key=lambda entity: (-scores[entity.id], -entity.documents, entity.id))
    return [(entity, round(scores[entity.id], 3)) for entity in ranked[:limit]]
