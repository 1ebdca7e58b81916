"""The explorer over HTTP. test_explorer_in_chromium.py has what needs a browser."""

import csv
import html
import io
import json
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.models.config import DEFAULT_MODEL, LEARNED_FILE, LEARNED_FORMAT, LEARNED_WEIGHTS_FILE, ModelConfig
from dist_kbp.models.learned.heads import Head, Heads
from dist_kbp.schema.slots import Slot
from dist_kbp.web.app import create_app
from dist_kbp.web.explorer import Explorer
from dist_kbp.web.guard import Access
from dist_kbp.web.marking import part_of, runs
from dist_kbp.web.wording import day, label
from tests.explorers import MARKUP, new_kb
from tests.search_server import SERVER, fresh_name, needs_server
from tests.statements import Doc, Says, docs, write_kb

TOKEN = "a-token-of-some-length"


def client_of(location, access=None, **options):
    return TestClient(create_app(Explorer(location, **options), access or Access()), base_url="http://127.0.0.1:8000")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return new_kb(tmp_path_factory.mktemp("explorer"))


@pytest.fixture(scope="module")
def kb(folder):
    return dist_kbp.KnowledgeBase(folder)


@pytest.fixture(scope="module")
def client(folder):
    with client_of(folder, author="Dana") as client:
        yield client


def links(page):
    return [html.unescape(link) for link in re.findall(r'(?:href|src)="([^"]*)"', page.text)]


def marks(page, role):
    return [html.unescape(text) for text in re.findall(f'<mark class="[^"]*{role}[^"]*">(.*?)</mark>', page.text)]


def why(client, fact):
    at = {"doc_id": fact.evidence[0].doc_id, "sentence_start": fact.evidence[0].sentence_start}
    return client.get(f"/api/facts/{fact.id}/why", params=at), client.get(f"/fact/{fact.id}/why", params=at)


def crawl(client, *starts, most=3):
    """Follows links, to a few pages of each kind. None may fail, lead elsewhere or let markup through."""
    queue, seen, kinds = list(starts), set(starts), {}
    while queue:
        assert (page := client.get(address := queue.pop(0))).status_code == 200, address
        if "html" in page.headers["content-type"]:
            assert "<img src=x" not in page.text and "<script>" not in page.text and "<b>he" not in page.text, address
            for link in sorted(set(links(page)) - seen - {"#main", "#facts"}):
                assert re.match("/(?!/)", link), link
                seen.add(link)
                own = kinds.setdefault(re.sub(r"[0-9a-f]{16}|&open=\w*|=[^&]*", "", link), [])
                if len(own) < most or "onerror" in link:
                    own.append(link)
                    queue.append(link)
    return kinds


def test_every_kind_of_page_opens_and_shows_markup_as_text(client, kb):
    assert len(crawl(client, "/", "/?q=Ruiz", f"/entity/{kb.one_entity('Tam Ruiz').id}")) > 30
    for address in ("/rejects", "/documents"):
        assert MARKUP in html.unescape(client.get(address).text)


def test_markup_in_names_values_and_questions_stays_text():
    name = f"Ona {MARKUP} Brel"
    said = [(name, "per:spouse", f"Tam {MARKUP}"), (name, "per:title", MARKUP), (name, "per:alternate_names", MARKUP)]
    client = client_of(write_kb(docs(said)))
    asked = [f"{start}={MARKUP}" for start in ("/?q", "/suggest?q", "/pointing?filler", "/try?text", "/chains?one")]
    crawl(client, "/", *asked, f"/query?name={name}", most=1)
    for page in (client.get("/", params={"q": "Ona Brel"}), client.get("/entity/Zed <script>")):
        assert "&lt;script&gt;" in page.text and "<script>" not in page.text


def test_the_result_page_has_each_namesakes_leading_facts(client):
    ilze, ona = sorted(
        client.get("/", params={"q": "brel"}).text.split("<article")[1:], key=lambda own: "sculptor" in own
    )
    assert "Ona Brel" in ona and "Tam Ruiz" in ona and "Ilze Brel" in ilze and "architect" in ilze
    assert "/pointing?filler=Reno" in links(client.get("/?q=Reno"))


def test_a_fact_marks_its_parties_in_the_sentence_and_in_the_document(client, kb):
    for name, city in (("Tam Ruiz", "Lima"), ("Ilze Brel", "Riga")):  # After an emoji, and far into a long text.
        page = client.get(f"/fact/{kb.facts(name, 'per:city_of_birth')[0].id}")
        document = client.get(next(link for link in links(page) if link.startswith("/document")))
        for own in (page, document):
            assert (marks(own, "subject")[0], marks(own, "filler")) == (name, [city])
        assert '<span id="here"></span><mark' in document.text
    assert "Earlier text" in document.text and len(document.text) < 20_000


def test_every_fact_is_on_its_fillers_page(client, kb):
    for fact in kb.table("facts").to_pylist():
        if not fact["filler_id"]:
            found = client.get("/api/pointing", params={"filler": fact["filler"]}).json()["facts"]["items"]
            assert fact["id"] in [own["id"] for own in found], fact["filler"]
    assert {"CITY", "STATE_OR_PROVINCE"} <= {answer.path[0].filler_type for answer in kb.inverse("New York")}
    for filler, total in (("Portland, Ore.", 1), ("Portland, Maine", 0)):
        assert client.get("/api/pointing", params={"filler": filler}).json()["facts"]["total"] == total


def test_attention_falls_on_the_words_that_state_the_fact(client, kb):
    [fact] = kb.facts("Ona Brel", "per:spouse")
    text, heat = kb.document(fact.evidence[0].doc_id).text, why(client, fact)[0].json()["heat"]
    weights = [(word["weight"], text[word["start"] : word["end"]]) for word in heat["words"]]
    assert "".join(word for _, word in weights) == fact.evidence[0].sentence.replace(" ", "")
    assert sum(weight for weight, _ in weights) == pytest.approx(1, abs=0.01)
    assert "husband" in [word for _, word in sorted(weights)[-3:]] and text[slice(*heat["filler"])] == "Tam Ruiz"


def test_every_fact_of_the_news_has_attention_even_where_its_subject_is_left_out(client, kb):
    for name in ("Edith Quarles", "Walter Quarles", "Basin Air Rescue", "Ilze Brel"):
        assert {why(client, answer.path[0])[0].status_code for answer in kb.query(name)} == {200}


def test_why_says_so_when_the_model_is_gone_or_has_changed(tmp_path, kb):
    folder, model, [fact] = new_kb(tmp_path), tmp_path / "model", kb.facts("Ona Brel", "per:spouse")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["options"]["model"] = str(model)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    answer, page = why(client := client_of(folder), fact)
    assert (answer.status_code, page.status_code) == (409, 200) and "is gone" in page.text
    assert "is gone" in client.get("/try?text=Hello").text
    assert why(client_of(folder, model="default"), fact)[0].status_code == 200

    config = shutil.copytree(DEFAULT_MODEL, model) / "config.json"
    config.write_text(config.read_text() + "\n")
    assert "has changed" in why(client, fact)[1].text


def test_why_shows_a_pa_lstms_attention_and_says_that_patterns_have_none(tmp_path):
    from tests.test_extract_checkpoints import QUICK, extracted, trained

    for architecture, options, status, shown in (
        ("pa-lstm", QUICK, 200, "London<"),
        ("patterns", (), 409, "Only default"),
    ):
        (folder := tmp_path / architecture).mkdir()
        extracted(folder, model=trained(folder / "model", architecture, *options))
        [fact] = dist_kbp.KnowledgeBase(folder / "kb").facts("Ada Lovelace", "per:city_of_birth")
        answer, page = why(client := client_of(folder / "kb"), fact)
        assert answer.status_code == status and shown in page.text
        assert client.post("/api/try", json={"text": "Ada Lovelace was born in London."}).json()["facts"]


def test_why_says_that_a_learned_slot_has_no_attention_and_runs_no_learned_head(tmp_path, monkeypatch):
    model, text = shutil.copytree(DEFAULT_MODEL, tmp_path / "model"), "Ona Brel was born in Riga."
    record = {"name": "per:visited", "description": "a town", "subject": "PERSON", "fillers": ["CITY"]}
    record |= {"single_valued": False, "threshold": 0.2}
    size = ModelConfig.load(model).vocabulary
    head = Head(slot=Slot(**record), guises={}, listed=[], classes=np.zeros(size, np.int8), marks=np.zeros((size, 1)))
    slots = [{"slot": record, "head": head.save(model / LEARNED_WEIGHTS_FILE.format(0))}]
    (model / LEARNED_FILE).write_text(json.dumps({"format": LEARNED_FORMAT, "slots": slots}))
    (tmp_path / "news.txt").write_text(text)
    dist_kbp.build(tmp_path / "news.txt", tmp_path / "kb", model=model, workers=1)

    monkeypatch.setattr(Heads, "__call__", None)
    kb, client = dist_kbp.KnowledgeBase(tmp_path / "kb"), client_of(tmp_path / "kb")
    answer, page = why(client, kb.facts("Ona Brel", "per:visited")[0])
    assert (answer.status_code, page.status_code) == (409, 200) and "per:visited is a learned slot" in page.text
    assert why(client, kb.facts("Ona Brel", "per:city_of_birth")[0])[0].status_code == 200


def test_try_it_gives_mentions_and_facts_and_refuses_what_it_cannot_read(client):
    text = {"text": "Sela Munt, a lawyer, died Friday.", "date": "2024-03-04"}
    found = client.post("/api/try", json=text).json()
    assert [mention["type"] for mention in found["mentions"]] == ["PERSON", "TITLE", "DATE"]
    assert {(fact["subject"], fact["filler"]) for fact in found["facts"]} == {
        ("Sela Munt", "lawyer"),
        ("Sela Munt", "2024-03-01"),
    }
    assert "1 March 2024" in client.post("/try", data=text).text
    assert "20,000" in client.post("/api/try", json={"text": "a " * 10_001}).json()["detail"]
    assert client.post("/api/try", json=text | {"date": "soon"}).status_code == 400
    assert client.post("/try", data={"text": "a" * (1 << 20)}).status_code == 413


def test_a_csv_has_every_answer_with_its_sentence_and_no_formula():
    titles = [Says("Ona Brel", "per:title", f"=maker {number}", sentence="+1, «she» said") for number in range(120)]
    download = client_of(write_kb(docs(titles))).get("/api/query.csv", params={"name": "Ona Brel"})
    rows = list(csv.DictReader(io.StringIO(download.content.decode("utf-8-sig"))))
    assert sorted(row["answer"] for row in rows) == sorted(f"'{own.filler}" for own in titles)
    assert {(row["subject0"], row["sentence0"]) for row in rows} == {("Ona Brel", "'+1, «she» said")}


def test_corrections_share_the_commands_log_and_can_be_undone(tmp_path):
    client = client_of(folder := new_kb(tmp_path), author="Dana")
    kb, log = dist_kbp.KnowledgeBase(folder), dist_kbp.Corrections(folder).log
    ona, ilze, [title] = kb.one_entity("Ona Brel").id, kb.one_entity("Ilze Brel").id, kb.facts("Ona Brel", "per:title")

    with ThreadPoolExecutor() as pool:  # Two at once wait for each other.
        changes = [{"action": "reject", "fact": title.id}, {"action": "merge", "entity": ona, "other": ilze}]
        entries = list(pool.map(lambda change: client.post("/api/corrections", json=change).json(), changes))
    assert client.get(f"/fact/{title.id}").status_code == 404
    assert client.get(f"/entity/{ilze}").url.path == f"/entity/{ona}"
    assert [client.get(f"/entity/{ilze}/{page}").status_code for page in ("graph", "mentions")] == [200, 200]

    page = client.post("/corrections", data={"action": "undo", "number": entries[1]["number"], "back": "//elsewhere"})
    assert page.url.host == "127.0.0.1" and "Undid" in page.text and kb.one_entity("Ilze Brel").id == ilze
    assert main(["correct", str(folder), "undo", str(entries[0]["number"]), "--author", "Lee"]) == 0
    assert client.get(f"/fact/{title.id}").status_code == 200
    assert [own.author for own in log()] == ["Dana", "Dana", "Dana", "Lee"]
    assert [own["undone"] for own in client.get("/api/corrections").json()["items"]] == [False, False, True, True]


@pytest.fixture
def marlows(tmp_path):
    """A client, and the ids of a surgeon, of a guitarist of the same name, and of the surgeon's wife."""
    said = [("John Marlow", "per:title", "surgeon"), ("John Marlow", "per:spouse", "Ida Voss")]
    write_kb(docs(said, Doc("band", [Says("John Marlow", "per:title", "guitarist")])), location=tmp_path)
    kb = dist_kbp.KnowledgeBase(tmp_path)
    if len(named := kb.find("John Marlow")) == 1:
        dist_kbp.Corrections(tmp_path).split(named[0].id, documents=["band"])
    ids = {answer.filler: answer.path[0].subject_id for answer in kb.query("John Marlow", "per:title")}
    return client_of(tmp_path), ids["surgeon"], ids["guitarist"], kb.one_entity("Ida Voss").id


def test_a_shared_name_is_said_to_cover_all_and_leads_to_each(marlows):
    client, surgeon, guitarist, _ = marlows
    for address in (
        "/query?slot=per%3Atitle&name=",
        "/query?inverse=1&name=",
        "/chains?one=Ida+Voss&other=",
        "/pointing?filler=",
    ):
        page = client.get(f"{address}John+Marlow").text
        assert page.count("2 entities have the name “John Marlow”") == 1
        offers = re.findall(r'<li><a class="kind person" href="(.*?)">John Marlow</a>.*Title: (\w+)', page)
        offers = {title: html.unescape(link) for link, title in offers}
        assert offers == {"surgeon": address + surgeon, "guitarist": address + guitarist}
        assert "entities have" not in client.get(offers["surgeon"]).text
    assert "entities have" not in client.get("/query?name=John+Marlow&slot=per:city_of_birth&inverse=1").text


def test_a_retired_id_stands_for_its_heir_in_every_address(marlows):
    client, heir, retired, wife = marlows
    client.post("/api/corrections", json={"action": "merge", "entity": heir, "other": retired})
    if client.get(f"/api/entities/{heir}").status_code == 404:
        heir, retired = retired, heir
    for asked, shown in (
        (f"{wife}/graph?open={retired}", f"{wife}/graph?open={heir}&at={heir}"),
        (f"{wife}/graph?open={heir}&open={retired}&at={retired}", f"{wife}/graph?open={heir}&at={heir}"),
        (f"{heir}/graph?open={wife}&open={retired}", f"{heir}/graph?open={wife}&at={heir}"),
        (f"{heir}/graph?open={'0' * 16}", f"{heir}/graph"),
    ):
        assert str(client.get(f"/entity/{asked}").raise_for_status().url).endswith(f"/entity/{shown}")
    assert f'<h1><a href="/entity/{heir}">John Marlow</a></h1>' in client.get(f"/pointing?filler={retired}").text
    for address in ("/query?name=", "/chains?one=", "/chains?other="):
        assert 'value="John Marlow"' in client.get(address + retired).text


def test_a_refused_split_shows_its_form_again_and_a_good_one_leads_to_both_sides(tmp_path):
    write_kb(docs(*[("Orrow Rail", "org:founded", "1971-XX-XX")] * 2), location=tmp_path)
    client, address = (
        client_of(tmp_path),
        f"/entity/{dist_kbp.KnowledgeBase(tmp_path).one_entity('Orrow Rail').id}/mentions",
    )
    for ticked, cause in (([], "Nothing is ticked."), (["doc-0", "doc-1"], "but not all.</p>")):
        page = client.post(address, data={"documents": ticked, "note": MARKUP})
        assert page.status_code == 400 and cause in page.text and "Split off</button>" in page.text
        assert sorted(re.findall(r'value="([^"]*)" checked', page.text)) == ticked
        assert MARKUP in html.unescape(page.text) and MARKUP not in page.text
    assert "/?q=orrow+rail" in links(client.post(address, data={"documents": "doc-1"}))
    assert client.get("/api/search?q=orrow+rail").json()["total"] == 2


def test_a_rejection_returns_to_a_place_that_is_still_there(tmp_path):
    titles = [("Ona Brel", "per:title", title) for title in ("sculptor", "pilot")]
    write_kb(docs([*titles, ("Ona Brel", "per:age", "40")]), location=tmp_path)
    client, kb = client_of(tmp_path), dist_kbp.KnowledgeBase(tmp_path)
    own = f"/entity/{kb.one_entity('Ona Brel').id}"
    for address in (f"{own}/facts?slot=per:title", f"/fact/{kb.facts('Ona Brel', 'per:age')[0].id}", own):
        fact, back = re.findall(r'name="fact" value="(\w+)">\s*<[^>]* value="(.*?)"', client.get(address).text)[-1]
        page = client.post("/corrections", data={"action": "reject", "fact": fact, "back": back})
        assert f' id="{unquote(back.partition("#")[2])}"' in page.text and "Rejected" in page.text


def test_a_facts_page_marks_every_statement_of_a_sentence(client, kb):
    [fact] = kb.facts("Edith Marlow", "per:city_of_birth")
    assert marks(client.get(f"/fact/{fact.id}"), "subject") == ["Edith Marlow", "who", "Edith Marlow"]


@pytest.mark.parametrize(
    "address, status, cause",
    [
        ("/entity/Ona Brell", 404, "Did you mean"),
        ("/query?name=Ona Brel&slot=spose", 400, "per:spouse"),
        ("/query?name=Ona Brel&slot=per:title&then=per:age", 400, "cannot follow"),
        ("/api/query.csv?name=Nobody", 404, "Nobody"),
        ("/api/query?name=Ona+Brel&since=2030", 400, "does not filter by date"),
        ("/chains?one=Ona Brel&other=Nobody", 404, "Nobody"),
        ("/api/chains?one=a&other=b&longest=9", 422, "longest"),
        ("/?q=a&page=0", 422, "page"),
        ("/document?id=../manifest.json", 404, "No document"),
        ("/static/%2e%2e/app.py", 404, "no such page"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, address, status, cause):
    assert (answer := client.get(address)).status_code == status and cause in answer.text


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "elsewhere.test"},
        {"host": "localhost.elsewhere.test:8000"},
        {"host": "elsewhere.test@localhost"},
        {"host": ""},
        {"origin": "http://elsewhere.test"},
        {"origin": "http://127.0.0.1:8001"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors", "sec-fetch-dest": "script"},
        {"sec-fetch-site": "same-site", "sec-fetch-mode": "navigate", "sec-fetch-dest": "iframe"},
    ],
)
def test_another_site_or_host_can_neither_read_nor_change(client, folder, kb, headers):
    change = {"action": "reject", "fact": kb.facts("Ona Brel", "per:title")[0].id}
    for answer in (
        client.get("/?q=Ona", headers=headers),
        client.get("/api/search?q=Ona", headers=headers),
        client.post("/corrections", data=change, headers=headers),
        client.post("/api/corrections", json=change, headers=headers),
    ):
        assert answer.status_code == 403 and "Brel" not in answer.text
        assert "access-control-allow-origin" not in answer.headers
    assert dist_kbp.Corrections(folder).log() == []


def test_another_site_may_link_to_a_page_but_not_post_a_form(client):
    link = {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate", "sec-fetch-dest": "document"}
    assert (
        "frame-ancestors 'none'" in client.get("/", headers=link).raise_for_status().headers["content-security-policy"]
    )
    for headers in (link, {"referer": "http://elsewhere.test/127.0.0.1:8000"}):
        assert client.post("/corrections", data={"action": "undo", "number": 1}, headers=headers).status_code == 403


def test_a_token_is_asked_of_everyone(folder):
    client, bearer = client_of(folder, Access(token=TOKEN, names={"kb.test"})), {"authorization": f"Bearer {TOKEN}"}
    for address in ("/?q=Ona", "/api/search?q=Ona", "/openapi.json"):
        assert client.get(address).status_code == 401
        assert client.get(address, headers={"authorization": "Bearer wrong"}).status_code == 401
        assert client.get(address, headers=bearer | {"host": "kb.test"}).status_code == 200
        assert client.get(address, headers=bearer | {"host": "elsewhere.test"}).status_code == 403
    assert client.post("/corrections", data={"action": "undo", "number": 1}).status_code == 401
    assert "<span>dist-kbp</span>" in client.get("/static/none").text  # Not even the name of the knowledge base.
    assert client.post("/sign-in", data={"token": "wröng"}).status_code == 401
    assert "Ona Brel" in client.post("/sign-in", data={"token": TOKEN, "back": "/?q=Ona"}).text
    assert TOKEN not in str(client.cookies)


def test_serve_refuses_an_unsafe_or_impossible_start(folder, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("DIST_KBP_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in (
            ([folder, "--host", "0.0.0.0"], "needs a token"),
            ([folder, "--allow-host", "kb.test"], "needs a token"),
            ([folder, "--token", "short"], "can be guessed"),
            ([folder, "--token", " " * 20], "can be guessed"),
            ([folder, "--port", taken.getsockname()[1]], "another --port"),
            ([folder, "--port", 70000], "65535"),
            ([folder, "--port", 0, "--model", tmp_path], "not a model"),
            ([tmp_path, "--port", 0], "no knowledge base"),
        ):
            assert main(["serve", *map(str, arguments)]) == 1 and cause in capsys.readouterr().err


@pytest.mark.parametrize("store", ["folder", pytest.param("server", marks=needs_server)])
def test_read_only_shows_the_same_and_changes_nothing(folder, kb, store):
    def check(client):
        kinds = crawl(client, "/", "/?q=Ruiz", most=1)
        assert "/fact//why?doc_id&sentence_start" in kinds and "/entity//merge" not in kinds
        [fact] = kb.facts("Ona Brel", "per:spouse")
        assert "Reject" not in client.get(f"/fact/{fact.id}").text and why(client, fact)[0].status_code == 200
        assert client.post("/api/corrections", json={"action": "reject", "fact": fact.id}).status_code == 403

    if store == "folder":
        check(client_of(folder, read_only=True))
    else:
        with fresh_name() as name:
            check(client_of(dist_kbp.publish(folder, SERVER, name).url))


@given(st.text(max_size=20), st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9), st.sampled_from("ab"))))
def test_runs_are_the_text_with_each_characters_roles(text, spans):
    spans = [(start, start + length, role) for start, length, role in spans]
    found = [(character, run.roles) for run in runs(text, 5, spans) for character in run.text]
    assert found == [(own, sorted({r for s, e, r in spans if s <= at < e})) for at, own in enumerate(text, 5)]


@given(st.integers(1, 200_000), st.integers(0, 250_000))
def test_a_documents_part_holds_the_place_and_leads_to_the_rest(length, at):
    part = part_of("x" * length, at)
    assert part.start <= min(at, length - 1) < part.end
    assert (part.earlier is None, part.later is None) == (part.start == 0, part.end >= length)


def test_dates_and_slots_read_as_words():
    dates = ["1970-05-02", "1970-05-XX", "197X-XX-XX", "XXXX-05-02", "Friday"]
    assert list(map(day, dates)) == ["2 May 1970", "May 1970", "1970s", "2 May", "Friday"]
    assert label("per:stateorprovince_of_birth") == "State or province of birth"
