"""The main journeys, in one real browser against one real `dist-kbp serve`."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

import dist_kbp
from tests.explorers import MARKUP, new_kb

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync".split()
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return new_kb(tmp_path_factory.mktemp("chromium"))


@pytest.fixture(scope="module")
def url(folder):
    command = [sys.executable, "-m", "dist_kbp", "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[2]
        finally:
            server.send_signal(signal.SIGINT)
        assert server.communicate()[1] == "Opening kb...\n" and server.returncode == 0


@pytest.fixture(scope="module")
def context(url):
    assert CHROMIUM, "Install Chromium."
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser:
        yield browser.new_context(base_url=url)


@pytest.fixture
def page(context, url):
    """Any error, dialog or request to another place fails the test."""
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((url, "data:", "blob:")) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def test_from_typing_to_a_sentence_its_attention_and_its_document_by_keyboard(page):
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type("tam rui")
    expect(page.get_by_role("option")).to_contain_text("Basin Air Rescue")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.locator('[id="per:city_of_birth"]').get_by_role("link", name="1 source").press("Enter")
    expect(page.locator("mark.filler")).to_have_text("Lima")
    page.get_by_role("link", name="Why?").press("Enter")
    expect(page.locator(".heat")).to_contain_text("born")
    page.get_by_role("link", name="Document", exact=True).press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".text")).to_contain_text("<b>he</b>")
    expect(page.locator("aside")).to_contain_text("Lima")


def test_the_graph_expands_on_a_click_stays_small_at_a_hub_and_keeps_its_address(page, folder):
    walter, rail = (dist_kbp.KnowledgeBase(folder).one_entity(name).id for name in ("Walter Quarles", "Orrow Rail"))
    page.goto(f"/entity/{walter}/graph")
    graph, labels = page.locator("#graph"), "graph => graph.network.body.data.nodes.map(node => node.label)"
    before = page.locator("#graph[data-nodes]").get_attribute("data-nodes")
    place = graph.evaluate("(graph, id) => graph.network.canvasToDOM(graph.network.getPosition(id))", rail)
    graph.click(position=place)
    expect(graph).not_to_have_attribute("data-nodes", before)
    expect(page.locator("aside h2")).to_have_text("Orrow Rail")
    shown = graph.evaluate(labels)
    assert len(shown) <= int(before) + 15 and any(label.endswith(" more") for label in shown)

    page.reload()
    expect(graph).to_have_attribute("data-nodes", str(len(shown)))
    page.get_by_role("link", name="Expand Lindqvist Tramworks").press("Enter")
    expect(page.locator("aside h2")).to_have_text("Lindqvist Tramworks")
    page.go_back()
    expect(page.locator("aside h2")).to_have_text("Orrow Rail")
    page.get_by_role("link", name="Expand Walter Quarles").first.click()
    expect(page.locator("aside h2")).to_have_text("Walter Quarles")
    assert page.url.endswith(f"?open={rail}&at={walter}")


def test_two_hops_a_chain_and_their_csv(page):
    page.goto("/query")
    page.get_by_role("combobox", name="Start from").fill("ona b")
    page.get_by_role("listbox").get_by_text("Ona Brel").click()
    page.locator("[name=slot]").select_option("per:spouse")
    expect(page.locator("[name=then] optgroup:enabled")).to_have_attribute("label", "Of a person")
    page.locator("[name=then]").select_option("per:employee_of")
    page.get_by_role("button", name="Ask").click()
    expect(page.locator(".answer h3")).to_have_text("Basin Air Rescue")
    assert "Brel" not in page.url  # The chosen one went by id.
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert "a pilot for Basin Air Rescue" in download.value.path().read_text(encoding="utf-8")

    page.goto("/chains")
    page.get_by_role("combobox", name="From").fill("Ona Brel")
    page.get_by_role("combobox", name="To", exact=True).fill("Edith Quarles")
    page.keyboard.press("Enter")
    expect(page.locator(".answer h3")).to_have_text("Ona Brel → Tam Ruiz → Basin Air Rescue → Edith Quarles")


def test_reject_undo_confirm_split_and_merge_in_place(page, folder):
    page.goto("/entity/Tam Ruiz")
    titles, notice = page.locator('[id="per:title"]'), page.get_by_role("status")
    page.get_by_role("button", name="Reject Title: pilot").click()
    expect(notice).to_contain_text("Rejected")
    expect(titles).not_to_contain_text("pilot")
    notice.get_by_role("button").click()
    titles.locator("li", has_text="pilot").get_by_role("link", name="1 source").click()
    page.get_by_label("Your reason").fill(MARKUP)
    page.keyboard.press("Enter")  # It takes neither side.
    page.get_by_role("button", name="Confirm", exact=True).click()
    expect(titles).to_contain_text("confirmed")

    page.get_by_role("link", name="Mentions & split").click()
    page.get_by_label("Split off the mention in other").check()
    page.get_by_role("button", name="Split off").click()
    expect(notice).to_contain_text("Split")
    expect(titles).not_to_contain_text("dentist")
    page.get_by_role("link", name="Merge", exact=True).click()
    page.locator("article", has_text="dentist").get_by_role("button").click()
    expect(titles).to_contain_text("dentist")

    page.goto("/corrections")
    expect(page.locator("main")).to_contain_text(MARKUP)
    log = dist_kbp.Corrections(folder).log()
    assert [correction.action for correction in log[-5:]] == ["reject", "undo", "confirm", "split", "merge"]


def test_ticks_and_the_reason_outlast_turning_the_pages_of_mentions(page, folder):
    page.goto(f"/entity/{dist_kbp.KnowledgeBase(folder).one_entity('Orrow Rail').id}/mentions")
    boxes, ticked = page.locator("[type=checkbox][name=documents]"), []
    page.get_by_label("Your reason").fill("another firm")
    for number in (2, 3):
        boxes.first.check()
        ticked.append(boxes.first.get_attribute("value"))
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".pager")).to_contain_text(f"Page {number}")
    expect(page.locator("main")).to_contain_text("2 documents ticked on other pages")
    page.get_by_role("button", name="Previous").click()
    expect(boxes.first).to_be_checked()
    boxes.first.uncheck()
    boxes.last.check()
    ticked[1] = boxes.last.get_attribute("value")
    page.get_by_label("Your reason").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Split")
    split = dist_kbp.Corrections(folder).log()[-1]
    assert ({own["doc_id"] for own in split.target["other"]}, split.note) == (set(ticked), "another firm")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Undid")


def test_the_graph_keeps_a_wide_name_in_view_and_labels_like_lines_once(page, folder):
    def widen(route):
        route.fulfill(body=route.fetch().text().replace("Valdrin", "W" * 30))

    page.route("**/neighbours", widen)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"/entity/{dist_kbp.KnowledgeBase(folder).one_entity('Orrow Rail').id}/graph")
    graph = page.locator("#graph[data-nodes]")
    edges = """({ network }) => (network.redraw(), network.body.data.nodes.getIds().flatMap((id) => {
        const { x, shape: { width } } = network.body.nodes[id];
        return [x - width / 2, x + width / 2].map((x) => network.canvasToDOM({ x, y: 0 }).x);
    }))"""
    assert all(0 < x < graph.bounding_box()["width"] for x in graph.evaluate(edges))
    labels = graph.evaluate("graph => graph.network.body.data.edges.map(edge => edge.label)")
    staff = {answer.filler for answer in dist_kbp.KnowledgeBase(folder).inverse("Orrow Rail", "per:employee_of")}
    staff.remove("Walter Quarles")  # His line is that of a leader.
    assert [label for label in labels if label and "employee of" in label] == [f"employee of ×{len(staff)}"]


def test_values_buttons_and_titles_have_their_room(page):
    page.goto("/?q=Ruiz")
    heights = page.locator(".leading dd > div").evaluate_all("values => values.map(value => value.offsetHeight)")
    assert max(heights) < 1.5 * min(heights)  # None wraps.
    page.set_viewport_size({"width": 375, "height": 700})
    for address, upper, lower in (
        ("/entity/Ona Brel/merge", ".match h2", ".match button"),
        ("/documents", ".rows a", ".rows .muted"),
    ):
        page.goto(address)
        above, below = (page.locator(own).first.bounding_box() for own in (upper, lower))
        assert above["y"] + above["height"] <= below["y"], address


def test_try_it_answers_as_one_types(page):
    page.goto("/try")
    page.get_by_role("textbox", name="Text").fill(f"Sela Munt was born in Oslo. {MARKUP}")
    expect(page.locator("#found .fact").first).to_contain_text("Oslo")
    expect(page.locator(".spotted .person").first).to_contain_text("Sela Munt")


def test_the_api_page_can_call_the_api(page):
    page.goto("/docs")
    page.get_by_text("/api/overview").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("rejects_by_reason")


def test_nothing_is_wider_than_a_phone_and_dark_is_dark(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    for address in ("/", "/?q=Ruiz", "/entity/Tam Ruiz", "/query?name=Tam Ruiz", "/document?id=long", "/overview"):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 340, address
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 26)")


def test_a_page_of_another_site_can_neither_read_nor_correct(context, url, folder, tmp_path):
    [fact], log = dist_kbp.KnowledgeBase(folder).facts("Ona Brel", "per:title"), dist_kbp.Corrections(folder).log
    form = f'<input name="fact" value="{fact.id}"><button name="action" value="reject">Go</button>'
    (tmp_path / "index.html").write_text(f'<form method="post" action="{url}corrections">{form}</form>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        page, before = context.new_page(), log()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        assert page.evaluate("url => fetch(url).then(() => 'read', () => 'refused')", f"{url}api/slots") == "refused"
        page.get_by_role("button").click()
        expect(page.get_by_role("alert")).to_contain_text("other sites")
        page.close()
        site.shutdown()
    assert log() == before
