"""The normal form of a filler that is not a person or an organisation."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dist_kbp.annotate.dates import read_date
from dist_kbp.annotate.numbers import read_number
from dist_kbp.annotate.places import nationality, place
from dist_kbp.annotate.sentences import words_at
from dist_kbp.corpus.documents import Document
from dist_kbp.models.mentions import Mention
from dist_kbp.schema.names import name_key
from dist_kbp.schema.slots import PLACES, STATE

_YEAR_REACH = 300
_HEAD = re.compile(r"(?i).*?(?=,|[ -](?:of|for|in|at|to|on|elect|general)\b|$)")
# In "director human resources" and "VP sales" the last word is not the post.
_OBJECT_LAST = re.compile(r"(?i)\b(?:director|head|manager|minister|president|secretary|[se]?vp) \S")
_PLURALS = [
    (re.compile(r"(?<=[a-z]{2})men$"), "man"),
    (re.compile(r"(?<=[a-z]{2})ies$"), "y"),
    (re.compile(r"(?:(?<=ss)|(?<=ch))es$"), ""),
    (re.compile(r"(?:(?<=[eo]r)|(?<=[aei]n)|(?<=[sn]t)|(?<=[aeo]l)|(?<=[gvet]e)|(?<=e[fy])|(?<=[A-Z]{2}))s$"), ""),
]


class Value(NamedTuple):
    text: str
    type: str
    key: str
    """Equal for two spellings of one value."""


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


def value_of(document: Document, mentions: Sequence[Mention], index: int) -> Value:
    mention, text = mentions[index], document.text
    words, kind = words_at(text, mention.start, mention.end), mention.type
    if kind == "DATE":
        before = text[max(mention.start - _YEAR_REACH, 0) : mention.start].rpartition("\n\n")[2]
        if day := read_date(words, document.date, before):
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
    elif kind in PLACES:
        after = mentions[index + 1 : index + 2]
        words, kind = place(
            words, kind, any(m.type == STATE and text[mention.end : m.start].strip() == "," for m in after)
        )
    return Value(words, kind, name_key(words))
