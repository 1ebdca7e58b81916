"""The two files that are scored: a run's responses, and a key of assessments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dist_kbp.corpus.parts import NOT_UTF8
from dist_kbp.corpus.readers import open_input
from dist_kbp.errors import InputError, UnknownSlotError
from dist_kbp.expansion.hops import Hop, Hops
from dist_kbp.storage import exists, locate

_JUDGMENTS = {"C": True, "1": True} | dict.fromkeys(("W", "X", "R", "-1", "2", "3"), False)
_COLD_START_COLUMNS = 8


class Response(NamedTuple):
    query: str
    hop: Hop
    filler: str
    provenance: str
    is_2010: bool


class Assessment(NamedTuple):
    query: str
    hop: Hop
    filler: str
    provenance: str
    is_correct: bool
    classes: tuple[str, ...]
    """Its equivalence class, after that of its parent if it is of hop 1."""


def _lines(url: str) -> Iterator[tuple[str, str]]:
    if not exists(*locate(url)):
        raise InputError(f"{url} does not exist. Give a file of responses, then the key.")
    try:
        with open_input(url) as file:
            text = file.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{url}: {NOT_UTF8.detail}") from None
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip() and not line.startswith("#"):
            yield f"{url}, line {number}", line


def _hop(hops: Hops, spelling: str, where: str) -> Hop:
    try:
        return hops[spelling]
    except UnknownSlotError as error:
        raise UnknownSlotError(f"{where}: {error}") from None


def read_responses(url: str, hops: Hops) -> Iterator[Response]:
    """In the format of Cold Start or of 2010, less the NIL lines."""
    for where, line in _lines(url):
        cells, words = [cell.strip() for cell in line.strip().split("\t")], line.split(None, 4)
        if len(cells) >= _COLD_START_COLUMNS and cells[5] in ("PER", "ORG", "GPE", "STRING"):
            yield Response(cells[0], _hop(hops, cells[1], where), cells[4], cells[6], False)
        elif len(words) == 5 and "\t" not in words[4].strip():
            if words[3] != "NIL":
                yield Response(words[0], _hop(hops, words[1], where), words[4].strip(), words[3], True)
        elif words[3:] != ["NIL"]:
            formats = (
                "Cold Start has eight, between tabs; 2010 has query, slot, run, and NIL or a document and a filler"
            )
            raise InputError(f"{where}: These are not the columns of a response. {formats}.")


def read_key(url: str, hops: Hops) -> Iterator[Assessment]:
    for where, line in _lines(url):
        cells = [cell.strip() for cell in line.split("\t")]
        if len(cells) < 5 or cells[4].upper() not in _JUDGMENTS or any(cells[6:]):
            columns = "query, slot, filler, provenance, judgment (C, W, X or R) and class, with tabs between"
            raise InputError(f"{where}: A line of the key has {columns}.")
        query, slot, filler, provenance, judgment, name = [*cells, ""][:6]
        is_correct, classes = _JUDGMENTS[judgment.upper()], tuple(name.removeprefix(f"{query}:").split(":"))
        if len(classes) > 2 or (is_correct and not {"", "0"}.isdisjoint(classes)):
            raise InputError(f"{where}: Cannot use the class {name!r}. Give one such as 1 or, at hop 1, 1:2.")
        yield Assessment(query, _hop(hops, slot, where), filler, provenance, is_correct, classes)
