"""Slot-filling responses, in the formats of TAC 2010 and of Cold Start."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dist_kbp.annotate.sentences import words_at
from dist_kbp.expansion.answering import Found
from dist_kbp.expansion.hops import STRING, Hop, Step
from dist_kbp.expansion.queries import TAC_2010, Query
from dist_kbp.query.tables import State
from dist_kbp.tac import lines
from dist_kbp.tac.lines import Span, line


def responses(state: State, task: str, queries: Sequence[Query], found: Sequence[Found], run_id: str) -> list[str]:
    """A fact that is not preferred gives no response, nor does an answer of the user's that no document supports."""
    found = [own for own in found if all(step.fact.preferred and step.fact.evidence for step in own.steps)]
    return list(_of_2010(queries, found, run_id) if task == TAC_2010 else _of_cold_start(state, found, run_id))


def _of_2010(queries: Sequence[Query], found: Sequence[Found], run_id: str) -> Iterator[str]:
    fillers: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for query, [step], _ in found:
        fillers[query.id, query.first.name].setdefault(step.filler, step.fact.evidence[0].doc_id)
    for query in queries:
        own = list(fillers[query.id, query.first.name].items())[: 1 if query.first.single_valued else None]
        # Where 2010 had two slots for one of ours, the first takes the answers.
        for slot in query.first.slot.tac_2010 or [query.first.name]:
            if slot not in query.ignored:
                yield from (line(query.id, slot, run_id, lines.document_field(doc), filler) for filler, doc in own)
                yield from () if own else [line(query.id, slot, run_id, "NIL")]
            own = []


def _of_cold_start(state: State, found: Sequence[Found], run_id: str) -> Iterator[str]:
    named = [step for own in found for step in own.steps[-1:] if step.kind != STRING]
    documents = {step.fact.evidence[0].doc_id for step in named}
    texts = {row["id"]: row["text"] for row in state.rows("documents", "id", documents)}
    rows = sorted(state.rows("mentions", "doc_id", documents), key=lambda row: -row["start"])
    mentions = {(row["entity_id"], row["doc_id"]): row for row in rows}

    def filler_of(hop: Hop, step: Step) -> tuple[str, Span]:
        """An entity is given by its name in the document, even where the sentence has a pronoun."""
        span = lines.role_span(vars(step.fact.evidence[0]), "subject" if hop.inverse else "filler")
        if step.kind == STRING:
            return lines.field(step.filler), span
        mention, text = mentions.get((step.end_id, span.doc_id)), texts[span.doc_id]
        span = (lines.name_span(mention, text) if mention else None) or span
        return words_at(text, span.start, span.end), span

    given: set[object] = set()
    for query, steps, answer in found:
        query_id, hop, step = query.id, query.first, steps[-1]
        if query.second and len(steps) > 1:
            parent, span = filler_of(hop, steps[0])
            if (query_id, parent, span) not in given:
                continue
            query_id, hop = lines.hop1_id(query_id, parent, str(span)), query.second
        filler, span = filler_of(hop, step)
        if (query_id, filler, span) not in given and not (hop.single_valued and query_id in given):
            given |= {query_id, (query_id, filler, span)}
            provenance = lines.relation_provenance(vars(step.fact.evidence[0]))
            confidence = lines.confidence_field(answer.confidence)
            yield line(query_id, hop.cold_start, run_id, provenance, filler, step.kind.upper(), span, confidence)
