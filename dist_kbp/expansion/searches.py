"""Whose documents the queries need, as far as the knowledge base shows so far."""

from collections.abc import Sequence

from dist_kbp.corpus.index import Search
from dist_kbp.expansion.answering import first_hops
from dist_kbp.expansion.edits import Edits
from dist_kbp.expansion.hops import ADDED, GPE, PER, Hop
from dist_kbp.expansion.queries import Query
from dist_kbp.expansion.spellings import phrases
from dist_kbp.query.facts import Filters
from dist_kbp.query.naming import entities_by_id
from dist_kbp.query.tables import State
from dist_kbp.schema.names import block_of

Wanted = list[tuple[Search, Hop]]
"""Each name with a hop that starts from it."""


def first_searches(queries: Sequence[Query]) -> Wanted:
    asked = dict.fromkeys((query.name, query.first, query.doc_id) for query in queries)
    return [(Search(name, phrases(name, (), hop.start), doc_id), hop) for name, hop, doc_id in asked]


def further_searches(state: State, queries: Sequence[Query], edits: Edits, filters: Filters) -> Wanted:
    """For the other names of the queries' entities, and for the hop-0 answers that a second hop starts from."""
    first, wanted = first_hops(state, queries, edits, filters), dict[tuple[str | None, str, Hop], None]()
    for query in queries:
        if query.first.start != GPE:
            wanted |= dict.fromkeys((node.key, query.name, query.first) for node in first.starts[query.question])
        for step, _ in first.steps[query.question] if query.second else ():
            # An entity with a lone name, such as "Ann", is never joined to those of other documents.
            is_lone = step.end_id and not block_of(step.filler, step.kind == PER)
            if query.second and not is_lone and (step.kind == query.second.start or step.fact.verdict == ADDED):
                wanted[step.end_id, step.filler, query.second] = None
    entities = entities_by_id(state, {id for id, _, _ in wanted if id})
    names = {id: [entity.name, *entity.aliases] for id, entity in entities.items()}
    return [(Search(name, phrases(name, names.get(id or "", ()), hop.start)), hop) for id, name, hop in wanted]
