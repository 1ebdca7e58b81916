"""Whether a mention is a seed's value in another spelling."""

import re
from collections.abc import Iterable
from functools import lru_cache

from dist_kbp.annotate.dates import read_date
from dist_kbp.annotate.numbers import read_number
from dist_kbp.annotate.places import nationality, spellings_of
from dist_kbp.annotate.variants import Words, same_organisation, same_person, short_and_long_forms
from dist_kbp.extract.values import singular
from dist_kbp.schema.names import GENERATIONS, core_words, initials, is_generic, name_key, name_words, sentence_words
from dist_kbp.schema.slots import ORGANIZATION, PERSON, PLACES

_STEM = 5
_AFTER_HEAD = re.compile(r"(?i),| (?:of|for|in|at|to|from) ")
_ADDRESS = re.compile(r"^(https?://)?(www\.)?|/$")


def person_words(name: str) -> Words:
    """Less a style, as in "Ona Brel, Countess of Elko"."""
    head = _AFTER_HEAD.split(name, maxsplit=1)[0]
    generation = name_words(name[len(head) :])[:1]
    return name_words(head) + (generation if GENERATIONS.issuperset(generation) else ())


def _post(title: str) -> str:
    """The noun by which "film directors" and "Director of Sales" agree."""
    return "".join(name_words(singular(_AFTER_HEAD.split(title, maxsplit=1)[0]))[-1:]).removesuffix("s")


def _stems(words: Iterable[str]) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:_STEM] for word in words)


def is_short_for(mention: Words, name: Words, kind: str) -> bool:
    """Whether a mention may be that name, or a shorter or a fuller form of it."""
    if not mention or not name:
        return False
    if kind == PERSON:
        return same_person(mention, name) and (len(name) > 1 or len(mention) == 1)
    if len(mention) > len(name) or (len(mention) == 1 and is_generic(mention[0])):
        return mention == name
    is_telling = len(mention) > 1 or mention[0][:_STEM] == name[0][:_STEM] or mention == (initials(name),)
    return is_telling and same_organisation(mention, name)


@lru_cache(maxsize=1 << 16)
def same_value(words: str, value: str, kind: str) -> bool:
    """`kind` is the value's type. A year alone is the same as any date in it."""
    if kind == "DATE":
        one, other = read_date(words) or "X", read_date(value) or "X"
        digits = zip(one, other, strict=True)
        return "X" not in one[:4] + other[:4] and all("X" in pair or pair[0] == pair[1] for pair in digits)
    if kind == "NUMBER":
        return read_number(words) == read_number(value) is not None
    if kind == "URL":
        return _ADDRESS.sub("", words.casefold()) == _ADDRESS.sub("", value.casefold())
    if kind == "TITLE":
        return _post(words) == _post(value)
    if kind in PLACES:
        return not spellings_of(words).isdisjoint(spellings_of(value))
    if kind == "NATIONALITY":
        return any(name_key(nationality(part)) == name_key(nationality(value)) for part in (words, *words.split("-")))
    if kind == PERSON:  # Relatives share a surname, so it tells nothing alone.
        mention, name = person_words(words), person_words(value)
        return bool(mention and name) and same_person(mention, name) and (len(mention) > 1 or mention[0] == name[0])
    if kind == ORGANIZATION:
        is_before_comma = name_key(words) == name_key(value.partition(",")[0])
        return is_before_comma or is_short_for(core_words(words), core_words(value), kind)
    short, long = sorted((_stems(name_words(own)) for own in (words, value)), key=len)
    return bool(short) and short <= long


@lru_cache(maxsize=1 << 18)
def token_cues(token: str) -> frozenset[str]:
    """Of a stretch of text between spaces. A sentence has no variant of a value unless they share a cue."""
    normal = spellings_of(token) if not token.islower() else ()
    return _stems((*sentence_words(token), *normal))


def value_cues(value: str, kind: str) -> frozenset[str]:
    words = list(name_words(value))
    if kind == "DATE":
        words = [(read_date(value) or "")[:4].lstrip("0")]
    elif kind == "TITLE":
        words = [_post(value)]
    elif kind == PERSON and words:
        words += short_and_long_forms(words[0])
    elif kind == ORGANIZATION:
        words = [word for word in words if not is_generic(word) and word != "university"] or words
        words += [initials(core_words(value))]
    elif kind in (*PLACES, "NATIONALITY"):
        words += spellings_of(value)
    return _stems(words) - {"of", "the", "and", ""}
