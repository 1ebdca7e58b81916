"""Listening at an address, and running the application there."""

import gc
import ipaddress
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import uvicorn

from dist_kbp.errors import InputError
from dist_kbp.web.app import create_app
from dist_kbp.web.explorer import Explorer
from dist_kbp.web.guard import Access, host_name

_SHORTEST_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class Door:
    socket: socket.socket
    access: Access
    url: str


@contextmanager
def listening(host: str, port: int, token: str | None = None, names: Sequence[str] = ()) -> Iterator[Door]:
    """The port is taken at once, but refuses connections until `run` is ready for them."""
    host = host.strip("[]")
    if not 0 <= port < 1 << 16:
        raise InputError(f"The port must be from 0 to 65535, not {port}.")
    if not all(map(host_name, names)):
        raise InputError("Give --allow-host a host's name alone, such as kb.example.org.")
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host!r}: {error}. Give --host an address of this machine.") from error
    ip = ipaddress.ip_address(address[0])
    remedy = "Set one: export DIST_KBP_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(16))')"
    if not token and (names or not ip.is_loopback):
        raise InputError(f"Other machines could reach {names[0] if names else host}, so it needs a token. {remedy}")
    if token and len(token.strip()) < _SHORTEST_TOKEN:
        raise InputError(f"A token of under {_SHORTEST_TOKEN} characters can be guessed. {remedy}")
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as own:
        own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            own.bind(address)
        except OSError as error:
            remedy = "Give another --port or --host."
            raise InputError(f"Cannot listen on port {port} of {host}: {error.strerror}. {remedy}") from error
        shown = socket.gethostname() if ip.is_unspecified else f"[{host}]" if ":" in host else host
        access = Access(token=token, names=frozenset(filter(None, map(host_name, (shown, *names)))))
        yield Door(socket=own, access=access, url=f"http://{shown}:{own.getsockname()[1]}/")


def run(explorer: Explorer, door: Door, ready: Callable[[], None]) -> None:
    """Until Ctrl-C. A correction that is under way is finished first."""
    app = create_app(explorer, door.access)
    explorer.warm_up()
    gc.freeze()  # A full collection of what is loaded by now would stall a page.
    door.socket.listen()
    ready()
    config = uvicorn.Config(app, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=5)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([door.socket])
