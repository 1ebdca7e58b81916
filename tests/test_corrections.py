import io
import json

import pyarrow.parquet as pq
import pytest

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.evaluation.examples import read_examples
from dist_kbp.extract.extractor import Extractor
from tests.corpora import NEWS, contents, write_jsonl
from tests.statements import SLOTS, Doc, Says, docs, rows, triples, write_kb

ONA, TAM = "Ona Brel", "Tam Ruiz"
CORPUS = docs(
    [(ONA, "per:spouse", TAM, 0.7), (ONA, "per:city_of_birth", "Riga", 0.6), (ONA, "per:date_of_birth", "1970-05-02")],
    [(ONA, "per:city_of_birth", "Turin"), (ONA, "per:date_of_birth", "1970-XX-XX"), (ONA, "per:title", "judge")],
    (TAM, "per:title", "pilot"),
    ("Ona Kalnins", "per:title", "sculptor"),
)


@pytest.fixture
def kb(tmp_path):
    return dist_kbp.KnowledgeBase(write_kb(CORPUS, location=tmp_path))


@pytest.fixture
def correct(kb, tmp_path):
    return dist_kbp.Corrections(tmp_path, author="editor")


def fact(kb, *asked):
    [found] = kb.facts(*asked)
    return found


def test_a_rejected_fact_goes_with_its_inverse_and_stays_gone_when_new_documents_state_it(kb, correct, tmp_path):
    correct.reject(fact(kb, ONA, "per:spouse").id)
    correct.reject(fact(kb, ONA, "per:date_of_birth").id)
    write_kb(CORPUS, [Doc("a", [Says("Tam X. Ruiz", "per:spouse", ONA)])], location=tmp_path)
    assert {slot for _, slot, _ in triples(kb)} == {"per:title", "per:city_of_birth"}
    assert {(row["verdict"], row["fact_id"]) for row in rows(kb, "evidence") if "spouse" in row["slot"]} == {
        ("rejected", None)
    }


def test_a_confirmed_fact_is_certain_beats_its_rival_and_outlives_a_model_that_misses_it(kb, correct, tmp_path):
    for asked in [("per:city_of_birth", "riga"), ("per:spouse", TAM)]:
        correct.confirm(fact(kb, ONA, *asked).id)
    doubting = Doc("doc-0", [Says(s.subject, s.slot, s.filler, 0.2) for s in CORPUS[0].statements])
    for corpus in (CORPUS, [doubting, *CORPUS[1:]]):
        write_kb(corpus, location=tmp_path)
        riga, turin = kb.facts(ONA, "per:city_of_birth")
        assert (riga.filler, riga.confidence, riga.verdict, riga.disputed, turin.preferred) == (
            "Riga",
            1,
            "confirmed",
            False,
            False,
        )
        assert riga.evidence[0].sentence.startswith("Ona Brel and Riga")
        assert (fact(kb, TAM, "per:spouse").filler, fact(kb, TAM, "per:spouse").confidence) == (ONA, 1)


def test_a_merge_keeps_both_ids_working_and_takes_in_later_mentions(kb, correct, tmp_path):
    kept, retired = kb.find(ONA)[0].id, kb.find("Ona Kalnins")[0].id
    correct.merge(ONA, "Ona Kalnins")
    write_kb(CORPUS, [Doc("a", [Says("Ona Kalnins", "per:title", "chef")])], location=tmp_path)
    assert [entity.id for entity in kb.find(retired)] == [kept]
    assert {answer.filler for answer in kb.query(TAM, "per:spouse", "per:title")} == {"judge", "sculptor", "chef"}
    assert any("a merge by editor" in mention.reason for mention in kb.mentions(ONA))


def test_a_split_moves_a_documents_facts_to_a_new_entity_and_can_be_undone(kb, correct, tmp_path):
    before = contents(tmp_path)
    split = correct.split(ONA, documents=["doc-1"])
    new = fact(kb, ONA, "per:title").subject_id
    assert len(kb.find(ONA)) == 2 and kb.query(TAM, "per:spouse", "per:title") == []
    assert not any(own.disputed for own in kb.facts(ONA, "per:city_of_birth"))
    with pytest.raises(dist_kbp.InputError, match=f"2 entities.*{new}"):
        correct.merge(ONA, TAM)
    correct.undo(split.number)
    assert contents(tmp_path) == before and kb.find(new) == kb.find(ONA)


def test_a_rejection_follows_each_of_its_documents_when_namesakes_part_them(tmp_path):
    charged, banker = (TAM, "per:charges", "bribery"), (TAM, "per:employee_of", "Tellwick Bank")
    first = docs([(*charged, 0.7), banker], charged)
    kb = dist_kbp.KnowledgeBase(write_kb(first, location=tmp_path))
    dist_kbp.Corrections(tmp_path).reject(fact(kb, TAM, "per:charges").id)
    born = [(TAM, "per:date_of_birth", f"{year}-XX-XX") for year in (1940, 1985)]
    write_kb(docs(*first, born[0], [born[1], banker]), location=tmp_path)
    assert len(kb.find(TAM)) == 3 and kb.query(TAM, "per:charges") == []


def test_a_rejection_covers_more_exact_values_and_a_confirmed_year_disputes_none_of_its_days(tmp_path):
    vague = docs((ONA, "per:cities_of_residence", "Madrid"), (ONA, "per:date_of_birth", "1955-XX-XX"))
    kb, correct = dist_kbp.KnowledgeBase(write_kb(vague, location=tmp_path)), dist_kbp.Corrections(tmp_path)
    correct.reject(fact(kb, ONA, "per:cities_of_residence").id)
    correct.confirm(fact(kb, ONA, "per:date_of_birth", "1955").id)
    exact = (ONA, "per:cities_of_residence", "Madrid|ES"), (ONA, "per:date_of_birth", "1955-04-04")
    write_kb(docs(*vague, *exact), location=tmp_path)
    assert [(f["filler"], f["verdict"], f["disputed"]) for f in rows(kb, "facts")] == [
        ("1955-XX-XX", "confirmed", False),
        ("1955-04-04", None, False),
    ]


def test_a_rejected_alias_no_longer_joins_its_bearer(tmp_path):
    corpus = docs((TAM, "per:alternate_names", "Rex Stone"), ("Rex Stone", "per:title", "boxer"))
    kb = dist_kbp.KnowledgeBase(write_kb(corpus, location=tmp_path))
    dist_kbp.Corrections(tmp_path).reject(fact(kb, TAM, "per:alternate_names").id)
    assert triples(kb) == {("Rex Stone", "per:title", "boxer")}


def test_a_split_outlives_a_document_keeps_its_ids_and_takes_later_mentions_by_context(tmp_path):
    bank, parish = ((TAM, "per:employee_of", employer) for employer in ("Tellwick Bank", "Elko Parish"))
    corpus = docs(bank, bank, parish)
    kb = dist_kbp.KnowledgeBase(write_kb(corpus, location=tmp_path))
    dist_kbp.Corrections(tmp_path).split(TAM, documents=["doc-2"])
    ids = {own.filler: own.subject_id for own in kb.facts(TAM, "per:employee_of")}
    write_kb(docs(*corpus, parish)[1:], location=tmp_path)
    found = {own.filler: (own.subject_id, own.documents) for own in kb.facts(TAM, "per:employee_of")}
    assert found == {"Tellwick Bank": (ids["Tellwick Bank"], 1), "Elko Parish": (ids["Elko Parish"], 2)}


def test_the_log_only_grows_and_an_undo_can_be_undone(kb, correct, tmp_path):
    correct.reject(fact(kb, TAM, "per:title").id, note="wrong man")
    first = (tmp_path / "corrections.jsonl").read_text()
    correct.undo(1)
    assert kb.query(TAM, "per:title")
    with pytest.raises(dist_kbp.InputError, match="already undone"):
        correct.undo(1)
    correct.undo(2)
    assert not kb.query(TAM, "per:title")
    assert (tmp_path / "corrections.jsonl").read_text().startswith(first) and len(correct.log()) == 3
    entry = json.loads(first)
    assert (entry["author"], entry["summary"], entry["note"]) == (
        "editor",
        "Tam Ruiz > per:title > pilot, from doc-2",
        "wrong man",
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["reject", ONA, "per:title", "pilot"],
        ["confirm", "0123456789abcdef"],
        ["reject", ONA, "per:title"],
        ["merge", ONA, ONA],
        ["split", ONA],
        ["split", ONA, "--document", "doc-0", "doc-1"],
        ["split", ONA, "--name", TAM],
        ["forget", "doc-9"],
        ["undo", "1"],
    ],
)
def test_a_correction_that_fits_nothing_is_refused_and_not_logged(correct, tmp_path, arguments):
    assert main(["correct", str(tmp_path), *arguments]) == 1 and correct.log() == []


def test_the_commands_correct_list_and_explain(kb, tmp_path, capsys):
    folder = str(tmp_path)
    assert main(["correct", folder, "confirm", ONA, "per:title", "judge", "--author", "editor"]) == 0
    for arguments in (
        ["correct", folder, "log"],
        ["explain", folder, ONA],
        ["explain", folder, ONA, "per:date_of_birth"],
    ):
        assert main(arguments) == 0
    assert main(["explain", folder, fact(kb, ONA, "per:title").id]) == 0
    out = capsys.readouterr().out
    assert out.count("1. confirm Ona Brel > per:title > judge, from doc-1, by editor at 20") == 2
    assert "Ona Brel [doc-1]: the same name" in out and "raised by 1 independent source" in out
    assert "a correction confirmed it" in out


def test_verdicts_export_as_passages_that_training_reads(kb, correct, tmp_path_factory):
    correct.confirm(fact(kb, ONA, "per:spouse").id)
    correct.reject(fact(kb, ONA, "per:title").id)
    assert correct.export_training(file := io.StringIO()) == 2
    (path := tmp_path_factory.mktemp("out") / "passages.jsonl").write_text(file.getvalue())
    right, wrong = read_examples(str(path), SLOTS)
    assert {right.text[m.start : m.end] for m in right.mentions} == {ONA, TAM}
    assert {relation.output for relation in right.relations} == {"per:spouse"}
    assert wrong.relations == [] and wrong.judged[0].outputs == {"per:title"}


def test_a_forgotten_document_leaves_no_trace_in_any_run_until_that_is_undone(tmp_path, monkeypatch):
    def traces():
        return [file for file in out.rglob("*.parquet") if "football" in str(pq.read_table(file).to_pylist())]

    out, corpus = tmp_path / "kb", write_jsonl(tmp_path / "news.jsonl", NEWS[:3])
    dist_kbp.build(corpus, out)
    kb, correct = dist_kbp.KnowledgeBase(out), dist_kbp.Corrections(out)
    assert traces()
    with monkeypatch.context() as patched:
        patched.delattr(Extractor, "__call__")
        correct.confirm(fact(kb, TAM, "per:title", "pilot").id)
        forgetting = correct.forget("news-2")
    assert not traces() and "football" not in (out / "corrections.jsonl").read_text()
    assert kb.query(ONA, "per:spouse", "per:title") == []
    assert dist_kbp.build(write_jsonl(corpus, NEWS[:4]), out).documents == 3 and not traces()
    correct.undo(forgetting.number)
    assert [(answer.filler, answer.path[1].verdict) for answer in kb.query(ONA, "per:spouse", "per:title")] == [
        ("pilot", "confirmed")
    ]
