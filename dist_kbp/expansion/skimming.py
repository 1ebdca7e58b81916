"""Choosing among the many documents of a well-known name, by what the model finds in the clauses that have the name."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from dist_kbp.annotate.sentences import split_sentences, words_at
from dist_kbp.corpus.documents import Document
from dist_kbp.corpus.index import DocumentFinder, Phrase, Search
from dist_kbp.expansion.hops import Hop
from dist_kbp.schema.names import folded, name_key, name_words, sentence_words

_OPENING, _LONGEST_CLAUSE = 100, 2000
_LIKELY = 0.3  # Well under any slot's threshold, since the model is less sure of a clause without its document.
_PARAGRAPHS, _WORD = re.compile(r"\n\s*\n"), re.compile(r"\w+")


class Claim(NamedTuple):
    """A statement of a clause that is read alone. A party that the clause does not name is None."""

    slot: str
    subject: str | None
    filler: str | None
    confidence: float


Skim = Callable[[Collection[str]], Mapping[str, Sequence[Claim]]]


class Limits(NamedTuple):
    """For one name: its best documents are taken unseen, and the others if a clause gives an answer."""

    unseen: int = 50
    unseen_characters: float = 100_000
    taken: int = 250
    found: int = 2000
    fills_up: bool = False

    @classmethod
    def exactly(cls, documents: int) -> "Limits":
        return cls(math.ceil(documents / 5), math.inf, documents, max(cls().found, documents + 1), fills_up=True)


class _Name:
    def __init__(self, phrases: Sequence[Phrase]) -> None:
        written = [" ".join(phrase.pieces) for phrase in phrases]
        self._forms = {frozenset(name_words(own)) for own in written} - {frozenset()}
        self._anchors = {max(_WORD.findall(folded(own))[::-1], key=len, default="") for own in written}

    def is_in(self, text: str) -> bool:
        """Whether the text has all the words of one of its forms."""
        if not self._may_be_in(text):
            return False
        words = set(sentence_words(text))
        return any(form <= words for form in self._forms)

    def _may_be_in(self, text: str) -> bool:
        plain = folded(text)
        return any(anchor in plain for anchor in self._anchors)

    def opens(self, document: Document) -> bool:
        return self.is_in(document.title or "") or self.is_in(document.text[:_OPENING])

    def clauses(self, text: str) -> Iterator[str]:
        for paragraph in filter(self._may_be_in, _PARAGRAPHS.split(text)):
            for span in split_sentences(paragraph):
                own = words_at(paragraph, *span).split("; ")
                yield from (clause[:_LONGEST_CLAUSE] for clause in own if self.is_in(clause))


def choose(
    finder: DocumentFinder, search: Search, hops: Collection[Hop], limits: Limits, skim: Skim
) -> tuple[list[Document], int]:
    """The documents to extract so as to answer these hops from this name, and the number that were found."""
    found, name = list(finder.find(search, limits.found)), _Name(search.phrases)
    if limits.fills_up and len(found) <= limits.taken:
        return found, len(found)
    # A biography has the full name once and then pronouns, so BM25 ranks it low.
    found.sort(key=lambda document: (document.id != search.doc_id, not name.opens(document)))
    count, size = 0, 0
    while count < min(len(found), limits.unseen) and size < limits.unseen_characters:
        count, size = count + 1, size + len(found[count].text)
    chosen = found[:count] + _answering(found[count:], name, hops, skim) + (found if limits.fills_up else [])
    return list({document.id: document for document in chosen}.values())[: limits.taken], len(found)


def _answering(documents: Sequence[Document], name: _Name, hops: Collection[Hop], skim: Skim) -> list[Document]:
    """The surest source of each answer, surest first. A pronoun may be another answer in each document."""
    clauses = [list(name.clauses(document.text)) for document in documents]
    claims = skim({clause for own in clauses for clause in own})
    stated = [(claim, number) for number, own in enumerate(clauses) for clause in own for claim in claims[clause]]
    sources: dict[tuple[Hop, str | int], Document] = {}
    for (slot, subject, filler, confidence), number in sorted(stated, key=lambda pair: -pair[0].confidence):
        for hop in hops:
            start, end = (filler, subject) if hop.inverse else (subject, filler)
            if slot == hop.slot.name and confidence >= _LIKELY and start and name.is_in(start):
                sources.setdefault((hop, name_key(end) if end else number), documents[number])
    return list(sources.values())
