"""Fillers that a pattern or a closed list finds: web addresses, dates, numbers, posts, faiths, causes and charges."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from dist_kbp.models.mentions import Mention
from dist_kbp.schema import definitions

_MONTH = r"(?:January|February|March|April|May|June|July|August|September|October|November|December"
_MONTH += r"|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.?)"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?", r"(?:1\d|20)\d\d"
_DATES = (
    rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?|\d\d?[/.]\d\d?[/.]{_YEAR}",
    rf"{_DAY}\s(?:of\s)?{_MONTH}(?:,?\s\d{{3,4}})?",
    rf"{_MONTH}\s{_DAY}\b(?:,?\s\d{{3,4}})?",
    rf"{_MONTH},?\s(?:of\s)?{_YEAR}",
    rf"(?<=\b[Ii]n\s){_MONTH}",
    rf"{_YEAR}s?",
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[Yy]esterday|[Ll]ast\s(?:year|month)",
)
_PATTERNS = re.compile(
    r"(?<![\w$£€.,@])(?:"
    r"(?P<URL>(?:https?://|www\.)[^\s<>\"()]{1,300}[\w/]|(?:[a-z0-9-]{1,60}\.){1,4}(?:com|org|net|edu|gov)(?:\.[a-z]{2})?)"
    rf"|(?P<DATE>{'|'.join(_DATES)})"
    r"|(?P<NUMBER>\d{1,3}(?:,\d{3}){1,3}|\d{1,9})"
    r")(?![\w%]|[.,]\d)"
)
_PHRASES = {
    "religions": "RELIGION",
    "ideologies": "IDEOLOGY",
    "causes": "CAUSE_OF_DEATH",
    "charges": "CRIMINAL_CHARGE",
    "ethnicities": "NATIONALITY",
}
LONGEST_PHRASE = 3


@cache
def closed_list(name: str) -> frozenset[str]:
    return frozenset(definitions("closed_lists")[name])


@cache
def phrases() -> dict[str, str]:
    """The type of each, by its words in lower case."""
    return {phrase: kind for name, kind in _PHRASES.items() for phrase in closed_list(name)}


@lru_cache(maxsize=1 << 16)
def is_post(word: str) -> bool:
    """Whether a post or an occupation can end with this word, which is in lower case."""
    last = word.rpartition("-")[2]
    return (
        word in closed_list("posts") or last in closed_list("posts") or word.endswith((*closed_list("post_endings"),))
    )


def find_patterns(text: str, start: int, end: int) -> Iterator[Mention]:
    return (Mention(*match.span(), str(match.lastgroup)) for match in _PATTERNS.finditer(text, start, end))
