"""A slot's YAML file (docs/learn.md), read and checked."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from dist_kbp.annotate.sentences import Span
from dist_kbp.corpus.documents import column_key, valid_text
from dist_kbp.corpus.inputs import list_files
from dist_kbp.corpus.parts import Problem
from dist_kbp.corpus.readers import read_records
from dist_kbp.errors import InputError
from dist_kbp.schema import SURPRISE_SLOTS
from dist_kbp.schema.names import name_key, name_words, surname
from dist_kbp.schema.slots import LOCATION, ORGANIZATION, PERSON, PHRASE, PLACES, TYPES
from dist_kbp.supervision.columns import FILLER, SUBJECT, Columns

FEWEST_EXAMPLES, MOST_EXAMPLES, MOST_ENTRIES = 3, 200, 100_000
LONGEST_SENTENCE, _LARGEST_FILE = 500, 1 << 22
_KEYS = (
    "name",
    "subject",
    "description",
    "examples",
    "filler",
    "fillers",
    "pairs",
    "counter_examples",
    "single_valued",
)
_PREFIXES = {PERSON: "per", ORGANIZATION: "org"}
_SPELLINGS = {"PER": PERSON, "ORG": ORGANIZATION, "ORGANISATION": ORGANIZATION}
_BRACKETED = re.compile(r"([^\[\]]*)\[ ?([^\[\]]*?) ?\]([^\[\]]*)\[ ?([^\[\]]*?) ?\]([^\[\]]*)")
_PAIRS = Columns((SUBJECT, FILLER), "It needs a header with the columns subject and filler.")


class Example(NamedTuple):
    text: str
    subject: Span
    filler: Span

    @property
    def words(self) -> tuple[str, str]:
        return self.text[slice(*self.subject)], self.text[slice(*self.filler)]

    @property
    def turned(self) -> "Example":
        return Example(self.text, self.filler, self.subject)


@dataclass(frozen=True, kw_only=True)
class Definition:
    name: str
    subject: str
    description: str
    examples: list[Example]
    """Until they are oriented, each has its first bracket as the subject."""
    counter_examples: list[Example]
    filler_types: tuple[str, ...]
    """Empty if the examples must show it."""
    fillers: list[str]
    pairs: list[tuple[str, str]]
    other_types: frozenset[str] = frozenset()
    """The mention types that the examples show a filler not to have."""
    single_valued: bool

    @property
    def known_pairs(self) -> list[tuple[str, str]]:
        return [*(example.words for example in self.examples), *self.pairs]

    def short_name(self, subject: str) -> str:
        """The word of a subject's name that its other forms keep."""
        words = name_words(subject) or ("",)
        return surname(words) if self.subject == PERSON else words[0]


def read_definition(given: Path) -> Definition:
    """From a file, or by the name of a shipped example."""
    shipped = {path.stem: path for path in sorted(SURPRISE_SLOTS.glob("*.yaml"))}
    path = given if given.is_file() else shipped.get(str(given).rpartition(":")[2], given)
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise InputError(f"it has more than {_LARGEST_FILE:,} bytes.")
        # Every value stays text, so that a filler such as "no" or "1.10" is read as it is written.
        return _parse(yaml.load(data, _Loader), path.parent)
    except OSError as error:
        raise InputError(
            f"Cannot read {given} ({error.strerror}). Give a YAML file, or one of the examples: {', '.join(shipped)}."
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        remedy = "Save it as UTF-8, indent with spaces, and put each example in double quotes."
        raise InputError(f"{path} is not valid YAML. {remedy} ({error})") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


class _Loader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [column_key(key.value) for key, _ in node.value if isinstance(key.value, str)]
        if len(set(keys)) < len(keys):
            raise InputError("a key is given twice. Keep one, or the other's value would be lost.")
        return super().construct_mapping(node, deep)


def _parse(record: Any, folder: Path) -> Definition:
    if not isinstance(record, dict):
        raise InputError("it must have the keys name, subject, description and examples.")
    record = {column_key(key): value for key, value in record.items() if value not in ("", "null", "~")}
    for key in sorted(record.keys() - _KEYS):
        near = difflib.get_close_matches(key, _KEYS, 1)
        hint = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(_KEYS)}."
        raise InputError(f"there is no key {key!r}. {hint}")
    if missing := [key for key in _KEYS[:4] if key not in record]:
        raise InputError(f"it has no {' and no '.join(missing)}.")

    subject = _type(record["subject"], "subject", tuple(_PREFIXES))
    name, prefix = _text(record["name"], "name").casefold(), _PREFIXES[subject]
    if not re.fullmatch(rf"{prefix}:[a-z][a-z0-9_/-]{{0,59}}", name):
        raise InputError(f"the name of a slot of a {subject} is {prefix}: and then letters, digits or _, not {name!r}.")
    if not name_key(description := _text(record["description"], "description")):
        raise InputError("the description has no words.")
    filler = _type(record["filler"], "filler", (*TYPES, PHRASE)) if "filler" in record else None
    single_valued = _text(record.get("single_valued", "false"), "single_valued").casefold()
    if single_valued not in ("true", "yes", "false", "no"):
        raise InputError(f"single_valued must be true or false, not {single_valued!r}.")

    examples, counter_examples = (_examples(record.get(key, []), key) for key in ("examples", "counter_examples"))
    if len(examples) < FEWEST_EXAMPLES:
        raise InputError(
            f"too few examples: {len(examples)}, leaving out repeats. Give at least {FEWEST_EXAMPLES}, and better five."
        )
    for example in filter({_key(counter) for counter in counter_examples}.__contains__, map(_key, examples)):
        raise InputError(f"the examples are contradictory: {example[0]!r} is also a counter-example. Remove one.")
    return Definition(
        name=name,
        subject=subject,
        description=description,
        examples=examples,
        counter_examples=counter_examples,
        filler_types=() if filler is None else PLACES if filler == LOCATION else (filler,),
        fillers=[_text(item, "each of fillers") for item in _list(record.get("fillers", []), "fillers", MOST_ENTRIES)],
        pairs=_pairs(folder / Path(_text(record["pairs"], "pairs")).expanduser()) if "pairs" in record else [],
        single_valued=single_valued in ("true", "yes"),
    )


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text. Put it in double quotes.")
    if len(value) > LONGEST_SENTENCE:
        raise InputError(f"{what} must have at most {LONGEST_SENTENCE} characters, and {value[:40]!r}... has more.")
    return " ".join(valid_text(value).split())


def _list(value: Any, key: str, most: int) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{key} must be a list, with each item on a line that begins with '- '.")
    if len(value) > most:
        raise InputError(f"{key} has {len(value):,} items. Give at most {most:,}.")
    return [item for item in value if item != ""]


def _type(value: Any, key: str, allowed: tuple[str, ...]) -> str:
    name = column_key(_text(value, key)).upper()
    if (name := _SPELLINGS.get(name, name)) not in allowed:
        raise InputError(f"{key} must be one of {', '.join(allowed)}, not {value!r}.")
    return name


def _key(example: Example) -> tuple[str, frozenset[str]]:
    return name_key(example.text), frozenset(map(name_key, example.words))


def _examples(value: Any, key: str) -> list[Example]:
    examples: dict[object, Example] = {}
    for item in _list(value, key, MOST_EXAMPLES):
        match = _BRACKETED.fullmatch(marked := _text(item, f"each of {key}"))
        if not match or not (name_key(match[2]) and name_key(match[4])):
            raise InputError(f"{marked!r} must have two parts in [brackets]: the subject and the filler.")
        ends = [len("".join(match.groups()[:count])) for count in range(1, 5)]
        example = Example("".join(match.groups()), (ends[0], ends[1]), (ends[2], ends[3]))
        examples.setdefault(_key(example), example)
    return list(examples.values())


def _rows(path: Path) -> Iterator[tuple[str, str]]:
    for file in list_files({str(path): _PAIRS}):
        for line, row in read_records(file):
            cells = {column_key(key): cell for key, cell in row.items()} if isinstance(row, Mapping) else {}
            own = [next((cells[n] for n in names if n in cells), None) for names in _PAIRS.names]
            if None in own:
                cause = row.detail if isinstance(row, Problem) else _PAIRS.remedy
                raise InputError(f"cannot read pairs from {path}{f', line {line}' if line else ''}. {cause}")
            yield _text(str(own[0]), "a subject"), _text(str(own[1]), "a filler")


def _pairs(path: Path) -> list[tuple[str, str]]:
    pairs: dict[tuple[str, str], None] = {}
    for pair in _rows(path):
        if all(map(name_key, pair)):
            pairs[pair] = None
        if len(pairs) > MOST_ENTRIES:
            raise InputError(f"{path} has more than {MOST_ENTRIES:,} pairs. Give a part of them.")
    if not pairs:
        raise InputError(f"{path} has no pairs. Fill it, or leave out the key pairs.")
    return list(pairs)
