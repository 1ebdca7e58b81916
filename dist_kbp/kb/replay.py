"""Applying the corrections in force to today's mentions: merges and splits in order, then the verdicts on facts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dist_kbp.annotate.sketch import wording
from dist_kbp.ids import digest
from dist_kbp.kb.corrections import Correction
from dist_kbp.kb.sql import among
from dist_kbp.kb.steps import Workspace
from dist_kbp.schema.slots import Slots
from dist_kbp.schema.tables import table_schema

Reference = dict[str, Any]
_CONFIRMED = pa.schema(
    [*table_schema("evidence"), ("filler_name", pa.string()), ("record", pa.int64()), ("wording", pa.int64())]
)
_CONFIRMED = pa.schema(f for f in _CONFIRMED if f.name not in ("fact_id", "verdict", "independent"))


@dataclass(eq=False, slots=True)
class _Mention:
    part: int
    id: str
    type: str
    key: str
    name: str
    spelling_keys: list[str]
    doc_id: str
    start: int
    entity_id: str
    entity: str
    reason: str | None = None


class _Entities:
    """The entities that the corrections refer to."""

    def __init__(self, work: Workspace, references: Sequence[Reference]) -> None:
        keys, documents = (among(name, [reference[name] for reference in references]) for name in ("key", "doc_id"))
        self.mentions = [
            _Mention(*row)
            for row in work.sql.sql(f"""
                SELECT part, id, type, key, name, spelling_keys, doc_id, start, entity_id, entity FROM linked
                WHERE entity_id IN (SELECT entity_id FROM linked WHERE {keys} OR {documents}) ORDER BY id
            """).fetchall()
        ]
        self._members: defaultdict[str, list[_Mention]] = defaultdict(list)
        self._bearers: defaultdict[tuple[str, str], list[_Mention]] = defaultdict(list)
        for mention in self.mentions:
            self._members[mention.entity_id].append(mention)
            for key in {mention.key, *mention.spelling_keys}:
                self._bearers[mention.type, key].append(mention)

    def find(self, reference: Reference) -> _Mention | None:
        """The mention of that name in that document or, if it is gone, of the only entity with that full name."""
        bearers = self._bearers[reference["type"], reference["key"]]
        if own := [mention for mention in bearers if mention.doc_id == reference["doc_id"]]:
            return min(own, key=lambda m: (m.key != reference["key"], abs(m.start - reference["start"])))
        named = {mention.entity_id: mention for mention in bearers if mention.key == reference["key"]}
        return named.popitem()[1] if len(named) == 1 and reference["is_full_name"] else None

    def merge(self, kept: _Mention, other: _Mention, reason: str) -> None:
        if kept.entity_id != other.entity_id:
            self._move(self._members.pop(other.entity_id), kept.entity_id, kept.entity, reason)

    def split(self, anchor: _Mention, target: dict[str, Any], reason: str) -> None:
        members = self._members[anchor.entity_id]
        leaving = [m for m in members if m.doc_id in target["documents"] or m.key in target["keys"]]
        if 0 < len(leaving) < len(members):
            gone = set(leaving)
            members[:] = [mention for mention in members if mention not in gone]
            if all(mention.name != anchor.entity for mention in members):
                self._move(self._members.pop(anchor.entity_id), anchor.entity_id, _fullest(members), reason)
            # Its id is a mention's, which still leads here if the split is undone, and never the one that stays behind.
            new = next((m.id for m in leaving if m.id != anchor.entity_id), digest("split", anchor.entity_id))
            self._move(leaving, new, _fullest(leaving), reason)

    def _move(self, mentions: list[_Mention], entity_id: str, entity: str, reason: str) -> None:
        for mention in mentions:
            mention.entity_id, mention.entity, mention.reason = entity_id, entity, reason
        self._members[entity_id] += mentions


def _fullest(mentions: Sequence[_Mention]) -> str:
    return max((mention.name for mention in mentions), key=lambda name: (len(name), name))


def replay(work: Workspace) -> None:
    """Update the table `links`, and make the tables `verdicts` and `confirmed`."""
    corrections = [Correction(**record) for record in work.settings["corrections"]]
    references = [c.target[role] for c in corrections for role in ("entity", "other") if c.target.get(role)]
    entities = _Entities(work, references) if references else None
    verdicts: dict[tuple[str, str, str], str] = {}
    confirmed: dict[tuple[str, str, str], dict[str, Any]] = {}
    if entities:
        for correction in corrections:
            _regroup(entities, correction)
        slots = Slots(work.settings["slots"])
        for correction in corrections:
            for row in _judged(entities, correction, slots):
                verdicts[fact := (row["subject_id"], row["slot"], row["value"])] = f"{correction.action}ed"
                confirmed[fact] = row
        moved = ((m.part, m.id, m.entity_id, m.entity, m.reason) for m in entities.mentions if m.reason)
        work.create("moved", "part INT, id TEXT, entity_id TEXT, entity TEXT, reason TEXT", moved)
        work.sql.execute("DELETE FROM links WHERE id IN (SELECT id FROM moved); INSERT INTO links FROM moved")
    columns = "subject_id TEXT, slot TEXT, value TEXT, verdict TEXT"
    work.create("verdicts", columns, ((*fact, verdict) for fact, verdict in verdicts.items()))
    rows = _quoted(work, [row for fact, row in confirmed.items() if verdicts[fact] == "confirmed"])
    work.sql.register("confirmed", pa.Table.from_pylist(list(rows), _CONFIRMED))


def _regroup(entities: _Entities, correction: Correction) -> None:
    target, reason = correction.target, f"correction {correction.number}, a {correction.action} by {correction.author}"
    if correction.action == "merge":
        if (kept := entities.find(target["entity"])) and (other := entities.find(target["other"])):
            entities.merge(kept, other, reason)
    elif correction.action == "split" and (anchor := entities.find(target["entity"])):
        entities.split(anchor, target, reason)


def _judged(entities: _Entities, correction: Correction, slots: Slots) -> Iterator[dict[str, Any]]:
    """The statements that a verdict is about: each of its values, and the inverse."""
    target = correction.target
    if correction.action not in ("reject", "confirm") or target["slot"] not in slots:
        return
    subject, filler = entities.find(target["entity"]), entities.find(target["other"]) if target["other"] else None
    if not subject or (target["other"] and not filler):
        return
    slot = slots[target["slot"]]
    row = target["statement"] | {"slot": slot.name, "subject_id": subject.entity_id}
    if filler is None:
        yield from (row | {"value": value, "filler_name": row["filler"]} for value in target["values"])
    elif filler.entity_id != subject.entity_id:
        for mention in (subject, filler):  # A lone name stays an entity, though the model find nothing about it.
            mention.reason = mention.reason or (None if mention.entity_id != mention.id else "a name in a correction")
        yield row | {"value": filler.entity_id, "filler_id": filler.entity_id, "filler_name": filler.entity}
        if slot.inverse and slots[slot.inverse].subject == filler.type:
            swap = {"subject": "filler", "filler": "subject"}
            turned = {"_".join([swap.get(w, w) for w in name.split("_")]): value for name, value in row.items()}
            ours = {"value": subject.entity_id, "filler_name": subject.entity, "filler_type": subject.type}
            yield turned | ours | {"slot": slot.inverse, "subject_id": filler.entity_id}


def _quoted(work: Workspace, rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The log holds no text. A sentence is read from its document, if that is still there and says the same."""
    if not rows:
        return
    wanted = among("id", [row["doc_id"] for row in rows])
    query = f"SELECT id, text, date, record FROM shard_documents ANTI JOIN repeats USING (record) WHERE {wanted}"
    documents = {doc_id: rest for doc_id, *rest in work.sql.sql(query).fetchall()}
    for row in rows:
        text, date, record = documents.get(row["doc_id"], ("", None, None))
        if digest(sentence := text[row["sentence_start"] : row["sentence_end"]]) == row["sentence_digest"]:
            yield row | {"sentence": sentence, "date": date, "record": record, "wording": wording(sentence)}
