"""A folder as a store to browse."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from threading import Lock
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dist_kbp.kb.store import SHARDS, STEPS
from dist_kbp.query.answers import Entity
from dist_kbp.query.browsing.store import Shelf, Where
from dist_kbp.query.facts import QUOTED
from dist_kbp.query.folder import FolderState, FolderTables
from dist_kbp.query.outlines import OUTLINE, Ids, Outlines, ranked
from dist_kbp.query.resident.names import NameIndex
from dist_kbp.query.resident.parts import Part
from dist_kbp.query.resident.table import HELD, ResidentTable
from dist_kbp.query.tables import Row, State, T


class ResidentShelf:
    """It is a `State` too, whose look-ups need no scan."""

    def __init__(self, folder: FolderState, earlier: "ResidentShelf | None") -> None:
        self.folder, self.slots, store = folder, folder.slots, folder.store
        stamps = store.stamps(STEPS) | store.stamps(SHARDS)  # Forgetting a document changes a file in place.
        known = earlier._parts if earlier else {}
        files = {table: [(name, stamps.get(name)) for name in folder.manifest.tables[table]] for table in HELD}
        self._parts: dict[tuple[str, object], Part] = {
            file: known.get(file) or Part(store, file[0]) for own in files.values() for file in own
        }
        self._tables: dict[str, ResidentTable] = {
            table: ResidentTable(
                table, [self._parts[file] for file in own], earlier._tables[table] if earlier else None
            )
            for table, own in files.items()
        }
        named = [self._tables[table].held for table in ("names", "entities")]
        self._names: NameIndex = earlier._names if earlier and earlier._named == named else NameIndex(*named)
        self._named: list[pa.Table] = named
        self._totals: dict[tuple[str, str], dict[Any, int]] = {}

    @property
    def state(self) -> State:
        return self

    def rows(
        self, table: str, column: str, values: Collection[str], slot: str | None = None, *, only: Sequence[str] = ()
    ) -> list[Row]:
        where = {column: values, **({"slot": [slot]} if slot else {})}
        return self.page(table, where, columns=only)[0] if values else []

    def names_with(self, words: Sequence[tuple[str, int]]) -> list[Row]:
        return self.folder.names_with(words)

    def evidence_with(self, words: Sequence[str]) -> Iterator[Row]:
        return self.folder.evidence_with(words)

    def scan(self, table: str) -> Iterator[Row]:
        return self.folder.scan(table)

    def page(
        self,
        table: str,
        where: Where,
        order: Sequence[str] = (),
        offset: int = 0,
        limit: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> tuple[list[Row], int]:
        found = self._tables[table].select(where, [column.lstrip("-") for column in order])
        places, end = found["place"].to_numpy(), len(found) if limit is None else offset + limit
        if order:
            keys = [found[column.lstrip("-")].to_numpy() * (-1 if column[0] == "-" else 1) for column in order]
            return self._tables[table].take(places[ranked(keys, offset, end)], columns), len(found)
        return self._tables[table].take(places[offset:end], columns), len(found)

    def counts(self, table: str, column: str, where: Where) -> dict[Any, int]:
        if not where and (table, column) in self._totals:
            return self._totals[table, column]
        found = pc.value_counts(self._tables[table].select(where, [column])[column]).to_pylist()
        counts = {own["values"]: own["counts"] for own in found if own["values"] is not None}
        return counts if where else self._totals.setdefault((table, column), counts)

    def surest(self, facts: Sequence[Row]) -> list[Row]:
        evidence, by_subject, places = self._tables["evidence"], defaultdict(list), []
        for fact in facts:
            by_subject[fact["subject_id"]].append(fact)
        for subject, own in by_subject.items():
            ids = [fact["id"] for fact in own]
            where = {"subject_id": [subject], "slot": {fact["slot"] for fact in own}, "fact_id": ids}
            if len(found := evidence.select(where, ["fact_id", "former", "confidence", "independent"])):
                coded = found["fact_id"].chunk(0)
                which = pc.index_in(coded.dictionary, pa.array(ids)).take(coded.indices).to_numpy()
                agrees = found["former"].to_numpy() == np.array([fact["former"] for fact in own])[which]
                merit = 2 * agrees + found["confidence"].to_numpy() + 1e-9 * found["independent"].to_numpy()
                np.maximum.at(best := np.zeros(len(own)), which, merit)
                leading = np.flatnonzero(merit == best[which])
                places += found["place"].to_numpy()[leading[np.unique(which[leading], return_index=True)[1]]].tolist()
        return evidence.take(np.array(places, np.intp), QUOTED)

    def outlines(self, where: Mapping[str, Collection[Any] | Ids]) -> Outlines:
        names = cast(tuple[str, ...], OUTLINE.names)
        found = self._tables["facts"].select(where, names)
        outlines, slots = np.empty(len(found), OUTLINE), pa.array([slot.name for slot in self.slots])
        for name in names if len(found) else ():
            own = found[name].chunk(0)
            own = pc.index_in(own.dictionary, slots).take(own.indices) if name == "slot" else own
            outlines[name] = own.to_numpy(zero_copy_only=False)
        return outlines

    def alike(self, words: Sequence[str], offset: int, limit: int) -> tuple[list[tuple[Entity, float]], int]:
        if not words:
            return [], 0
        places, scores, total = self._names.alike(words, offset, offset + limit)
        rows = self._tables["entities"].take(places, None)
        return [(Entity(**row), round(own, 3)) for row, own in zip(rows, scores.tolist(), strict=True)], total


class ResidentShelves:
    """The first read of a new state loads the files that the last one did not have."""

    def __init__(self, tables: FolderTables) -> None:
        self._tables, self._lock = tables, Lock()
        self._latest: ResidentShelf | None = None

    def _shelf(self, state: State) -> ResidentShelf:
        with self._lock:
            if not self._latest or self._latest.folder is not state:
                self._latest = ResidentShelf(cast(FolderState, state), self._latest)
            return self._latest

    def read(self, use: Callable[[Shelf], T]) -> T:
        return self._tables.read(lambda state: use(self._shelf(state)))
