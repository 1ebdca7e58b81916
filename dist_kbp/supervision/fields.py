"""Which slots a seed's field holds, and what can fill them. Slots that differ only in their kind of place are one."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from dist_kbp.corpus.inputs import absolute
from dist_kbp.corpus.readers import open_input
from dist_kbp.errors import InputError, UnknownSlotError
from dist_kbp.schema import definitions
from dist_kbp.schema.slots import default_slots
from dist_kbp.storage import Location

_FORM = 'Write each line as "per:spouse" = ["wife", "husband"].'


@lru_cache(maxsize=1 << 16)
def field_key(field: str) -> str:
    return re.sub(r"\(s\)|[\W_]", "", field.casefold())


def read_fields(location: Location | None = None) -> dict[str, tuple[str, ...]]:
    """The outputs of each field, by `field_key`. A field that the user's file names has only the slots given there."""
    fields = _inverted(definitions("infobox_fields"))
    if location is not None:
        try:
            with open_input(absolute(location)) as file:
                fields |= _inverted(tomllib.loads(file.read().decode("utf-8-sig")))
        except (OSError, ValueError, UnknownSlotError) as error:
            raise InputError(f"Cannot read the fields in {location}: {str(error).rstrip('.')}. {_FORM}") from error
    slots = default_slots()
    return fields | {field_key(name): (slot.output,) for slot in slots for name in (*slot.spellings, slot.output)}


def _inverted(table: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    outputs: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for slot, fields in table.items():
        if not isinstance(fields, list) or not all(isinstance(field, str) for field in fields):
            raise ValueError(f"{slot} has no list of fields")
        for field in fields:
            outputs[field_key(field)][default_slots()[slot].output] = None
    return {field: tuple(own) for field, own in outputs.items()}


@cache
def subject_type(output: str) -> str:
    return next(slot.subject for slot in default_slots() if slot.output == output)


@cache
def filler_types(output: str) -> tuple[str, ...]:
    return tuple(kind for slot in default_slots() if slot.output == output for kind in slot.fillers)


@cache
def takes(output: str) -> frozenset[tuple[str, str]]:
    """The types of its subject and filler."""
    return frozenset((subject_type(output), filler) for filler in filler_types(output))


@cache
def turned(output: str) -> str | None:
    """The output that holds with subject and filler swapped."""
    slots = default_slots()
    if output == "org:top_members/employees":
        return "per:employee_of"
    return next((slots[slot.inverse].output for slot in slots if slot.output == output and slot.inverse), None)
