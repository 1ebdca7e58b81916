"""The command's own process dies."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil

import dist_kbp
from tests.corpora import contents, findings, stories, unbroken, write_jsonl
from tests.faults import CLI, POISON, poisoned, wait_for


def test_a_first_run_that_is_killed_keeps_its_shards_even_when_inputs_are_added(tmp_path):
    records, kb = list(stories(240, padding=5_000)), tmp_path / "kb"
    for record in records[1:]:
        write_jsonl(tmp_path / "news" / f"{record['id']}.jsonl", [record])
    with psutil.Popen([*CLI, "extract", tmp_path / "news", "--out", kb, "--workers", "1"]) as driver:
        wait_for(lambda: driver.poll() is not None or list(kb.glob("shards/*/done.json")))
        driver.suspend()  # Its actor can then finish only the shards that it has been sent.
        rays = driver.children(recursive=True)
        assert dist_kbp.status(kb).state == "running"
        driver.kill()
    assert dist_kbp.status(kb).state == "killed"
    for process in rays:
        with suppress(psutil.NoSuchProcess):
            if "Agent" in process.name():  # Ray's two agents would linger for a minute or two.
                process.kill()
    wait_for(lambda: not any(map(alive, rays)))
    finished = len(list(kb.glob("shards/*/done.json")))

    summary = dist_kbp.build([write_jsonl(tmp_path / "a.jsonl", records[:1]), tmp_path / "news"], kb)

    assert 0 < finished == summary.reused_shards < summary.shards - 1
    assert findings(kb) == unbroken(240)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_what_kills_a_run_of_one_shard_is_rejected_by_the_next(tmp_path):
    records = list(stories(6))
    write_jsonl(tmp_path / "news" / "b.jsonl", [*records[:3], POISON, *records[3:]])
    (tmp_path / "news" / "a.docx").write_bytes(b"Opening this kills the process.")
    command, environment = [*CLI, "extract", "news", "--out", "kb"], os.environ | poisoned(tmp_path)

    codes = [subprocess.run(command, cwd=tmp_path, env=environment).returncode for _ in range(2)]

    assert codes == [-signal.SIGKILL, 0] and findings(tmp_path / "kb") == unbroken(6)
    rejects = [(row["file"][-7:], row["doc_id"], row["reason"]) for row in contents(tmp_path / "kb")["rejects"]]
    assert rejects == [("/a.docx", None, "crashed"), ("b.jsonl", "poison", "crashed")]
