"""The job on real Ray."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import ray
from ray.util.placement_group import placement_group, remove_placement_group

import dist_kbp
from dist_kbp.kb import reducer
from dist_kbp.models.config import DEFAULT_MODEL, WEIGHTS_FILE
from dist_kbp.pipeline import partitions, pool
from dist_kbp.pipeline.cluster import connected, environment, restore_home
from dist_kbp.pipeline.partitions import steps_on_ray
from tests.corpora import NEWS, contents, findings, stories, unbroken, write_jsonl
from tests.faults import POISON, poisoned, wait_for
from tests.statements import docs, write_kb


@pytest.fixture(scope="module", autouse=True)
def poisoned_ray(tmp_path_factory):
    """One private Ray for these tests; `build` uses the one that is running."""
    with environment(poisoned(tmp_path_factory.mktemp("site"))), connected():
        yield


@pytest.fixture
def corpus(tmp_path):
    return write_jsonl(tmp_path / "news.jsonl", stories(40, padding=15_000))


def test_any_number_of_workers_gives_what_one_process_does(tmp_path, corpus):
    alone = dist_kbp.build(write_jsonl(tmp_path / "small.jsonl", stories(40)), tmp_path / "alone")
    expected = contents(tmp_path / "alone")
    for workers in (1, None):
        summary = dist_kbp.build(corpus, tmp_path / str(workers), workers=workers)
        assert alone.shards == 1 < summary.shards
        found = contents(tmp_path / str(workers))
        assert all(found[table] == expected[table] != [] for table in ("entities", "facts", "evidence"))


def test_lines_put_into_a_large_file_leave_the_shards_after_them_to_be_renumbered(tmp_path):
    records = [*stories(40, padding=15_000), {"id": "no text"}, {"id": "story-39", "text": "A repeated id."}]
    dist_kbp.build(write_jsonl(tmp_path / "news.jsonl", records), tmp_path / "kb")
    corpus = write_jsonl(tmp_path / "news.jsonl", [*NEWS[:2], *records[1:]])
    summary = dist_kbp.build(corpus, tmp_path / "kb")
    assert summary.reused_shards == summary.shards - 1 > 2
    moved = contents(tmp_path / "kb")
    dist_kbp.build(
        write_jsonl(corpus, [*NEWS[:2], *({k: v.strip() for k, v in r.items()} for r in records[1:])]),
        tmp_path / "fresh",
    )
    assert moved == contents(tmp_path / "fresh") and len(moved["rejects"]) == 2


def test_a_workers_error_reaches_the_user_as_it_is(tmp_path, corpus):
    model = shutil.copytree(DEFAULT_MODEL, tmp_path / "model", ignore=shutil.ignore_patterns(WEIGHTS_FILE))
    with pytest.raises(dist_kbp.ModelError, match="^The model in .* is incomplete"):
        dist_kbp.build(corpus, tmp_path / "kb", model=model)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [({"workers": os.cpu_count() + 1}, "Lower --workers"), ({"gpus_per_worker": 0.5}, "Leave out --gpus-per-worker")],
)
def test_impossible_resources_are_an_error_and_no_hang(tmp_path, corpus, options, remedy):
    if "gpus_per_worker" in options and ray.cluster_resources().get("GPU"):
        pytest.skip("this machine has a GPU")
    with pytest.raises(dist_kbp.InputError, match=remedy):
        dist_kbp.build(corpus, tmp_path / "kb", **options)


def test_cores_that_other_work_holds_are_an_error_and_no_hang(tmp_path, corpus, monkeypatch):
    monkeypatch.setattr(pool, "BUSY_SECONDS", 1)
    other_work = placement_group([{"CPU": ray.cluster_resources()["CPU"]}])
    try:
        assert other_work.wait(120)
        with pytest.raises(dist_kbp.InputError, match="Other work holds all"):
            dist_kbp.build(corpus, tmp_path / "kb")
    finally:
        remove_placement_group(other_work)


def test_the_driver_and_the_workers_see_the_users_own_home():
    @ray.remote
    def homes():
        private = Path.home()
        restore_home()
        return private, Path.home()

    private, restored = ray.get(homes.remote())
    assert private != restored == Path.home()


def test_an_actor_killed_in_the_middle_changes_no_fact(tmp_path):
    corpus = write_jsonl(tmp_path / "news.jsonl", stories(240, padding=5_000))
    with ThreadPoolExecutor() as threads:
        running = threads.submit(dist_kbp.build, corpus, tmp_path / "kb")
        wait_for(lambda: running.done() or list(tmp_path.glob("kb/shards/*/done.json")))
        actors = [
            p
            for p in psutil.Process().children(True)
            if "MapWorker" in " ".join(p.as_dict(["cmdline"])["cmdline"] or [])
        ]
        assert len(list(tmp_path.glob("kb/shards/*/done.json"))) < 8
        actors[0].kill()
        running.result()
    assert findings(tmp_path / "kb") == unbroken(240)


def test_a_document_that_kills_its_worker_is_rejected_once_and_its_neighbours_are_kept(tmp_path):
    records = list(stories(40, padding=15_000))
    corpus = write_jsonl(tmp_path / "news.jsonl", [*records[:20], POISON, *records[20:]])
    dist_kbp.build(corpus, tmp_path / "kb")
    rejects = contents(tmp_path / "kb")["rejects"]
    assert [(row["doc_id"], row["line"], row["reason"]) for row in rejects] == [("poison", 21, "crashed")]
    assert findings(tmp_path / "kb") == unbroken(40)
    again = dist_kbp.build(corpus, tmp_path / "kb")
    assert again.reused_shards == again.shards


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_run_and_keeps_the_old_state_and_the_finished_shards(tmp_path, corpus, small_disk):
    kb, ballast = small_disk / "kb", small_disk / "ballast"
    dist_kbp.build(write_jsonl(tmp_path / "old.jsonl", stories(3)), kb)
    ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - 100_000))
    with pytest.raises(dist_kbp.StoreError, match="No space left.*Make room"):
        dist_kbp.build(corpus, kb, workers=1, replace=True)
    assert findings(kb) == unbroken(3) and dist_kbp.status(kb).state in ("failed", "killed")
    ballast.unlink()
    summary = dist_kbp.build(corpus, kb, replace=True)
    assert 0 < summary.reused_shards < summary.shards and findings(kb) == unbroken(40)


def test_the_reducers_partitions_give_the_same_rows_on_ray(tmp_path):
    shards = [docs((f"Ona Brel{letter}", "per:spouse", f"Tam {letter}ruiz")) for letter in "abcdef"]
    shards = [[replace(document, id=f"doc-{number}")] for number, [document] in enumerate(shards)]
    on_ray = contents(write_kb(*shards, location=tmp_path / "ray", partitions=2, run=steps_on_ray))
    assert on_ray == contents(write_kb(*shards, location=tmp_path / "here")) and len(on_ray["facts"]) == 12


def test_only_a_corpus_of_several_partitions_is_reduced_on_ray(tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr(partitions, "steps_on_ray", lambda steps: sent.extend(steps) or steps_on_ray(steps))
    corpus = write_jsonl(tmp_path / "twice.jsonl", [*stories(20, padding=15_000)] * 2)
    assert dist_kbp.build(corpus, tmp_path / "kb").rejects == 20 and not sent
    whole = contents(tmp_path / "kb")
    size = sum(file.stat().st_size for file in tmp_path.glob("kb/shards/*/statements.parquet"))
    monkeypatch.setattr(reducer, "_PARTITION_BYTES", size)
    dist_kbp.build(corpus, tmp_path / "kb")
    assert {"gather", "without_repeats"} <= {step.stage.__name__ for step in sent}
    assert contents(tmp_path / "kb") == whole
