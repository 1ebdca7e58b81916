"""Sentence boundaries, as half-open character spans."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from dist_kbp.annotate.dates import DATE_NAMES
from dist_kbp.schema import definitions
from dist_kbp.schema.names import LEGAL_SUFFIXES, PARTICLES

Span = tuple[int, int]
PADDING = "\u2060"
"""An invisible character with which a reader keeps offsets where it has shortened the text."""

_LISTS = definitions("words")["abbreviations"]
_LEADING, _CLOSING, _COMPANY, _OPENERS = (frozenset(_LISTS[n]) for n in ("leading", "closing", "company", "openers"))
_COMPANY_IN_CLAUSE = re.compile(r"\b[a-z]+\s+(?:[A-Z&][\w&'’-]*,?\s+){1,6}\w+$")
_NAME_AS_SUBJECT = re.compile(r"([A-Z][\w'’-]+)(?:\s+(?:[A-Z]\.\s+)?([A-Z][\w'’-]+))?,?\s+[a-z\d]")
_LINE = re.compile(r"[^\n\r\f\v\x85\u2028\u2029]+")
_STOP = re.compile(r"""([.!?…])["'”’)\]]{0,3}(?:\[\d{1,3}\]){0,9}\s+(?=["'“‘(\[]{0,3}(\w+\.?))""")
_LAST_WORD = re.compile(r"[\w.'’]*$")
_INITIALS = re.compile(r"[^\W\d]|(?:[^\W\d]{1,2}\.)+[^\W\d]{1,3}")
_BULLET = re.compile(r"(?:[-*•–#]+|\d{1,3}[.)])\s")
_SMALL_WORDS = frozenset("a an and as at by for from in of on or that the to with".split())
_NARROWEST_WRAP, _WIDEST_WRAP = 36, 130


def split_sentences(text: str) -> list[Span]:
    """Spans in order, with no white space at their ends, that together hold every other character of the text."""
    spans = []
    for start, end in _blocks(text):
        cuts = [stop.end() for stop in _STOP.finditer(text, start, end) if _ends_sentence(text, stop)]
        spans += [trim(text, *span) for span in pairwise([start, *cuts, end])]
    return spans


def words_at(text: str, start: int, end: int) -> str:
    """A span's words, with single spaces between them."""
    return " ".join(text[start:end].replace(PADDING, "").split())


def trim(text: str, start: int, end: int) -> Span:
    words = text[start:end]
    start += len(words) - len(words.lstrip())
    return start, start + len(words.strip())


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    following = stop[2]
    # Text that has no capitals at all gives no sign but the stop.
    if following[0].islower() and not text[max(stop.start() - 80, 0) : stop.end() + 80].islower():
        return False
    if stop[1] != ".":
        return True
    last = _LAST_WORD.search(text[max(stop.start() - 12, 0) : stop.start()])
    word = last[0].casefold() if last else ""
    if word in _LEADING:
        return False
    if word in _COMPANY and _opens_with_name(text, stop):
        return True
    if word in _CLOSING or _INITIALS.fullmatch(word):
        is_initial = len(following) == 2 and following[1] == "."
        return following.rstrip(".").casefold() in _OPENERS and following.istitle() and not is_initial
    return True


def _opens_with_name(text: str, stop: re.Match[str]) -> bool:
    """As in "works for Varro Inc. Kit Amsel is", but not "works for Varro Inc. President Amsel in"."""
    name = _NAME_AS_SUBJECT.match(text, stop.end())
    if not name or not _COMPANY_IN_CLAUSE.search(text, max(stop.start() - 80, 0), stop.start()):
        return False
    words = {part for word in name.groups("") for part in word.casefold().split("-")}
    return words.isdisjoint(_no_names())


@cache
def _no_names() -> frozenset[str]:
    return frozenset((*definitions("closed_lists")["posts"], "founder", *DATE_NAMES, *LEGAL_SUFFIXES))


def _blocks(text: str) -> Iterator[Span]:
    """Runs of lines that belong together: a line break ends a sentence unless it only wraps it."""
    paragraph: list[Span] = []
    for line in _LINE.finditer(text):
        if line[0].isspace():
            continue
        start, end = trim(text, *line.span())
        if paragraph:
            gap = text[paragraph[-1][1] : start]
            if gap.count("\n") + gap.count("\r") - gap.count("\r\n") != 1:
                yield from _join_wrapped(text, paragraph)
                paragraph = []
        paragraph.append((start, end))
    if paragraph:
        yield from _join_wrapped(text, paragraph)


def _join_wrapped(text: str, lines: list[Span]) -> Iterator[Span]:
    width = max(end - start for start, end in lines)
    # Prose has lower-case words and full stops; a table of names or a stack of headlines does not.
    body = text[lines[0][0] : lines[-1][1]]
    is_wrapped = _NARROWEST_WRAP <= width <= _WIDEST_WRAP and "." in body and not body.istitle()
    first = lines[0][0]
    for (start, end), (next_start, next_end) in pairwise(lines):
        line, following = text[start:end], text[next_start:next_end]
        word, *rest = following.split(None, 1)
        is_full = len(line) + 1 + len(word) > width * 0.9
        is_name = word in PARTICLES and all(own in PARTICLES or own.istitle() for own in "".join(rest).split())
        runs_on = (word[0].islower() and not is_name) or line[-1] in ",;" or line.rsplit(None, 1)[-1] in _SMALL_WORDS
        if _BULLET.match(following) or not (runs_on or (is_wrapped and is_full)):
            yield first, end
            first = next_start
    yield first, lines[-1][1]
