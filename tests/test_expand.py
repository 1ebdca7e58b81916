"""Files of queries, and running them again. No model is needed."""

import csv
import io
import json
import uuid
from dataclasses import asdict
from xml.sax.saxutils import escape

import fsspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.expansion.hops import Hops
from dist_kbp.expansion.queries import read_queries
from dist_kbp.expansion.run import Run
from tests.statements import SLOTS, Doc, Says, docs, write_kb
from tests.test_layout import modules_loaded_by

ONA, TAM, KIT, AL = "Ona Brel", "Tam Ruiz", "Kit Amsel", "Al Dunn"
CORPUS = docs(
    [(ONA, "per:spouse", TAM), (TAM, "per:date_of_birth", "1970-05-02"), (TAM, "per:title", "pilot")],
    [(TAM, "per:title", "judge"), (TAM, "per:date_of_birth", "1911-01-09")],
    [(ONA, "per:spouse", AL, 0.6), (AL, "per:title", "chef"), (AL, "per:city_of_birth", "Reno")],
    [(KIT, "per:title", "=mason"), (KIT, "per:city_of_birth", "Reno"), (KIT, "per:employee_of", "Orrow Rail")],
)
LATER = docs(
    Doc("later", [Says(ONA, "per:spouse", "Ivo Lenk"), Says("Ivo Lenk", "per:title", "baker")]),
    Doc("again", [Says(ONA, "per:spouse", "Al B. Dunn", 0.7), Says("Al B. Dunn", "per:title", "chef")]),
)
TITLES = f"{ONA},per:spouse,per:title"


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    return write_kb(CORPUS, location=tmp_path_factory.mktemp("kb"))


@pytest.fixture(scope="module")
def grown():
    return write_kb(CORPUS, LATER)


@pytest.fixture
def ask(kb, tmp_path):
    def ask(*rows, kb=kb, header="name,slot0,slot1", **options):
        (tmp_path / "queries.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return dist_kbp.expand(kb, tmp_path / "queries.csv", tmp_path / "run", **options)

    return ask


@pytest.fixture
def edit(tmp_path):
    def edit(delete=None, change=("", ""), add=""):
        lines = (file := tmp_path / "run" / "hop0.csv").read_text(encoding="utf-8-sig").splitlines(True)
        kept = (line for line in lines if not delete or f",{delete}," not in line)
        file.write_text("".join(kept).replace(*change) + add, encoding="utf-8")

    return edit


def fillers(done):
    return sorted(answer.filler for answers in done.answers.values() for answer in answers)


def changed(done):
    return sorted((change.change, change.filler) for change in done.changes)


def test_answers_are_those_of_query_at_both_hops(ask, kb, tmp_path):
    ask(TITLES)
    saved = [json.loads(line) for line in (tmp_path / "run" / "answers.jsonl").read_text().splitlines()]
    query = dist_kbp.KnowledgeBase(kb).query
    expected = map(asdict, query(ONA, "per:spouse") + query(ONA, "per:spouse", "per:title"))
    assert [{key: line[key] for key in ("filler", "confidence", "path")} for line in saved] == list(expected)
    assert [(line["hop"], line["filler"]) for line in saved] == [(0, TAM), (0, AL), (1, "pilot"), (1, "chef")]


def test_many_slots_at_once_give_what_each_gives_alone(ask):
    rows = [TITLES, f"{KIT},per:title", f"{KIT},per:employee_of", f"{AL},per:city_of_birth", f"{TAM},per:spouse"]
    assert ask(*rows).answers == {id: answers for row in rows for id, answers in ask(row).answers.items()}


def test_a_long_list_has_the_evidence_of_single_queries_and_dates_filter_both_hops(ask, monkeypatch):
    expected = ask(TITLES).answers
    monkeypatch.setattr("dist_kbp.query.facts._FEW_SUBJECTS", 0)
    monkeypatch.setattr("dist_kbp.query.folder._FEW", 0)
    assert ask(TITLES).answers == expected
    old = Doc("old", [Says(ONA, "per:spouse", TAM), Says(TAM, "per:title", "cadet")], "1990-01-01")
    kb = write_kb([old, Doc("new", [Says(ONA, "per:spouse", TAM), Says(TAM, "per:title", "pilot")], "2020-01-01")])
    assert fillers(ask(TITLES, kb=dist_kbp.KnowledgeBase(kb), since="2000")) == [TAM, "pilot"]


def test_inverse_slots_lead_from_places_and_organisations(ask):
    assert fillers(ask(f"{AL},per:city_of_birth,gpe:births_in_city")) == [AL, KIT, "Reno"]
    assert fillers(ask("reno,gpe:births_in_city,per:title")) == ["=mason", AL, KIT, "chef"]
    assert fillers(ask("Orrow Rail Inc.,org:employees_or_members")) == [KIT]


def test_a_document_picks_the_namesake(ask):
    assert fillers(ask(f"{TAM},per:title,doc-1", header="name,slot0,doc_id")) == ["judge"]
    assert fillers(ask("Ruiz,per:title,doc-0", header="name,slot0,doc_id")) == ["pilot"]
    both = ask(f"{TAM},per:title")
    assert fillers(both) == ["judge", "pilot"] and [note.reason for note in both.notes] == ["namesakes"]


def test_offsets_pick_between_the_namesakes_of_one_document(ask):
    first = Says("Ona Brel", "per:title", "sculptor", sentence="Ona Brel is a sculptor.")
    kb = write_kb([Doc("d", [first, Says("Ilze Brel", "per:title", "architect", sentence="Ilze Brel, architect.")])])
    rows = "Brel,per:title,d,4,8", "Brel,per:title,d,29,33"
    done = ask(*rows, kb=kb, header="name,slot0,doc_id,start,end")
    assert [answer.filler for [answer] in done.answers.values()] == ["sculptor", "architect"]


def test_an_unknown_name_is_reported_and_the_rest_answered_without_a_model(kb, tmp_path, capsys):
    (queries := tmp_path / "q.csv").write_text(
        f'Clients\n\nName;Slot 0;Slot 1\n"=x* OR ""y";per:age\n{KIT};per:title;\n'
    )
    arguments = ["expand", kb, str(queries), "--out", str(tmp_path / "run")]
    assert main(arguments) == 0
    shown = capsys.readouterr()
    assert "2 queries (1 answered)" in shown.out and '=x* OR "y: No person has this name' in shown.err
    assert (
        "'=x*" in (tmp_path / "run" / "notes.csv").read_text()
        and ",'=mason," in (tmp_path / "run/hop0.csv").read_text()
    )
    assert not modules_loaded_by(*arguments) & {"ray", "torch", "onnxruntime", "pandas"}


def test_a_rerun_reports_what_is_new_gone_and_changed(ask, grown):
    assert ask(TITLES).changes is None and ask(TITLES).changes == []
    assert changed(ask(TITLES, min_confidence=0.8)) == [("gone", AL), ("gone", "chef")]
    assert changed(ask(TITLES)) == [("new", AL), ("new", "chef")]
    assert changed(ask(TITLES, kb=grown)) == [
        ("changed", "Al B. Dunn"),
        ("changed", "chef"),
        ("new", "Ivo Lenk"),
        ("new", "baker"),
    ]


def test_a_rerun_takes_in_a_correction(ask):
    kb = write_kb(CORPUS)
    [answers] = ask(TITLES, kb=kb).answers.values()
    dist_kbp.Corrections(kb).reject(answers[0].path[0].id)
    assert changed(ask(TITLES, kb=kb)) == [("gone", TAM), ("gone", "pilot")]


def test_edits_outlast_new_documents_retired_ids_filters_and_another_slot(ask, edit, kb, grown):
    [old], [new] = (dist_kbp.KnowledgeBase(own).find(AL) for own in (kb, grown))
    assert old.id != new.id
    ask(TITLES)
    edit(delete=AL, change=(f",{TAM},", f",{KIT},"))
    assert fillers(done := ask(TITLES)) == ["=mason", KIT] and (done.deleted, done.added) == (2, 1)
    [[added, _]] = done.answers.values()
    assert (added.path[0].verdict, added.path[0].evidence) == ("added", [])
    assert fillers(ask(TITLES, min_confidence=1)) == [KIT]
    assert fillers(ask(f"{KIT},per:title")) == ["=mason"]
    assert fillers(ask(TITLES, kb=grown)) == ["=mason", "Ivo Lenk", KIT, "baker"]
    other = ask(f"{ONA},per:spouse,per:city_of_birth", kb=grown)
    assert changed(other) == [("gone", "=mason"), ("gone", "baker"), ("new", "Reno")]


def test_an_edit_is_undone_by_the_opposite_edit(ask, edit):
    before = ask(TITLES).answers
    edit(delete=TAM, add=f"{ONA},per:spouse,Nobody Known\n")
    done = ask(TITLES)
    assert fillers(done) == [AL, "Nobody Known", "chef"] and [note.name for note in done.notes] == ["Nobody Known"]
    edit(delete="Nobody Known", add=f"ona brel,per:spouse,{TAM}\n")
    assert (done := ask(TITLES)).answers == before and (done.deleted, done.added) == (0, 0)


def test_a_withdrawn_addition_does_not_hide_what_a_later_document_states(ask, edit, grown):
    ask(TITLES)
    edit(add=f"{ONA},per:spouse,Ivo Lenk\n")
    ask(TITLES)
    edit(delete="Ivo Lenk")
    assert "Ivo Lenk" not in fillers(ask(TITLES))
    assert "Ivo Lenk" in fillers(ask(TITLES, kb=grown))


def test_an_added_value_is_the_stated_one_in_any_case(ask, edit):
    before = fillers(ask(query := f"{AL},per:title,"))
    edit(add=f"{AL},per:title,Chef\n")
    assert fillers(ask(query)) == before == ["chef"]


def test_one_of_two_added_namesakes_can_be_deleted(ask, edit, tmp_path):
    ask(query := f"{KIT},per:siblings,per:title")
    edit(add=f"{KIT},per:siblings,{TAM}\n")
    assert fillers(ask(query)) == [TAM, TAM, "judge", "pilot"]
    lines = (file := tmp_path / "run" / "hop0.csv").read_bytes().splitlines(True)
    file.write_bytes(b"".join(lines[:-1]))
    assert len(fillers(ask(query))) == 2 and ask(query).changes == []


def test_a_sheet_left_open_through_a_run_deletes_nothing_that_it_never_showed(ask, edit, grown, tmp_path):
    ask(TITLES)
    opened = (file := tmp_path / "run" / "hop0.csv").read_bytes()
    ask(TITLES, kb=grown)
    file.write_bytes(opened)
    edit(delete=TAM)
    assert fillers(ask(TITLES, kb=grown)) == ["Al B. Dunn", "Ivo Lenk", "baker", "chef"]
    file.unlink()
    assert ask(TITLES, kb=grown).changes == []


def test_saving_from_a_spreadsheet_is_no_edit_and_the_users_columns_are_kept(ask, tmp_path):
    ask(*(queries := (f"{TAM},per:date_of_birth", f"{KIT},per:title")))
    text = (file := tmp_path / "run" / "hop0.csv").read_text(encoding="utf-8-sig")
    header, *rows = csv.reader(io.StringIO(text.replace("1970-05-02", "5/2/70").replace("1911-01-09", "09.01.1911")))
    with file.open("w", newline="") as saved:
        csv.writer(saved, delimiter=";").writerows([[*header, "mine"], *([*row, "checked"] for row in rows[::-1])])
    done = ask(*queries)
    assert (done.changes, done.deleted, done.added) == ([], 0, 0)
    assert ["checked" in copy.read_text() for copy in (tmp_path / "run" / "edited").iterdir()] == [True]


@pytest.mark.parametrize(("cell", "edits"), [("25690", 0), ("2-May-70", 0), ("1870-05-02", 1), ("1970-02-05", 1)])
def test_only_another_day_is_an_edit_of_a_date(ask, edit, cell, edits):
    ask(query := f"{TAM},per:date_of_birth")
    edit(change=("1970-05-02", cell))
    assert ask(query).added == edits


def test_a_row_that_no_query_asks_for_stops_the_run_and_stays(ask, edit, tmp_path):
    ask(TITLES)
    edit(add=f"Ona Brell,per:spouse,{KIT}\n")
    with pytest.raises(dist_kbp.InputError, match="hop0.csv: No query asks for .* 'Ona Brell'"):
        ask(TITLES)
    assert "Ona Brell" in (tmp_path / "run" / "hop0.csv").read_text()


@pytest.mark.parametrize("stop_at", [".dist-kbp-run/edits.json", "hop0.csv", "answers.jsonl"])
def test_a_stopped_run_neither_loses_nor_invents_an_edit(ask, edit, grown, monkeypatch, stop_at):
    def writing(self, name, write=Run.writing):
        if name == stop_at:
            raise KeyboardInterrupt
        return write(self, name)

    ask(TITLES)
    edit(delete=AL)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "writing", writing)
        ask(TITLES, kb=grown)
    assert changed(ask(TITLES, kb=grown)) == [("gone", AL), ("gone", "chef"), ("new", "Ivo Lenk"), ("new", "baker")]


def test_a_folder_that_is_not_ours_is_left_alone(ask, kb, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "answers.jsonl").write_text("mine")
    with pytest.raises(dist_kbp.StoreError, match="did not write"):
        ask(TITLES)
    with pytest.raises(dist_kbp.StoreError, match="did not write"):
        dist_kbp.expand(kb, tmp_path / "queries.csv", kb)
    assert [file.read_text() for file in (tmp_path / "run").iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "q.csv",
            "name,slot0\nOna,per:spuose",
            "query 1 (Ona): There is no slot 'per:spuose'. Did you mean per:spouse",
        ),
        ("q.csv", "name,slot0\nReno,gpe:birth_in_city", "Did you mean gpe:births_in_city"),
        ("q.csv", "name,slot0,slot1\nOna,per:title,per:age", "cannot follow"),
        ("q.csv", "name\nOna", "no slot0"),
        ("q.csv", "name,slot,slot2\nOna,per:spouse,per:title", "per:title is in a column that is not read"),
        ("q.csv", "name,slot,slot\nOna,per:spouse,per:title", "per:title is in a column that is not read"),
        ("q.csv", "name,slot0\n", "no queries"),
        ("q.csv", "id,name,slot0\n1,Ona,per:age\n1,Tam,per:age", "has the id '1' too"),
        ("q.jsonl", '{"name": "Ona", "slot0": "per:age"}\n[1]', "line 2"),
        ("q.jsonl", '{"name": "Ona", "slot0": "per:age", "doc_id": "d", "start": 5}', "offsets"),
        ("q.xml", "<queries/>", "<query_set> or <kbpslotfill>"),
        ("q.xml", '<!DOCTYPE q [<!ENTITY x SYSTEM "q.xml">]><query_set>&x;</query_set>', "undefined entity"),
    ],
)
def test_a_faulty_file_of_queries_is_explained_before_anything_is_written(kb, tmp_path, capsys, name, content, message):
    (tmp_path / name).write_text(content)
    assert main(["expand", kb, str(tmp_path / name), "--out", str(tmp_path / "run")]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "run").exists()


def parsed(ending, content):
    fsspec.filesystem("memory").pipe(url := f"memory://{uuid.uuid4()}.{ending}", content)
    return read_queries(url, Hops(SLOTS))[0]


NAMES = st.text(st.characters(exclude_categories=["C"]), min_size=1).map(str.strip).filter(bool)


@settings(max_examples=40)
@given(NAMES, NAMES, st.integers(0, 999), st.integers(1, 99))
def test_every_format_reads_any_query_alike(name, doc_id, start, length):
    record = {"id": "Q", "name": name, "slot0": "per:spouse", "doc_id": doc_id, "start": start, "end": start + length}
    csv.writer(table := io.StringIO()).writerows([record, record.values()])
    xml = f"""<query_set><query id="Q"><name>{escape(name)}</name><docid>{escape(doc_id)}</docid><beg>{start}</beg>
        <end>{start + length - 1}</end><enttype>PER</enttype><slot0>per:spouse</slot0></query></query_set>"""
    for ending, text in (("csv", table.getvalue()), ("jsonl", json.dumps(record)), ("xml", xml)):
        [query] = parsed(ending, text.encode())
        assert (query.id, query.name, query.doc_id, query.span) == ("Q", name, doc_id, (start, start + length))


SAMPLES = {
    "csv": b"name,slot0,docid,beg,end\nOna,per:age,d,1,2\n",
    "jsonl": b'{"name": "Ona", "slot0": "per:spouse", "slot1": "per:age"}\n',
    "xml": b'<?xml version="1.0" encoding="utf-8"?><kbpslotfill><query id="1"><name>Ona</name><enttype>PER</enttype>'
    b"<ignore>per:age</ignore></query></kbpslotfill>",
}


@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 170), st.integers(0, 5), st.binary(max_size=4))
def test_a_damaged_file_of_queries_is_read_or_explained(ending, at, cut, junk):
    at %= len(sample := SAMPLES[ending])
    try:
        assert all(query.id for query in parsed(ending, sample[:at] + junk + sample[at + cut :]))
    except dist_kbp.KbpError as error:
        assert str(error).startswith("memory://")
