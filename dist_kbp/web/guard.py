"""Who may ask: the checks that every request passes, and the headers that every response carries."""

import re
import secrets
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dist_kbp.web.rendering import failure, render

SIGN_IN = "/sign-in"
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_HOST = re.compile(r"([a-z0-9._-]+|\[[0-9a-f:.]+\])(:\d{1,5})?")
_LONGEST_BODY = 1 << 20
_HEADERS = {
    # The graph library and the API's viewer add styles of their own.
    "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def host_name(host: str) -> str | None:
    """Of a Host header. Its port is left open, as a tunnel changes it."""
    found = _HOST.fullmatch(host.lower())
    return found[1] if found else None


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


@dataclass(frozen=True, kw_only=True)
class Access:
    token: str | None = field(default=None, repr=False)
    names: frozenset[str] = frozenset()
    """What Host may be, besides loopback and the address that a request arrived at."""
    session: str = field(default_factory=secrets.token_urlsafe, repr=False)
    cookie: str = field(default_factory=lambda: f"dist-kbp-{secrets.token_hex(4)}")
    """A browser sends a cookie to every port of a host, so it does not hold the token, and has a name of its own."""

    def is_token(self, text: str) -> bool:
        return self.token is None or _same(text.strip(), self.token.strip())

    def admits(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        has_token = self.is_token(given if scheme.lower() == "bearer" else "")
        return has_token or _same(request.cookies.get(self.cookie, ""), self.session)


def _is_foreign(request: Request) -> bool:
    """Another site may link to a page, since it never sees what the user then does, but may send nothing else."""
    headers, host = request.headers, request.headers["host"].lower()
    if "origin" in headers and headers["origin"].lower().partition("://")[2] != host:
        return True
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        kind = request.method, headers.get("sec-fetch-mode"), headers.get("sec-fetch-dest")
        return kind != ("GET", "navigate", "document") or request.scope["path"].startswith("/api/")
    referrer = headers.get("referer", "").lower()
    return request.method != "GET" and bool(referrer) and referrer.split("/")[2:3] != [host]


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["cache-control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> ASGIApp | None:
        arrival, path = (request.scope.get("server") or [""])[0], request.scope["path"]
        if host_name(request.headers.get("host", "")) not in (*_LOOPBACK, *self._access.names, arrival, f"[{arrival}]"):
            return failure(request, 403, "This server has another name. To add one, start it with --allow-host NAME.")
        if _is_foreign(request):
            return failure(request, 403, "Requests from other sites are refused. Open this address yourself.")
        request.state.is_admitted = self._access.admits(request)
        if not (request.state.is_admitted or path == SIGN_IN or path.startswith("/static/")):
            message = "Send the token as the header `Authorization: Bearer TOKEN`."
            response = failure(request, 401, message) if path.startswith("/api/") else render(request, "sign_in", 401)
            response.headers["www-authenticate"] = "Bearer"
            return response
        if "transfer-encoding" in request.headers:
            return failure(request, 411, "Send the request with a Content-Length.")
        if int(request.headers.get("content-length", 0)) > _LONGEST_BODY:
            return failure(request, 413, "The request is over 1 MB. For long texts, use `dist-kbp extract`.")
        return None
