"""The log of a user's corrections. It names things by their content, so that it outlives ids, documents and models."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from dist_kbp.errors import StoreError
from dist_kbp.kb.store import CORRECTIONS, Store

ACTIONS = ("reject", "confirm", "merge", "split", "forget", "undo")


@dataclass(frozen=True, kw_only=True)
class Correction:
    number: int
    time: str
    author: str
    action: str
    summary: str
    note: str | None = None
    target: dict[str, Any] = field(default_factory=dict)
    """What `replay.py` needs. An entity is given by its mentions: `type`, `key`, `doc_id` and `start`."""


def read_log(store: Store) -> list[Correction]:
    log = []
    for number, line in enumerate(_text(store).split(b"\n"), 1):
        try:
            if line.strip():
                log.append(Correction(**json.loads(line)))
                ACTIONS.index(log[-1].action)
        except (ValueError, TypeError) as error:
            remedy = "Restore or remove that line."
            raise StoreError(
                f"Line {number} of {store.path(CORRECTIONS)} is no correction ({error}). {remedy}"
            ) from None
    return log


def append(store: Store, correction: Correction) -> None:
    """The file is replaced by a longer one, since an object store cannot append. The caller holds the store's claim."""
    earlier = _text(store).rstrip(b"\n")
    record = {name: value for name, value in asdict(correction).items() if value is not None}
    with store.writing(CORRECTIONS) as file:
        file.write(earlier + b"\n" * bool(earlier))
        file.write(json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n")


def in_force(log: list[Correction], with_undos: bool = False) -> list[Correction]:
    """Those that are not undone. An undo can itself be undone."""
    undone, standing = set(), []
    for correction in reversed(log):
        if correction.number in undone:
            continue
        if correction.action == "undo":
            undone.add(correction.target["number"])
        if correction.action != "undo" or with_undos:
            standing.append(correction)
    return standing[::-1]


def _text(store: Store) -> bytes:
    if not store.exists(CORRECTIONS):
        return b""
    with store.reading(CORRECTIONS) as file:
        return file.read()
