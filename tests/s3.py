"""A real S3 server on loopback, behind a proxy that can hold requests up or fail them."""

import http.client
import os
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from dist_kbp.pipeline.cluster import environment
from tests.faults import wait_for

needs_s3 = pytest.mark.skipif(not shutil.which("weed") and not os.environ.get("CI"), reason="needs SeaweedFS's weed")
_ERROR = b"<Error><Code>InternalError</Code><Message>Please try again.</Message></Error>"


class Proxy(ThreadingHTTPServer):
    upstream = 0
    fails = None
    """Called with each request's method and path. It may take its time; if it says so, the answer is an error."""

    def handle_error(self, request, client_address):
        """Clients get killed here."""


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (fails := self.server.fails) and fails(self.command, self.path):
            code, headers, content = 500, [("Content-Length", len(_ERROR))], _ERROR * (self.command != "HEAD")
        else:
            upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
            upstream.request(self.command, self.path, body, dict(self.headers))
            with upstream.getresponse() as answer:
                code, headers, content = answer.status, answer.getheaders(), answer.read()
            upstream.close()
        self.send_response_only(code)
        for name, value in headers:
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay
    protocol_version = "HTTP/1.1"


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _writable():
    with suppress(OSError):
        s3 = fsspec.filesystem("s3")
        s3.makedirs("test", exist_ok=True)
        s3.pipe_file("test/ready", b"yes")
        return True


@contextmanager
def s3_server(folder):
    """Within this, s3://test/ is there for this process and its children. Gives the proxy."""
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64"]
    command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
    command += [f"-{name}={port}" for name, port in ports.items()]
    proxy = Proxy(("127.0.0.1", 0), _Relay)
    proxy.upstream = ports["s3.port"]
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.server_port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",  # So that it is dist-kbp that tries again.
    }
    with proxy, environment(settings), (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            wait_for(lambda: server.poll() is not None or _listening(proxy.upstream) and _writable())
            assert server.poll() is None, (folder / "log").read_text()
            yield proxy
        finally:
            server.kill()
            server.wait()
            proxy.shutdown()
            fsspec.get_filesystem_class("s3").clear_instance_cache()


def _listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
