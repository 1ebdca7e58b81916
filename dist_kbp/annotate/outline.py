"""What extraction takes from Stanza: a text's sentences, names and chains of coreference, in characters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dist_kbp.annotate.sentences import PADDING, Span, trim
from dist_kbp.annotate.stanza_annotator import StanzaAnnotator, StanzaObject, word_span

# Stanza's objects are large, and its coreference is quadratic, so a long text is read in sections.
LONGEST_SECTION = 30_000
_SECTION_ENDS = ("\n\n", "\r\n\r\n", ".\n", ". ", "\n", " ")
_BLANK = re.compile(f"[\x00-\x08\x0e-\x1f{PADDING}]")
_SAME_REFERENT = ("flat", "appos")


class Name(NamedTuple):
    start: int
    end: int
    type: str


class Chain(NamedTuple):
    heads: list[list[int]]
    """For each mention, where its head word starts, and then the names in apposition to that."""
    section_start: int


@dataclass
class Outline:
    sentences: list[Span] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)
    chains: list[Chain] = field(default_factory=list)

    def add(self, document: StanzaObject, at: int = 0) -> None:
        """`document` is the section of the text that starts at `at`."""
        for sentence in document.sentences:
            start, end = trim(document.text, sentence.tokens[0].start_char, sentence.tokens[-1].end_char)
            self.sentences.append((at + start, at + end))
            self.names += (Name(at + name.start_char, at + name.end_char, name.type) for name in sentence.ents)
        for chain in document.coref or ():
            spoken = (mention for mention in chain.mentions if not isinstance(mention.start_word, tuple))
            phrases = (document.sentences[m.sentence].words[m.start_word : m.end_word] for m in spoken)
            self.chains.append(Chain([[at + word_span(word)[0] for word in _heads(own)] for own in phrases], at))


def _heads(phrase: Sequence[StanzaObject]) -> list[StanzaObject]:
    """The phrase "her husband, Tam Ruiz" stands for Ruiz, and not for her."""
    head = next(word for word in phrase if not phrase[0].id <= word.head <= phrase[-1].id)
    return [head, *(word for word in phrase if word.head == head.id and word.deprel.startswith(_SAME_REFERENT))]


def sections(text: str) -> Iterator[Span]:
    """Spans that cover the text, cut between paragraphs where it has them."""
    start = 0
    while len(text) > (limit := start + LONGEST_SECTION):
        cuts = ((text.rfind(mark, limit - LONGEST_SECTION // 2, limit), len(mark)) for mark in _SECTION_ENDS)
        end = next((at + length for at, length in cuts if at >= 0), limit)
        yield start, end
        start = end
    yield start, len(text)


def outlines(annotator: StanzaAnnotator, texts: Sequence[str], processors: Sequence[str]) -> list[Outline]:
    parts = [
        (index, start, section)
        for index, text in enumerate(texts)
        for start, end in sections(text)
        if (section := _BLANK.sub(" ", text[start:end])).strip()
    ]
    documents = annotator.documents((section for _, _, section in parts), processors)
    found = [Outline() for _ in texts]
    for (index, start, _), document in zip(parts, documents, strict=True):
        found[index].add(document, start)
    return found
