"""`expand --corpus`, and the index behind it."""

import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dist_kbp
from dist_kbp.corpus.documents import Document, Fields
from dist_kbp.corpus.index import Search, opened_index
from dist_kbp.corpus.inputs import list_files
from dist_kbp.expansion.hops import Hops
from dist_kbp.expansion.skimming import Claim, Limits, _Name, choose
from dist_kbp.expansion.spellings import phrases
from dist_kbp.extract.choices import Choices
from dist_kbp.pipeline import job
from dist_kbp.schema.slots import default_slots
from tests.statements import rows

WEDDING = {"id": "wedding", "date": "May 2020", "text": "Ona Brel lives in Reno with her husband, Tam Ruiz."}
FLIGHT = {"id": "flight", "date": "2021-02-03", "text": "Tam Ruiz, a pilot, landed in Elko on Monday."}
OTHER = {"id": "other", "text": "Kit Amsel, a dentist, was born in Ely."}


def write(path, *documents):
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


@pytest.fixture
def expand(tmp_path):
    (queries := tmp_path / "q.csv").write_text("name,slot0,slot1\nOna Brel,per:spouse,per:title\n")
    return lambda **options: dist_kbp.expand(tmp_path / "kb", queries, tmp_path / "run", **options)


def fillers(done):
    return [answer.filler for answers in done.answers.values() for answer in answers]


def documents(kb):
    return {row["id"]: (row["date"], row["text"]) for row in rows(dist_kbp.KnowledgeBase(kb), "documents")}


def test_only_the_documents_of_both_hops_are_extracted_and_only_once(expand, tmp_path, monkeypatch):
    corpus = write(tmp_path / "news.jsonl", WEDDING, FLIGHT, OTHER)
    done = expand(corpus=corpus)
    assert (fillers(done), done.extracted) == (["Tam Ruiz", "pilot"], 2)
    expected = {"wedding": ("2020-05-XX", WEDDING["text"]), "flight": ("2021-02-03", FLIGHT["text"])}
    assert documents(tmp_path / "kb") == expected
    with monkeypatch.context() as patch:
        patch.delattr(job, "build")
        assert expand(corpus=corpus).changes == []

    write(corpus, WEDDING, FLIGHT | {"text": "Tam Ruiz, a surgeon, landed in Elko on Monday."}, OTHER)
    done = expand(corpus=corpus)
    assert (fillers(done), done.extracted) == (["Tam Ruiz", "surgeon"], 1)
    assert rows(dist_kbp.KnowledgeBase(tmp_path / "kb"), "rejects") == []

    with (tmp_path / "run" / "hop0.csv").open("a") as sheet:
        sheet.write("Ona Brel,per:spouse,Kit Amsel\n")
    assert {"Kit Amsel", "dentist"} < set(fillers(expand(corpus=corpus)))


@pytest.mark.parametrize("whole", [False, True])
def test_another_corpus_does_not_replace_a_document_that_has_the_same_id(expand, tmp_path, whole):
    first = write(tmp_path / "a.jsonl", WEDDING)
    dist_kbp.build(first, tmp_path / "kb") if whole else expand(corpus=first)
    done = expand(corpus=write(tmp_path / "b.jsonl", FLIGHT | {"id": "wedding"}))
    assert fillers(done) == ["Tam Ruiz"] and [(n.name, n.reason) for n in done.notes] == [("wedding", "repeated_id")]


@pytest.mark.parametrize(("asked", "written"), [("Jose Nunez", "José Núñez"), ("José Núñez", "JOSE NUNEZ")])
def test_skimming_finds_a_name_whatever_its_accents(asked, written):
    name = _Name(phrases(asked, (), "per"))
    assert list(name.clauses(f"It rained. {written} is a pilot.")) == [f"{written} is a pilot."]


def test_copies_that_extract_has_dropped_do_not_come_back(expand, tmp_path):
    expand(corpus=(corpus := write(tmp_path / "news.jsonl", WEDDING, FLIGHT)))
    dist_kbp.build(corpus, tmp_path / "kb", replace=True)
    write(corpus, WEDDING, FLIGHT | {"text": "Tam Ruiz, a surgeon, landed in Elko on Monday."})
    assert fillers(expand(corpus=corpus)) == ["Tam Ruiz", "surgeon"]


def test_a_full_extraction_keeps_its_documents_and_options_and_gets_no_copies(expand, tmp_path):
    (folder := tmp_path / "news").mkdir()
    write(folder / "a.jsonl", OTHER)
    dist_kbp.build(folder, kb := tmp_path / "kb", threshold=0.4, collation="ubc2")
    write(folder / "b.jsonl", WEDDING)
    assert fillers(expand(corpus=[folder, write(tmp_path / "more.jsonl", FLIGHT)])) == ["Tam Ruiz", "pilot"]
    assert documents(kb).keys() == {"other", "wedding", "flight"} and rows(dist_kbp.KnowledgeBase(kb), "rejects") == []
    options = json.loads((kb / "manifest.json").read_text())["options"]
    assert (options["model"], options["threshold"], options["collation"]) == (None, 0.4, "ubc2")


def test_another_annotator_ends_stanzas_coreference(expand, tmp_path):
    dist_kbp.build(write(tmp_path / "old.jsonl", OTHER), tmp_path / "kb")
    manifest = json.loads((path := tmp_path / "kb" / "manifest.json").read_text())
    manifest["options"] |= {"annotator": "stanza", "coreference": True}
    path.write_text(json.dumps(manifest))
    assert expand(corpus=write(tmp_path / "news.jsonl", WEDDING), annotator="builtin").extracted == 1


def test_any_finder_can_stand_in_for_the_index_and_a_cut_list_is_reported(expand, tmp_path):
    class Finder:
        def find(self, search, limit):
            return [Document(id=own["id"], text=own["text"]) for own in (WEDDING, FLIGHT) if search.name in own["text"]]

    done = expand(finder=Finder(), most_documents=1)
    assert fillers(done) == ["Tam Ruiz"]
    assert [(note.name, note.reason) for note in done.notes] == [("Tam Ruiz", "many_documents")]
    assert not (tmp_path / "kb.corpus" / "index.sqlite").exists()


def test_of_a_well_known_names_documents_those_that_answer_are_taken_and_skimmed_once(expand, tmp_path, monkeypatch):
    passing = [{"id": f"lunch-{n}", "text": f"They saw Tam Ruiz at table {n}."} for n in range(60)]
    rescue = {"id": "rescue", "text": "Snow fell all night on the pass. " * 9 + FLIGHT["text"]}
    corpus = write(tmp_path / "news.jsonl", WEDDING, *passing, rescue)
    done = expand(corpus=corpus)
    assert "pilot" in fillers(done) and "rescue" in documents(tmp_path / "kb") and done.extracted <= 52
    assert [(note.name, note.reason) for note in done.notes] == [("Tam Ruiz", "many_documents")]
    monkeypatch.delattr(Choices, "load")
    assert expand(corpus=corpus).changes == []


def chosen(texts, claims, slot, limits):
    """The numbers of the texts that are taken for Orrow Rail, where the model finds these claims in these clauses."""
    found = [Document(id=str(number), text=text) for number, text in enumerate(texts)]
    finder = SimpleNamespace(find=lambda search, limit: found[:limit])
    search, hop = Search("Orrow Rail", phrases("Orrow Rail", (), "org")), Hops(default_slots())[slot]
    taken, _ = choose(finder, search, [hop], limits, lambda clauses: {own: claims.get(own, []) for own in clauses})
    return [int(document.id) for document in taken]


def test_a_document_that_opens_with_the_name_comes_first_and_long_ones_end_the_unseen_early():
    texts = ["Rain fell. " * 20 + "Orrow Rail ran."] * 3 + ["ORROW RAIL'S line is old."]
    assert chosen(texts, {}, "org:founded", Limits(unseen_characters=100)) == [3, 0]
    assert chosen(texts, {}, "org:founded", Limits.exactly(3)) == [3, 0, 1]
    assert chosen(texts, {}, "org:founded", Limits.exactly(4)) == [0, 1, 2, 3]


def test_each_answer_gets_its_surest_document_and_each_pronoun_its_own():
    claims = {
        "Al Roe is at Orrow Rail": [Claim("per:employee_of", "Al Roe", "Orrow Rail", 0.6)],
        "Al Roe works at Orrow Rail": [Claim("per:employee_of", "Al Roe", "Orrow Rail", 0.9)],
        "He works at Orrow Rail": [Claim("per:employee_of", None, "Orrow Rail", 0.8)],
        "Bo Lin saw Orrow Rail": [Claim("per:employee_of", "Bo Lin", "Orrow Rail", 0.1)],
        "Cy Orr of Varro sued Orrow Rail": [Claim("per:employee_of", "Cy Orr", "Varro", 0.9)],
        "Di Ash studied at Orrow Rail": [Claim("per:schools_attended", "Di Ash", "Orrow Rail", 0.9)],
    }
    texts = [f"It rained.\n\nIt was late; {clause}; it was dark." for clause in (*claims, "He works at Orrow Rail")]
    assert chosen(texts, claims, "org:employees_or_members", Limits(unseen=0)) == [1, 2, 6]
    assert chosen(texts, claims, "org:employees_or_members", Limits(unseen=0, taken=1)) == [1]


def test_an_organisation_is_not_sought_under_the_name_of_its_town():
    assert {own.pieces for own in phrases("New York University", ["New York", "NYU"], "org")} == {
        (own,) for own in ("New York University", "new york university", "NYU", "nyu")
    }


def test_a_corpus_without_the_names_and_files_that_are_not_ours_are_explained(expand, tmp_path):
    corpus = write(tmp_path / "news.jsonl", OTHER)
    with pytest.raises(dist_kbp.InputError, match="No document of the corpus"):
        expand(corpus=corpus)
    with pytest.raises(dist_kbp.StoreError, match="--corpus-index a new file"):
        expand(corpus=corpus, corpus_index=corpus)
    assert json.loads(corpus.read_text()) == OTHER


TEXTS = {
    "nickname": "They met Bob Vance's son.",
    "middle": "They met ROBERT J. VANCE there.",
    "initials": "They met R. J. Vance there.",
    "surname": "They met Ida Vance there.",
    "accents": "They met Zoë O’Brien there.",
    "company": "They work at the Stone & Orrow office.",
    "acronym": "They work at SAO now.",
}


def files(folder):
    return list_files({str(folder): Fields()})


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    corpus = write(tmp_path_factory.mktemp("index") / "c.jsonl", *({"id": id, "text": t} for id, t in TEXTS.items()))
    with opened_index(corpus.with_name("index")) as index:
        index.refresh(files(corpus))
        yield index


def found(index, name, kind="per", aliases=(), doc_id=None):
    return {own.id for own in index.find(Search(name, phrases(name, aliases, kind), doc_id), 10)}


def test_a_name_is_found_under_its_variants_and_not_by_its_surname(index):
    assert found(index, "Robert James Vance Jr.", aliases=["Vance"]) == {"nickname", "middle", "initials"}
    assert found(index, "Zoe O'Brien", doc_id="surname") == {"accents", "surname"}
    assert found(index, "Stone and Orrow, Inc.", "org", ["SAO", "Vance"]) == {"company", "acronym"}


@given(st.text(st.sampled_from('"*():^-+{},. \0') | st.characters(codec="utf-8")), st.sampled_from(["per", "org"]))
def test_query_syntax_in_a_name_is_only_text(index, text, kind):
    assert found(index, f'zz{text}" OR "they" OR "zz', kind) == set()


def test_letters_with_strokes_are_found_without_them_in_an_index_of_any_age(tmp_path):
    corpus = write(tmp_path / "c.jsonl", {"id": "met", "text": "Piotr Wałęsa met Ida Strøm."})
    with opened_index(tmp_path / "index") as index:
        index.refresh(files(corpus))
    with closing(sqlite3.connect(tmp_path / "index")) as sql:
        sql.execute("PRAGMA user_version = 0")
    with opened_index(tmp_path / "index") as index:
        assert index.refresh(files(corpus)) == 1
        assert all(found(index, name) == {"met"} for name in ("Piotr Walesa", "Ida Strom", "Ida Strøm"))


def test_the_index_reads_only_files_that_changed_and_drops_those_that_are_gone(tmp_path):
    (folder := tmp_path / "news").mkdir()
    first, _ = write(folder / "a.jsonl", WEDDING), write(folder / "b.jsonl", FLIGHT, {"id": "empty"})
    with opened_index(tmp_path / "index") as index:
        assert index.refresh(files(folder)) == 2 and [count for _, count, _ in index.rejects()] == [1]
    with opened_index(tmp_path / "index") as index:
        assert index.refresh(files(folder)) == 0 and found(index, "Tam Ruiz") == {"wedding", "flight"}
        write(first, OTHER)
        assert index.refresh(files(folder)) == 1 and found(index, "Tam Ruiz") == {"flight"}
        first.unlink()
        assert index.refresh(files(folder)) == 0 and found(index, "Kit Amsel") == set()
