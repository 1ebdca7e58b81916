"""A published knowledge base as a store to browse."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from dist_kbp.query import naming
from dist_kbp.query.answers import Entity
from dist_kbp.query.browsing.store import SUREST, Shelf, Where
from dist_kbp.query.outlines import OUTLINE, Ids, Outlines, outline, to_ids
from dist_kbp.query.tables import Row, T
from dist_kbp.search.client import explained
from dist_kbp.search.tables import Query, ServerState, ServerTables, _all, _any, _encodable, _like

_WINDOW, _MOST_TERMS, _MOST_NAMES = 10_000, 50_000, 1000


def _filter(where: Where) -> Query:
    def among(column: str, values: Collection[Any]) -> Query:
        own = [_encodable(value) if isinstance(value, str) else value for value in values]
        return _any({"terms": {column: own[at : at + _MOST_TERMS]}} for at in range(0, len(own) or 1, _MOST_TERMS))

    return _all(among(column, values) for column, values in where.items())


def _sort(order: Sequence[str]) -> list[Any]:
    return [*({column.lstrip("-"): "desc" if column[0] == "-" else "asc"} for column in order), "row"]


def _rows(response: Any) -> list[Row]:
    return [hit["_source"] for hit in response["hits"]["hits"]]


class ServerShelf:
    def __init__(self, state: ServerState) -> None:
        self.state = state

    def _search(self, table: str, **request: Any) -> Any:
        state = self.state
        with explained(state._address):
            index = state.generation.index(table)
            response = state._client.search(index=index, allow_partial_search_results=False, **request)
        state.searches += 1
        return response

    def page(
        self,
        table: str,
        where: Where,
        order: Sequence[str] = (),
        offset: int = 0,
        limit: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> tuple[list[Row], int]:
        search: dict[str, Any] = {"query": _filter(where), "sort": _sort(order), "track_total_hits": True}
        source = {"includes": list(columns or ()), "excludes": ["row", "sentence_words"]}
        rows: list[Row] = []
        while True:
            wanted = _WINDOW if limit is None else limit - len(rows)
            # The server pages only so far by number. What lies beyond is reached by passing over windows.
            is_passing = offset > 0 and offset + wanted > _WINDOW
            size, start = (min(offset, _WINDOW), 0) if is_passing else (min(wanted, _WINDOW), offset)
            if start and "search_after" in search:
                is_passing, size, start = True, start, 0
            found = self._search(table, **search, from_=start, size=size, source=not is_passing and source)
            hits = found["hits"]["hits"]
            rows += [] if is_passing else _rows(found)
            offset -= size if is_passing else start
            if len(hits) < size or len(rows) == limit:
                return rows, found["hits"]["total"]["value"]
            search["search_after"] = hits[-1]["sort"]

    def counts(self, table: str, column: str, where: Where) -> dict[Any, int]:
        groups = {"own": {"terms": {"field": column, "size": _WINDOW}}}
        found = self._search(table, query=_filter(where), size=0, aggs=groups)
        return {bucket["key"]: bucket["doc_count"] for bucket in found["aggregations"]["own"]["buckets"]}

    def surest(self, facts: Sequence[Row]) -> list[Row]:
        agreeing = _any(
            _filter({"fact_id": [fact["id"] for fact in facts if fact["former"] == former], "former": [former]})
            for former in (False, True)
        )
        first = {"sort": _sort(SUREST), "collapse": {"field": "fact_id"}, "size": len(facts)}
        return _rows(self._search("evidence", query=agreeing, **first)) if facts else []

    def outlines(self, where: Mapping[str, Collection[Any] | Ids]) -> Outlines:
        named = {c: to_ids(own.tolist()) if isinstance(own, np.ndarray) else own for c, own in where.items()}
        return outline(self.page("facts", named, columns=OUTLINE.names)[0], self.state.slots)

    def alike(self, words: Sequence[str], offset: int, limit: int) -> tuple[list[tuple[Entity, float]], int]:
        """Of very many names, only those with the most whole words in common are ranked."""
        if not words:
            return [], 0
        exact = [{"term": {"key": " ".join(words)}}, *({"term": {"key.words": word}} for word in words)]
        query = {"bool": {"filter": [_like(word, naming.most_slips(word)) for word in words], "should": exact}}
        names = _rows(self._search("names", query=query, sort=["_score", "row"], size=_MOST_NAMES))
        found = naming.best_bearers(self.state, words, names, _MOST_NAMES)
        return list(islice(found, offset, offset + limit)), len(found)


class ServerShelves:
    def __init__(self, tables: ServerTables) -> None:
        self._tables = tables

    def read(self, use: Callable[[Shelf], T]) -> T:
        return self._tables.read(lambda state: use(ServerShelf(state)))
