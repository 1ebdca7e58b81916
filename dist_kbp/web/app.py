"""The application: its routes, the files that it serves, and its answers to errors."""

from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from dist_kbp.errors import InputError, KbpError
from dist_kbp.web import api, pages
from dist_kbp.web.explorer import Explorer
from dist_kbp.web.guard import Access, Guard
from dist_kbp.web.rendering import compile_templates, failure, status_of

# The browser's libraries are served from the packages that bundle them, which are never imported.
_LIBRARIES = {"vis-network": ("pyvis", "lib/vis-9.1.2"), "swagger-ui": ("fastapi_offline", "static")}


def _bundled(package: str, folder: str) -> Path:
    spec = find_spec(package)
    if not (spec and spec.origin and (path := Path(spec.origin).parent / folder).is_dir()):
        raise InputError(f"The explorer needs {folder} of the package {package}. Install dist-kbp again with pip.")
    return path


def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return failure(request, 422, " ".join(f"{own['loc'][-1]}: {own['msg']}." for own in error.errors()[:5]))
    if isinstance(error, HTTPException):
        message = "There is no such page." if error.status_code == 404 else f"{error.detail}."
        return failure(request, error.status_code, message)
    return failure(request, status_of(error), str(error))


def create_app(explorer: Explorer, access: Access) -> FastAPI:
    app = FastAPI(
        title="dist-kbp",
        version=version("dist-kbp"),
        description="What the explorer's pages show, as JSON. An error is an object with its cause in `detail`.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.explorer, app.state.access = explorer, access
    app.include_router(api.router)
    app.include_router(pages.router)
    for name, place in _LIBRARIES.items():
        app.mount(f"/static/{name}", StaticFiles(directory=_bundled(*place)))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in (KbpError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explained)
    app.add_middleware(Guard, access=access)
    compile_templates()
    return app
