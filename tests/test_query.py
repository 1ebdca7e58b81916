import csv
import io
import json

import duckdb
import networkx
import pandas
import pyarrow.parquet as pq
import pytest

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.schema import PUBLIC_TABLES
from dist_kbp.schema.tables import public_schema, table_schema
from tests.corpora import NEWS, write_jsonl

HOSTILE = {"id": "=1+1", "text": "@home, Kit Amsel, a plumber, waved at the \x1b[2J crowd.\u2028Then it rained."}
ALIAS = {"id": "alias", "text": "Dov Aranki, also known as Big Dov, is a boxer."}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("query")
    out = root / "o'dd [kb]=1*"
    dist_kbp.build(write_jsonl(root / "news.jsonl", [*NEWS, HOSTILE, ALIAS, {"id": "empty"}]), out)
    return out


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run


def test_two_hops_cross_documents_and_give_the_sentence_behind_each(folder, run):
    _, out, _ = run("query", folder, "Ona Brel", "per:spouse", "per:title", "--json")
    [answer] = json.loads(out)
    spouse, title = answer["path"]
    assert answer["filler"] == "pilot"
    assert answer["confidence"] == pytest.approx(spouse["confidence"] * title["confidence"])
    assert (spouse["subject"], spouse["slot"], spouse["filler"]) == ("Ona Brel", "per:spouse", "Tam Ruiz")
    assert [(e["doc_id"], e["sentence"]) for e in spouse["evidence"]] == [
        ("news-1", "She lives in Reno, Nev., with her husband, Tam Ruiz.")
    ]
    assert title["evidence"][0]["doc_id"] == "news-2"


def test_the_demo_prints_that_answer(run):
    status, out, _ = run("demo")
    assert status == 0 and "\npilot (" in out and "with her husband, Tam Ruiz." in out and "a pilot for Basin" in out


def test_with_no_slot_every_fact_is_given_best_first(folder):
    answers = dist_kbp.KnowledgeBase(folder).query("Ona Brel")
    assert {answer.path[0].slot for answer in answers} >= {"per:title", "per:spouse", "per:city_of_birth"}
    assert [a.confidence for a in answers] == sorted((a.confidence for a in answers), reverse=True)


@pytest.mark.parametrize(
    ("asked", "name"),
    [("ONA  brél", "Ona Brel"), ("osei", "Amara Osei"), ("big dov", "Dov Aranki"), ("Orrow Rail, Inc.", "Orrow Rail")],
)
def test_any_of_an_entitys_names_finds_it(folder, asked, name):
    assert dist_kbp.KnowledgeBase(folder).find(asked)[0].name == name


def test_an_unknown_name_suggests_near_ones(folder, run):
    status, out, err = run("query", folder, "Ona Brell", "--json")
    assert (status, out) == (1, "[]\n") and "Did you mean 'Ona Brel'" in err and "--inverse" not in err


def test_a_name_that_is_only_a_filler_suggests_the_inverse(folder, run):
    status, _, err = run("query", folder, "pilot")
    assert status == 1 and "add --inverse" in err


@pytest.mark.parametrize("name", ["", "%", "x' OR '1'='1", "\udcff", "a" * 100_000])
def test_a_name_is_only_a_name(folder, name):
    with pytest.raises(dist_kbp.UnknownNameError):
        dist_kbp.KnowledgeBase(folder).query(name)


def test_silence_is_no_error_but_an_impossible_chain_is(folder, run):
    assert run("query", folder, "Ona Brel", "per:charges", "--json")[:2] == (0, "[]\n")
    status, _, err = run("query", folder, "Ona Brel", "per:title", "per:spouse")
    assert status == 1 and "cannot follow per:title" in err


def test_a_document_cannot_steer_the_terminal(folder, run):
    _, out, _ = run("query", folder, "Kit Amsel")
    assert "plumber" in out and "\x1b" not in out


@pytest.mark.parametrize("table", PUBLIC_TABLES)
def test_every_way_out_gives_the_same_rows(folder, run, table, tmp_path):
    kb = dist_kbp.KnowledgeBase(folder)
    rows = kb.table(table).to_pylist()
    assert rows and [json.loads(line) for line in run("export", folder, "--table", table)[1].splitlines()] == rows
    cells = list(csv.DictReader(io.StringIO(run("export", folder, "--table", table, "--format", "csv")[1], newline="")))
    assert len(cells) == len(rows) and list(cells[0]) == list(rows[0])
    assert not any(cell.startswith(("=", "@")) for row in cells for cell in row.values())
    assert run("export", folder, "--table", table, "--out", tmp_path / "out.parquet")[0] == 0
    assert duckdb.sql(f"FROM '{tmp_path}/out.parquet'").to_arrow_table().to_pylist() == rows
    assert run("export", folder, "--table", table, "--out", tmp_path / "out.csv")[0] == 0
    assert pandas.read_csv(tmp_path / "out.csv").shape == (len(rows), len(public_schema(table)))
    assert all(pq.read_schema(file) == table_schema(table) for file in kb.files(table))


def test_a_graph_tool_reads_the_facts_as_graphml(folder, run, tmp_path):
    assert run("export", folder, "--out", tmp_path / "facts.graphml")[0] == 0
    graph, kb = networkx.read_graphml(tmp_path / "facts.graphml"), dist_kbp.KnowledgeBase(folder)
    edges = {
        (graph.nodes[a]["label"], own["slot"], graph.nodes[b]["label"], own["confidence"], own["former"])
        for a, b, own in graph.edges(data=True)
    }
    columns = ["subject", "slot", "filler", "confidence", "former"]
    assert edges == {tuple(row.values()) for row in kb.table("facts").select(columns).to_pylist()}


def test_evidence_offsets_point_at_the_words_of_the_sentence(folder):
    text, rows = NEWS[0]["text"], dist_kbp.KnowledgeBase(folder).table("evidence").to_pylist()
    [row] = [row for row in rows if (row["doc_id"], row["slot"]) == ("news-1", "per:age")]
    assert (row["subject"], row["filler"]) == ("Ona Brel", "53")
    assert (text[row["subject_start"] : row["subject_end"]], text[row["filler_start"] : row["filler_end"]]) == (
        "Brel",
        "53",
    )


def test_a_folder_that_is_no_knowledge_base_or_a_newer_one_is_a_clear_error(tmp_path, run):
    assert "no knowledge base" in run("query", tmp_path, "Ona Brel")[2]
    (tmp_path / "manifest.json").write_text('{"format": 99, "shards": []}')
    assert "Upgrade dist-kbp" in run("export", tmp_path)[2]
