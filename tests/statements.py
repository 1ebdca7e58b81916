"""Knowledge bases made from statements that a test writes out, with no model."""

import uuid
from collections import defaultdict
from dataclasses import dataclass, field

import pyarrow as pa

import dist_kbp
from dist_kbp.annotate.sketch import sketch, wording
from dist_kbp.ids import digest
from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.reducer import reduce
from dist_kbp.kb.store import Manifest, Store, shard_file
from dist_kbp.schema.names import block_of, core_words, is_full_name, name_key
from dist_kbp.schema.slots import ACTORS, PERSON, Slots, default_slots
from dist_kbp.schema.tables import SHARD_TABLES, table_schema

SLOTS = Slots(record | {"threshold": 0.5} for record in default_slots().records())


@dataclass
class Says:
    subject: str | None
    slot: str
    filler: str
    confidence: float = 0.9
    former: bool = False
    sentence: str | None = None


@dataclass
class Doc:
    id: str
    statements: list[Says] = field(default_factory=list)
    date: str | None = None
    text: str | None = None
    """What its sketch is made from; by default, text that no other document has."""


def docs(*documents):
    """A document for each statement, or list of them."""
    made = []
    for number, own in enumerate(documents):
        own = own if isinstance(own, Doc | list) else [own]
        made.append(
            own if isinstance(own, Doc) else Doc(f"doc-{number}", [s if isinstance(s, Says) else Says(*s) for s in own])
        )
    return made


def _referent(name, kind, start):
    key = name_key(name) if kind == PERSON else " ".join(core_words(name))
    return {
        "start": start,
        "type": kind,
        "name": name,
        "key": key,
        "is_full_name": kind != PERSON or is_full_name(name),
        "block": block_of(name, kind == PERSON),
        "spellings": [name],
        "spelling_keys": [name_key(name)],
        "mentions": 1,
    }


def shard_rows(documents):
    rows = defaultdict(list)
    for document in documents:
        source, starts, text = {"record": int(digest(document.id), 16) >> 1, "doc_id": document.id}, {None: None}, ""
        for says in document.statements:
            slot, subject, filler = SLOTS[says.slot], says.subject or "She", says.filler.partition("|")[0]
            kind = slot.fillers[0]
            sentence = says.sentence or f"{subject} and {filler}, says {digest(document.text or document.id)}."
            at = {
                role: len(text) + max(sentence.find(name), 0)
                for role, name in (("subject", subject), ("filler", filler))
            }
            for role, name, name_type in (("subject", says.subject, slot.subject), ("filler", filler, kind)):
                if name_type in ACTORS and name not in starts:
                    starts[name] = at[role] + len(starts) * (at[role] in starts.values())
                    rows["referents"].append(source | _referent(name, name_type, starts[name]))
            key = says.filler if kind == "DATE" else "|".join([name_key(filler), *says.filler.split("|")[1:]])
            rows["statements"].append(
                source
                | vars(says)
                | {"subject_start": at["subject"], "subject_end": at["subject"] + len(subject)}
                | {"filler_start": at["filler"], "filler_end": at["filler"] + len(filler)}
                | {"filler": filler, "filler_key": key, "filler_type": kind}
                | {"sentence": sentence, "sentence_start": len(text), "wording": wording(sentence)}
                | {"subject_referent": starts[says.subject], "filler_referent": starts.get(filler)}
            )
            text += sentence + " "
        own = {
            "id": document.id,
            "text": text,
            "date": document.date,
            "file": "f",
            "line": source["record"],
            "words": 1,
        }
        rows["documents"].append(source | own | {"sketch": sketch(document.text or document.id.replace("-", ""))})
    return rows


def write_kb(*shards, location=None, collation="sources", **options):
    """Each shard is a list of documents. Gives the knowledge base's location."""
    from dist_kbp.kb.corrections import in_force, read_log

    store = Store(location or f"memory://{uuid.uuid4()}")
    ids = [digest(repr(documents)) for documents in shards]
    for shard, documents in zip(ids, shards, strict=True):
        rows = shard_rows(documents)
        for table in SHARD_TABLES:
            if not store.exists(shard_file(shard, table)):
                with table_writer(store, shard_file(shard, table), table) as append:
                    append(pa.Table.from_pylist(rows[table], table_schema(table)))
    reduction = reduce(store, ids, SLOTS, collation=collation, corrections=in_force(read_log(store)), **options)
    fixed = {"inputs": {}, "settings": {}, "shard_size": 1, "slots": SLOTS.records()}
    store.publish(Manifest(shards=ids, options={"collation": collation}, **fixed, **vars(reduction)))
    return store.url


def kb_of(*documents, **options):
    return dist_kbp.KnowledgeBase(write_kb(docs(*documents), **options))


def rows(kb, table):
    return kb.table(table).to_pylist()


def triples(kb):
    return {(fact["subject"], fact["slot"], fact["filler"]) for fact in rows(kb, "facts")}
