"""The pages. Each is rendered here in full; scripts only save a step, and draw the graph."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Request
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel, Field
from starlette.datastructures import URL

from dist_kbp.errors import InputError, KbpError, ModelError, StoreError, UnknownNameError
from dist_kbp.web import api
from dist_kbp.web.api import Asked, Kb, Kind, Longest, Name, Number
from dist_kbp.web.guard import SIGN_IN
from dist_kbp.web.marking import part_of
from dist_kbp.web.model import LONGEST_TRIAL
from dist_kbp.web.rendering import link, render, status_of

router = APIRouter(include_in_schema=False)
Opened = Annotated[tuple[str, ...], Query(max_length=200)]
_LOCAL = re.compile(r"/(?![/\\])[!-~]*")


class Correcting(api.Change):
    back: str = "/corrections"


class Ticked(BaseModel):
    """What the form to split an entity holds so far, from all its pages."""

    documents: list[str] = []
    names: list[str] = []
    note: str = Field("", max_length=2000)
    page: Number = 1


@contextmanager
def _form() -> Iterator[dict[str, Any]]:
    """What goes wrong with a form's question is shown under that form."""
    shown: dict[str, Any] = {}
    try:
        yield shown
    except StoreError:
        raise
    except KbpError as error:
        shown |= {"problem": str(error), "status": status_of(error)}


def _go(address: str, **parameters: Any) -> Response:
    url = URL(address if _LOCAL.fullmatch(address) else "/")
    return RedirectResponse(url.include_query_params(**parameters), 303)


@router.get("/")
def home(request: Request, kb: Kb, q: Name = "", page: Number = 1) -> Response:
    if q := q.strip():
        return render(request, "search", q=q, found=api.search(kb, q, page), as_value=kb.browser.as_value(q))
    people, organisations = (api.entities(kb, kind) for kind in ("PERSON", "ORGANIZATION"))
    return render(request, "home", contents=kb.browser.contents(), people=people, organisations=organisations)


@router.get("/suggest")
def suggest(request: Request, kb: Kb, q: Name) -> Response:
    return render(request, "suggest", found=api.search(kb, q))


@router.get("/entities")
def entities(request: Request, kb: Kb, type: Kind | None = None, page: Number = 1) -> Response:
    return render(request, "entities", type=type, entities=api.entities(kb, type, page))


def _heir(kb: Kb, id: str) -> str:
    """The id that a saved address leads to, after a merge has retired its own."""
    first, *others = kb.browser.find(id)
    return id if others else first.id


Id = Annotated[str, Depends(_heir)]


@router.get("/entity/{id}/facts")
def facts(request: Request, kb: Kb, id: Id, slot: Name, page: Number = 1) -> Response:
    found = api.facts(kb, id, slot, page)
    return render(request, "facts", entity=kb.browser.entity(id), slot=kb.browser.slots[slot].name, facts=found)


@router.get("/entity/{id}/graph")
def graph(request: Request, kb: Kb, id: Id, open: Opened = (), at: Name = "") -> Response:
    """The list beside the graph is of the node `at`, or else of the one opened last."""
    root, heirs = kb.browser.entity(id), {own: heir.id for own, heir in kb.browser.heirs([*open, at]).items()}
    opened = list(dict.fromkeys([id, *(heirs[own] for own in open if own in heirs)]))
    if (opened[1:], heirs.get(at, "")) != (list(open), at):  # The script draws what the address lists.
        return _go(link(f"/entity/{id}/graph", open=opened[1:], at=heirs.get(at or open[-1])))
    return render(request, "graph", entity=root, opened=opened, profile=api.neighbours(kb, at or opened[-1]))


@router.get("/entity/{id}/mentions")
def mentions(request: Request, kb: Kb, id: Id, ticked: Annotated[Ticked, Query()]) -> Response:
    return render(request, "mentions", found=api.mentions(kb, id, ticked.page), ticked=ticked)


@router.post("/entity/{id}/mentions")
def split(request: Request, kb: Kb, id: Id, ticked: Annotated[Ticked, Form()]) -> Response:
    with _form() as shown:
        if not (ticked.documents or ticked.names):
            raise InputError("Nothing is ticked. Tick the mentions that are of someone else.")
        change = api.Change(action="split", entity=id, **ticked.model_dump(exclude={"page"}))
        return _go(f"/entity/{id}", done=api.correct(kb, change).number)
    shown["problem"] = shown["problem"].partition(" `dist-kbp explain")[0]  # This page lists what that would.
    return render(request, "mentions", found=api.mentions(kb, id, ticked.page), ticked=ticked, **shown)


@router.get("/entity/{id}/merge")
def merge(request: Request, kb: Kb, id: Id, q: Name = "", page: Number = 1) -> Response:
    own = kb.browser.entity(id)
    q = q.strip() or (own.name.split() or [""])[-1 if own.type == "PERSON" else 0]
    return render(request, "merge", entity=own, q=q, found=api.search(kb, q, page))


@router.get("/entity/{id:path}")
def entity(request: Request, kb: Kb, id: str) -> Response:
    try:
        return render(request, "entity", profile=api.entity(kb, id))
    except UnknownNameError:  # A name, or an id that a merge or a split has retired.
        first, *others = kb.browser.find(id)
        kept = {"done": request.query_params["done"]} if "done" in request.query_params else {}
        return _go(link("/", q=id) if others else f"/entity/{first.id}", **kept)


@router.get("/fact/{id}")
def fact(request: Request, kb: Kb, id: str, page: Number = 1) -> Response:
    return render(request, "fact", sources=api.fact(kb, id, page))


@router.get("/fact/{id}/why")
def why(request: Request, kb: Kb, id: str, doc_id: str, sentence_start: int) -> Response:
    try:
        found = api.why(kb, id, doc_id, sentence_start)
    except (ModelError, InputError) as error:
        return render(request, "why", fact=kb.browser.stated_in(id, doc_id), problem=str(error))
    return render(request, "why", fact=found.fact, why=found)


@router.get("/pointing")
def pointing(request: Request, kb: Kb, filler: Name, slot: Name = "", page: Number = 1) -> Response:
    found, namesakes = api.pointing(kb, filler, slot, page), kb.browser.namesakes(filler.strip(), slot)
    return render(request, "pointing", filler=filler, slot=slot, found=found, namesakes=namesakes)


@router.get("/query")
def query(request: Request, kb: Kb, question: Asked, page: Number = 1) -> Response:
    with _form() as shown:
        if question.name:
            shown["answers"] = api.query(kb, question, page)
            shown["namesakes"] = kb.browser.namesakes(question.name, question.slot if question.inverse else None)
    return render(request, "query", question=question, chosen=kb.browser.heirs([question.name]), **shown)


@router.get("/chains")
def chains(request: Request, kb: Kb, one: Name = "", other: Name = "", longest: Longest = 4) -> Response:
    one, other = one.strip(), other.strip()
    with _form() as shown:
        if one and other:
            shown["chains"] = api.chains(kb, one, other, longest)
            shown["starts"] = [entity.id for entity in kb.browser.find(one)]
            shown["namesakes"] = [kb.browser.namesakes(name) for name in (one, other)]
    chosen = kb.browser.heirs([one, other])
    return render(request, "chains", one=one, other=other, longest=longest, chosen=chosen, **shown)


@router.get("/documents")
def documents(request: Request, kb: Kb, page: Number = 1) -> Response:
    return render(request, "documents", documents=api.documents(kb, page))


@router.get("/document")
def document(request: Request, kb: Kb, id: str, fact: str = "", at: Annotated[int, Query(ge=0)] = 0) -> Response:
    found, marked = api.document(kb, id), None
    with suppress(UnknownNameError):  # The document outlives a rejected fact.
        marked = kb.browser.stated_in(fact, id) if fact else None
    return render(request, "document", document=found, fact=marked, at=at, part=part_of(found.text, at))


@router.get("/document/facts")
def document_facts(request: Request, kb: Kb, id: str, page: Number = 1) -> Response:
    return render(request, "document_facts", id=id, facts=api.document_facts(kb, id, page))


@router.get("/try")
def trial(request: Request, kb: Kb, text: str = "", date: Name = "") -> Response:
    text = text.replace("\r\n", "\n")
    with _form() as shown:
        shown["trial"] = api.trial(kb, api.Text(text=text, date=date or None)) if text.strip() else None
    return render(request, "try", text=text, date=date, longest=LONGEST_TRIAL, **shown)


@router.post("/try")
def long_trial(
    request: Request, kb: Kb, text: Annotated[str, Form()] = "", date: Annotated[str, Form()] = ""
) -> Response:
    return trial(request, kb, text, date)


@router.get("/overview")
def overview(request: Request, kb: Kb) -> Response:
    return render(request, "overview", overview=api.overview(kb))


@router.get("/rejects")
def rejects(request: Request, kb: Kb, reason: Name = "", page: Number = 1) -> Response:
    return render(request, "rejects", reason=reason, rejects=api.rejects(kb, reason, page))


@router.get("/corrections")
def corrections(request: Request, kb: Kb, page: Number = 1) -> Response:
    return render(request, "corrections", log=api.corrections(kb, page))


@router.post("/corrections")
def correct(kb: Kb, change: Annotated[Correcting, Form()]) -> Response:
    return _go(change.back, done=api.correct(kb, change).number)


@router.get("/docs")
def docs(request: Request) -> Response:
    return render(request, "docs")


@router.post(SIGN_IN)
def sign_in(request: Request, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "/") -> Response:
    access = request.app.state.access
    if not access.is_token(token):
        return render(request, "sign_in", 401, back=back, problem="That is not this server's token.")
    response = _go(back)
    response.set_cookie(access.cookie, access.session, httponly=True, secure=request.url.scheme == "https")
    return response
