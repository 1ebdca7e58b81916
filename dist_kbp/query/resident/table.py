"""One table of a folder: which rows match is found in narrow columns, and only a page of them is read whole."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dist_kbp.corpus.documents import valid_text
from dist_kbp.query.folder import partitions_of
from dist_kbp.query.naming import is_id
from dist_kbp.query.outlines import Ids, distinct, ranges, to_numbers
from dist_kbp.query.resident.parts import Part, Places
from dist_kbp.query.tables import Row

_ID, _HASH, _SAME = "id", "hash", "same"
HELD = {
    "facts": dict.fromkeys(("id", "subject_id", "filler_id"), _ID)
    | {"filler_key": _HASH}
    | dict.fromkeys(("slot", "filler_type", "region", "confidence", "sources", "former", "preferred"), _SAME),
    "entities": {"id": _ID, "type": _SAME, "documents": _SAME},
    "mentions": {"id": _ID, "name_id": _ID, "doc_id": _HASH},
    "names": {"key": _SAME, "rank": _SAME, "entity_id": _ID},
    "documents": {"id": _HASH},
    "rejects": {"reason": _SAME},
    "evidence": {},
}
"""The columns in memory. An id is held as its number and other long text as its hash."""
_INDEXED = {"facts": ("id", "subject_id", "filler_id", "filler_key"), "entities": ("id",)}
_SORTED_BY = {"evidence": "subject_id", "mentions": "entity_id"}
_LOW = np.uint64(0xFFFFFFFF)


def _hashes(texts: Collection[str]) -> Ids:
    return np.fromiter(map(hash, texts), np.int64, len(texts)).view(np.uint64)


def _held_column(column: pa.ChunkedArray, kind: str) -> Any:
    if kind == _HASH:
        return _hashes(column.to_numpy())
    if kind == _ID:
        digits = column.fill_null("0" * 16).combine_chunks().cast(pa.binary(16))
        text = digits.buffers()[1].to_pybytes()[: 16 * len(digits)].decode() if len(digits) else ""
        return np.frombuffer(bytes.fromhex(text), ">u8").astype(np.uint64)
    return column


def _held_values(values: Collection[Any], kind: str) -> Any:
    if isinstance(values, np.ndarray):
        return values
    if kind == _ID:
        numbers = to_numbers(filter(is_id, values))
        return numbers[numbers != 0]  # That stands for null.
    return _hashes(values) if kind == _HASH else [valid_text(v) if isinstance(v, str) else v for v in values]


def _among(array: pa.Array, values: Any) -> Any:
    """True, or else false or null, for each."""
    if pa.types.is_dictionary(array.type):
        return _among(array.dictionary, values).take(array.indices)
    wanted = pa.array(values, array.type)
    return pc.equal(array, wanted[0]) if len(wanted) == 1 else pc.is_in(array, wanted)


def _matching(rows: pa.Table, where: Mapping[str, Any], among: Places | None = None) -> Places:
    """Each column is read only at the places that the ones before it leave."""
    for column, values in where.items() if len(rows) else ():
        own = rows[column].chunk(0)
        found = pc.indices_nonzero(_among(own if among is None else own.take(among), values)).to_numpy().view(np.intp)
        among = found if among is None else among[found]
    return np.arange(len(rows)) if among is None else among


def _selection(rows: pa.Table, columns: Sequence[str], found: Places, places: Places) -> pa.Table:
    own = {column: rows[column] if len(found) == len(rows) else rows[column].take(found) for column in columns}
    return pa.table(own | {"place": places})


class ResidentTable:
    def __init__(self, name: str, parts: Sequence[Part], earlier: "ResidentTable | None") -> None:
        """What `earlier` holds of the same parts is not read again."""
        self._kinds, self._sorted_by, self.parts = HELD[name], _SORTED_BY.get(name), parts
        self._starts = np.cumsum([0, *(part.starts[-1] for part in parts)])
        known = earlier._slices() if earlier else {}
        self.held = pa.concat_tables(known[p] if p in known else self._hold(p) for p in parts).combine_chunks()
        # An index is one sorted array: the upper half of each row's value, then the row's place.
        places = np.arange(len(self.held), dtype=np.uint64)
        self._indexes = {c: np.sort(self.held[c].to_numpy() & ~_LOW | places) for c in _INDEXED.get(name, ())}
        if self._sorted_by:
            for part in parts:
                part.bounds(self._sorted_by)

    def _hold(self, part: Part) -> pa.Table:
        rows = part.read(list(self._kinds), None if self._kinds else ())
        return pa.table({name: _held_column(rows[name], kind) for name, kind in self._kinds.items()})

    def _slices(self) -> dict[Part, pa.Table]:
        return {p: self.held.slice(start, p.starts[-1]) for p, start in zip(self.parts, self._starts, strict=False)}

    def select(self, where: Mapping[str, Any], columns: Sequence[str] = ()) -> pa.Table:
        """These columns of the matching rows, as they are held, and their `place`. They come in the table's order."""
        if self._sorted_by and self._sorted_by in where:
            return self._from_files(self._sorted_by, where, columns)
        wanted = {column: _held_values(values, self._kinds[column]) for column, values in where.items()}
        near = None
        if column := next((column for column in where if column in self._indexes), None):
            index, upper = self._indexes[column], distinct(wanted[column] & ~_LOW)
            found = index[ranges(np.searchsorted(index, upper), np.searchsorted(index, upper | _LOW, "right"))]
            near = (found & _LOW).view(np.intp)
            near = near if (near[1:] > near[:-1]).all() else np.sort(near)
            wanted[column] = wanted.pop(column)  # Last, as the index has left it few to drop.
        places = _matching(self.held, wanted, near)
        return _selection(self.held, columns, places, places)

    def _from_files(self, key: str, where: Mapping[str, Any], columns: Sequence[str]) -> pa.Table:
        wanted = {column: sorted(_held_values(values, _SAME)) for column, values in where.items()}
        bounded = {column: wanted[column] for column in (key, "slot", "doc_id") if column in wanted}
        # A fact's id implies its subject and slot, which a hub's million rows are slow to read.
        wanted = {c: own for c, own in wanted.items() if "fact_id" not in wanted or c not in ("subject_id", "slot")}
        found = []
        for home in partitions_of(filter(is_id, where[key]), len(self.parts)) or [0]:
            groups = np.array((part := self.parts[home]).groups_with(bounded), np.intp)
            rows = part.recent(tuple(sorted({*columns, *wanted})), tuple(groups.tolist()))
            places = ranges(part.starts[groups], part.starts[groups + 1]) + self._starts[home]
            own = _matching(rows, wanted)
            found.append(_selection(rows, columns, own, places[own]))
        return pa.concat_tables(found).combine_chunks()

    def take(self, places: Places, columns: Sequence[str] | None) -> list[Row]:
        order, rows = np.sort(places), []
        homes = np.searchsorted(self._starts, order, "right") - 1
        for home in dict.fromkeys(homes.tolist()):
            part = self.parts[home]
            rows += part.take(order[homes == home] - self._starts[home], tuple(columns or part.columns))
        return [rows[at] for at in np.searchsorted(order, places).tolist()]
