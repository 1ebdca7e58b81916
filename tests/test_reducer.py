import uuid
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from dist_kbp.kb.parquet import table_writer
from dist_kbp.kb.reducer import reduce
from dist_kbp.kb.store import Store, shard_file
from dist_kbp.schema.names import is_full_name, name_key
from dist_kbp.schema.slots import ACTORS, Slots, default_slots
from dist_kbp.schema.tables import SHARD_TABLES, table_schema

SLOTS = Slots(record | {"threshold": 0.5} for record in default_slots().records())


def shard_tables(documents):
    """The rows that extraction would give for {document number: [(subject, slot, filler, confidence)]}."""
    rows = defaultdict(list)
    for number, statements in documents.items():
        source, starts = {"record": number, "doc_id": f"doc-{number}"}, {None: None}
        rows["documents"].append(
            source | {"id": source["doc_id"], "text": "x", "file": "f", "line": number, "words": 1}
        )
        for at, (subject, slot, filler, confidence) in enumerate(statements):
            kind = SLOTS[slot].fillers[0]
            for name, name_type in ((subject, SLOTS[slot].subject), (filler, kind)):
                if name_type in ACTORS and name not in starts:
                    starts[name] = len(starts)
                    names = {
                        "name": name,
                        "key": name_key(name),
                        "spellings": [name],
                        "spelling_keys": [name_key(name)],
                    }
                    known = {
                        "start": starts[name],
                        "type": name_type,
                        "is_full_name": is_full_name(name),
                        "mentions": 1,
                    }
                    rows["referents"].append(source | names | known)
            spans = {
                "subject_start": 4 * at,
                "subject_end": 4 * at + 1,
                "filler_start": 4 * at + 2,
                "filler_end": 4 * at + 3,
            }
            rows["statements"].append(
                source
                | spans
                | {"subject": subject, "slot": slot, "filler": filler, "confidence": confidence, "former": False}
                | {"sentence": f"{subject} {filler} {confidence}", "sentence_start": 4 * at, "filler_type": kind}
                | {
                    "filler_key": name_key(filler),
                    "subject_referent": starts[subject],
                    "filler_referent": starts.get(filler),
                }
            )
    return rows


def reduced(*shards):
    store = Store(f"memory://{uuid.uuid4()}")
    for number, documents in enumerate(shards):
        rows = shard_tables(documents)
        for table in SHARD_TABLES:
            with table_writer(store, shard_file(str(number), table), table) as append:
                append(pa.Table.from_pylist(rows[table], table_schema(table)))
    tables, _ = reduce(store, [str(number) for number in range(len(shards))], SLOTS, "g")
    return {
        table: pq.read_table(store.path(tables[table][0]), filesystem=store.fs).to_pylist()
        for table in ("entities", "facts", "evidence", "names")
    }


def one_each(*statements):
    return reduced({number: [statement] for number, statement in enumerate(statements)})


def triples(result):
    return {(fact["subject"], fact["slot"], fact["filler"]) for fact in result["facts"]}


def test_spellings_of_one_name_and_filler_make_one_fact_with_all_its_evidence():
    result = one_each(("Zoë Brel", "per:title", "pilot", 0.7), ("ZOE BREL", "per:title", "Pilot", 0.9))
    [fact], [entity] = result["facts"], result["entities"]
    assert (fact["subject"], fact["filler"], fact["confidence"], fact["filler_id"]) == ("Zoë Brel", "pilot", 0.9, None)
    assert [row["fact_id"] for row in result["evidence"]] == [fact["id"]] * 2
    assert (entity["aliases"], entity["documents"]) == (["ZOE BREL"], 2)


def test_a_lone_name_stays_within_its_document():
    result = one_each(("John", "per:title", "pilot", 0.9), ("John", "per:title", "chef", 0.9))
    assert len({fact["subject_id"] for fact in result["facts"]}) == 2


def test_inverses_are_added_but_nobody_is_their_own_relative():
    result = one_each(("Ona Brel", "per:children", "Eli Brel", 0.9), ("Tam Ruiz", "per:spouse", "TAM RUIZ", 0.9))
    assert triples(result) == {("Ona Brel", "per:children", "Eli Brel"), ("Eli Brel", "per:parents", "Ona Brel")}


def test_a_single_valued_slot_keeps_the_best_supported_filler_and_its_rivals_evidence():
    births = [("Riga", 0.7), ("Riga", 0.8), ("Turin", 0.9), ("Turin", 0.9), ("Turin", 0.9)]  # Turin's are copies.
    result = one_each(*[("Ona Brel", "per:city_of_birth", city, confidence) for city, confidence in births])
    assert triples(result) == {("Ona Brel", "per:city_of_birth", "Riga")}
    assert [row["fact_id"] for row in result["evidence"] if row["filler"] == "Turin"] == [None] * 3


def test_the_most_exact_of_agreeing_dates_wins():
    dates = [("1970-XX-XX", 0.99), ("1970-05-02", 0.6), ("1971-01-01", 0.9), ("Monday", 1.0)]
    result = one_each(*[("Ona Brel", "per:date_of_birth", day, confidence) for day, confidence in dates])
    assert triples(result) == {("Ona Brel", "per:date_of_birth", "1970-05-02")}


def test_an_unresolved_pronoun_keeps_its_evidence_and_a_weak_statement_does_not():
    result = one_each((None, "per:title", "pilot", 0.9), ("Tam Ruiz", "per:title", "chef", 0.4))
    assert result["facts"] == []
    assert [(row["subject"], row["filler"]) for row in result["evidence"]] == [(None, "pilot")]


def test_a_stated_alias_is_one_of_the_entitys_names():
    result = one_each(("Tam Ruiz", "per:alternate_names", "Ace", 0.9))
    assert [(entity["name"], entity["aliases"]) for entity in result["entities"]] == [("Tam Ruiz", ["Ace"])]


PEOPLE = st.sampled_from(["Ona Brel", "ONA BREL", "Tam Ruiz", "John"])
CONFIDENCE = st.sampled_from([0.3, 0.6, 0.7, 0.9])
STATEMENTS = st.tuples(
    PEOPLE, st.sampled_from(["per:spouse", "per:parents", "per:alternate_names"]), PEOPLE, CONFIDENCE
) | st.tuples(
    PEOPLE, st.sampled_from(["per:city_of_birth", "per:title"]), st.sampled_from(["Riga", "riga", "Turin"]), CONFIDENCE
)


@settings(max_examples=15)
@given(st.lists(st.lists(STATEMENTS, max_size=4), min_size=2, max_size=6), st.randoms())
def test_order_and_sharding_change_nothing_and_every_fact_has_its_entities_and_evidence(documents, random):
    numbered = list(enumerate(documents))
    whole = reduced(dict(numbered))
    random.shuffle(numbered)
    cut = random.randrange(len(numbered))
    assert reduced(dict(numbered[:cut]), dict(numbered[cut:])) == whole
    ids = {entity["id"] for entity in whole["entities"]} | {None}
    assert all({fact["subject_id"], fact["filler_id"]} <= ids for fact in whole["facts"])
    assert {fact["id"] for fact in whole["facts"]} == {row["fact_id"] for row in whole["evidence"]} - {None}
