"""What one server works with: a knowledge base to browse, its corrections, its latest run and its model."""

import posixpath
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock

from dist_kbp.errors import InputError, StoreError
from dist_kbp.kb.corrections import Correction, in_force, read_log
from dist_kbp.kb.store import Store
from dist_kbp.pipeline.correcting import Corrections
from dist_kbp.pipeline.report import Report
from dist_kbp.pipeline.status import latest_run
from dist_kbp.query.browsing.browser import Browser
from dist_kbp.query.folder import FolderTables
from dist_kbp.query.resident.shelf import ResidentShelves
from dist_kbp.search.address import is_web
from dist_kbp.search.knowledge_base import KnowledgeBase
from dist_kbp.search.shelf import ServerShelves
from dist_kbp.search.tables import ServerTables
from dist_kbp.storage import Location
from dist_kbp.web.model import Model


class ReadOnlyError(InputError):
    """A correction was asked of a server that takes none."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A line of the corrections' log."""

    number: int
    time: str
    author: str
    action: str
    summary: str
    note: str | None
    undone: bool
    searches: list[str]
    """For a split, the names by which to find its two sides."""


def _entry(correction: Correction, undone: bool) -> Entry:
    sides = [correction.target[side] for side in ("entity", "other") if correction.action == "split"]
    searches = dict.fromkeys(max(side, key=lambda mention: mention["is_full_name"])["key"] for side in sides if side)
    shown = {name: own for name, own in vars(correction).items() if name != "target"}
    return Entry(**shown, undone=undone, searches=list(searches))


class Explorer:
    def __init__(
        self, location: Location, *, author: str | None = None, model: Location | None = None, read_only: bool = False
    ) -> None:
        tables = KnowledgeBase(location).tables
        assert isinstance(tables, FolderTables | ServerTables)
        self.browser = Browser(ResidentShelves(tables) if isinstance(tables, FolderTables) else ServerShelves(tables))
        self._store = None if is_web(location) else Store(location)
        self.name = posixpath.basename((self._store.root if self._store else str(location)).rstrip("/"))
        self.model = Model(model, lambda: tables.state().manifest if isinstance(tables, FolderTables) else None)
        self._corrections = Corrections(location, author) if self._store and not read_only else None
        self._writing = Lock()

    @property
    def is_read_only(self) -> bool:
        return self._corrections is None

    def warm_up(self) -> None:
        """Load what the first visitor would otherwise wait for."""
        self.browser.contents()
        self.browser.as_value("no such place")
        self.model.warm_up()

    def run(self) -> Report | None:
        with suppress(StoreError):
            return latest_run(self._store) if self._store else None
        return None

    def log(self) -> list[Entry]:
        """The latest first. A published knowledge base has none."""
        log = read_log(self._store) if self._store else []
        standing = {correction.number for correction in in_force(log, with_undos=True)}
        return [_entry(own, undone=own.number not in standing) for own in log[::-1]]

    def correct(self, change: Callable[[Corrections], Correction]) -> Entry:
        if self._corrections is None:
            remedy = "Serve its folder, without --read-only, to correct it."
            raise ReadOnlyError(f"This knowledge base is served read-only. {remedy}")
        with self._writing:
            number = change(self._corrections).number
        return next(entry for entry in self.log() if entry.number == number)
