"""From a template to a response. Everything that a template prints is escaped, and none marks anything as safe."""

from typing import Any
from urllib.parse import quote, urlencode

from fastapi.responses import HTMLResponse, JSONResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request

from dist_kbp.cli.display import counted, duration
from dist_kbp.errors import ModelError, StoreError, UnknownNameError
from dist_kbp.query.naming import is_id
from dist_kbp.web import marking, wording
from dist_kbp.web.explorer import ReadOnlyError

_STATUSES = {UnknownNameError: 404, ReadOnlyError: 403, ModelError: 409, StoreError: 503}


def link(path: str, /, **parameters: Any) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value}, doseq=True)
    return f"{path}?{query}" if query else path


_TEMPLATES = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"link": link, "marking": marking, "walked": wording.walked}
_TEMPLATES.tests["id"] = is_id
_TEMPLATES.filters |= {
    "counted": counted,
    "duration": duration,
    "number": "{:,}".format,
    **{own.__name__: own for own in (wording.label, wording.value, wording.day, wording.percent, wording.moment)},
}


def compile_templates() -> None:
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def render(request: Request, template: str, status: int = 200, **shown: Any) -> Response:
    """A visitor whom the guard has not admitted learns nothing of the knowledge base, not even its name."""
    kb = request.app.state.explorer if getattr(request.state, "is_admitted", False) else None
    path, asked = quote(request.scope["path"]), request.query_params

    def here(**changes: Any) -> str:
        return link(path, **{name: asked.getlist(name) for name in asked if name != "done"} | changes)

    log = kb.log() if kb and "done" in asked and status == 200 else ()
    done = next((entry for entry in log if str(entry.number) == asked["done"]), None)
    context = {"kb": kb, "path": path, "here": here, "done": done, "problem": None} | shown
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(context), status)


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def failure(request: Request, status: int, message: str) -> Response:
    message = message.encode(errors="replace").decode()
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": message}, status)
    return render(request, "error", status, problem=message, code=status)
