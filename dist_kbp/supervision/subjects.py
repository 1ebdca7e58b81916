"""Seeds, gathered by the person or organisation that they are about."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple
from urllib.parse import unquote

from dist_kbp.errors import InputError
from dist_kbp.extract.reader import Read
from dist_kbp.models.mentions import Mention
from dist_kbp.schema.names import name_key
from dist_kbp.schema.slots import ACTORS, ORGANIZATION, PERSON
from dist_kbp.supervision.fields import field_key, filler_types, subject_type
from dist_kbp.supervision.seeds import Triple

_TYPES = {"per": PERSON, "person": PERSON, "gpe": "GPE"} | dict.fromkeys(
    ("org", "organization", "organisation"), ORGANIZATION
)
_QUALIFIER = re.compile(r"(?<=\S) \([^()]*\)$")  # As in "Ona Brel (sculptor)".
_LONGEST_NAME, _LONGEST_VALUE = 200, 1000
_SERIAL, _DAY_ZERO, _LAST_YEAR = re.compile(r"([0-9]{4,5})(?:[.,][0-9]+)?"), date(1899, 12, 30), 2099
_TIMESTAMP = re.compile(r"\+?(\d{4}-\d\d-\d\d)T\S+")
_HYPHENATED = re.compile(r"(\d\d?)-([A-Za-z]{3,9})-(\d{4})")


class Entry(NamedTuple):
    """A value as the seeds give it, and the outputs that its field may hold."""

    outputs: tuple[str, ...]
    value: str


@dataclass
class Subject:
    name: str
    type: str = ""
    title: str = ""
    """The key of its name with any qualifier, which is the title of its own article."""
    docs: set[str] = field(default_factory=set)
    entries: dict[Entry, None] = field(default_factory=dict)


@dataclass(frozen=True)
class Seeds:
    subjects: list[Subject]
    triples: int
    unmapped: Counter[str]
    """The triples of each field that holds no slot."""


def names_in(texts: Sequence[str], read: Read) -> list[list[Mention]]:
    found = read(texts) if texts else []
    return [[mention for mention in own.mentions if not mention.omitted] for own in found]


def gather(triples: Iterable[Triple], fields: Mapping[str, tuple[str, ...]], read: Read, paper: bool) -> Seeds:
    """A subject has the type that the seeds give it; else that of its fields, unless `paper`; else the annotator's."""
    named: defaultdict[str, Subject] = defaultdict(lambda: Subject(""))
    unmapped: Counter[str] = Counter()
    count = 0
    for triple in triples:
        count += 1
        if not (outputs := fields.get(field_key(triple.field))):
            unmapped[triple.field] += 1
        elif len(name := " ".join(unquote(triple.subject).replace("_", " ").split())) <= _LONGEST_NAME:
            subject = named[name_key(name)]
            subject.name, subject.title = subject.name or _QUALIFIER.sub("", name), name_key(name)
            stated = subject_type(outputs[0]) if triple.field[:4].casefold() in ("per:", "org:") else ""
            subject.type = subject.type or _TYPES.get(triple.type.casefold(), stated)
            subject.docs.update(filter(None, [triple.doc]))
            subject.entries[Entry(outputs, _value(triple.value[:_LONGEST_VALUE], outputs))] = None
    if not count:
        raise InputError("The seeds are empty: no row has a subject, a property and a value.")
    if not named:
        common = ", ".join(repr(name[:40]) for name, _ in unmapped.most_common(5))
        remedy = "Write slots' names as the properties (`dist-kbp slots` lists them), or map yours with --fields."
        raise InputError(f"No property of the seeds holds a slot. The commonest are {common}. {remedy}")

    subjects = [subject for key, subject in sorted(named.items()) if key]
    for subject in () if paper else subjects:
        subject.type = subject.type or _type_of_fields(subject)
    untyped = [subject for subject in subjects if not subject.type]
    for subject, found in zip(untyped, names_in([subject.name for subject in untyped], read), strict=True):
        subject.type = max(found, key=lambda mention: mention.end - mention.start).type if found else ""
    for subject in subjects:
        own = (
            (tuple(o for o in outputs if subject_type(o) == subject.type), value) for outputs, value in subject.entries
        )
        subject.entries = dict.fromkeys(sorted(Entry(*entry) for entry in own if entry[0]))
    if not (subjects := [subject for subject in subjects if subject.entries]):
        remedy = "Add a column `type` with PER or ORG."
        raise InputError(f"No seed is about a person or an organisation that can have its property. {remedy}")
    return Seeds(subjects, count, unmapped)


def _value(cell: str, outputs: Sequence[str]) -> str:
    """A date as spreadsheets and databases save it, such as 25690 for 2 May 1970, becomes one as text has it."""
    if not any("DATE" in filler_types(output) for output in outputs):
        return cell
    if (serial := _SERIAL.fullmatch(cell)) and int(serial[1]) > _LAST_YEAR:
        return (_DAY_ZERO + timedelta(int(serial[1]))).isoformat()
    found = _TIMESTAMP.fullmatch(cell) or _HYPHENATED.fullmatch(cell)
    return " ".join(found.groups()) if found else cell


def _type_of_fields(subject: Subject) -> str:
    votes = Counter(kind for outputs, _ in subject.entries for kind in set(map(subject_type, outputs)))
    person, organisation = (votes[kind] for kind in ACTORS)
    return PERSON if person > organisation else ORGANIZATION if organisation > person else ""
