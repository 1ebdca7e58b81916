"""What a query returns. `dataclasses.asdict` gives the JSON that `query --json` prints."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Entity:
    id: str
    name: str
    type: str
    aliases: list[str]
    documents: int


@dataclass(frozen=True, kw_only=True)
class Match:
    entity: Entity
    likeness: float
    facts: dict[str, str]
    """A few slots with their best fillers, to tell namesakes apart."""


@dataclass(frozen=True, kw_only=True)
class Mention:
    """One document's person or organisation, by its fullest name there."""

    id: str
    entity_id: str
    name: str
    doc_id: str
    start: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class Document:
    id: str
    text: str
    date: str | None
    title: str | None
    file: str
    line: int | None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A sentence that states a fact. Offsets are half-open character positions in the document's text."""

    doc_id: str
    sentence: str
    sentence_start: int
    subject_start: int
    subject_end: int
    filler_start: int
    filler_end: int
    confidence: float
    former: bool
    date: str | None
    independent: bool
    """False where the document copies a better source of this fact."""


@dataclass(frozen=True, kw_only=True)
class Fact:
    id: str
    subject_id: str
    subject: str
    slot: str
    filler: str
    filler_id: str | None
    filler_type: str
    confidence: float
    former: bool
    disputed: bool
    preferred: bool
    verdict: str | None
    documents: int
    sources: int
    first_date: str | None
    last_date: str | None
    region: str | None
    place_id: int | None
    evidence: list[Evidence]
    """Each sentence once, the surest first."""

    @property
    def filler_with_region(self) -> str:
        return ", ".join(filter(None, (self.filler, self.region)))


@dataclass(frozen=True, kw_only=True)
class Answer:
    filler: str
    confidence: float
    """The product of the hops' confidences."""
    path: list[Fact]
