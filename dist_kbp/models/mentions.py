"""Mentions, and how the tagger's scores become them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dist_kbp.annotate.sentences import Span, trim
from dist_kbp.models.pieces import Floats, Ints
from dist_kbp.schema.names import is_full_name
from dist_kbp.schema.slots import ACTORS, PERSON, TYPES

# A piece's tag is 0 outside a mention, 1 + 2t at the start of one of type t, and 2 + 2t inside it.
TAGS = 1 + 2 * len(TYPES)
# An omitted person or organisation, as in "Survivors include two sons", is a kind of its own after the types.
KINDS = (*TYPES, *ACTORS)
TYPE_INDEX = {name: index for index, name in enumerate(TYPES)}
_MARKS, _JOINERS = frozenset(",;:()"), frozenset(("and", "of", "&"))
# Only names lose these too: they show that a charge is cut short.
_NAME_JOINERS = _JOINERS | {"at", "by", "for", "from", "in", "on", "the", "to", "with"}
_POSSESSIVE = re.compile(r"(?<=\w['’])s")


@dataclass(frozen=True, slots=True)
class Mention:
    """A typed span of characters. An empty one, at the start of a sentence, is a subject that the sentence omits."""

    start: int
    end: int
    type: str
    probability: float = 1.0

    @property
    def omitted(self) -> bool:
        return self.start == self.end

    @property
    def kind(self) -> int:
        return TYPE_INDEX[self.type] + len(TYPES) * self.omitted


def to_tags(count: int, mentions: Sequence[Mention], first: Ints, last: Ints) -> Ints:
    tags = np.zeros(count, dtype=np.int64)
    for mention, start, end in zip(mentions, first, last, strict=True):
        if not mention.omitted:
            tags[start : end + 1] = 2 + 2 * mention.kind
            tags[start] -= 1
    return tags


def from_tags(tags: Floats, words: Ints, bounds: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """The first piece, last piece, type and probability of each mention.

    `tags` [pieces, TAGS] are probabilities, `words` the pieces that begin a word, and `bounds` those that begin a
    sentence. Extent is decided before type, so that doubt between two types cannot split a name.
    """
    begin, inner = tags[words, 1::2], tags[words, 2::2]
    by_type = begin + inner
    inside = by_type.sum(1) > 0.5
    agrees = np.append(False, (by_type[1:] * by_type[:-1]).sum(1) > 0.05)
    continues = inside & np.append(False, inside[:-1]) & agrees & (inner.sum(1) >= begin.sum(1))
    continues &= ~np.isin(words, bounds)
    first = np.flatnonzero(inside & ~continues)
    last = np.flatnonzero(inside & ~np.append(continues[1:], False))
    if not len(first):
        return first, last, first, np.zeros(0, np.float32)
    votes = np.add.reduceat(by_type * inside[:, None], first)
    probability = (votes.sum(1) / (last - first + 1)).astype(np.float32)
    return words[first], np.append(words, len(tags))[last + 1] - 1, votes.argmax(1), probability


def extents(text: str, start: int, end: int, type: str) -> Iterator[Span]:
    """The mentions in a tagged span: none if it is only a loose end, and two if it has a full name on each line."""
    if type == PERSON and (cut := text.find("\n", start, end)) > 0:
        lines = trim(text, start, cut), trim(text, cut, without_loose_end(text, cut, end))
        if all(is_full_name(text[low:high]) for low, high in lines):
            yield from lines
            return
    if start < (end := without_loose_end(text, start, end, type in ACTORS)):
        yield start, end


def without_loose_end(text: str, start: int, end: int, is_name: bool = True) -> int:
    """A mention's end, less any punctuation, unopened bracket or small word that the tags ran on into."""
    if end - start == 1 and _POSSESSIVE.match(text, start):
        return start
    words, joiners = text[start:end], _NAME_JOINERS if is_name else _JOINERS
    while words.strip():
        if words[-1] in _MARKS and not (words[-1] == ")" and "(" in words):
            words = words[:-1].rstrip()
        elif (last := words.rsplit(maxsplit=1)[-1]) in joiners:
            words = words.removesuffix(last).rstrip()
        else:
            break
    return start + len(words)
