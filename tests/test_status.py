import json
from collections import Counter

import pytest

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.extract.extractor import Extractor
from tests.corpora import DEMO, NEWS, contents, write_jsonl


def test_a_finished_run_has_counts_by_slot_and_reason_and_time_by_stage(tmp_path, capsys):
    kb = str(tmp_path / "kb")
    dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", [*NEWS, NEWS[0], {"id": "x"}, {"id": "y"}]), kb)

    assert main(["status", kb, "--json"]) == 0
    status = json.loads(capsys.readouterr().out)
    assert (status["state"], status["progress"], status["seconds_left"]) == ("finished", 1, None)
    assert status["facts_by_slot"] == Counter(fact["slot"] for fact in contents(kb)["facts"])
    assert status["rejects_by_reason"] == {"no_text": 2, "repeated_id": 1}
    assert list(status["seconds"]) == ["listing", "planning", "starting", "extracting", "reducing"]
    assert set(status["worker_seconds"]) == {"loading", "reading", "extracting", "writing"}

    assert main(["status", kb]) == 0
    text = capsys.readouterr().out
    assert all(part in text for part in ("finished", "1 of 1 shards", "per:spouse", "no_text", "reducing"))


def test_a_failed_run_gives_its_error_and_the_counts_of_the_last_good_one(tmp_path):
    dist_kbp.build(DEMO, tmp_path / "kb")
    with pytest.raises(dist_kbp.InputError):
        dist_kbp.build(write_jsonl(tmp_path / "a.jsonl", [{"id": "x"}]), tmp_path / "kb", replace=True)
    status = dist_kbp.status(tmp_path / "kb")
    assert (status.state, status.counts["documents"]) == ("failed", len(NEWS))
    assert status.error.startswith("No document could be read")


def test_a_run_is_running_until_it_is_interrupted(tmp_path, monkeypatch):
    seen = []

    def interrupt(self, documents):
        seen.append(dist_kbp.status(tmp_path))
        raise KeyboardInterrupt

    monkeypatch.setattr(Extractor, "__call__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        dist_kbp.build(DEMO, tmp_path)
    assert [(status.state, status.stage, status.counts) for status in seen] == [("running", "extracting", {})]
    assert dist_kbp.status(tmp_path).state == "stopped"


def test_a_folder_with_no_knowledge_base_is_an_error(tmp_path):
    with pytest.raises(dist_kbp.StoreError, match="There is no knowledge base"):
        dist_kbp.status(tmp_path)
