"""The real search server at DIST_KBP_TEST_SERVER, which `.ci/opensearch` starts, and a proxy to stand before it."""

import json
import os
import ssl
import threading
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from tests.s3 import Proxy, _Relay

SERVER = os.environ.get("DIST_KBP_TEST_SERVER")
needs_server = pytest.mark.skipif(not SERVER and not os.environ.get("CI"), reason="needs DIST_KBP_TEST_SERVER")


def ask(method, path, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = Request(f"{SERVER}/{path}", data, {"Content-Type": "application/json"}, method=method)
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)


def indexes(name):
    return set(ask("GET", f"{name}*/_alias"))


@contextmanager
def fresh_name():
    assert SERVER, "Start .ci/opensearch, and set DIST_KBP_TEST_SERVER."
    try:
        yield (name := f"test{uuid.uuid4().hex[:12]}")
    finally:
        if made := indexes(name):
            ask("DELETE", ",".join(made))


class _Gate(_Relay):
    def gate(self):
        self.close_connection = True
        if status := self.server.before(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_error(status)
        else:
            self.relay()

    def send_response_only(self, code, message=None):
        super().send_response_only(code, message)
        for name, value in self.server.extra_headers.items():
            self.send_header(name, value)

    def log_message(self, *arguments):
        """Tests read standard error."""

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = gate


@contextmanager
def proxy(before, certificate=None, headers=None):
    """Gives its URL. `before` is called with each request, and may give a status to answer with instead."""
    with Proxy(("127.0.0.1", 0), _Gate) as server:
        server.upstream, server.before, server.extra_headers = urlsplit(SERVER).port, before, headers or {}
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
