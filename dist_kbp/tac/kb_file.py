"""A whole knowledge base as the one file that Cold Start's KB variant asks for."""

from collections import defaultdict
from collections.abc import Iterator

from dist_kbp.annotate.sentences import words_at
from dist_kbp.expansion.hops import GPE, KINDS, STRING, Hops, filler_kind
from dist_kbp.ids import digest
from dist_kbp.query.tables import Row, State
from dist_kbp.schema.names import Form, form_of
from dist_kbp.tac import lines
from dist_kbp.tac.lines import Span, line


def kb_lines(state: State, run_id: str) -> list[str]:
    """The nodes with their mentions, then each preferred fact of a TAC slot, with its surest sentence."""
    lines.check_run_id(run_id)
    facts = {row["id"]: row for row in state.scan("facts") if row["preferred"] and state.slots[row["slot"]].tac}
    best: dict[str, tuple[object, ...]] = {}
    support: dict[str, Row] = {}
    spans: defaultdict[str, set[tuple[str, str, Span]]] = defaultdict(set)
    for row in state.scan("evidence"):
        if fact := facts.get(row["fact_id"]):
            rank = -row["confidence"], not row["independent"], row["doc_id"], row["subject_start"], row["filler_start"]
            if fact["id"] not in best or rank < best[fact["id"]]:
                best[fact["id"]], support[fact["id"]] = rank, row
            for role, (node, kind) in _nodes(state, fact).items():
                spans[row["doc_id"]].add((node, kind, lines.role_span(row, role)))
    return [line(run_id), *_mentions(state, spans), *_relations(state, facts, support)]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _nodes(state: State, fact: Row) -> dict[str, tuple[str, str]]:
    """The node and the kind of the subject, and of the filler unless that is a string."""
    slot = state.slots[fact["slot"]]
    nodes = {"subject": (f":Entity_{fact['subject_id']}", KINDS[slot.subject])}
    if (kind := filler_kind(slot, fact["filler_type"])) == GPE:
        nodes["filler"] = f":Entity_{digest(fact['filler_type'], fact['place_id'] or fact['filler_key'])}", kind
    elif kind != STRING and fact["filler_id"]:
        nodes["filler"] = f":Entity_{fact['filler_id']}", kind
    return nodes


def _mentions(state: State, spans: dict[str, set[tuple[str, str, Span]]]) -> Iterator[str]:
    mentions = defaultdict(list)
    for row in state.scan("mentions"):
        mentions[row["doc_id"]].append(row)
    nodes: defaultdict[tuple[str, str], list[tuple[Span, bool, str]]] = defaultdict(list)
    for document in state.scan("documents"):
        text, named = document["text"], []
        for row in sorted(mentions[document["id"]], key=lambda row: row["start"]):
            if span := lines.name_span(row, text):
                named.append((f":Entity_{row['entity_id']}", KINDS[row["type"]], span))
        seen = set()
        for node, kind, span in dict.fromkeys([*named, *sorted(spans.get(document["id"], ()))]):
            words = words_at(text, span.start, span.end)
            if node not in seen or form_of(words) == Form.NAME:
                nodes[node, kind].append((span, node not in seen, words))
            seen.add(node)
    for (node, kind), own in sorted(nodes.items()):
        yield line(node, "type", kind.upper())
        for span, is_canonical, words in sorted(own):
            for predicate in ("canonical_mention", "mention")[not is_canonical :]:
                yield line(node, predicate, _quoted(words), span, "1.0")


def _relations(state: State, facts: dict[str, Row], support: dict[str, Row]) -> Iterator[str]:
    hops = Hops(state.slots)
    inverses = {(hop.slot.name, hop.start): hop for hop in hops if hop.inverse}
    for id, evidence in sorted(support.items()):
        fact, provenance = facts[id], lines.relation_provenance(evidence)
        nodes, confidence = _nodes(state, fact), lines.confidence_field(fact["confidence"])
        subject, predicate = nodes["subject"][0], hops[fact["slot"]].cold_start
        if "filler" not in nodes:
            own = lines.role_span(evidence, "filler")
            yield line(subject, predicate, _quoted(fact["filler"]), f"{own},{provenance}", confidence)
            continue
        filler, kind = nodes["filler"]
        yield line(subject, predicate, filler, provenance, confidence)
        if inverse := inverses.get((fact["slot"], kind)):  # The other inverses are facts themselves.
            yield line(filler, inverse.cold_start, subject, provenance, confidence)
