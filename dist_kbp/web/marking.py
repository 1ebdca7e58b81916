"""Text cut into runs, each with the roles of the spans that cover it, for a template to wrap in elements."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from textwrap import shorten
from typing import NamedTuple

from dist_kbp.models.attention import Heat
from dist_kbp.query.answers import Evidence
from dist_kbp.web.model import Spotted

_PART, _SLACK = 40_000, 2000


class Run(NamedTuple):
    text: str
    start: int
    roles: list[str]


class Part(NamedTuple):
    start: int
    end: int
    earlier: int | None
    """An offset in the part before."""
    later: int | None


def runs(text: str, origin: int, spans: Iterable[tuple[int, int, str]]) -> Iterator[Run]:
    """`origin` is the text's own offset. Spans may overlap, and reach outside it."""
    changes: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for start, end, role in spans:
        for offset, change in ((start, 1), (end, -1)):
            changes[min(max(offset - origin, 0), len(text))][role] += change
    covering = Counter[str]()
    for start, end in pairwise(sorted({0, len(text), *changes})):
        covering += changes[start]
        yield Run(text[start:end], start + origin, sorted(covering))


def parties(statements: Iterable[Evidence], sentences: bool = False) -> Iterator[tuple[int, int, str]]:
    for own in statements:
        yield own.subject_start, own.subject_end, "subject"
        yield own.filler_start, own.filler_end, "filler"
        if sentences:
            yield own.sentence_start, own.sentence_start + len(own.sentence), "stated"


def typed(mentions: Iterable[Spotted]) -> Iterator[tuple[int, int, str]]:
    return ((own.start, own.end, own.type) for own in mentions)


def heated(sentence: Evidence, heat: Heat) -> Iterator[tuple[str, float, float, str]]:
    """Each word with its weight, its shade from 0 to 1, and its role. A lesser weight is made to show too."""
    greatest = max(word.weight for word in heat.words)
    for word in heat.words:
        roles = {"subject": heat.subject, "filler": heat.filler}.items()
        role = next((role for role, (start, end) in roles if start < word.end and word.start < end), "")
        text = sentence.sentence[word.start - sentence.sentence_start : word.end - sentence.sentence_start]
        yield text, word.weight, (word.weight / greatest) ** 0.7, role


def part_of(text: str, at: int) -> Part:
    """The stretch of a long document that holds this offset. Stretches overlap, so that no sentence is cut off."""
    last = max(len(text) - _SLACK - 1, 0) // _PART
    number = min(at // _PART, last)
    start = number * _PART
    earlier, later = start - _PART if number else None, start + _PART if number < last else None
    return Part(max(start - _SLACK // 4, 0), start + _PART + _SLACK, earlier, later)


def excerpt(text: str, origin: int, longest: int = 200) -> str:
    """Whole words from a stretch of a document that begins at `origin`."""
    return shorten("… " + text.partition(" ")[2] if origin else text, longest, placeholder=" …")
