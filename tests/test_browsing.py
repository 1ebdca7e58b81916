"""Browsing gives, a page at a time, what the query layer gives at once, from a folder and from a server."""

import random
from collections import Counter
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dist_kbp
from dist_kbp.query.browsing.questions import Question
from dist_kbp.query.outlines import ranked
from dist_kbp.search import shelf
from dist_kbp.web.explorer import Explorer
from tests.search_server import SERVER, fresh_name, needs_server
from tests.statements import Doc, Says, docs, rows, shard_rows, write_kb

GIVEN, FAMILY = ("Ona", "Ola", "Tam", "Tamsin", "Émile", "Ilze"), ("Brel", "Breland", "Ruiz", "Quarles", "Osei", "Munt")
PEOPLE = [f"{given} {family}" for given in GIVEN for family in FAMILY]
FIRMS = ("Orrow Rail", "Tellwick Bank", "Basin Air", "Brel Works")


def documents():
    chance = random.Random(1)

    def says(*statement):
        return Says(*statement, confidence=chance.choice([0.6, 0.7, 0.8, 0.9]), former=chance.random() < 0.2)

    statements = [says(person, "per:employee_of", "Orrow Rail") for person in PEOPLE[:28]]
    statements += [says("Ona Brel", "per:title", f"maker {number}") for number in range(45)]
    statements += [says("Ona Brel", "per:title", "sculptor") for _ in range(45)]
    statements += [says(None, "per:title", "pilot"), says("Ona Brel", "per:date_of_birth", "1970-05-02")]
    statements += [says("Ona Brel", "per:date_of_birth", "1970-06-02"), says("Basin Air", "org:parents", "Brel Works")]
    for person in PEOPLE:
        statements += [says(person, "per:spouse", chance.choice(PEOPLE)), says(person, "per:title", "pilot")]
        statements += [says(person, "per:employee_of", chance.choice(FIRMS))]
    statements += [says("Ola Munt", "per:title", "judge") for _ in range(20)]
    statements += [Doc("twice", [Says("Ola Munt", "per:title", "judge", confidence) for confidence in (0.99, 0.55)])]
    return docs(
        *statements, Doc("both", [says("Tam Ruiz", "per:spouse", "Ilze Osei"), says("Ilze Osei", "per:age", "40")])
    )


def with_a_sentence_that_says_it_twice(documents):
    found = shard_rows(documents)
    for row in found["statements"]:
        row["sentence_start"] *= row["doc_id"] != "twice"
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dist_kbp.kb.steps._ROW_GROUP", 16)
        patch.setattr("tests.statements.shard_rows", with_a_sentence_that_says_it_twice)
        every = documents()
        return write_kb(every[::2], every[1::2], location=tmp_path_factory.mktemp("kb"), partitions=2)


@pytest.fixture(scope="module")
def kb(folder):
    return dist_kbp.KnowledgeBase(folder)


@pytest.fixture(scope="module", params=["folder", pytest.param("server", marks=needs_server)])
def browser(request, folder):
    if request.param == "folder":
        yield Explorer(folder).browser
    else:
        with fresh_name() as name, pytest.MonkeyPatch.context() as patch:
            patch.setattr(shelf, "_WINDOW", 25)  # So that later pages lie beyond the server's reach by number.
            yield Explorer(dist_kbp.publish(folder, SERVER, name).url).browser


def every(ask):
    pages = [ask(1)]
    pages += (ask(number) for number in range(2, pages[0].pages + 1))
    assert not ask(pages[0].pages + 1).items and not ask(10**8).items
    return [item for page in pages for item in page.items]


def ids(answers):
    return [(answer.filler, answer.confidence, [fact.id for fact in answer.path]) for answer in answers]


def test_search_ranks_as_the_query_layer_does(browser, kb):
    words = st.sampled_from([*GIVEN, *FAMILY, "Rail", "Works"]).flatmap(
        lambda word: st.tuples(st.integers(1, len(word)), st.text("aelz", max_size=1), st.integers(0, 9)).map(
            lambda edit: word[: edit[0]] + edit[1] + word[edit[0] + edit[2] :]
        )
    )

    @settings(max_examples=30)
    @given(st.lists(words, max_size=3).map(" ".join))
    def check(text):
        expected, found = kb.search(text, 100), browser.search(text)
        assert [(m.entity, m.likeness) for m in found.items] == [(m.entity, m.likeness) for m in expected[:10]]
        assert found.total == len(expected)

    check()
    assert [m.entity for m in every(lambda page: browser.search("o", page))] == [m.entity for m in kb.search("o", 99)]


@pytest.mark.parametrize(
    "question",
    [
        Question(name="Ona Brel"),
        Question(name="Ona Brel", slot="per:title", min_confidence=0.8, current=True),
        Question(name="Tam Ruiz", slot="per:spouse", then="per:title"),
        Question(name="Ona Brel", slot="per:religion"),
        Question(name="Orrow Rail", slot="per:employee_of", inverse=True),
        Question(name="1970", inverse=True),
    ],
)
def test_a_question_has_the_query_layers_answers_in_its_order(browser, kb, question):
    filters = {"min_confidence": question.min_confidence, "current": question.current}
    if question.inverse:
        expected = kb.inverse(question.name, question.slot, **filters)
    else:
        expected = kb.query(question.name, question.slot, question.then, **filters)
    found = every(lambda page: browser.answers(question, page))
    assert ids(found) == ids(expected) == ids(browser.all_answers(question))
    for own, whole in ((a.path[-1], b.path[-1]) for a, b in zip(found, expected, strict=True)):
        assert own == replace(whole, evidence=[min(whole.evidence, key=lambda e: e.former != whole.former)])


def test_a_second_hop_can_follow_a_backward_one(browser, kb):
    found = browser.all_answers(Question(name="Tellwick Bank", slot="per:employee_of", then="per:spouse", inverse=True))
    staff = [answer.filler for answer in kb.inverse("Tellwick Bank", "per:employee_of")]
    expected = [(person, answer.filler) for person in staff for answer in kb.query(person, "per:spouse")]
    assert expected and sorted((answer.path[0].subject, answer.filler) for answer in found) == sorted(expected)


def test_chains_are_the_query_layers(browser, kb):
    for one, other in zip(PEOPLE[::7], [*PEOPLE[-4:], "Brel Works", "Basin Air"], strict=True):
        assert ids(browser.chains(one, other)) == ids(kb.chains(one, other))


def test_a_long_slot_is_cut_on_the_profile_and_whole_in_its_pages(browser, kb):
    id = kb.one_entity("Ona Brel").id
    slots = {own.slot: own for own in browser.profile(id).slots}
    titles = every(lambda page: browser.facts(id, "per:title", page))
    assert slots.keys() == {answer.path[0].slot for answer in kb.query(id)}
    assert slots["per:title"].total == len(titles) == 47 > len(slots["per:title"].facts)
    assert titles[: len(slots["per:title"].facts)] == slots["per:title"].facts


def test_a_facts_pages_hold_its_every_sentence(browser, kb):
    [fact] = kb.facts("Ona Brel", "per:title", "sculptor")
    assert every(lambda page: browser.sources(fact.id, page).evidence) == fact.evidence


def test_a_sentence_comes_with_its_statements_that_rank_on_other_pages(browser, kb):
    [fact] = kb.facts("Ola Munt", "per:title", "judge")
    first = browser.sources(fact.id)
    assert [own.confidence for own in first.statements if own.doc_id == "twice"] == [0.99, 0.55]
    assert len(first.statements) == len(first.evidence.items) + 1 == 21


def test_who_points_to_a_value_or_an_entity(browser, kb):
    for filler in ("Pilot", kb.one_entity("Orrow Rail").id):
        found = every(lambda page, filler=filler: browser.pointing(filler, None, page).facts)
        assert sorted(fact.id for fact in found) == sorted(answer.path[0].id for answer in kb.inverse(filler))
    assert browser.as_value("pilot") == {"per:title": len(PEOPLE)} and not browser.as_value("Orrow Rail")


def test_a_hubs_neighbours_are_few_and_counted(browser, kb):
    [staff] = browser.neighbours(kb.one_entity("Orrow Rail").id).pointing
    assert len(staff.facts) <= 14 < staff.total == len(kb.inverse("Orrow Rail"))
    assert not browser.neighbours(kb.one_entity("Tam Ruiz").id).pointing  # Those are his own spouses' inverses.


def test_mentions_documents_and_counts(browser, kb):
    id = kb.one_entity("Ona Brel").id
    assert [own.mention for own in every(lambda page: browser.mentions(id, page).mentions)] == kb.mentions(id)
    assert [own.id for own in every(browser.documents)] == [row["id"] for row in rows(kb, "documents")]
    assert browser.document("both") == kb.document("both")
    assert [fact.slot for fact in browser.document_facts("both").items] == ["per:spouse", "per:spouse", "per:age"]
    assert browser.contents().facts_by_slot == Counter(row["slot"] for row in rows(kb, "facts"))
    assert browser.entities("PERSON").items[0].name == "Ona Brel"


@pytest.mark.parametrize("name", ["", "0" * 16, "f" * 16, "\ud800", "'; --", "\0"])
def test_an_unknown_id_is_an_error(browser, name):
    for ask in (browser.profile, browser.sources, browser.document, browser.find):
        with pytest.raises(dist_kbp.UnknownNameError):
            ask(name)


def test_a_change_shows_in_the_next_call(tmp_path):
    write_kb(docs(("Ona Brel", "per:title", "sculptor"), ("Tam Ruiz", "per:title", "pilot")), location=tmp_path)
    browser, corrections, numbers = Explorer(tmp_path).browser, dist_kbp.Corrections(tmp_path), count(2, -1)
    for document in ("doc-0", "doc-1"):
        assert browser.document(document) and browser.contents().facts_by_slot == {"per:title": next(numbers)}
        corrections.forget(document)
        with pytest.raises(dist_kbp.UnknownNameError):
            browser.document(document)
    assert not browser.search("Tam").items and not browser.as_value("pilot") and not browser.entities().items


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2))), st.integers(0, 12), st.integers(0, 12))
def test_a_ranked_slice_is_that_of_a_full_sort(keys, start, count):
    expected = sorted(range(len(keys)), key=keys.__getitem__)[start : start + count]
    assert ranked(list(np.array(keys).reshape(-1, 2).T), start, start + count).tolist() == expected
