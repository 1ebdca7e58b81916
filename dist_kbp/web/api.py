"""The JSON API. The pages call these same functions."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from dist_kbp.errors import InputError, UnknownNameError
from dist_kbp.kb.corrections import Correction
from dist_kbp.pipeline.correcting import Corrections
from dist_kbp.pipeline.report import Report
from dist_kbp.query.answers import Answer, Document, Entity, Fact
from dist_kbp.query.browsing.listings import (
    Contents,
    Found,
    Heading,
    Mentions,
    Page,
    Pointing,
    Profile,
    Reject,
    Sources,
    page_of,
)
from dist_kbp.query.browsing.questions import Question
from dist_kbp.query.chains import LONGEST_CHAIN
from dist_kbp.schema.slots import Slot
from dist_kbp.web.explorer import Entry, Explorer
from dist_kbp.web.model import Trial, Why
from dist_kbp.web.sheets import csv_response


async def _refuse_dates(request: Request) -> None:
    """Ignored like other unknown parameters, these would give answers from the wrong years."""
    if not {"since", "until"}.isdisjoint(request.query_params):
        raise InputError("The explorer does not filter by date. Use `dist-kbp query` with --since or --until.")


router = APIRouter(prefix="/api", dependencies=[Depends(_refuse_dates)])


async def _explorer(request: Request) -> Explorer:
    explorer: Explorer = request.app.state.explorer
    return explorer


Kb = Annotated[Explorer, Depends(_explorer)]
Number = Annotated[int, Query(ge=1, le=10**8, description="The page, from 1.")]
Name = Annotated[str, Query(max_length=1000)]
Longest = Annotated[int, Query(ge=1, le=LONGEST_CHAIN, description="The most facts in a chain.")]
Kind = Literal["PERSON", "ORGANIZATION"]


async def _question(
    name: Name = "",
    slot: Name = "",
    then: Annotated[Name, Query(description="A slot to ask of each answer to the first.")] = "",
    inverse: Annotated[bool, Query(description="Ask who has `name` in `slot`.")] = False,
    min_confidence: Annotated[float, Query(ge=0, le=1)] = 0,
    current: Annotated[bool, Query(description="Leave out former facts.")] = False,
) -> Question:
    filters = {"inverse": inverse, "current": current}
    return Question(name=name.strip(), slot=slot, then=then, min_confidence=min_confidence, **filters)


Asked = Annotated[Question, Depends(_question)]


@dataclass(frozen=True, kw_only=True)
class Overview:
    name: str
    read_only: bool
    contents: Contents
    run: Report | None


class Text(BaseModel):
    model_config = ConfigDict(extra="forbid")
    text: str = Field(examples=["Ona Brel lives in Reno with her husband, Tam Ruiz."])
    date: str | None = Field(None, description='The day that "Friday" and "last year" count from.', examples=[None])


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")
    action: Literal["reject", "confirm", "merge", "split", "undo"]
    fact: str | None = Field(None, description="To reject or confirm: its id.")
    entity: str | None = Field(None, description="To merge into, or to split: its id or name.")
    other: str | None = Field(None, description="To merge into `entity`.")
    documents: list[str] = Field([], description="To split off: the mentions in these documents.")
    names: list[str] = Field([], description="To split off: the mentions by these names.")
    number: int | None = Field(None, description="To undo.")
    note: str | None = Field(None, max_length=2000)

    def apply(self, corrections: Corrections) -> Correction:
        note = (self.note or "").strip() or None
        match self:
            case Change(action="reject", fact=str(fact)):
                return corrections.reject(fact, note)
            case Change(action="confirm", fact=str(fact)):
                return corrections.confirm(fact, note)
            case Change(action="merge", entity=str(entity), other=str(other)):
                return corrections.merge(entity, other, note)
            case Change(action="split", entity=str(entity)):
                return corrections.split(entity, documents=self.documents, names=self.names, note=note)
            case Change(action="undo", number=int(number)):
                return corrections.undo(number, note)
        needs = {"merge": "`entity` and `other`", "split": "`entity`", "undo": "`number`"}.get(self.action, "`fact`")
        raise InputError(f"To {self.action}, give {needs}.")


@router.get("/search", tags=["Entities"])
def search(kb: Kb, q: Name, page: Number = 1) -> Page[Found]:
    """Entities with a name that has all these words, which may be unfinished or misspelt."""
    return kb.browser.search(q.strip(), page)


@router.get("/entities", tags=["Entities"])
def entities(kb: Kb, type: Kind | None = None, page: Number = 1) -> Page[Entity]:
    """Those in the most documents first."""
    return kb.browser.entities(type, page)


@router.get("/entities/{id}", tags=["Entities"])
def entity(kb: Kb, id: str) -> Profile:
    """The first facts of each slot, each with its surest sentence, and the first that point to the entity."""
    return kb.browser.profile(id)


@router.get("/entities/{id}/facts", tags=["Entities"])
def facts(kb: Kb, id: str, slot: Name, page: Number = 1) -> Page[Fact]:
    """All the facts of one slot."""
    return kb.browser.facts(id, slot, page)


@router.get("/entities/{id}/neighbours", tags=["Entities"])
def neighbours(kb: Kb, id: str) -> Profile:
    """The best few facts that join it to people and organisations, with the number of all."""
    return kb.browser.neighbours(id)


@router.get("/entities/{id}/mentions", tags=["Entities"])
def mentions(kb: Kb, id: str, page: Number = 1) -> Mentions:
    """Each document's mention of it, and why that belongs here."""
    return kb.browser.mentions(id, page)


@router.get("/facts/{id}", tags=["Facts"])
def fact(kb: Kb, id: str, page: Number = 1) -> Sources:
    """A fact with its sentences, the surest first. Offsets count Unicode code points in the document's text."""
    return kb.browser.sources(id, page)


@router.get("/facts/{id}/why", tags=["Facts"])
def why(kb: Kb, id: str, doc_id: str, sentence_start: int) -> Why:
    """The model's attention over one of the fact's sentences."""
    found = kb.browser.stated_in(id, doc_id)
    if not (statements := [own for own in found.evidence if own.sentence_start == sentence_start]):
        raise UnknownNameError("No sentence there states this fact. The fact's page lists those that do.")
    return kb.model.why(replace(found, evidence=statements), kb.browser.document(doc_id).text, kb.browser.slots)


@router.get("/pointing", tags=["Facts"])
def pointing(kb: Kb, filler: Name, slot: Name = "", page: Number = 1) -> Pointing:
    """The facts whose filler is this entity, place, title, date or other value."""
    return kb.browser.pointing(filler.strip(), slot, page)


@router.get("/query", tags=["Questions"])
def query(kb: Kb, question: Asked, page: Number = 1) -> Page[Answer]:
    """One or two hops from a name or an id, best first."""
    return kb.browser.answers(question, page)


@router.get("/query.csv", tags=["Questions"], response_class=StreamingResponse)
def query_csv(kb: Kb, question: Asked) -> StreamingResponse:
    """Every answer, with each fact's surest sentence."""
    return csv_response(kb.browser.all_answers(question), 2 if question.then else 1, "answers.csv")


@router.get("/chains", tags=["Questions"])
def chains(kb: Kb, one: Name, other: Name, longest: Longest = 4) -> list[Answer]:
    """The five surest of the shortest chains of facts between two entities."""
    return kb.browser.chains(one.strip(), other.strip(), longest)


@router.get("/chains.csv", tags=["Questions"], response_class=StreamingResponse)
def chains_csv(kb: Kb, one: Name, other: Name, longest: Longest = 4) -> StreamingResponse:
    """The same chains, one a row."""
    found = chains(kb, one, other, longest)
    return csv_response(found, len(found[0].path) if found else 1, "chains.csv")


@router.get("/documents", tags=["Documents"])
def documents(kb: Kb, page: Number = 1) -> Page[Heading]:
    return kb.browser.documents(page)


@router.get("/document", tags=["Documents"])
def document(kb: Kb, id: str) -> Document:
    return kb.browser.document(id)


@router.get("/document/facts", tags=["Documents"])
def document_facts(kb: Kb, id: str, page: Number = 1) -> Page[Fact]:
    """The facts that a document states, in its order. `total` counts statements."""
    return kb.browser.document_facts(id, page)


@router.post("/try", tags=["Documents"])
def trial(kb: Kb, text: Text) -> Trial:
    """The mentions and facts of a text. Nothing is stored."""
    return kb.model.trial(text.text, text.date, kb.browser.slots)


@router.get("/overview", tags=["The run"])
def overview(kb: Kb) -> Overview:
    """What the knowledge base holds, and the report of its latest run if it has one."""
    return Overview(name=kb.name, read_only=kb.is_read_only, contents=kb.browser.contents(), run=kb.run())


@router.get("/rejects", tags=["The run"])
def rejects(kb: Kb, reason: Name = "", page: Number = 1) -> Page[Reject]:
    """The records that were not used."""
    return kb.browser.rejects(reason, page)


@router.get("/slots", tags=["The run"])
def slots(kb: Kb) -> list[Slot]:
    return list(kb.browser.slots)


@router.get("/corrections", tags=["Corrections"])
def corrections(kb: Kb, page: Number = 1) -> Page[Entry]:
    """The log that `dist-kbp correct` keeps too, the latest first."""
    return page_of(kb.log(), page)


@router.post("/corrections", tags=["Corrections"])
def correct(kb: Kb, change: Change) -> Entry:
    """It has taken effect when this returns."""
    return kb.correct(change.apply)
