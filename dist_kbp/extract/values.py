"""The normal form of a filler that is not a person or an organisation."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from dist_kbp.annotate.dates import read_date
from dist_kbp.annotate.numbers import read_number
from dist_kbp.annotate.places import nationality, place
from dist_kbp.annotate.regions import is_country, locate
from dist_kbp.annotate.sentences import Span, words_at
from dist_kbp.corpus.documents import Document
from dist_kbp.models.mentions import Mention
from dist_kbp.schema import definitions
from dist_kbp.schema.names import name_key, name_words
from dist_kbp.schema.slots import CITY, COUNTRY, LOCATION, PLACES, STATE

_YEAR_REACH, _COUNTRY_REACH = 300, 12
_SIZES = {CITY: 0, LOCATION: 1, STATE: 2, COUNTRY: 3}
_HEAD = re.compile(r"(?i).*?(?=,|[ -](?:of|for|in|at|to|on|elect|general)\b|$)")
# In "director human resources" and "VP sales" the last word is not the post.
_OBJECT_LAST = re.compile(r"(?i)\b(?:director|head|manager|minister|president|secretary|[se]?vp) \S")
_PLURALS = [
    (re.compile(r"(?<=[a-z]{2})men$"), "man"),
    (re.compile(r"(?<=[a-z]{2})ies$"), "y"),
    (re.compile(r"(?:(?<=ss)|(?<=ch))es$"), ""),
    (re.compile(r"(?:(?<=[eo]r)|(?<=[aei]n)|(?<=[sn]t)|(?<=[aeo]l)|(?<=[gvet]e)|(?<=e[fy])|(?<=[A-Z]{2}))s$"), ""),
]


_OFFENCES, _PROCEEDINGS = (tuple(definitions("words")[name]) for name in ("offences", "proceedings"))
_CUT_OFF = re.compile(r"(?i)^to\s|(?:\b(?:a|an|by|for|from|in|on|over|the|to|with|without)|[$£€])$")


def is_offence(words: str) -> bool:
    """Whether a charge names a crime, whole. A false one harms a person, so the model's word is not enough."""
    return not _CUT_OFF.search(words) and any(word.startswith(_OFFENCES) for word in name_words(words))


def tells_of_proceedings(sentence: str) -> bool:
    return any(word.startswith(_PROCEEDINGS) for word in name_words(sentence))


class Value(NamedTuple):
    text: str
    type: str
    key: str
    """Equal for two spellings of one value."""
    region: str | None = None
    place_id: int | None = None


@lru_cache(maxsize=1 << 14)
def singular(title: str) -> str:
    """One holder's title, where the text gives it to several: "directors of sales" is "director of sales"."""
    head = _HEAD.match(title)
    assert head is not None
    if title[head.end() :] or not _OBJECT_LAST.search(title):
        for plural, one in _PLURALS:
            noun, found = plural.subn(one, head[0])
            if found:
                return noun + title[head.end() :]
    return title


class Values:
    """The values of one document's mentions, by index."""

    def __init__(self, document: Document, mentions: Sequence[Mention]) -> None:
        self._document, self._mentions = document, mentions

    def __getitem__(self, index: int) -> Value:
        mention, words = self._mentions[index], self._words(index)
        if (kind := mention.type) in PLACES:
            words, kind = self._place(index)
            key, region, place_id = locate(words, kind, dict(self._qualifiers(index)), lambda: self._regions)
            return Value(words, kind, key, region, place_id)
        if kind == "DATE":
            before = self._document.text[max(mention.start - _YEAR_REACH, 0) : mention.start].rpartition("\n\n")[2]
            if day := read_date(words, self._document.date, before):
                return Value(day, kind, day)
        elif kind == "NUMBER":
            number = read_number(words)
            words = words if number is None else str(number)
        elif kind == "NATIONALITY":
            words = nationality(words)
        elif kind == "TITLE":
            words = singular(words)
        elif kind == "URL":
            return Value(words, kind, re.sub(r"^(https?://)?(www\.)?|/$", "", words.casefold()))
        return Value(words, kind, name_key(words))

    def country_at(self, index: int, sentence: Span) -> str | None:
        """The country that the text is about: one just before, or else the document's main one, or the sentence's.

        It is empty if the document is about several, and None if it is about none.
        """
        nearby = range(max(index - _COUNTRY_REACH, 0), min(index + _COUNTRY_REACH, len(self._mentions)))
        own = {self._countries.get(at) for at in nearby if sentence[0] <= self._mentions[at].start < sentence[1]}
        if index - 1 in self._countries and self._mentions[index].start - self._mentions[index - 1].end <= len("'s "):
            return self._countries[index - 1]
        only = (own - {None}).pop() if len(own - {None}) == 1 else None
        return self._main_country or only or ("" if self._countries else None)

    @cached_property
    def _countries(self) -> dict[int, str]:
        """The country of each place and nationality that has one."""
        found: dict[int, str] = {}
        for index, mention in enumerate(self._mentions):
            if mention.type in (*PLACES, "NATIONALITY"):
                value = self[index]
                name = value.region.rpartition(", ")[2] if value.region else value.text
                found |= {index: name} if is_country(name) else {}
        return found

    @cached_property
    def _main_country(self) -> str | None:
        counts = Counter(self._countries.values())
        return next((name for name, count in counts.items() if 3 * count >= 2 * counts.total()), None)

    def _words(self, index: int) -> str:
        return words_at(self._document.text, self._mentions[index].start, self._mentions[index].end)

    def _is_qualified(self, index: int) -> bool:
        """Whether a comma and another place follow."""
        return any(
            after.type in PLACES and self._document.text[self._mentions[index].end : after.start].strip() == ","
            for after in self._mentions[index + 1 : index + 2]
        )

    def _place(self, index: int) -> tuple[str, str]:
        before_state = self._is_qualified(index) and self._mentions[index + 1].type == STATE
        return place(self._words(index), self._mentions[index].type, before_state)

    def _qualifiers(self, index: int) -> Iterator[tuple[str, str]]:
        """The type and name of each larger place that follows, as in "Litchville, Barnes County, N.Dak."."""
        rank = _SIZES[self._place(index)[1]]
        while self._is_qualified(index):
            name, kind = self._place(index := index + 1)
            if _SIZES[kind] <= rank:  # A list of places, and no address.
                return
            rank = _SIZES[kind]
            yield kind, name

    @cached_property
    def _regions(self) -> frozenset[str]:
        """The states and countries that the document names anywhere."""
        named = (self._place(index) for index, m in enumerate(self._mentions) if m.type in (STATE, COUNTRY))
        return frozenset(name for name, _ in named)
