"""The paper's examples (section 3.2): exact strings, as 5w entity 0-10w filler 5w, in either order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from dist_kbp.annotate.sentences import Span
from dist_kbp.annotate.words import plain_sentence
from dist_kbp.corpus.documents import Document
from dist_kbp.extract.reader import Read
from dist_kbp.models.mentions import Mention
from dist_kbp.supervision.facts import Fact
from dist_kbp.supervision.snippets import Pair, Snippet
from dist_kbp.supervision.subjects import Subject

BETWEEN, AROUND = 10, 5
_REACH = 400  # Characters, which hold those words and a filler.
_WORD = re.compile(r"\w+")


def _is_whole(text: str, start: int, end: int) -> bool:
    return not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum()


class ExactMatcher:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._subjects = subjects
        self._named: dict[str, list[int]] = {}
        self._extents: defaultdict[str, set[Span]] = defaultdict(set)
        """By a name's first word: how far the name reaches before and after that word's start."""
        for number, subject in enumerate(subjects):
            if first := _WORD.search(subject.name):
                self._named.setdefault(subject.name, []).append(number)
                self._extents[first[0]].add((first.start(), len(subject.name) - first.start()))

    def subjects_in(self, document: Document) -> dict[int, list[Span]]:
        text, found = document.text, defaultdict(list)
        for word in _WORD.finditer(text):
            for before, after in self._extents.get(word[0], ()):
                start, end = word.start() - before, word.start() + after
                for number in self._named.get(text[start:end], ()) if end <= len(text) else ():
                    if _is_whole(text, start, end):
                        found[number].append((start, end))
        return found

    def snippets(
        self, document: Document, present: dict[int, list[Span]], facts: Mapping[int, list[Fact]], read: Read
    ) -> Iterator[Snippet]:
        for number, spans in sorted(present.items()):
            for span in spans:
                subject = Mention(*span, self._subjects[number].type)
                for filler, matched in _fillers(document.text, subject, facts[number]).items():
                    if window := _window(document.text, subject, filler):
                        start, end = window
                        mentions = [Mention(own.start - start, own.end - start, own.type) for own in (subject, filler)]
                        yield Snippet(
                            document.id, start, document.text[start:end], mentions, [Pair(0, 1, number, matched)]
                        )


def _fillers(text: str, subject: Mention, facts: Sequence[Fact]) -> dict[Mention, dict[str, int]]:
    found: defaultdict[Mention, dict[str, int]] = defaultdict(dict)
    for index, fact in enumerate(facts):
        at = max(subject.start - _REACH, 0) - 1
        while (at := text.find(fact.text, at + 1, subject.end + _REACH)) >= 0:
            end = at + len(fact.text)
            if _is_whole(text, at, end) and (end <= subject.start or subject.end <= at):
                found[Mention(at, end, fact.type)][fact.output] = index
    return found


def _window(text: str, subject: Mention, filler: Mention) -> Span | None:
    first, second = sorted((subject, filler), key=lambda mention: mention.start)
    around = max(first.start - _REACH, 0), min(second.end + _REACH, len(text))
    words = plain_sentence(text, around, (first.start, first.end, second.start, second.end))
    (start, left), (right, end) = (words.covering(own.start, own.end) for own in (first, second))
    if right - left > BETWEEN:
        return None
    return words.spans[max(start - AROUND, 0)][0], words.spans[min(end + AROUND, len(words.spans)) - 1][1]
