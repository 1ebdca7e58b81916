"""Whether two names from different documents can be one entity's, and how much else they must then have in common."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dist_kbp.annotate.variants import same_given_name, short_and_long_forms
from dist_kbp.schema import definitions
from dist_kbp.schema.names import GENERATIONS, PARTICLES, core_words, name_words
from dist_kbp.schema.slots import PERSON

_NICKNAME = re.compile(r"\s[\"“‘'(]([^\"”’')]+)[\"”’')](?=\s)")
_INITIALS = re.compile(r"\b(?:[A-Z]\. ?){2,}|^[A-Z]{2}(?= [A-Z][a-z])")
_KINDS = frozenset(definitions("words")["kinds_of_organisation"])


class Likeness(NamedTuple):
    reason: str
    needs_context: bool


@dataclass(frozen=True)
class PersonName:
    given: tuple[str, ...]
    nicknames: tuple[str, ...]
    generation: str | None

    @classmethod
    def parse(cls, name: str) -> "PersonName":
        nicknames = tuple(word for nickname in _NICKNAME.findall(name) for word in name_words(nickname))
        initials = "".join(re.findall("[A-Z]", "".join(_INITIALS.findall(name)))).casefold()
        words = name_words(_NICKNAME.sub("", name))
        generation = words[-1] if len(words) > 1 and words[-1] in GENERATIONS else None
        given = [word for at, word in enumerate(words[: -2 if generation else -1]) if not at or word not in PARTICLES]
        return cls(tuple(p for word in given for p in (word if word in initials else [word])), nicknames, generation)

    @property
    def fullness(self) -> tuple[int, ...]:
        spelled_out = sum(len(word) > 1 for word in self.given)
        return len(self.given) + bool(self.generation) + bool(self.nicknames), spelled_out, len("".join(self.given))

    def filed_under(self) -> Iterator[str]:
        yield from (*self.given, *self.nicknames, *(f"{word[0]}." for word in self.given[:1]))

    def looked_up_by(self) -> Iterator[str]:
        for first in self.given[:1]:
            yield from (f"{first}.",) if len(first) == 1 else (first, first[0], *short_and_long_forms(first))

    def like(self, fuller: "PersonName") -> Likeness | None:
        if not (self.given and fuller.given) or len({self.generation, fuller.generation} - {None}) > 1:
            return None
        (first, *middles), (their_first, *their_middles) = self.given, fuller.given
        is_nickname = first in fuller.nicknames
        if not is_nickname and not same_given_name(first, their_first):
            goes_by_middle = not middles and len(first) > 1 and first in their_middles
            return Likeness("a middle name in place of the first", True) if goes_by_middle else None
        few, many = sorted((middles, their_middles), key=len)
        remaining = iter(many)
        if not all(any(same_given_name(word, other) for other in remaining) for word in few):
            return None
        skips_first_middle = bool(few) and not same_given_name(few[0], many[0])
        if skips_first_middle and len(few[0]) == 1:  # George W. is not George H. W.
            return None
        if self.generation != fuller.generation:
            return Likeness("the name with and without its generation", True) if first == their_first else None
        if first == their_first:
            return Likeness("the name with and without middle names", skips_first_middle)
        if 1 in (len(first), len(their_first)):
            return Likeness("initials", not few)
        return Likeness("a nickname", skips_first_middle)


@dataclass(frozen=True)
class OrganisationName:
    words: tuple[str, ...]
    has_suffix: bool

    @classmethod
    def parse(cls, name: str) -> "OrganisationName":
        return cls(core_words(name), core_words(name) != name_words(name))

    @property
    def fullness(self) -> tuple[int, ...]:
        return (len(self.words),)

    @property
    def _distinctive(self) -> str:
        """ "Oxford", of both "Oxford University" and "University of Oxford"."""
        words = list(self.words[2:] if self.words[1:2] == ("of",) and self.words[0] in _KINDS else self.words)
        while len(words) > 1 and (words[-1] in _KINDS or words[-1] == "and"):
            words.pop()
        return " ".join(words)

    def filed_under(self) -> Iterator[str]:
        yield self._distinctive

    looked_up_by = filed_under

    def like(self, fuller: "OrganisationName") -> Likeness | None:
        from dist_kbp.annotate.places import is_place

        if set(self.words) == set(fuller.words) - {"of"}:  # Miami University is not the University of Miami.
            return Likeness("the same words in another order", True)
        # A name with a legal suffix is complete: Acme Inc. is not Acme Group.
        if not set(self.words) < set(fuller.words) or (self.has_suffix and fuller.words != (*self.words, "company")):
            return None
        return Likeness("the name without its kind of organisation", is_place(" ".join(self.words)))


def parse_name(name: str, type: str) -> PersonName | OrganisationName:
    return (PersonName if type == PERSON else OrganisationName).parse(name)
