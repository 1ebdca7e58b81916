"""What browsing returns. A fact in a list has its surest sentence at most; `Sources` has the others."""

from dataclasses import dataclass
from typing import Generic

from dist_kbp.query.answers import Entity, Evidence, Fact, Mention
from dist_kbp.query.tables import T

PAGE = 20


@dataclass(frozen=True, kw_only=True)
class Page(Generic[T]):
    items: list[T]
    total: int
    page: int
    """From 1."""
    pages: int


def paged(items: list[T], total: int, page: int, size: int = PAGE) -> Page[T]:
    return Page(items=items, total=total, page=page, pages=max(-(-total // size), 1))


def page_of(everything: list[T], page: int, size: int = PAGE) -> Page[T]:
    return paged(everything[(page - 1) * size : page * size], len(everything), page, size)


@dataclass(frozen=True, kw_only=True)
class Found:
    entity: Entity
    likeness: float
    facts: list[Fact]
    """Its leading facts, which tell it from its namesakes."""


@dataclass(frozen=True, kw_only=True)
class SlotFacts:
    slot: str
    total: int
    facts: list[Fact]
    """The first few."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    entity: Entity
    slots: list[SlotFacts]
    pointing: list[SlotFacts]
    """The facts whose filler it is."""


@dataclass(frozen=True, kw_only=True)
class Pointing:
    entity: Entity | None
    """The filler, if it was given as an id that leads to one entity."""
    slots: dict[str, int]
    facts: Page[Fact]


@dataclass(frozen=True, kw_only=True)
class Heading:
    """A document, less its text."""

    id: str
    title: str | None
    date: str | None
    words: int


@dataclass(frozen=True, kw_only=True)
class Sources:
    fact: Fact
    evidence: Page[Evidence]
    """Its `total` counts statements, of which a sentence may have several."""
    statements: list[Evidence]
    """Every statement of the fact in the sentences on this page."""
    titles: dict[str, str | None]
    """By `doc_id`."""


@dataclass(frozen=True, kw_only=True)
class Context:
    mention: Mention
    title: str | None
    date: str | None
    text: str
    """The text around the mention."""
    text_start: int


@dataclass(frozen=True, kw_only=True)
class Mentions:
    entity: Entity
    names: dict[str, int]
    mentions: Page[Context]


@dataclass(frozen=True, kw_only=True)
class Reject:
    file: str
    line: int | None
    doc_id: str | None
    reason: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class Contents:
    documents: int
    entities_by_type: dict[str, int]
    facts_by_slot: dict[str, int]
    rejects_by_reason: dict[str, int]
