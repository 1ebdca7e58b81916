"""The ways in which a document may write a name, as phrases to search for."""

from collections.abc import Iterable, Iterator

from dist_kbp.annotate.variants import short_and_long_forms
from dist_kbp.corpus.index import Phrase
from dist_kbp.expansion.hops import ORG, PER
from dist_kbp.kb.likeness import OrganisationName, PersonName
from dist_kbp.schema.names import GENERATIONS, core_words, is_full_name, name_key

_MIDDLE_NAMES, _LONGEST_NAME = 2, 200


def phrases(name: str, aliases: Iterable[str], kind: str) -> tuple[Phrase, ...]:
    """A short alias, such as a surname or a club's town, is left out: it would find everybody's documents."""
    distinct = (
        alias
        for alias in aliases
        if (is_full_name(alias) if kind == PER else _is_distinct(alias) or (alias.isupper() and len(alias) > 2))
    )
    names = (own[:_LONGEST_NAME] for own in (name, *distinct) if name_key(own))
    forms = _of_person if kind == PER else _of_organisation if kind == ORG else _of_place
    return tuple(dict.fromkeys(phrase for own in names for phrase in forms(own)))


def _is_distinct(name: str) -> bool:
    from dist_kbp.annotate.places import is_place

    return len(core_words(name)) > 1 and not is_place(name_key(name))


def _of_person(name: str) -> Iterator[Phrase]:
    yield from (Phrase((name,)), Phrase((name_key(name),)))
    if families := [word for word in name.split()[1:] if name_key(word) and name_key(word) not in GENERATIONS]:
        person = PersonName.parse(name)
        given = [word for word in (*person.given, *person.nicknames) if len(word) > 1]
        for word in (*given, *(form for first in given[:1] for form in sorted(short_and_long_forms(first)))):
            yield Phrase((word, families[-1]), _MIDDLE_NAMES)
        for count in range(len(person.given)):
            yield Phrase((" ".join([*(word[0] for word in person.given[: count + 1]), families[-1]]),))


def _of_organisation(name: str) -> Iterator[Phrase]:
    words = name.removeprefix("The ").removeprefix("the ").split()
    while len(words) > 1 and core_words(" ".join(words[:-1])) == core_words(name):
        words.pop()
    written, key = " ".join(words), " ".join(core_words(name))
    short = filter(_is_distinct, OrganisationName.parse(name).filed_under())
    return (Phrase((own,)) for own in (written, key, key.replace(" and ", " "), *short))


def _of_place(name: str) -> Iterator[Phrase]:
    from dist_kbp.annotate.places import spellings_of

    name = name.partition(",")[0]
    return (Phrase((own,)) for own in (name, *sorted(own for own in spellings_of(name) if len(own) > 3)))
