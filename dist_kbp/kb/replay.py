"""Applying the corrections in force to today's mentions: merges and splits in order, then the verdicts on facts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dist_kbp.annotate.sketch import wording
from dist_kbp.ids import digest
from dist_kbp.kb.corrections import Correction
from dist_kbp.kb.namesakes import prefers, weighed
from dist_kbp.kb.sql import among
from dist_kbp.kb.steps import Workspace
from dist_kbp.schema.names import core_words, name_key
from dist_kbp.schema.slots import ALIAS_SLOTS, PERSON, Slots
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
    ties: list[str]
    reason: str
    is_linked: bool = False


class _Entities:
    """The entities that the corrections refer to."""

    def __init__(self, work: Workspace, references: Sequence[Reference]) -> None:
        keys, documents = (among(name, [reference[name] for reference in references]) for name in ("key", "doc_id"))
        self.mentions = [
            _Mention(*row)
            for row in work.sql.sql(f"""
                SELECT part, id, type, key, name, spelling_keys, doc_id, start, entity_id, entity, ties, reason
                FROM linked
                WHERE entity_id IN (SELECT entity_id FROM linked WHERE {keys} OR {documents}) ORDER BY id
            """).fetchall()
        ]
        self._members: defaultdict[str, list[_Mention]] = defaultdict(list)
        self._bearers: defaultdict[tuple[str, str], list[_Mention]] = defaultdict(list)
        self._in_document: defaultdict[tuple[str, str, str], list[_Mention]] = defaultdict(list)
        for mention in self.mentions:
            self._members[mention.entity_id].append(mention)
            self._bearers[mention.type, mention.key].append(mention)
            for key in {mention.key, *mention.spelling_keys}:
                self._in_document[mention.type, key, mention.doc_id].append(mention)

    def find(self, references: Sequence[Reference]) -> list[_Mention]:
        """The mention of each name in its document or, if all are gone, of the only entity with one of the names."""
        found = []
        for own in references:
            if able := self._in_document.get((own["type"], own["key"], own["doc_id"])):
                found.append(min(able, key=lambda m: (m.key != own["key"], abs(m.start - own["start"]))))
        if found:
            return found
        names = {(own["type"], own["key"]) for own in references if own["is_full_name"]}
        named = {m.entity_id: m for name in names for m in self._bearers.get(name, ())}
        return list(named.values()) if len(named) == 1 else []

    def merge(self, mentions: Sequence[_Mention], reason: str) -> None:
        for other in mentions[1:]:
            if other.entity_id != mentions[0].entity_id:
                self._move(self._members.pop(other.entity_id), mentions[0].entity_id, mentions[0].entity, reason)

    def split(self, target: dict[str, Any], reason: str) -> None:
        """A later mention goes by its name, or else with the side with which it has clearly more in common."""
        leaving, staying = self.find(target["other"]), self.find(target["entity"])
        named, keys = set(leaving) - set(staying), set(target["keys"])
        sides = [weighed(tie for mention in side for tie in mention.ties) for side in (leaving, staying)]
        known = set(staying) if target["lists_all"] else None

        def leaves(mention: _Mention) -> bool:
            if mention in named or name_key(mention.name) in keys:
                return True
            return known is not None and mention not in known and prefers(weighed(mention.ties), *sides)

        for entity_id in dict.fromkeys(mention.entity_id for mention in staying):
            members = self._members[entity_id]
            going = sorted(filter(leaves, members), key=lambda mention: mention not in named)
            if 0 < len(going) < len(members):
                gone, name = set(going), members[0].entity
                rest = [mention for mention in self._members.pop(entity_id) if mention not in gone]
                # An id that is a mention's stays with that mention, so that it still leads there once it is retired.
                follows = any(mention.id == entity_id for mention in going)
                self._move(going, entity_id if follows else going[0].id, _fullest(going), reason)
                kept = name if any(mention.name == name for mention in rest) else _fullest(rest)
                self._move(rest, rest[0].id if follows else entity_id, kept, None)

    def _move(self, mentions: list[_Mention], entity_id: str, entity: str, reason: str | None) -> None:
        for mention in mentions:
            mention.is_linked |= (mention.entity_id, mention.entity) != (entity_id, entity) or bool(reason)
            mention.entity_id, mention.entity, mention.reason = entity_id, entity, reason or mention.reason
        self._members[entity_id] += mentions


def _fullest(mentions: Sequence[_Mention]) -> str:
    return max((mention.name for mention in mentions), key=lambda name: (len(name), name))


def replay(work: Workspace) -> None:
    """Update the table `links`, and make the tables `verdicts` and `confirmed`."""
    corrections = [Correction(**record) for record in work.settings["corrections"]]
    references = [own for c in corrections for role in ("entity", "other") for own in c.target[role]]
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
        moved = ((m.part, m.id, m.entity_id, m.entity, m.reason) for m in entities.mentions if m.is_linked)
        work.create("moved", "part INT, id TEXT, entity_id TEXT, entity TEXT, reason TEXT", moved)
        work.sql.execute("DELETE FROM links WHERE id IN (SELECT id FROM moved); INSERT INTO links FROM moved")
    columns = "subject_id TEXT, slot TEXT, value TEXT, verdict TEXT, place_id BIGINT"
    work.create("verdicts", columns, ((*fact, own, confirmed[fact]["place_id"]) for fact, own in verdicts.items()))
    rows = _quoted(work, [row for fact, row in confirmed.items() if verdicts[fact] == "confirmed"])
    work.sql.register("confirmed", pa.Table.from_pylist(list(rows), _CONFIRMED))


def denied_aliases(work: Workspace) -> None:
    """Make the table `denied`: the other names that the user has rejected, which join nothing."""
    rejected = (c["target"] for c in work.settings["corrections"] if c["action"] == "reject")
    pairs = {
        (own["key"], " ".join(core_words(value)) if own["type"] != PERSON else value)
        for target in rejected
        if target["slot"] in ALIAS_SLOTS
        for own in target["entity"]
        for value in target["values"]
    }
    work.create("denied", "owner_key TEXT, key TEXT", pairs | {pair[::-1] for pair in pairs})


def _regroup(entities: _Entities, correction: Correction) -> None:
    target, reason = correction.target, f"correction {correction.number}, a {correction.action} by {correction.author}"
    if correction.action == "merge":
        entities.merge([*entities.find(target["entity"]), *entities.find(target["other"])], reason)
    elif correction.action == "split":
        entities.split(target, reason)


def _judged(entities: _Entities, correction: Correction, slots: Slots) -> Iterator[dict[str, Any]]:
    """The statements that a verdict is about, and their inverses.

    A rejection holds for every entity that now has one of the fact's mentions, and a confirmation for the first.
    """
    target = correction.target
    if correction.action not in ("reject", "confirm") or target["slot"] not in slots:
        return
    slot, most = slots[target["slot"]], 1 if correction.action == "confirm" else None
    subjects, fillers = (
        list({mention.entity_id: mention for mention in entities.find(target[role])}.values())[:most]
        for role in ("entity", "other")
    )
    for subject in subjects:
        row = target["statement"] | {"slot": slot.name, "subject_id": subject.entity_id}
        yield from (row | {"value": value, "filler_name": row["filler"]} for value in target["values"])
        for filler in (filler for filler in fillers if filler.entity_id != subject.entity_id):
            yield row | {"value": filler.entity_id, "filler_id": filler.entity_id, "filler_name": filler.entity}
            if slot.inverse and slots[slot.inverse].subject == filler.type:
                swap = {"subject": "filler", "filler": "subject"}
                turned = {"_".join([swap.get(w, w) for w in name.split("_")]): value for name, value in row.items()}
                ours = {"value": subject.entity_id, "filler_name": subject.entity, "filler_type": subject.type}
                yield turned | ours | {"slot": slot.inverse, "subject_id": filler.entity_id}
    for mention in (*subjects, *fillers) if most else ():
        mention.is_linked = True  # A lone name stays an entity, though the model find nothing about it.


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
