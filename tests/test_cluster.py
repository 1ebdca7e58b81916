"""The job on several Ray nodes, with corpus and output in S3. The workers claim a GPU each, and run on their CPU."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import fsspec
import pytest
import ray
from ray._private import state
from ray.cluster_utils import Cluster
from ray.job_submission import JobSubmissionClient

import dist_kbp
from dist_kbp.kb import locking
from dist_kbp.kb.store import Store
from dist_kbp.models.config import CONFIG_FILE, DEFAULT_MODEL
from dist_kbp.pipeline.cluster import connected, environment, loopback
from tests.corpora import contents, findings, stories, unbroken, write_jsonl
from tests.faults import CLI, wait_for
from tests.s3 import free_ports, needs_s3, s3_server
from tests.search_server import SERVER, fresh_name, indexes, needs_server
from tests.statements import docs, write_kb
from tests.test_pool import cluster_config

pytestmark = needs_s3
STORIES, CORPUS = 60, "s3://test/news"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as proxy:
        news = write_jsonl(tmp_path_factory.mktemp("news") / "news.jsonl", stories(STORIES, padding=20_000))
        fsspec.filesystem("s3").put_file(str(news), f"{CORPUS}/news.jsonl")
        yield proxy


@pytest.fixture(scope="module")
def cluster(proxy):
    """Its head alone, to begin with."""
    python = {"PATH": f"{Path(CLI[0]).parent}:{os.environ['PATH']}"}
    with (
        tempfile.TemporaryDirectory() as scratch,
        loopback() as private,
        # Ray leaves its address here. In the shared folder, a job could join another Ray on the machine.
        environment(private | python | {"RAY_TMPDIR": scratch}),
    ):
        dashboard, agent = free_ports(2)
        head = {"include_dashboard": True, "dashboard_host": "127.0.0.1", "dashboard_port": dashboard}
        head |= {"dashboard_agent_listen_port": agent}
        head["_system_config"] = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 500}
        cluster = Cluster()
        try:
            cluster.add_node(**head)
            with connected(cluster.address):
                yield cluster
        finally:
            cluster.shutdown()


def resize(cluster, workers):
    while len(cluster.worker_nodes) < workers:
        cluster.add_node(num_cpus=1, num_gpus=1)
    while len(cluster.worker_nodes) > workers:
        cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
    wait_for(lambda: sum(node["Alive"] for node in ray.nodes()) == workers + 1)


@pytest.fixture
def kb(proxy):
    yield f"s3://test/{uuid.uuid4().hex}"
    proxy.fails = None


@contextmanager
def held_up(proxy, after):
    """So many shards may finish; the rest wait at their marker. Gives the set of those that have waited."""
    markers, waiting, released = count(), set(), threading.Event()

    def hold(method, path):
        if method == "PUT" and path.endswith("done.json") and next(markers) >= after:
            waiting.add(path)
            released.wait()

    proxy.fails = hold
    try:
        yield waiting
    finally:
        released.set()


@pytest.fixture
def model(tmp_path):
    """A model whose results show that it was the one used."""
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "my model")
    (folder / CONFIG_FILE).write_text((folder / CONFIG_FILE).read_text().replace("per:spouse", "per:spouse_own"))
    return folder


def unmet_requests():
    return [request for request in ray.util.placement_group_table().values() if request["state"] == "PENDING"]


def test_the_pool_grows_from_no_gpu_node_and_gets_a_model_that_only_the_driver_has(cluster, proxy, kb, model):
    resize(cluster, 0)
    launch_config = Path.home() / "ray_bootstrap_config.yaml"  # In the cluster's own temporary home.
    launch_config.write_text(json.dumps(cluster_config()))
    with ThreadPoolExecutor() as threads, held_up(proxy, after=0) as waiting:
        running = threads.submit(dist_kbp.build, CORPUS, kb, model=model)
        # This test is the autoscaler: it adds a node when Ray has a request that no node can meet.
        [request] = wait_for(lambda: running.done() or unmet_requests())
        launch_config.write_text("{}")
        shutil.rmtree(model)
        for workers in (1, 2):
            resize(cluster, workers)
            wait_for(lambda workers=workers: running.done() or len(waiting) == workers)
    assert running.result().documents == STORIES and len(waiting) >= 2
    assert request["bundles"] == {0: {"CPU": 1, "GPU": 0.12}}
    assert "per:spouse_own" in dist_kbp.status(kb).facts_by_slot


def test_a_node_removed_in_the_middle_changes_no_fact(cluster, proxy, kb):
    resize(cluster, 2)
    with ThreadPoolExecutor() as threads, held_up(proxy, after=1) as waiting:
        running = threads.submit(dist_kbp.build, CORPUS, kb)
        wait_for(lambda: running.done() or len(waiting) == 2)
        resize(cluster, 1)
    assert running.result().rejects == 0 and findings(kb) == unbroken(STORIES)


def test_a_killed_driver_is_told_from_a_live_one_and_its_work_is_taken_over(cluster, proxy, kb, monkeypatch):
    resize(cluster, 1)
    command = [*CLI, "extract", CORPUS, "--out", kb, "--address", cluster.address]
    with held_up(proxy, after=2) as waiting, subprocess.Popen(command) as driver:
        try:
            wait_for(lambda: driver.poll() is not None or waiting and dist_kbp.status(kb).finished_shards)
            live = dist_kbp.status(kb)
            with pytest.raises(dist_kbp.StoreError, match="Another run is writing"):
                dist_kbp.build(CORPUS, kb)
        finally:
            driver.kill()
    assert (live.state, live.stage) == ("running", "extracting") and 0 < live.progress < 1 and live.seconds_left > 0
    monkeypatch.setattr(locking, "LEASE_SECONDS", 1)
    wait_for(lambda: dist_kbp.status(kb).state == "killed")
    wait_for(
        lambda: all(
            actor["State"] == "DEAD" or "Map" not in actor["ActorClassName"] for actor in state.actors().values()
        )
    )
    summary = dist_kbp.build(CORPUS, kb)
    assert 2 <= summary.reused_shards < summary.shards and findings(kb) == unbroken(STORIES)


def test_a_flaky_store_changes_no_fact(cluster, proxy, kb):
    resize(cluster, 1)
    requests, failed = {}, set()

    def fails(method, path):
        """The first of each kind of request, and every fourth. DuckDB's reads rely on the driver's own retries."""
        kind = method, path.rpartition("/")[2].partition("?")[0]
        if method in ("GET", "HEAD") and (".parquet" in path or "tables" in path):
            return False
        if failure := next(requests.setdefault(kind, count())) % 4 == 0:
            failed.add(kind)
        return failure

    proxy.fails = fails
    summary = dist_kbp.build(CORPUS, kb)
    proxy.fails = None
    assert {("GET", "news.jsonl"), ("PUT", "statements.parquet"), ("PUT", "manifest.json")} <= failed
    assert summary.rejects == 0 and findings(kb) == unbroken(STORIES)


def test_a_place_that_only_the_driver_can_see_is_refused_before_any_work(cluster, kb):
    resize(cluster, 1)
    fsspec.filesystem("memory").pipe_file("/private/note.txt", b"Tam Ruiz is a pilot.")
    with pytest.raises(dist_kbp.InputError, match="cannot see the input memory:.*note.txt. Use a bucket"):
        dist_kbp.build([CORPUS, "memory://private"], kb)
    with pytest.raises(dist_kbp.StoreError, match="cannot see the output memory:"):
        dist_kbp.build(CORPUS, "memory://private-kb")
    assert Store(kb).children("shards") == [] and dist_kbp.status(kb).stage == "starting"


def submit(cluster, *arguments, job="extract"):
    command = [*CLI, "submit", "--address", f"http://{cluster.webui_url}", job, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=400)


def test_submit_sends_the_model_keeps_arguments_as_text_and_follows_the_log(cluster, kb, model):
    resize(cluster, 1)
    out = f"{kb}/it's $HOME; a kb"
    result = submit(cluster, CORPUS, "--out", out, "--model", model)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert f"{out}: {STORIES} documents" in result.stdout and "--model model" in result.stdout
    assert "per:spouse_own" in {fact["slot"] for fact in contents(out)["facts"]}


def test_a_submitted_expand_extracts_both_hops_on_the_cluster(cluster, kb):
    resize(cluster, 1)
    # The first is long enough for one connection to Ray to be kept through the rounds, and the second to be skimmed.
    texts = "Ona Brel lives with her husband, Tam Ruiz." + " " * 300_000, "It rained. " * 20 + "Tam Ruiz is a pilot."
    bucket = fsspec.filesystem("s3")
    bucket.pipe({f"{kb}/news/{number}.txt": text.encode() for number, text in enumerate(texts)})
    bucket.pipe_file(f"{kb}/queries.csv", b"name,slot0,slot1\nOna Brel,per:spouse,per:title\n")
    arguments = f"{kb}/kb", f"{kb}/queries.csv", "--out", f"{kb}/run", "--corpus", f"{kb}/news"
    result = submit(cluster, *arguments, job="expand")
    assert result.returncode == 0 and "Extracted 2 documents" in result.stdout, result.stdout
    answers = bucket.cat_file(f"{kb}/run/answers.jsonl").splitlines()
    assert [json.loads(answer)["filler"] for answer in answers] == ["Tam Ruiz", "pilot"]


def test_an_interrupt_of_submit_stops_the_job(cluster, kb):
    command = [*CLI, "submit", "--address", f"http://{cluster.webui_url}", "extract", CORPUS, "--out", kb]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as submitter:
        job = submitter.stdout.readline().split()[1]
        submitter.send_signal(signal.SIGINT)
        assert submitter.wait(120) == 130
    client = JobSubmissionClient(f"http://{cluster.webui_url}")
    while not (state := client.get_job_status(job)).is_terminal():
        time.sleep(0.2)
    assert state == "STOPPED"


def test_submit_returns_the_jobs_exit_status(cluster, kb):
    result = submit(cluster, "s3://test/nothing.jsonl", "--out", kb)
    assert result.returncode == 1 and "nothing.jsonl does not exist" in result.stdout


@needs_server
def test_a_submitted_publish_loads_from_the_workers_and_one_that_fails_there_changes_nothing(cluster, kb):
    resize(cluster, 1)
    store = Store(write_kb(docs(("Ona Brel", "per:title", "pilot")), location=kb))
    with fresh_name() as name:
        result = submit(cluster, kb, "--url", SERVER, "--index", name, job="publish")
        assert result.returncode == 0, result.stdout
        live = indexes(name)
        store.remove_file(store.manifest().tables["facts"][0])
        with pytest.raises(dist_kbp.StoreError, match="Cannot read .*facts"):
            dist_kbp.publish(kb, SERVER, name)
        assert indexes(name) == live and dist_kbp.KnowledgeBase(f"{SERVER}/{name}").query("Ona Brel")


def test_of_runs_that_start_together_one_holds_the_lease(kb):
    barrier, tried = threading.Barrier(3), threading.Semaphore(0)

    def run(_):
        barrier.wait()
        try:
            with Store(kb).claimed():
                return all(tried.acquire(timeout=120) for _ in range(2))
        except dist_kbp.StoreError as error:
            tried.release()
            return str(error)[:11]

    with ThreadPoolExecutor(3) as threads:
        assert sorted(threads.map(run, range(3)), key=str) == ["Another run", "Another run", True]
