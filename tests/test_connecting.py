"""Finding the server of a published knowledge base, and getting into it."""

import base64
import logging
import socket
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import dist_kbp
from dist_kbp.cli import main
from dist_kbp.search import client
from tests.faults import CLI
from tests.search_server import SERVER, fresh_name, needs_server, proxy
from tests.statements import docs, write_kb

ONA, SECRET = "Ona Brel", "sesame"
BASIC = base64.b64encode(f"ona:{SECRET}/é".encode()).decode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_kb(docs((ONA, "per:title", "pilot")), location=tmp_path_factory.mktemp("kb"))


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()
    subprocess.run([*command, "-out", path, "-keyout", path.with_suffix(".key")], check=True, capture_output=True)
    return path


@pytest.fixture(scope="module")
def secured(folder, certificate):
    """URL/NAME behind TLS and a check of credentials."""

    def check(request):
        return None if request.headers["Authorization"] in (f"ApiKey {SECRET}", f"Basic {BASIC}") else 401

    with fresh_name() as name, proxy(check, certificate) as url:
        options = ["--url", url, "--index", name, "--api-key", SECRET, "--ca-file", str(certificate)]
        assert main(["publish", folder, *options]) == 0
        yield f"{url}/{name}"


@pytest.fixture
def down():
    with socket.socket() as held:  # Bound, so that nothing else can listen there.
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def refusal(capsys):
    def run(*arguments):
        assert main(list(arguments)) == 1
        out, error = capsys.readouterr()
        assert not out and error.count("\n") == 1 and SECRET not in error
        return error

    return run


@needs_server
@pytest.mark.parametrize(
    ("in_url", "variables"),
    [
        ("", {"API_KEY": f"{SECRET}\n"}),
        ("", {"USER": "ona", "PASSWORD": f"{SECRET}/é"}),
        (f"ona:{SECRET}%2F%C3%A9@", {"API_KEY": "another"}),
    ],
)
def test_credentials_get_in_and_are_never_logged(secured, certificate, in_url, variables, monkeypatch, caplog, capsys):
    for name, value in (variables | {"CA_FILE": str(certificate)}).items():
        monkeypatch.setenv(f"DIST_KBP_{name}", value)
    with caplog.at_level(logging.DEBUG):
        assert main(["query", secured.replace("://", f"://{in_url}"), ONA]) == 0
    told = caplog.text + "".join(capsys.readouterr())
    assert "pilot" in told and "Authorization" in told and SECRET not in told and BASIC not in told


@needs_server
def test_an_unknown_certificate_or_wrong_credentials_keep_us_out(secured, certificate, refusal, monkeypatch):
    assert "CERTIFICATE_VERIFY_FAILED" in refusal("query", secured, ONA)
    monkeypatch.setenv("DIST_KBP_CA_FILE", str(certificate))
    assert "needs credentials" in refusal("query", secured, ONA)
    assert "refused the credentials" in refusal("query", secured.replace("://", f"://tam:{SECRET}@"), ONA)
    assert "no knowledge base" in refusal("query", secured.replace("://", f"://ona:{SECRET}%2F%C3%A9@") + "x", ONA)
    monkeypatch.setenv("DIST_KBP_API_KEY", f"{SECRET}\r\nX-Other: 1")
    assert "API key" in refusal("query", secured, ONA)


@needs_server
def test_a_certificate_for_another_host_is_refused(secured, certificate):
    assert dist_kbp.KnowledgeBase(secured, api_key=SECRET, ca_file=certificate).find(ONA)
    with pytest.raises(dist_kbp.StoreError, match="No secure connection"):
        dist_kbp.KnowledgeBase(secured.replace("127.0.0.1", "localhost"), api_key=SECRET, ca_file=certificate)


@needs_server
def test_a_server_that_calls_itself_elasticsearch_gets_the_clients_own_requests(secured):
    asked = []

    def translate(request):
        asked.append(request.headers.get("Accept", ""))
        for header in ("Accept", "Content-Type"):
            if header in request.headers:
                request.headers.replace_header(header, "application/json")

    with proxy(translate, headers={"X-Elastic-Product": "Elasticsearch"}) as url:
        assert dist_kbp.KnowledgeBase(f"{url}/{secured.rpartition('/')[2]}").query(ONA)
    assert asked[-1] == "application/vnd.elasticsearch+json; compatible-with=8"


@needs_server
@pytest.mark.parametrize("name", ["*", "a,b", "_all", "News", "a/../b", "-a", ""])
def test_an_index_name_is_never_a_pattern_or_a_path(folder, name, refusal):
    assert "cannot name a knowledge base" in refusal("publish", folder, "--url", SERVER, f"--index={name}")


def test_a_server_that_is_down_gives_one_line(down):
    run = subprocess.run([*CLI, "query", f"http://ona:{SECRET}@{down}/kb", ONA], capture_output=True, text=True)
    [line] = run.stderr.splitlines()
    assert run.returncode == 1 and f"Cannot reach http://{down} " in line and SECRET not in line


def test_a_server_that_says_nothing_is_given_up(refusal, monkeypatch):
    monkeypatch.setattr(client, "_GREETING_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "no answer in time" in refusal("query", f"http://127.0.0.1:{silent.getsockname()[1]}/kb", ONA)


@pytest.mark.parametrize("url", ["ona:{}@{}", "http://ona:{}/x@{}", "http://ona:{}#@{}", "http://{1}?key={0}"])
def test_a_url_that_cannot_be_read_is_not_repeated(folder, down, url, refusal):
    assert "Cannot read the server's" in refusal("publish", folder, "--url", url.format(SECRET, down), "--index", "kb")


def test_commands_that_need_the_folder_say_so(folder, down, refusal):
    url = f"http://ona:{SECRET}@{down}/kb"
    for command in (["status", url], ["correct", url, "log"], ["extract", folder, "--out", url]):
        assert "Give the folder" in refusal(*command)


def test_a_submitted_command_may_hold_no_secret(down, refusal):
    for options in (["--url", f"http://ona:{SECRET}@{down}"], ["--url", f"http://{down}", "--api-key", SECRET]):
        assert "no secret" in refusal("submit", "--address", down, "publish", "/kb", "--index", "kb", *options)
    assert "password" in refusal(
        "submit", "--address", down, "extract", f"sftp://ona:{SECRET}@{down}/a", "--out", "/kb"
    )


def test_a_folder_on_a_plain_web_server_is_read_as_one_and_gets_no_credentials(folder, refusal, monkeypatch):
    monkeypatch.setenv("DIST_KBP_API_KEY", SECRET)
    sent = set()

    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            sent.add(self.headers["Authorization"])

    parent, _, name = folder.rpartition("/")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            assert "per:title" in dist_kbp.KnowledgeBase(f"{url}/{name}").slots
            assert "neither Elasticsearch nor OpenSearch" in refusal("query", f"{url}/missing", ONA)
        finally:
            server.shutdown()
    assert sent == {None}
