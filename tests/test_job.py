"""The job in one process: what it keeps, redoes and refuses."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import dist_kbp
from dist_kbp import InputError, StoreError
from dist_kbp.cli import main
from dist_kbp.errors import ModelError
from dist_kbp.extract.extractor import Extractor
from dist_kbp.ids import digest
from dist_kbp.kb import locking
from dist_kbp.kb.store import Store
from dist_kbp.models.config import CONFIG_FILE, DEFAULT_MODEL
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
@pytest.mark.parametrize("content", ['{"mine": true}', '{"format": 3}', "[]", "Mine."])
@pytest.mark.parametrize("replace", [False, True])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name, content, replace):
    (tmp_path / name).write_text(content)
    with pytest.raises(StoreError, match="holds other files, and is no knowledge base. Give --out"):
        dist_kbp.build(DEMO, tmp_path, replace=replace)
    with pytest.raises(StoreError, match="no knowledge base"):
        dist_kbp.Corrections(tmp_path).forget("a")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_copy_without_the_hidden_marker_is_ours_and_only_our_own_manifest_is_to_be_removed(tmp_path):
    dist_kbp.build(DEMO, tmp_path)
    (tmp_path / ".dist-kbp").unlink()
    assert dist_kbp.build(DEMO, tmp_path).reused_shards == 1
    (tmp_path / "manifest.json").write_text("{")
    with pytest.raises(StoreError, match="remove its manifest.json"):
        dist_kbp.build(DEMO, tmp_path)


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


CHEF, JUDGE = "Al Fox is a chef.", "Di Moss is a judge."


def texts(kb):
    return {row["id"]: row["text"] for row in contents(kb)["documents"]}


@pytest.fixture
def own_model(tmp_path):
    shutil.copytree(DEFAULT_MODEL, folder := tmp_path / "model")
    (folder / CONFIG_FILE).write_text((folder / CONFIG_FILE).read_text() + "\n")
    return folder


@pytest.fixture
def weeks(tmp_path):
    """The first sorts last."""
    stories = {"week9.jsonl": CHEF, "week10.jsonl": JUDGE}
    return [write_jsonl(tmp_path / name, [{"id": 1, "text": text, "url": name}]) for name, text in stories.items()]


@pytest.fixture
def folders(tmp_path):
    """Each has a file called news/a.txt. The first sorts last."""
    for name, text in (("w9", CHEF), ("w10", JUDGE)):
        (tmp_path / name / "news").mkdir(parents=True)
        (tmp_path / name / "news" / "a.txt").write_text(text)
    return [tmp_path / "w9" / "news", tmp_path / "w10" / "news"]


def test_changed_settings_are_told_before_any_work_and_stopping_then_changes_nothing(
    tmp_path, weeks, own_model, caplog, monkeypatch
):
    dist_kbp.build(weeks[0], kb := tmp_path / "kb", model=own_model, threshold=0.9)
    before = contents(kb)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Extractor, "__call__", interrupt)
        dist_kbp.build(weeks[0], kb)
    assert caplog.messages[-1].splitlines() == [
        "The settings differ from the last run's:",
        f"  --model: was {own_model}, now the shipped one",
        "  --threshold: was 0.9, now the model's",
        "Every document will be read again. Stopping now (Ctrl-C) leaves the knowledge base as it is.",
    ]
    assert contents(kb) == before
    moved = own_model.rename(tmp_path / "moved")
    assert dist_kbp.build(weeks[0], kb, model=moved, threshold=0.9).reused_shards == len(caplog.messages) == 1
    dist_kbp.build(weeks[0], kb, model=moved, threshold=0.8)
    assert caplog.messages[-1].splitlines()[1:] == ["  --threshold: was 0.9, now 0.8"]
    shutil.copy(DEFAULT_MODEL / CONFIG_FILE, moved)
    dist_kbp.build(weeks[0], kb, model=moved, threshold=0.8)
    assert caplog.messages[-1].splitlines()[1] == "  The model's files have changed"


def test_an_input_that_is_named_again_keeps_the_options_that_are_not_given(tmp_path, caplog):
    (table := tmp_path / "d.csv").write_text("key,story,date\nk,It rained.,01/02/2024\n")

    def documents(**options):
        dist_kbp.build(table, tmp_path / "kb", **options)
        return [(row["id"], row["date"]) for row in contents(tmp_path / "kb")["documents"]]

    assert documents(text_column="story", id_column="key", date_order="dmy") == documents() == [("k", "2024-02-01")]
    assert documents(date_order="mdy") == [("k", "2024-01-02")]
    assert caplog.messages[-1].splitlines()[1:] == [f"  --date-order of {table}: was dmy, now mdy"]
    assert documents(id_column="")[0][0] != "k"
    with pytest.raises(InputError, match="no column 'kee'"):
        documents(id_column="kee")
    with pytest.raises(InputError, match="--date-order"):
        documents(text_column="story", replace=True)


def test_a_model_that_is_gone_is_asked_for(tmp_path, weeks, own_model):
    dist_kbp.build(DEMO, kb := tmp_path / "kb", model=own_model)
    moved = own_model.rename(tmp_path / "moved")
    (queries := tmp_path / "q.csv").write_text("name,slot0\nAl Fox,per:title\n")
    gone, corrections = f"was built with is gone from {own_model}. Pass its folder as --model", dist_kbp.Corrections(kb)
    with pytest.raises(InputError, match=gone):
        corrections.undo(corrections.forget("news-3").number)
    with pytest.raises(ModelError, match=gone):
        dist_kbp.expand(kb, queries, tmp_path / "run", corpus=weeks[0])
    with pytest.raises(ModelError, match="is not a model"):
        dist_kbp.expand(kb, queries, tmp_path / "run", corpus=weeks[0], model=tmp_path / "slip")
    assert dist_kbp.expand(kb, queries, tmp_path / "run", corpus=weeks[0], model=moved).extracted == 1


def test_a_later_input_never_takes_an_earlier_ones_id(tmp_path, weeks, capsys):
    kb, (early, late) = tmp_path / "kb", weeks
    dist_kbp.build(early, kb)
    assert main(["extract", str(late), "--out", str(kb)]) == 0
    assert "Left out: 1 document whose id another file uses" in capsys.readouterr().out
    dist_kbp.build(weeks, tmp_path / "fresh")
    assert texts(kb) == {"1": CHEF} and contents(kb) == contents(tmp_path / "fresh")

    assert dist_kbp.build([late, early], kb).id_clashes == 1
    dist_kbp.Corrections(kb).confirm(contents(kb)["facts"][0]["id"])
    assert texts(kb) == {"1": CHEF}

    assert dist_kbp.build([late, early], kb, replace=True).id_clashes == 1 and texts(kb) == {"1": JUDGE}
    assert dist_kbp.build(early, kb, id_column="url").id_clashes == 0 and texts(kb) == {"1": JUDGE, early.name: CHEF}
    assert dist_kbp.build(early, kb, id_column="none").id_clashes == 0
    assert texts(kb) == {"1": JUDGE, digest(CHEF, None): CHEF}


def test_ids_clash_between_the_files_of_one_input_too_but_not_between_copies(tmp_path, weeks):
    shutil.copy(weeks[1], tmp_path / "week11.jsonl")
    summary = dist_kbp.build(tmp_path / "week*.jsonl", tmp_path / "kb")
    assert (summary.rejects, summary.id_clashes) == (2, 1)


def test_a_later_input_leaves_an_earlier_file_its_name(tmp_path, folders):
    for folder in folders:
        dist_kbp.build(folder, kb := tmp_path / "kb")
    dist_kbp.build(folders, tmp_path / "fresh")
    assert texts(kb) == {"news/a.txt": CHEF, str(folders[1] / "a.txt"): JUDGE}
    assert contents(kb) == contents(tmp_path / "fresh")


def test_inputs_that_were_stored_with_no_order_keep_their_ids_and_documents(tmp_path, folders, weeks):
    dist_kbp.build([*folders, *weeks], kb := tmp_path / "kb")
    manifest = json.loads((kb / "manifest.json").read_text())
    del manifest["settings"]["order"]
    (kb / "manifest.json").write_text(json.dumps(manifest))
    later = write_jsonl(tmp_path / "a.jsonl", [{"id": 1, "text": "It rained."}])
    for inputs in ([*folders, *weeks], later):
        dist_kbp.build(inputs, kb)
        assert texts(kb) == {str(folders[0] / "a.txt"): CHEF, str(folders[1] / "a.txt"): JUDGE, "1": JUDGE}


@pytest.mark.parametrize(
    "command",
    [
        "extract /news --out kb",
        "extract /news --out file://kb",
        "expand /kb q.csv --out kb",
        "expand kb q.csv --out /run --corpus /news",
        "expand /kb q.csv --out /run --corpus /news --corpus-index kb",
    ],
)
def test_a_jobs_script_refuses_a_relative_output(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", command.replace(" /", f" {tmp_path}/").split())
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(Path(__file__).parent.parent / "jobs" / f"{sys.argv[0]}.py"))
    assert "kb is a relative path" in capsys.readouterr().err and not list(tmp_path.iterdir())
