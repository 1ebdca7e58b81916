"""Mentions, and how the tagger's scores become them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dist_kbp.models.pieces import Floats, Ints
from dist_kbp.schema.slots import ACTORS, TYPES

# A piece's tag is 0 outside a mention, 1 + 2t at the start of one of type t, and 2 + 2t inside it.
TAGS = 1 + 2 * len(TYPES)
# An omitted person or organisation, as in "Survivors include two sons", is a kind of its own after the types.
KINDS = (*TYPES, *ACTORS)
TYPE_INDEX = {name: index for index, name in enumerate(TYPES)}
_LOOSE_END = re.compile(r"\s*([,;:()]|(?<=\s)(?:and|of|&))$")
# Only names lose these too: they show that a charge is cut short.
_LOOSE_NAME_END = re.compile(_LOOSE_END.pattern.replace("and|of", "and|of|at|by|for|from|in|on|the|to|with"))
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


def without_loose_end(text: str, start: int, end: int, is_name: bool = True) -> int:
    """A mention's end, less any punctuation, unopened bracket or small word that the tags ran on into."""
    if end - start == 1 and _POSSESSIVE.match(text, start):
        return start
    while loose := (_LOOSE_NAME_END if is_name else _LOOSE_END).search(text, max(start, end - 12), end):
        if loose[1] == ")" and "(" in text[start:end]:
            break
        end = loose.start()
    return end
