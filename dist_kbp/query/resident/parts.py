"""One Parquet file of a table, read by row group."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from dist_kbp.kb.store import Store

Places = NDArray[np.intp]
_CACHE_BYTES = 128 << 20
_FEW_VALUES = ("slot", "region", "type", "filler_type", "reason", "fact_id")


class Part:
    """It keeps the file's footer, but not the file open, as a knowledge base may have thousands."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._path = store, store.path(name)
        with self._opened(None) as file:
            self._footer, self.columns = file.metadata, file.schema_arrow.names
        sizes = [self._footer.row_group(group).num_rows for group in range(self._footer.num_row_groups)]
        self.starts = np.cumsum([0, *sizes])
        self._bounds: dict[str, list[tuple[str, str] | None]] = {}

    @contextmanager
    def _opened(self, footer: pq.FileMetaData | None, coded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
        store = self._store
        with pa.OSFile(self._path) if store.is_local else store.fs.open(self._path, "rb", cache_type="none") as file:
            yield pq.ParquetFile(file, metadata=footer, read_dictionary=coded, pre_buffer=not store.is_local)

    def read(self, columns: Sequence[str], groups: Sequence[int] | None = None) -> pa.Table:
        """A column of a few values comes as a dictionary."""
        with self._opened(self._footer, [column for column in columns if column in _FEW_VALUES]) as file:
            wanted = range(len(self.starts) - 1) if groups is None else groups
            return file.read_row_groups(wanted, columns, use_threads=False).combine_chunks()

    @cached(LRUCache(_CACHE_BYTES, lambda table: table.nbytes), lock=Lock())
    def recent(self, columns: tuple[str, ...], groups: tuple[int, ...]) -> pa.Table:
        return self.read(columns, groups)

    def bounds(self, column: str) -> list[tuple[str, str] | None]:
        """The least and the greatest value in each row group."""
        if column not in self._bounds:
            at, groups = self.columns.index(column), range(len(self.starts) - 1)
            found = (self._footer.row_group(group).column(at).statistics for group in groups)
            self._bounds[column] = [(own.min, own.max) if own and own.has_min_max else None for own in found]
        return self._bounds[column]

    def groups_with(self, where: Mapping[str, Sequence[str]]) -> tuple[int, ...]:
        """The row groups that may have one of each column's sorted values."""
        groups: Sequence[int] = range(len(self.starts) - 1)
        for column, values in where.items():
            if len(groups) > 1:
                bounds = self.bounds(column)
                groups = [group for group in groups if (own := bounds[group]) is None or _has(values, *own)]
        return tuple(groups)

    def take(self, rows: Places, columns: tuple[str, ...]) -> Iterator[dict[str, object]]:
        """`rows` are in order."""
        groups = np.searchsorted(self.starts, rows, "right") - 1
        for group in dict.fromkeys(groups.tolist()):
            yield from self.recent(columns, (group,)).take(rows[groups == group] - self.starts[group]).to_pylist()


def _has(values: Sequence[str], low: str, high: str) -> bool:
    at = bisect_left(values, low)
    return at < len(values) and values[at] <= high
