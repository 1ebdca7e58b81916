"""The pages of a knowledge base, the same from any store."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from itertools import groupby
from typing import Any

from dist_kbp.errors import UnknownNameError
from dist_kbp.query import naming
from dist_kbp.query.answers import Answer, Document, Entity, Evidence, Fact, Mention
from dist_kbp.query.browsing.listings import (
    PAGE,
    Contents,
    Context,
    Found,
    Heading,
    Mentions,
    Page,
    Pointing,
    Profile,
    Reject,
    SlotFacts,
    Sources,
    paged,
)
from dist_kbp.query.browsing.questions import Paths, Question, bearers, pointing_where
from dist_kbp.query.browsing.store import SUREST, Shelf, Shelves, Where
from dist_kbp.query.chains import chain_answers, shortest_paths
from dist_kbp.query.facts import joint_confidence, to_fact
from dist_kbp.query.matches import telling
from dist_kbp.query.tables import Row, T
from dist_kbp.schema.slots import ACTORS, ALIAS_SLOTS, Slots

_SHORT_PAGE, _BATCH, _NAMESAKES = 10, 500, 5
_STRONGEST = ("-sources", "-confidence")
_OWN_FACTS, _POINTING_FACTS, _NEIGHBOURS = 40, 20, 14  # What the slots of one view share.
_LEADING_SLOTS, _LEADING_FILLERS, _LEADING_AMONG = 8, 3, 60
_BEFORE, _AFTER = 80, 240


class Browser:
    def __init__(self, shelves: Shelves) -> None:
        self._read = shelves.read

    @property
    def slots(self) -> Slots:
        return self._read(lambda shelf: shelf.state.slots)

    def contents(self) -> Contents:
        def read(shelf: Shelf) -> Contents:
            return Contents(
                documents=shelf.page("documents", {}, limit=0)[1],
                entities_by_type=_commonest(shelf.counts("entities", "type", {})),
                facts_by_slot=_commonest(shelf.counts("facts", "slot", {})),
                rejects_by_reason=_commonest(shelf.counts("rejects", "reason", {})),
            )

        return self._read(read)

    def entities(self, type: str | None = None, page: int = 1) -> Page[Entity]:
        """Those in the most documents first."""
        where = {"type": [type]} if type else {}
        return self._read(lambda shelf: _listed(shelf, Entity, "entities", where, ["-documents"], page))

    def documents(self, page: int = 1) -> Page[Heading]:
        return self._read(lambda shelf: _listed(shelf, Heading, "documents", {}, (), page))

    def rejects(self, reason: str | None = None, page: int = 1) -> Page[Reject]:
        where = {"reason": [reason]} if reason else {}
        return self._read(lambda shelf: _listed(shelf, Reject, "rejects", where, (), page))

    def search(self, text: str, page: int = 1) -> Page[Found]:
        def read(shelf: Shelf) -> Page[Found]:
            scored, total = shelf.alike(naming.words_asked(text), (page - 1) * _SHORT_PAGE, _SHORT_PAGE)
            if naming.is_id(text) and not total:
                scored = [(entity, 1.0) for entity in naming.find_all(shelf.state, [text])[text]]
                total, scored = len(scored), scored[(page - 1) * _SHORT_PAGE : page * _SHORT_PAGE]
            found = [Found(entity=entity, likeness=score, facts=_leading(shelf, entity)) for entity, score in scored]
            return paged(found, total, page, _SHORT_PAGE)

        return self._read(read)

    def as_value(self, text: str) -> dict[str, int]:
        """The number of facts in each slot whose filler is this place, title, date or other plain value."""
        return self._read(lambda s: _commonest(s.counts("facts", "slot", pointing_where(s, text, None, True))))

    def find(self, name: str) -> list[Entity]:
        return self._read(lambda shelf: bearers(shelf, name))

    def heirs(self, ids: Collection[str]) -> dict[str, Entity]:
        """For each id that leads anywhere, its entity or, once it is retired, the best known of those in its place."""
        found = self._read(lambda shelf: naming.find_all(shelf.state, set(filter(naming.is_id, ids))))
        return {id: own[0] for id, own in found.items() if own}

    def namesakes(self, name: str, filling: str | None = None) -> Page[Found]:
        """The best known of a name's bearers, where it has several. With `filling`, of those that fit that slot."""

        def read(shelf: Shelf) -> Page[Found]:
            types = shelf.state.slots[filling].fillers if filling else ACTORS
            named = [entity for entity in naming.find_all(shelf.state, [name])[name] if entity.type in types]
            several = named if len(named) > 1 else []
            found = [Found(entity=own, likeness=1, facts=_leading(shelf, own)) for own in several[:_NAMESAKES]]
            return paged(found, len(several), 1, _NAMESAKES)

        return self._read(read)

    def entity(self, id: str) -> Entity:
        return self._read(lambda shelf: _entity(shelf, id))

    def profile(self, id: str) -> Profile:
        def read(shelf: Shelf) -> Profile:
            entity, own, others = _entity(shelf, id), {"subject_id": [id]}, {"filler_id": [id]}
            counts, pointing = (shelf.counts("facts", "slot", where) for where in (own, others))
            return Profile(
                entity=entity,
                slots=_by_slot(shelf, own, counts, (), _share(counts.values(), _OWN_FACTS), quoted=True),
                pointing=_by_slot(shelf, others, pointing, _STRONGEST, _share(pointing.values(), _POINTING_FACTS)),
            )

        return self._read(read)

    def neighbours(self, id: str) -> Profile:
        """The facts that join it to people and organisations: the best of each slot, with no inverse twice."""

        def read(shelf: Shelf) -> Profile:
            entity, slots = _entity(shelf, id), shelf.state.slots
            own, others = {"subject_id": [id], "filler_type": ACTORS}, {"filler_id": [id]}
            counts = {slot: n for slot, n in shelf.counts("facts", "slot", own).items() if slot not in ALIAS_SLOTS}
            pointing = shelf.counts("facts", "slot", others)
            pointing = {slot: n for slot, n in pointing.items() if counts.get(slots[slot].inverse or "", 0) < n}
            share = _share([*counts.values(), *pointing.values()], _NEIGHBOURS)
            return Profile(
                entity=entity,
                slots=_by_slot(shelf, own, counts, _STRONGEST, share),
                pointing=_by_slot(shelf, others, pointing, _STRONGEST, share),
            )

        return self._read(read)

    def facts(self, id: str, slot: str, page: int = 1) -> Page[Fact]:
        """Of an entity's slot, best first."""

        def read(shelf: Shelf) -> Page[Fact]:
            where = {"subject_id": [_entity(shelf, id).id], "slot": [shelf.state.slots[slot].name]}
            rows, total = shelf.page("facts", where, (), (page - 1) * PAGE, PAGE)
            return paged(_quoted(shelf, rows), total, page)

        return self._read(read)

    def pointing(self, filler: str, slot: str | None = None, page: int = 1) -> Pointing:
        """The facts that have this entity or value as their filler, those with the most sources first."""

        def read(shelf: Shelf) -> Pointing:
            where = pointing_where(shelf, filler, None)
            own = {"slot": [shelf.state.slots[slot].name]} if slot else {}
            rows, total = shelf.page("facts", {**where, **own}, _STRONGEST, (page - 1) * PAGE, PAGE)
            named = naming.find_all(shelf.state, [filler])[filler] if naming.is_id(filler) else []
            return Pointing(
                entity=named[0] if len(named) == 1 else None,
                slots=_commonest(shelf.counts("facts", "slot", where)),
                facts=paged(list(map(to_fact, rows)), total, page),
            )

        return self._read(read)

    def sources(self, id: str, page: int = 1) -> Sources:
        def read(shelf: Shelf) -> Sources:
            fact = to_fact(_fact_row(shelf, id))
            found = _listed(shelf, Evidence, "evidence", _evidence_of(fact), SUREST, page)
            sentences, statements = list(_once(found.items, _sentence)), found.items
            ids, shown = {own.doc_id for own in sentences}, set(map(_sentence, sentences))
            if found.pages > 1:  # A sentence's other statements may rank on another page.
                rows, _ = shelf.page("evidence", {**_evidence_of(fact), "doc_id": ids}, columns=_columns(Evidence))
                statements = [own for row in rows if _sentence(own := Evidence(**row)) in shown]
            titles = {
                row["id"]: row["title"] for row in shelf.page("documents", {"id": ids}, columns=["id", "title"])[0]
            }
            return Sources(fact=fact, evidence=replace(found, items=sentences), statements=statements, titles=titles)

        return self._read(read)

    def stated_in(self, id: str, doc_id: str) -> Fact:
        """A fact with its every statement in one document, in the order of the text."""

        def read(shelf: Shelf) -> Fact:
            row = _fact_row(shelf, id)
            where = {**_evidence_of(to_fact(row)), "doc_id": [doc_id]}
            found, _ = shelf.page("evidence", where, ["sentence_start"], columns=_columns(Evidence))
            return to_fact(row, found)

        return self._read(read)

    def document(self, id: str) -> Document:
        for row in self._read(lambda shelf: shelf.page("documents", {"id": [id]}, columns=_columns(Document))[0]):
            return Document(**row)
        raise UnknownNameError(f"No document has the id {id[:100]!r}.")

    def document_facts(self, id: str, page: int = 1) -> Page[Fact]:
        """In the order of the text, each with its first sentence on this page. `total` counts statements."""

        def read(shelf: Shelf) -> Page[Fact]:
            named, _ = shelf.page("mentions", {"doc_id": [id]}, columns=["entity_id"])
            where = {"subject_id": {row["entity_id"] for row in named}, "doc_id": [id]}
            rows, total = shelf.page("evidence", where, ["sentence_start"], (page - 1) * 2 * PAGE, 2 * PAGE)
            first = {row["fact_id"]: row for row in _once(rows, lambda row: row["fact_id"]) if row["fact_id"]}
            facts = {row["id"]: row for row in shelf.page("facts", {"id": first})[0]}
            return paged([to_fact(facts[fact], [row]) for fact, row in first.items()], total, page, 2 * PAGE)

        return self._read(read)

    def mentions(self, id: str, page: int = 1) -> Mentions:
        def read(shelf: Shelf) -> Mentions:
            entity, where = _entity(shelf, id), {"entity_id": [id]}
            found = _listed(shelf, Mention, "mentions", where, (), page, _SHORT_PAGE)
            ids, columns = {"id": {mention.doc_id for mention in found.items}}, ["id", "title", "date", "text"]
            documents = {row["id"]: row for row in shelf.page("documents", ids, columns=columns)[0]}
            return Mentions(
                entity=entity,
                names=_commonest(shelf.counts("mentions", "name", where)),
                mentions=paged([_context(m, documents[m.doc_id]) for m in found.items], found.total, page, _SHORT_PAGE),
            )

        return self._read(read)

    def answers(self, question: Question, page: int = 1) -> Page[Answer]:
        def read(shelf: Shelf) -> Page[Answer]:
            paths = Paths(shelf, question)
            best = paths.best((page - 1) * _SHORT_PAGE, _SHORT_PAGE)
            return paged(_answers(shelf, question, best), len(paths), page, _SHORT_PAGE)

        return self._read(read)

    def all_answers(self, question: Question) -> Iterator[Answer]:
        """A bad question raises at once. The answers are read as they are taken, less any that go meanwhile."""
        paths = self._read(lambda shelf: Paths(shelf, question))
        best = paths.best(0, len(paths))

        def batch(start: int) -> list[Answer]:
            return self._read(lambda shelf: _answers(shelf, question, best[start : start + _BATCH]))

        return (answer for start in range(0, len(best), _BATCH) for answer in batch(start))

    def chains(self, one: str, other: str, longest: int = 4, limit: int = 5) -> list[Answer]:
        def read(shelf: Shelf) -> list[Answer]:
            starts, ends = ({entity.id: entity.name for entity in bearers(shelf, name)} for name in (one, other))
            slots = shelf.state.slots
            paths = shortest_paths(
                lambda column, ids: shelf.outlines({column: ids}), slots, starts, ends, longest, limit
            )
            rows, _ = shelf.page("facts", {"id": {step.fact_id for path in paths for step in path}})
            return chain_answers(paths, _quoted(shelf, rows), ends)

        return self._read(read)


def _columns(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def _quoted(shelf: Shelf, facts: Sequence[Row]) -> list[Fact]:
    surest = {row["fact_id"]: [row] for row in shelf.surest(facts)}
    return [to_fact(row, surest.get(row["id"], ())) for row in facts]


def _listed(
    shelf: Shelf, kind: type[T], table: str, where: Where, order: Sequence[str], page: int, size: int = PAGE
) -> Page[T]:
    rows, total = shelf.page(table, where, order, (page - 1) * size, size, _columns(kind))
    return paged([kind(**row) for row in rows], total, page, size)


def _once(items: Iterable[T], key: Any) -> Iterable[T]:
    first: dict[Any, T] = {}
    for item in items:
        first.setdefault(key(item), item)
    return first.values()


def _commonest(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def _entity(shelf: Shelf, id: str) -> Entity:
    if naming.is_id(id) and (found := naming.entities_by_id(shelf.state, [id])):
        return found[id]
    raise UnknownNameError(f"No person or organisation has the id {id[:100]!r}. Search for the name.")


def _fact_row(shelf: Shelf, id: str) -> Row:
    if naming.is_id(id) and (found := shelf.page("facts", {"id": [id]})[0]):
        return found[0]
    raise UnknownNameError(f"No fact has the id {id[:100]!r}. A correction or a later run may have removed it.")


def _evidence_of(fact: Fact) -> Where:
    return {"subject_id": [fact.subject_id], "slot": [fact.slot], "fact_id": [fact.id]}


def _sentence(statement: Evidence) -> tuple[str, int]:
    return statement.doc_id, statement.sentence_start


def _leading(shelf: Shelf, entity: Entity) -> list[Fact]:
    rows, _ = shelf.page("facts", {"subject_id": [entity.id]}, _STRONGEST, limit=_LEADING_AMONG)
    return [to_fact(row) for own in telling(rows, _LEADING_SLOTS).values() for row in own[:_LEADING_FILLERS]]


def _share(counts: Iterable[int], room: int) -> int:
    """The most facts of one slot at which all slots fit in the room, or else 1."""
    sizes = list(counts)
    return max((most for most in range(2, room + 1) if sum(min(size, most) for size in sizes) <= room), default=1)


def _by_slot(
    shelf: Shelf, where: Where, counts: dict[str, int], order: Sequence[str], most: int, quoted: bool = False
) -> list[SlotFacts]:
    """Up to `most` facts of each of these slots, in the order of the slots' definitions."""
    places = {slot.name: place for place, slot in enumerate(shelf.state.slots)}
    whole = [slot for slot, count in counts.items() if count <= most]
    rows = shelf.page("facts", {**where, "slot": whole}, order)[0] if whole else []
    for slot in counts.keys() - set(whole):
        rows += shelf.page("facts", {**where, "slot": [slot]}, order, limit=most)[0]
    rows.sort(key=lambda row: places[row["slot"]])
    facts = _quoted(shelf, rows) if quoted else map(to_fact, rows)
    return [SlotFacts(slot=slot, total=counts[slot], facts=list(own)) for slot, own in groupby(facts, lambda f: f.slot)]


def _context(mention: Mention, document: Row) -> Context:
    start = max(mention.start - _BEFORE, 0)
    text = document["text"][start : mention.start + _AFTER]
    return Context(mention=mention, title=document["title"], date=document["date"], text=text, text_start=start)


def _answers(shelf: Shelf, question: Question, paths: Sequence[Sequence[str]]) -> list[Answer]:
    rows, _ = shelf.page("facts", {"id": {id for path in paths for id in path}})
    facts = {fact.id: fact for fact in _quoted(shelf, rows)}
    ends_at_subject = question.inverse and not question.then
    return [
        Answer(filler=own[0].subject if ends_at_subject else own[-1].filler, confidence=joint_confidence(own), path=own)
        for own in ([facts[id] for id in path] for path in paths if all(id in facts for id in path))
    ]
