"""From statements to facts: merging, confidence, time and disagreement."""

import hashlib
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dist_kbp
from dist_kbp.annotate.sketch import sketch, wording
from dist_kbp.kb.reducer import in_process
from tests.corpora import NEWS, contents
from tests.statements import Doc, Says, docs, kb_of, rows, triples, write_kb

ONA = "Ona Brel"


def by_filler(kb, *columns):
    return {fact["filler"]: tuple(fact[column] for column in columns) for fact in rows(kb, "facts")}


def test_spellings_of_one_name_and_filler_make_one_fact_with_all_its_evidence():
    kb = kb_of(("Zoë Brel", "per:title", "pilot", 0.7), ("ZOE BREL", "per:title", "Pilot", 0.9))
    [fact], [entity] = rows(kb, "facts"), rows(kb, "entities")
    assert (fact["subject"], fact["filler"], fact["filler_id"]) == ("Zoë Brel", "pilot", None)
    assert [row["fact_id"] for row in rows(kb, "evidence")] == [fact["id"]] * 2
    assert (entity["aliases"], entity["documents"]) == (["ZOE BREL"], 2)


def test_inverses_are_added_but_nobody_is_their_own_relative():
    kb = kb_of((ONA, "per:children", "Eli Brel"), ("Tam Ruiz", "per:spouse", "Tam Ruiz"))
    assert triples(kb) == {(ONA, "per:children", "Eli Brel"), ("Eli Brel", "per:parents", ONA)}


def test_an_unresolved_pronoun_keeps_its_evidence_and_a_weak_statement_does_not():
    kb = kb_of((None, "per:title", "pilot"), ("Tam Ruiz", "per:title", "chef", 0.4))
    assert rows(kb, "facts") == []
    assert [(row["subject"], row["filler"]) for row in rows(kb, "evidence")] == [(None, "pilot")]


def test_independent_sources_raise_confidence_but_weak_ones_never_make_a_certainty():
    counts = {"pilot": 1, "chef": 2, "judge": 3, "boxer": 200}
    kb = kb_of(*[(ONA, "per:title", title, 0.6) for title, count in counts.items() for _ in range(count)])
    found = by_filler(kb, "confidence", "sources")
    assert [found[title] for title in counts] == [(0.6, 1), (0.672, 2), (0.7224, 3), (0.84, 200)]


def test_near_copies_repeated_sentences_and_one_documents_repeats_count_once():
    story, says = NEWS[0]["text"], Says(ONA, "per:title", "pilot", 0.7)
    reworded = [Doc("wire", [says], text=story), Doc("paper", [says], text=f"RENO (Wire) - {story} Staff added.")]
    quoting = [[Says(ONA, "per:title", "chef", 0.7, sentence=s)] for s in ("Ona Brel, a chef.", "ONA BREL - a chef!")]
    twice = [Says(ONA, "per:title", "judge", 0.7, sentence=s) for s in ("Ona Brel, judge.", "The judge is Ona Brel.")]
    kb = kb_of(*reworded, *quoting, twice)
    assert by_filler(kb, "confidence", "sources", "documents") == {
        "pilot": (0.7, 1, 2),
        "chef": (0.7, 1, 2),
        "judge": (0.7, 1, 1),
    }
    assert sorted(e.independent for e in kb.facts(ONA, "per:title", "pilot")[0].evidence) == [False, True]


def test_short_texts_that_only_open_with_one_name_share_no_band():
    for name in (f"Ona Brel{n}" for n in range(50)):
        assert set(sketch(f"{name} is a senator.")).isdisjoint(sketch(f"{name}, a former senator, spoke."))
    assert sketch("Ona") != sketch("Ona Brel") != sketch("") and len(sketch("")) == len(sketch(NEWS[0]["text"]))


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("aZ9_ ,’—é")))
def test_a_sentences_wording_is_the_hash_of_its_words_that_stored_tables_have(text):
    words = " ".join(re.findall(r"\w+", text.casefold())).encode()
    assert wording(text) == int.from_bytes(hashlib.blake2b(words, digest_size=8).digest(), signed=True)


def test_a_list_of_matches_says_what_is_former_and_one_name_is_screened_whole():
    kb = kb_of(Doc("a", [Says(ONA, "per:title", "judge", 0.9, True)]))
    assert {name: [m.facts for m in own] for name, own in kb.screen(ONA).items()} == {
        ONA: [{"per:title": "judge (former)"}]
    }


def test_different_stories_share_no_band_of_their_sketches():
    bands = [band for story in NEWS for band in sketch(story["text"])]
    assert len(set(bands)) == len(bands)


def test_rivals_in_a_single_valued_slot_are_kept_as_disputed_and_the_best_comes_first():
    kb = kb_of(*[(ONA, "per:city_of_birth", *own) for own in [("Riga", 0.8), ("Riga", 0.8), ("Turin", 0.82)]])
    assert by_filler(kb, "disputed", "preferred") == {"Riga": (True, True), "Turin": (True, False)}
    assert [answer.filler for answer in kb.query(ONA, "per:city_of_birth")] == ["Riga", "Turin"]


def test_a_vague_date_is_the_exact_one_that_it_fits_and_does_not_vouch_for_it():
    dates = [("1970-XX-XX", 0.99), ("1970-05-02", 0.6), ("XXXX-05-02", 0.9), ("Monday", 1.0)]
    found = by_filler(kb_of(*[(ONA, "per:date_of_birth", *own) for own in dates]), "documents", "disputed", "preferred")
    assert found == {"1970-05-02": (3, False, True), "Monday": (1, False, False)}
    [fact] = kb_of(*[(ONA, "per:date_of_birth", *own) for own in dates[:2]]).facts(ONA, "per:date_of_birth")
    assert fact.confidence < 0.7 and [source.confidence for source in fact.evidence] == [0.6, 0.599]


def test_a_bare_town_is_the_only_placed_one_of_that_name():
    texas, france, bare = ((ONA, "per:cities_of_residence", c) for c in ("Paris|US|texas", "Paris|FR", "Paris"))
    assert [fact["documents"] for fact in rows(kb_of(texas, bare), "facts")] == [2]
    assert len(rows(kb_of(texas, france), "facts")) == 2


def test_a_reprint_does_not_make_a_former_post_current():
    def story(year, sentence):
        return Doc(year, [Says(ONA, "per:title", "judge", 0.9, "former" in sentence, sentence)], f"{year}-01-01")

    kb = kb_of(
        story("2015", "Ona Brel, judge."), story("2019", "Ona Brel, former judge."), story("2021", "Ona Brel, judge.")
    )
    assert by_filler(kb, "former") == {"judge": (True,)}


def test_growing_older_is_no_dispute():
    def ages(*pairs):
        return by_filler(
            kb_of(*[Doc(day + age, [Says(ONA, "per:age", age)], day) for day, age in pairs]), "disputed", "preferred"
        )

    assert ages(("2020-01-05", "52"), ("2023-06-01", "56")) == {"52": (False, False), "56": (False, True)}
    assert {disputed for disputed, _ in ages(("2020-01-05", "52"), ("2020-01-05", "54")).values()} == {True}


@pytest.fixture(scope="module")
def career():
    posts = [("2019-02-01", "pilot", False), ("2020-03-01", "pilot", False), ("2023-XX-XX", "pilot", True)]
    posts += [("2021-07-01", "chef", True), ("2022-07-01", "chef", False), (None, "judge", False)]
    return kb_of(*[Doc(str(day), [Says(ONA, "per:title", title, 0.8, former)], day) for day, title, former in posts])


def test_a_fact_has_its_first_and_last_date_and_is_former_if_the_latest_evidence_says_so(career):
    assert by_filler(career, "first_date", "last_date", "former") == {
        "pilot": ("2019-02-01", "2023-XX-XX", True),
        "chef": ("2021-07-01", "2022-07-01", False),
        "judge": (None, None, False),
    }


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"current": True}, {"chef": 2, "judge": 1}),
        ({"min_confidence": 0.81}, {"pilot": 3, "chef": 2}),
        ({"since": "2022-07-01"}, {"pilot": 1, "chef": 1}),
        ({"since": "2023-06"}, {"pilot": 1}),
        ({"until": "2020"}, {"pilot": 2}),
        ({"until": "2021", "current": True}, {"pilot": 2}),
        ({"since": "2021", "until": "2021-07"}, {"chef": 1}),
    ],
)
def test_filters_narrow_facts_and_their_evidence(career, filters, expected):
    assert {answer.filler: len(answer.path[0].evidence) for answer in career.query(ONA, **filters)} == expected


@pytest.mark.parametrize("filters", [{"since": "May"}, {"since": 2020}, {"until": "2020-13"}, {"min_confidence": 80}])
def test_a_filter_that_cannot_be_read_is_refused(career, filters):
    with pytest.raises(dist_kbp.InputError):
        career.query(ONA, **filters)


@pytest.mark.parametrize(
    ("collation", "expected"),
    [
        ("sources", "Riga Turin pilot chef Reno Oslo Lima Pune"),
        ("ubc1", "Turin pilot Reno"),
        ("ubc2", "Turin pilot chef Reno Oslo Lima Pune"),
        ("ubc3", "Turin pilot Reno Oslo Lima Peru"),
    ],
)
def test_the_collation_policies_of_the_2010_paper(collation, expected):
    slots = {
        "per:city_of_birth": [("Riga", 0.8), ("Riga", 0.8), ("Turin", 0.82)],
        "per:title": [("pilot", 0.9), ("chef", 0.8), ("judge", 0.4)],
        "per:cities_of_residence": [("Reno", 0.9), ("Oslo", 0.8), ("Lima", 0.7), ("Pune", 0.6)],
        "per:country_of_birth": [("Peru", 0.4)],
    }
    kb = kb_of(*[(ONA, slot, *own) for slot, fillers in slots.items() for own in fillers], collation=collation)
    assert set(by_filler(kb)) == set(expected.split())


def test_only_the_steps_that_a_change_reaches_run_again(tmp_path):
    def stages_run(*shards):
        run = []
        write_kb(*shards, location=tmp_path, partitions=4, run=lambda steps: in_process(run.extend(steps) or steps))
        return [step.stage.__name__ for step in run]

    shards = [[Doc(f"d{n}", [Says(f"Ona Brel{chr(97 + n)}", "per:title", "pilot")])] for n in range(12)]
    assert stages_run(*shards).count("gather") == 4
    assert stages_run(*shards) == []
    again = stages_run(*shards, [Doc("new", [Says("Tam Ruiz", "per:title", "chef")])])
    assert again == ["census", "profile", "cluster", "link", "scatter", "gather"]


PEOPLE = st.sampled_from([ONA, "ONA BREL", "Ona K. Brel", "Ona L. Brel", "O. Brel", "Tam Ruiz", "John"])
CONFIDENCE = st.sampled_from([0.3, 0.6, 0.7, 0.9])
FILLERS = {
    "per:spouse per:parents per:alternate_names": PEOPLE,
    "per:city_of_birth per:title": st.sampled_from(["Riga", "riga", "Turin"]),
    "per:date_of_birth": st.sampled_from(["1970-XX-XX", "1970-05-02", "1931-01-01"]),
}
STATEMENTS = st.one_of(st.tuples(PEOPLE, st.sampled_from(s.split()), f, CONFIDENCE) for s, f in FILLERS.items())
CORPORA = st.lists(st.lists(STATEMENTS, min_size=1, max_size=4), min_size=3, max_size=10).map(lambda own: docs(*own))


@settings(max_examples=8)
@given(CORPORA, st.randoms())
def test_order_shards_and_partitions_change_nothing_and_every_fact_has_its_entities_and_evidence(documents, random):
    whole = contents(write_kb(documents))
    random.shuffle(documents)
    cut = random.randrange(len(documents))
    parted = contents(write_kb(documents[:cut], documents[cut:], partitions=2))
    assert parted | {"documents": None} == whole | {"documents": None}
    ids = {entity["id"] for entity in whole["entities"]} | {None}
    assert all({fact["subject_id"], fact["filler_id"]} <= ids for fact in whole["facts"])
    assert {fact["id"] for fact in whole["facts"]} == {row["fact_id"] for row in whole["evidence"]} - {None}


@settings(max_examples=10)
@given(CORPORA, st.randoms())
def test_a_copy_of_a_document_changes_no_confidence(documents, random):
    def confidences(corpus):
        return {(f["subject"], f["slot"], f["filler"], f["confidence"]) for f in rows(kb_of(*corpus), "facts")}

    original = random.choice(documents)
    copy = replace(original, id=random.choice(["a", "z"]), text=original.id)
    assert confidences([*documents, copy]) == confidences(documents)
