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
    documents: int
    evidence: list[Evidence]
    """Each sentence once, the surest first."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    filler: str
    confidence: float
    """The product of the hops' confidences."""
    path: list[Fact]
