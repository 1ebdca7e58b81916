"""Whether two names in one document can belong to the same person or organisation."""

from functools import cache, lru_cache

from nicknames import NickNamer

from dist_kbp.schema.names import GENERATIONS, initials

Words = tuple[str, ...]
_STEM = 5


@cache
def _nicknames() -> NickNamer:
    return NickNamer()


@lru_cache(maxsize=1 << 14)
def short_and_long_forms(given: str) -> frozenset[str]:
    return frozenset(_nicknames().nicknames_of(given) | _nicknames().canonicals_of(given))


def same_given_name(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if short == long or (long.startswith(short) and (len(short) == 1 or len(long) - len(short) > 2)):
        return True
    return short in short_and_long_forms(long)


@lru_cache(maxsize=1 << 16)
def same_person(one: Words, other: Words) -> bool:
    """The shorter name must be the longer one with words left out, or with given names shortened."""
    if len({word for word in (*one[1:], *other[1:]) if word in GENERATIONS}) > 1:
        return False
    short, long = sorted(([w for i, w in enumerate(n) if not i or w not in GENERATIONS] for n in (one, other)), key=len)
    if len(short) == 1:
        return short[0] in long or same_given_name(short[0], long[0])
    if set(short) <= set(long):
        return True
    if short[-1] != long[-1]:
        return False
    remaining = iter(long[:-1])
    in_order = all(any(same_given_name(word, candidate) for candidate in remaining) for word in short[:-1])
    return in_order or short[0] == initials(tuple(long[:-1]))


@lru_cache(maxsize=1 << 16)
def same_organisation(one: Words, other: Words) -> bool:
    """The shorter name must be the longer one's initials or some of its words, endings aside."""
    short, long = sorted((one, other), key=len)
    if short == (initials(long),) or "".join(short) == "".join(long):
        return True
    stems = [{word.removesuffix("s")[:_STEM] for word in name if word not in ("of", "and")} for name in (short, long)]
    return stems[0] <= stems[1]
