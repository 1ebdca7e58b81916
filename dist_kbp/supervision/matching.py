"""Seeds against a part of the corpus, and the sample of what was found."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dist_kbp.corpus.documents import Document, Reject
from dist_kbp.corpus.inputs import absolute
from dist_kbp.corpus.parts import Part
from dist_kbp.corpus.readers import open_input, read_part
from dist_kbp.errors import InputError
from dist_kbp.extract.reader import Read
from dist_kbp.storage import Location
from dist_kbp.supervision.exact import ExactMatcher
from dist_kbp.supervision.facts import Known, facts_of
from dist_kbp.supervision.loose import LooseMatcher
from dist_kbp.supervision.snippets import Snippet
from dist_kbp.supervision.subjects import Subject

_UNMATCHED = ""


@dataclass
class Found:
    """It keeps `most` snippets of each output, and the same ones in whatever order they come."""

    most: int
    documents: int = 0
    rejects: int = 0
    first_reject: Reject | None = None
    known: dict[int, Known] = field(default_factory=dict)
    """Of each subject that the corpus names."""
    matched: set[tuple[int, int]] = field(default_factory=set)
    """Each fact that some snippet has, kept or not, as the indexes of its subject and of itself."""
    _samples: defaultdict[str, list[Snippet]] = field(default_factory=lambda: defaultdict(list))

    def add(self, snippets: Iterable[Snippet]) -> None:
        for snippet in snippets:
            self.matched.update((pair.about, fact) for pair in snippet.pairs for fact in pair.matched.values())
            for output in {output for pair in snippet.pairs for output in pair.matched} or [_UNMATCHED]:
                self._samples[output].append(snippet)
                if len(self._samples[output]) > 2 * self.most:
                    self._samples[output] = _first(self._samples[output], self.most)

    def merge(self, other: "Found") -> None:
        self.documents, self.rejects = self.documents + other.documents, self.rejects + other.rejects
        rejects = filter(None, (self.first_reject, other.first_reject))
        self.first_reject = min(rejects, key=lambda own: (own.file, own.line or 0), default=None)
        self.known |= other.known
        self.matched |= other.matched
        self.add(other.snippets())

    def snippets(self) -> list[Snippet]:
        return _first([snippet for own in self._samples.values() for snippet in _first(own, self.most)])


def _first(snippets: Iterable[Snippet], most: int | None = None) -> list[Snippet]:
    """By rank, and a repeated snippet once."""
    distinct: dict[Any, Snippet] = {}
    for snippet in sorted(snippets, key=lambda own: own.rank):
        distinct.setdefault(snippet.rank[:2], snippet)
    return list(distinct.values())[:most]


def read_ids(location: Location | None) -> frozenset[str]:
    if location is None:
        return frozenset()
    try:
        with open_input(absolute(location)) as file:
            return frozenset(line.strip() for line in file.read().decode("utf-8-sig").splitlines())
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {location}: {error}. Give a document's id a line, in UTF-8.") from error


class Search:
    """Values are cleaned only for the subjects that the corpus names, which are few of a large knowledge base's."""

    def __init__(
        self, subjects: Sequence[Subject], paper: bool, excluded: Collection[str], most: int, size: int
    ) -> None:
        self._subjects, self._paper, self._excluded, self._most = subjects, paper, excluded, most
        self._matcher: Any = ExactMatcher(subjects) if paper else LooseMatcher(subjects, size)
        self._known: dict[int, Known] = {}

    def __call__(self, parts: Sequence[Part], read: Read) -> Found:
        found = Found(self._most)
        for item in (item for part in parts for item in read_part(part)):
            if isinstance(item, Reject):
                if item.reason == "unreadable":
                    raise InputError(f"{item.file}: {item.detail}")
                found.rejects, found.first_reject = found.rejects + 1, found.first_reject or item
            elif item.id not in self._excluded:
                found.documents += 1
                self._search(item, read, found)
        return found

    def _search(self, document: Document, read: Read, found: Found) -> None:
        present = self._matcher.subjects_in(document)
        new = [number for number in present if number not in self._known]
        self._known |= zip(new, facts_of([self._subjects[n] for n in new], read, self._paper), strict=True)
        found.known |= {number: self._known[number] for number in present}
        if present:
            facts = {number: self._known[number].facts for number in present}
            found.add(self._matcher.snippets(document, present, facts, read))
