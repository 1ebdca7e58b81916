"""Which entities or places the queries ask about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dist_kbp.expansion.hops import GPE, KINDS, ORG, PER, Node
from dist_kbp.expansion.queries import Query, Question
from dist_kbp.query.answers import Entity
from dist_kbp.query.fillers import pointing_at
from dist_kbp.query.naming import find_all
from dist_kbp.query.tables import Row, State
from dist_kbp.schema.names import core_words, name_key

_NOUNS = {PER: "person", ORG: "organisation"}
_MOST_LISTED = 5


@dataclass(frozen=True)
class Note:
    """Something about a name that the user should know, and that does not stop the run."""

    name: str
    reason: str
    detail: str


def namesakes_note(name: str, bearers: Sequence[Entity], outcome: str) -> Note:
    ids = ", ".join(entity.id for entity in bearers[:_MOST_LISTED])
    return Note(
        name, "namesakes", f"{len(bearers)} entities have this name, and {outcome}. To choose, give an id: {ids}"
    )


def entry_points(state: State, queries: Sequence[Query], notes: list[Note]) -> dict[Question, list[Node]]:
    """A query that names a document gets the bearer of the name there, and any other query gets every bearer."""
    entities = [query for query in queries if query.first.start != GPE]
    named = find_all(state, {query.name for query in entities})
    found = _in_documents(state, [query for query in entities if query.doc_id], named)
    for query in (query for query in entities if query.question not in found):
        bearers = [entity for entity in named[query.name] if KINDS[entity.type] == query.first.start]
        if not bearers:
            detail = f"No {_NOUNS[query.first.start]} has this name. `dist-kbp search` finds names like it."
            notes.append(Note(query.name, "unknown_name", detail))
        elif len(bearers) > 1 and query.doc_id:
            notes.append(namesakes_note(query.name, bearers, f"none is in {query.doc_id}, so the best known answers"))
            del bearers[1:]
        elif len(bearers) > 1:
            notes.append(namesakes_note(query.name, bearers, "all of them answer"))
        found[query.question] = [Node(entity.id) for entity in bearers]
    return found | _places(state, [query for query in queries if query.first.start == GPE], notes)


def _overlap(query: Query, start: int, end: int) -> int:
    return max(min(query.span[1], end) - max(query.span[0], start), 0) if query.span else 0


def _by_document(state: State, table: str, queries: Sequence[Query]) -> defaultdict[str | None, list[Row]]:
    rows: defaultdict[str | None, list[Row]] = defaultdict(list)
    for row in state.rows(table, "doc_id", {query.doc_id for query in queries if query.doc_id}):
        rows[row["doc_id"]].append(row)
    return rows


def _in_documents(state: State, queries: Sequence[Query], named: dict[str, list[Entity]]) -> dict[Question, list[Node]]:
    """Of a document's entities, the one that the name fits; if none does or several do, the offsets decide."""
    mentions, found, undecided = _by_document(state, "mentions", queries), {}, []
    for query in queries:
        own = [row for row in mentions[query.doc_id] if KINDS[row["type"]] == query.first.start]
        words, bearers = set(core_words(query.name)), {entity.id for entity in named[query.name]}
        fitting = [row for row in own if row["entity_id"] in bearers or words <= set(row["key"].split())]
        if len({row["entity_id"] for row in fitting}) == 1:
            found[query.question] = [Node(fitting[0]["entity_id"])]
        else:
            undecided.append((query, fitting or own, bool(fitting)))
    evidence = _by_document(state, "evidence", [query for query, _, _ in undecided if query.span])
    for query, candidates, fits in undecided:
        spans = [(row["entity_id"], row["start"], row["start"] + len(row["name"])) for row in candidates]
        ids = {entity for entity, _, _ in spans}
        for role in ("subject", "filler"):
            stated = (row for row in evidence[query.doc_id] if row[f"{role}_id"] in ids)
            spans += [(row[f"{role}_id"], row[f"{role}_start"], row[f"{role}_end"]) for row in stated]
        bearers = {entity.id for entity in named[query.name]}
        ranks = [
            (-_overlap(query, start, end), own not in bearers, end - start, start, own) for own, start, end in spans
        ]
        if ranks and (fits or min(ranks)[0]):
            found[query.question] = [Node(min(ranks)[-1])]
    return found


def _places(state: State, queries: Sequence[Query], notes: list[Note]) -> dict[Question, list[Node]]:
    evidence, found = _by_document(state, "evidence", [query for query in queries if query.span]), {}
    rows = state.rows("facts", "filler_key", {name_key(query.name) for query in queries})
    known = {row["filler_key"] for row in rows if KINDS.get(row["filler_type"]) == GPE}
    for query in queries:
        nodes = [
            Node(row["value"].partition("|")[0], row["place_id"])
            for row in evidence[query.doc_id]
            if KINDS.get(row["filler_type"]) == GPE and _overlap(query, row["filler_start"], row["filler_end"])
        ]
        if not nodes and name_key(query.name) in known:
            nodes = [Node(name_key(query.name))]
        elif not nodes:  # Another spelling, or a name with its region.
            nodes = [
                Node(row["filler_key"], row["place_id"]) for row in pointing_at(state, query.name, query.first.slot)
            ]
        if not nodes:
            notes.append(Note(query.name, "unknown_name", f"No fact of {query.first.slot.name} names this place."))
        found[query.question] = list(dict.fromkeys(nodes))
    return found
