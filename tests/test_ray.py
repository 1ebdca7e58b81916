"""The job on real Ray."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import ray

import dist_kbp
from dist_kbp.models.config import DEFAULT_MODEL, WEIGHTS_FILE
from dist_kbp.pipeline.actors import plan_pool
from dist_kbp.pipeline.cluster import restore_home
from tests.corpora import contents, stories, write_jsonl

pytestmark = pytest.mark.usefixtures("local_ray")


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


def test_a_workers_error_reaches_the_user_as_it_is(tmp_path, corpus):
    model = shutil.copytree(DEFAULT_MODEL, tmp_path / "model", ignore=shutil.ignore_patterns(WEIGHTS_FILE))
    with pytest.raises(dist_kbp.ModelError, match="^The model in .* is incomplete"):
        dist_kbp.build(corpus, tmp_path / "kb", model=model)


def test_more_workers_than_cores_is_an_error_and_no_hang(tmp_path, corpus):
    with pytest.raises(dist_kbp.InputError, match="Lower --workers"):
        dist_kbp.build(corpus, tmp_path / "kb", workers=os.cpu_count() + 1)


def test_the_driver_and_the_workers_see_the_users_own_home():
    @ray.remote
    def homes():
        private = Path.home()
        restore_home()
        return private, Path.home()

    private, restored = ray.get(homes.remote())
    assert private != restored == Path.home()


def test_actors_share_the_gpus_and_all_fit_on_them():
    assert plan_pool(None, 100, cpus=16, gpus=0) == (16, 0)
    assert plan_pool(None, 3, cpus=16, gpus=0) == (3, 0)
    assert plan_pool(None, 100, cpus=16, gpus=1) == (8, 0.12)
    assert plan_pool(5, 100, cpus=16, gpus=2) == (5, 0.33)


def test_an_actor_killed_in_the_middle_changes_no_fact(tmp_path):
    corpus = write_jsonl(tmp_path / "news.jsonl", stories(240, padding=5_000))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(dist_kbp.build, corpus, tmp_path / "kb")
        while not (running.done() or list(tmp_path.glob("kb/shards/*/done.json"))):
            time.sleep(0.02)
        actors = [
            p
            for p in psutil.Process().children(True)
            if "MapWorker" in " ".join(p.as_dict(["cmdline"])["cmdline"] or [])
        ]
        assert len(list(tmp_path.glob("kb/shards/*/done.json"))) < 8
        actors[0].kill()
        running.result()
    dist_kbp.build(write_jsonl(tmp_path / "small.jsonl", stories(240)), tmp_path / "unbroken")
    assert contents(tmp_path / "kb")["evidence"] == contents(tmp_path / "unbroken")["evidence"]
