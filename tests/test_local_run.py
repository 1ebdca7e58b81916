"""The command as a user runs it, with a Ray of its own."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import ray

from dist_kbp.pipeline.cluster import connected
from tests.corpora import stories, write_jsonl

TRACER = [
    "strace",
    "--seccomp-bpf",
    "-f",
    "-qq",
    "-e",
    "trace=connect,bind,sendto,sendmsg,sendmmsg",
    "-e",
    "signal=none",
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("local")
    (home := root / "home").mkdir()
    corpus = write_jsonl(root / "news.jsonl", [*stories(24, padding=15_000), {"id": "no text"}])
    tracer = [*TRACER, "-o", root / "trace"] if shutil.which("strace") else []
    command = [*tracer, sys.executable, "-m", "dist_kbp", "extract", corpus, "--out", "kb"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")} | {"HOME": str(home)}
    return root, subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, timeout=400)


def test_it_shows_a_progress_bar_and_a_summary_and_nothing_else(run):
    _, result = run
    assert result.returncode == 0, result.stderr
    assert re.match(r"kb: 24 documents, 1 reject, \d+ entities, \d+ facts\n.* words a second", result.stdout)
    assert all(line.startswith("Extracting") for line in result.stderr.splitlines() if line.strip()), result.stderr
    assert "100%" in result.stderr


def test_it_leaves_nothing_in_the_home_folder(run):
    assert list((run[0] / "home").iterdir()) == []


@pytest.mark.skipif(not shutil.which("strace") and not os.environ.get("CI"), reason="needs strace")
def test_every_socket_is_on_loopback(run):
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', (run[0] / "trace").read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_no_process_that_the_raylet_has_lost_hold_of_outlives_a_private_ray():
    def stray():
        return subprocess.Popen(["sleep", "60"], start_new_session=True).pid

    with connected():
        process = psutil.Process(ray.get(ray.remote(stray).remote()))
    with suppress(psutil.NoSuchProcess):
        psutil.wait_procs([process], timeout=2)
        assert process.status() == psutil.STATUS_ZOMBIE
