"""The job in one process: what it keeps, redoes and refuses."""

import json

import pytest

import dist_kbp
from dist_kbp import InputError, StoreError
from dist_kbp.extract.extractor import Extractor
from dist_kbp.kb import locking
from dist_kbp.kb.store import Store
from tests.corpora import DEMO, NEWS, contents, write_jsonl


def test_a_second_run_extracts_nothing_even_with_another_threshold(tmp_path):
    first = dist_kbp.build(DEMO, tmp_path)
    before = contents(tmp_path)
    strict = dist_kbp.build(DEMO, tmp_path, threshold=0.99)
    again = dist_kbp.build(DEMO, tmp_path)
    assert (first.reused_shards, strict.reused_shards, again.reused_shards) == (0, 1, 1)
    assert 0 < strict.facts < first.facts and contents(tmp_path) == before


def test_a_second_corpus_joins_the_first_unless_it_is_to_replace_it(tmp_path):
    one, other = write_jsonl(tmp_path / "a.jsonl", NEWS[:1]), write_jsonl(tmp_path / "b.jsonl", NEWS[1:3])
    dist_kbp.build(one, tmp_path / "kb")
    kb = dist_kbp.KnowledgeBase(tmp_path / "kb")
    assert dist_kbp.build(other, tmp_path / "kb").documents == 3
    assert [answer.filler for answer in kb.query("Ona Brel", "per:spouse", "per:title")] == ["pilot"]
    one.unlink()
    with pytest.raises(InputError, match="--replace"):
        dist_kbp.build(other, tmp_path / "kb")
    assert dist_kbp.build(other, tmp_path / "kb", replace=True).documents == 2


def test_a_changed_input_gives_what_a_fresh_run_would(tmp_path):
    dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", NEWS[:4]), tmp_path / "kb")
    for out in ("kb", "fresh"):
        dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", NEWS[2:]), tmp_path / out)
    assert contents(tmp_path / "kb") == contents(tmp_path / "fresh")
    assert len(list((tmp_path / "kb" / "shards").iterdir())) == 1


def test_a_repeated_id_is_rejected_and_makes_no_facts(tmp_path):
    records = [{"id": "a", "text": "Tam Ruiz is a pilot."}, {"id": "a", "text": "Kit Amsel is a plumber."}]
    dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", records), tmp_path / "kb")
    tables = contents(tmp_path / "kb")
    assert [row["text"] for row in tables["documents"]] == ["Tam Ruiz is a pilot."]
    assert [row["name"] for row in tables["entities"]] == ["Tam Ruiz"]
    assert [(row["line"], row["reason"]) for row in tables["rejects"]] == [(2, "repeated_id")]


def test_a_document_that_breaks_extraction_is_rejected_alone_and_tried_again(tmp_path, monkeypatch):
    extract = Extractor.__call__
    monkeypatch.setattr(
        Extractor, "__call__", lambda self, ds: 1 / 0 if any(d.id == "news-3" for d in ds) else extract(self, ds)
    )
    assert dist_kbp.build(DEMO, tmp_path).documents == len(NEWS) - 1
    assert [(row["doc_id"], row["reason"]) for row in contents(tmp_path)["rejects"]] == [("news-3", "failed")]
    monkeypatch.undo()
    assert dist_kbp.build(DEMO, tmp_path).documents == len(NEWS)


def test_input_with_no_readable_document_says_why_and_leaves_the_old_state(tmp_path):
    dist_kbp.build(DEMO, tmp_path / "kb")
    with pytest.raises(InputError, match="line 1: There is no column text.*from: story"):
        dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", [{"story": "x"}]), tmp_path / "kb", replace=True)
    assert len(contents(tmp_path / "kb")["documents"]) == len(NEWS)


def test_text_with_no_facts_gives_an_empty_knowledge_base(tmp_path):
    summary = dist_kbp.build(
        write_jsonl(tmp_path / "a.jsonl", [{"text": "It rained."}, {"text": "\u200b"}]), tmp_path / "kb"
    )
    assert (summary.documents, summary.rejects, summary.facts) == (2, 0, 0)


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
@pytest.mark.parametrize("replace", [False, True])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name, replace):
    (tmp_path / name).write_text(json.dumps({"mine": True}))
    with pytest.raises(StoreError):
        dist_kbp.build(DEMO, tmp_path, replace=replace)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_knowledge_base_inside_its_input_folder_is_not_read_as_input(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", NEWS[:1])
    assert [dist_kbp.build(tmp_path, tmp_path / "kb").rejects for _ in range(2)] == [0, 0]


def test_two_runs_cannot_write_one_folder(tmp_path):
    with Store(tmp_path).claimed(), pytest.raises(StoreError, match="Another run"):
        dist_kbp.build(DEMO, tmp_path)


def test_a_run_whose_lease_was_taken_over_changes_nothing_more(monkeypatch):
    dist_kbp.build(DEMO, out := "memory://leased/kb")
    paused = Store(out)
    monkeypatch.setattr(locking, "RENEWAL_SECONDS", 3600)
    monkeypatch.setattr(locking, "LEASE_SECONDS", 0)
    with paused.claimed():
        stale = paused.manifest()
        dist_kbp.build(DEMO, out, threshold=0.99)
        newer = contents(out)
        with pytest.raises(StoreError, match="took over"):
            paused.publish(stale)
    assert contents(out) == newer


def test_a_knowledge_base_works_at_an_fsspec_url(tmp_path):
    for out in ("memory://remote/kb", "memory://remote/kb", tmp_path):
        dist_kbp.build(DEMO, out)
    assert contents("memory://remote/kb") == contents(tmp_path)


@pytest.mark.parametrize("options", [{"workers": 0}, {"gpus_per_worker": 2}, {"threshold": 7}, {"date_order": "ymd"}])
def test_a_bad_option_is_refused_before_anything_is_written(tmp_path, options):
    with pytest.raises(InputError):
        dist_kbp.build(DEMO, tmp_path / "kb", **options)
    assert not (tmp_path / "kb").exists()


def test_the_date_order_of_an_earlier_input_is_remembered(tmp_path):
    dated = write_jsonl(tmp_path / "a.jsonl", [{"text": "It rained.", "date": "01/02/2024"}])
    dist_kbp.build(dated, tmp_path / "kb", date_order="dmy")
    assert dist_kbp.build(DEMO, tmp_path / "kb").rejects == 0
