"""A sentence as words, with whatever tags it has, and the tokeniser for when there is no Stanza."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from dist_kbp.annotate.sentences import PADDING, Span, split_sentences
from dist_kbp.schema import definitions

COLUMNS = ("lemmas", "pos", "ner", "heads", "deprels")

_SHORT = "|".join(
    re.escape(word) for name in ("leading", "closing") for word in definitions("words")["abbreviations"][name]
)
_LETTER = r"[\w\u0300-\u036f\xad]"
_CLITIC = r"(?i:['’](?:s|d|m|ll|re|ve)|n['’]t)\b"
# As the English treebanks do, this splits at hyphens and before clitics. A sentence's last stop stands alone.
_WORD = re.compile(
    rf"""(?:https?://|www\.)[^\s<>"]*[\w/]
    | {_CLITIC}
    | (?:[^\W\d]\.){{2,}}
    | (?=\w{{1,6}}\.)(?:[A-Z]|(?=[A-Z])(?i:{_SHORT}))\.(?!$)
    | \d+(?:[.,:/]\d+)+
    | (?:(?!{_CLITIC})(?:{_LETTER}|(?<=\w)['’&](?=\w)))+
    | \.\.+ | --+ | [^\s{PADDING}]""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Sentence:
    """Columns with an entry for each word. One that nothing has filled is None."""

    words: list[str]
    spans: list[Span]
    """Characters of the text that the sentence came from."""
    lemmas: list[str] | None = None
    pos: list[str] | None = None
    """Penn Treebank tags."""
    ner: list[str] | None = None
    """The type of the name that the word is in, as the annotator calls it, or "O"."""
    heads: list[int] | None = None
    """Counted from 1, with 0 for the root, as in TACRED and CoNLL-U."""
    deprels: list[str] | None = None

    def covering(self, start: int, end: int) -> Span:
        """The half-open range of the words that a span of characters touches."""
        first = bisect_right(self.spans, start, key=lambda span: span[1])
        return first, bisect_left(self.spans, end, key=lambda span: span[0]) if start < end else first


def plain_sentence(text: str, span: Span | None = None, breaks: Iterable[int] = ()) -> Sentence:
    """The words of a span of the text, or of all of it. No word runs across one of the offsets in `breaks`."""
    cuts, spans = sorted(set(breaks)), list[Span]()
    for word in _WORD.finditer(text, *(span or (0, len(text)))):
        start, end = word.span()
        spans += pairwise([start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end])
    return Sentence([text[start:end] for start, end in spans], spans)


def plain_sentences(text: str) -> list[Sentence]:
    return [sentence for span in split_sentences(text) if (sentence := plain_sentence(text, span)).words]


def given_sentence(words: Sequence[str]) -> Sentence:
    """Words from elsewhere. Their spans refer to the words joined by spaces."""
    ends = accumulate(len(word) + 1 for word in words)
    return Sentence(list(words), [(end - 1 - len(word), end - 1) for word, end in zip(words, ends, strict=True)])
