"""Publishing to a real search server."""

import json
import re
import subprocess
from dataclasses import fields
from pathlib import Path

import pytest

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.corpus.index import Phrase, Search
from dist_kbp.pipeline import publishing
from dist_kbp.schema import PUBLIC_TABLES
from dist_kbp.schema.slots import Slot
from dist_kbp.schema.tables import table_schema
from dist_kbp.search import loading
from dist_kbp.search.finder import ServerFinder
from dist_kbp.search.indexes import TABLES, Generation
from tests.corpora import DEMO
from tests.faults import CLI
from tests.search_server import SERVER, ask, fresh_name, indexes, needs_server, proxy
from tests.statements import Doc, Says, docs, write_kb
from tests.test_layout import modules_loaded_by

pytestmark = needs_server
ONA = "Ona Brel"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """For each title, a knowledge base in which Ona Brel has only that one."""
    return {
        title: write_kb(docs((ONA, "per:title", title)), location=tmp_path_factory.mktemp(title))
        for title in ("pilot", "judge")
    }


@pytest.fixture
def name():
    with fresh_name() as name:
        yield name


@pytest.fixture(scope="module")
def live(folders):
    """A name under which she is a pilot, and which no test may change."""
    with fresh_name() as name:
        dist_kbp.publish(folders["pilot"], SERVER, name)
        yield name


def title(name):
    [answer] = dist_kbp.KnowledgeBase(f"{SERVER}/{name}").query(ONA, "per:title")
    return answer.filler


def loaded_index(request, table):
    """The index, if this request loads rows into that table."""
    found = re.match(rf"/(\w+-{table}\.\w+)\.loading/_bulk", request.path)
    return found and found[1]


@pytest.mark.parametrize("table", TABLES)
def test_every_column_has_a_mapping(table):
    columns = {"format", *(f.name for f in fields(Slot))} if table == "slots" else set(table_schema(table).names)
    mapped = Generation.new("kb").definition(table, 0)["mappings"]["properties"]
    assert mapped.keys() - {"row", "sentence_words"} == columns


def test_a_new_publish_replaces_the_old_indexes_and_open_readers_follow(folders, name):
    dist_kbp.publish(folders["pilot"], SERVER, name)
    old, kb, idle = indexes(name), *(dist_kbp.KnowledgeBase(f"{SERVER}/{name}") for _ in range(2))
    first, seen = idle.tables.read(lambda state: state.generation), []

    def read(state):
        seen.append([row["filler"] for row in state.scan("facts")])
        if len(seen) == 1:
            assert main(["publish", folders["judge"], "--url", SERVER, "--index", name]) == 0
        return seen[-1], [row["filler"] for row in state.scan("evidence")]

    assert kb.tables.read(read) == (["judge"], ["judge"]) and seen[0] == ["pilot"]
    assert idle.tables.read(lambda state: state.generation) != first
    assert len(indexes(name)) == len(TABLES) and not indexes(name) & old


def test_a_killed_publish_changes_nothing_and_the_next_clears_up_only_what_is_ours(folders, name):
    dist_kbp.publish(folders["pilot"], SERVER, name)
    copied = ask("GET", f"{name}-facts").popitem()[1]["mappings"]["_meta"]
    foreign = {f"{name}-notes": {}, f"{name}-facts.20200101t000000_00000000": {"mappings": {"_meta": copied}}}
    for index, definition in foreign.items():
        ask("PUT", index, definition)

    def kill(request):
        if request.path == "/_aliases":
            run.kill()
            return 502
        return None

    with proxy(kill) as url:
        run = subprocess.Popen([*CLI, "publish", folders["judge"], "--url", url, "--index", name])
        assert run.wait() < 0
    assert title(name) == "pilot" and len(indexes(name)) == 2 * len(TABLES) + len(foreign)
    dist_kbp.publish(folders["judge"], SERVER, name)
    assert title(name) == "judge" and len(indexes(name)) == len(TABLES) + len(foreign)
    assert indexes(name) >= foreign.keys()


@pytest.mark.parametrize("as_alias", [False, True])
def test_a_name_that_another_index_bears_is_refused(folders, name, as_alias):
    index = f"{name}mine" if as_alias else f"{name}-facts"
    ask("PUT", index, {"aliases": {f"{name}-facts": {}} if as_alias else {}})
    with pytest.raises(dist_kbp.InputError, match=f"{name}-facts .* did not publish"):
        dist_kbp.publish(folders["pilot"], SERVER, name)
    assert indexes(name) == {index}


@pytest.mark.parametrize("moment", ["/_bulk", "/_aliases"])
def test_of_two_rivals_the_first_to_finish_wins(folders, name, moment):
    rivals = [folders["judge"]]

    def overtake(request):
        if moment in request.path and rivals:
            dist_kbp.publish(rivals.pop(), SERVER, name)

    with proxy(overtake) as url, pytest.raises(dist_kbp.StoreError, match="Another publish"):
        dist_kbp.publish(folders["pilot"], url, name)
    assert title(name) == "judge" and len(indexes(name)) == len(TABLES)


def test_rows_that_the_server_puts_off_are_sent_again(folders, name):
    tries = []

    def put_off(request):
        """The server gives each item 429 at the first try, and the proxy refuses the whole second."""
        if index := loaded_index(request, "facts"):
            tries.append(index)
            ask("PUT", f"{index}/_settings", {"index.blocks.read_only_allow_delete": len(tries) == 1})
            return 503 if len(tries) == 2 else None
        return None

    with proxy(put_off) as url:
        dist_kbp.publish(folders["pilot"], url, name)
    assert len(tries) == 3 and title(name) == "pilot"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (("_settings", {"index.blocks.write": True}), "rejected 1 rows of facts (1 for cluster_block_exception"),
        (("_doc/stray", {"row": 7}), "has 2 rows of facts, not 1"),
        (None, "HTTP 503"),
    ],
)
def test_a_failed_publish_says_why_and_leaves_the_old_data_alone(folders, live, fault, message, capsys, monkeypatch):
    monkeypatch.setattr(loading, "_RETRIES", 1)
    before = indexes(live)

    def fail(request):
        if index := loaded_index(request, "facts"):
            if not fault:
                return 503
            ask("PUT", f"{index}/{fault[0]}", fault[1])
        return None

    with proxy(fail) as url:
        assert main(["publish", folders["judge"], "--url", url, "--index", live]) == 1
    assert message in capsys.readouterr().err
    assert title(live) == "pilot" and indexes(live) == before


def test_a_swap_whose_answer_is_lost_still_counts(folders, name):
    def lose(request):
        if request.path == "/_aliases":
            ask("POST", "_aliases", json.loads(request.rfile.read(int(request.headers["Content-Length"]))))
            del request.headers["Content-Length"]
            return 504
        return None

    with proxy(lose) as url:
        dist_kbp.publish(folders["pilot"], url, name)
    assert title(name) == "pilot"


def test_huge_and_odd_values_arrive_whole(name):
    huge = "é𝔁" * 20_000
    says = [Says(ONA, "per:title", huge), Says(f"Ida {'Long' * 30}", "per:title", "a\0b")]
    folder = write_kb([Doc(huge, says, "2020-05-XX")])
    there, here = dist_kbp.KnowledgeBase(dist_kbp.publish(folder, SERVER, name).url), dist_kbp.KnowledgeBase(folder)
    assert all(there.table(table) == here.table(table) for table in PUBLIC_TABLES)
    assert there.document(huge) == here.document(huge) and there.slots.records() == here.slots.records()
    assert there.search(f"Lang{'Long' * 29}") == here.search(f"Lang{'Long' * 29}") != []


def test_a_large_knowledge_base_is_loaded_from_ray(tmp_path, name, monkeypatch):
    folder = write_kb(
        docs(*((f"Ida Staff{c}", "per:title", "pilot") for c in "abcdef")), location=tmp_path, partitions=2
    )
    monkeypatch.setattr(publishing, "_ROWS_WORTH_STARTING_RAY", 1)
    monkeypatch.setattr(loading, "file_rows", None)  # So this process cannot be the one that reads them.
    there = dist_kbp.KnowledgeBase(dist_kbp.publish(folder, SERVER, name).url)
    assert all(there.table(table) == dist_kbp.KnowledgeBase(folder).table(table) for table in PUBLIC_TABLES)


def test_documents_are_found_by_any_of_some_phrases(name):
    texts = ["Ona Brél's boat.", "Brel, Ona.", "TAM\u00a0RUI\u0301Z flew.", "Tamsin Ruiz."]
    folder = write_kb(docs(*(Says(ONA, "per:title", "pilot", sentence=text) for text in texts)))
    url = dist_kbp.publish(folder, SERVER, name).url
    names = ["ona brel", "Tam Ruiz", "boat", "*", "", *(f"name {n}" for n in range(200))]
    found = ServerFinder(url).find(Search("", tuple(Phrase((own,)) for own in names), "doc-3"), 9)
    assert [document.id for document in found] == ["doc-3", "doc-0", "doc-2"]
    assert ServerFinder(url).find(Search("", ()), 9) == []


def test_expand_reads_the_server_and_can_take_its_corpus_from_there(tmp_path, name):
    dist_kbp.build(DEMO, tmp_path / "full")
    url = dist_kbp.publish(tmp_path / "full", SERVER, name).url
    (queries := tmp_path / "queries.csv").write_text("name,slot0,slot1\nOna Brel,per:spouse,per:title\n")
    folder, server = (
        dist_kbp.expand(kb, queries, tmp_path / out) for kb, out in ((tmp_path / "full", "a"), (url, "b"))
    )
    partial = dist_kbp.expand(tmp_path / "partial", queries, tmp_path / "c", corpus=url)
    assert folder.answers == server.answers and 0 < partial.extracted < 8
    assert [answer.filler for own in partial.answers.values() for answer in own] == ["Tam Ruiz", "pilot"]


def test_extract_can_publish_and_the_manuals_requests_find_what_they_say(tmp_path, name):
    assert main(["extract", str(DEMO), "--out", str(tmp_path / "kb"), "--publish", f"{SERVER}/No Name"]) == 1
    assert not (tmp_path / "kb").exists()
    assert main(["extract", str(DEMO), "--out", str(tmp_path / "kb"), "--publish", f"{SERVER}/{name}"]) == 0

    manual = (Path(__file__).parent.parent / "docs" / "elasticsearch.md").read_text(encoding="utf-8")
    requests, known = re.findall(r"^GET /news(\S+)\n(.*?)\n```", manual, re.MULTILINE | re.DOTALL), {}

    def hits(field):
        path, body = requests.pop(0)
        body = json.loads(re.sub(r'"(\w+_ID)"', lambda match: json.dumps(known[match[1]]), body))
        return [hit["_source"][field] for hit in ask("POST", name + path, body)["hits"]["hits"]]

    [known["ENTITY_ID"]] = hits("id")
    assert hits("name")[0] == ONA
    [known["FILLER_ID"]] = hits("filler_id")
    [known["FACT_ID"]] = hits("id")
    assert "pilot" in hits("sentence")[0]
    assert hits("subject") == ["Tam Ruiz"]
    assert not requests


def test_a_query_loads_the_client_only_for_a_server(folders, live):
    assert not modules_loaded_by("query", folders["pilot"], ONA) & {"elasticsearch", "elastic_transport"}
    assert not modules_loaded_by("query", f"{SERVER}/{live}", ONA) & {"ray", "torch", "duckdb", "pandas"}
