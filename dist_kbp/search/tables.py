"""The tables of a published knowledge base, read from the server."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from elasticsearch import Elasticsearch, NotFoundError

from dist_kbp.errors import KbpError, StoreError
from dist_kbp.query.tables import Row, T
from dist_kbp.schema.slots import Slots
from dist_kbp.search.address import Address
from dist_kbp.search.client import UnreachableError, connect, explained
from dist_kbp.search.indexes import FORMAT, LONGEST_KEYWORD, Generation, alias_of

Query = dict[str, Any]
_PAGE, _SHORT_PAGE, _MOST_TERMS, _MOST_PHRASES, _MOST_SLOTS = 2000, 200, 1000, 500, 10_000
_LONGEST_FUZZY = 60  # The server refuses to build the automaton of a very long word.


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _chunks(values: Iterable[str], size: int) -> Iterator[list[str]]:
    remaining = iter(sorted(set(map(_encodable, values))))
    while chunk := list(islice(remaining, size)):
        yield chunk


def _all(queries: Iterable[Query]) -> Query:
    return {"bool": {"filter": list(queries)}}


def _any(queries: Iterable[Query]) -> Query:
    return {"bool": {"should": list(queries), "minimum_should_match": 1}}


def _like(word: str, edits: int) -> Query:
    if len(word) > _LONGEST_FUZZY:
        return {"prefix": {"key.words": word[0]}}
    # Without this rewrite, only the 50 nearest words would count.
    near = {"value": word, "fuzziness": edits, "prefix_length": 1, "rewrite": "constant_score"}
    return _any([{"prefix": {"key.words": word}}, *[{"fuzzy": {"key.words": near}}] * (edits > 0)])


class ServerState:
    """The generation that is live when this is made. It names indexes, not aliases, so it never mixes two."""

    def __init__(self, client: Elasticsearch, address: Address) -> None:
        self._client, self._address, self.searches = client, address, 0
        hits = []
        with explained(address), suppress(NotFoundError):
            found = client.search(
                index=alias_of(address.name, "slots"), size=_MOST_SLOTS, allow_partial_search_results=False
            )
            hits = [hit for hit in found["hits"]["hits"] if hit["_source"].keys() >= {"format", "row"}]
        if not hits:
            raise StoreError(f"There is no knowledge base at {address}. Put one there with `dist-kbp publish`.")
        records = sorted((hit["_source"] for hit in hits), key=lambda record: record["row"])
        if records[0]["format"] != FORMAT:
            raise StoreError(f"{address} is from another version of dist-kbp. Use that one, or publish it again.")
        self.generation = Generation.of(address.name, hits[0]["_index"])
        self.slots = Slots({key: own[key] for key in own.keys() - {"format", "row"}} for own in records)

    def rows(
        self, table: str, column: str, values: Collection[str], slot: str | None = None, *, only: Sequence[str] = ()
    ) -> list[Row]:
        own = [{"term": {"slot": slot}}] if slot else []
        queries = (_all([{"terms": {column: chunk}}, *own]) for chunk in _chunks(values, _MOST_TERMS))
        rows = [row for query in queries for row in self._search(table, query)]
        # Such a value may not be indexed. The server counts UTF-16 units, of which a character may take two.
        if huge := {value for value in values if len(value) > LONGEST_KEYWORD // 2}:
            unindexed = {"bool": {"must_not": {"exists": {"field": column}}, "filter": own}}
            rows += (row for row in self._search(table, unindexed) if row[column] in huge)
        return rows

    def names_with(self, words: Sequence[tuple[str, int]]) -> list[Row]:
        return list(self._search("names", _all(_like(word, edits) for word, edits in words)))

    def evidence_with(self, words: Sequence[str]) -> Iterator[Row]:
        query = {"match": {"sentence_words": {"query": " ".join(words), "operator": "and"}}}
        return self._search("evidence", query, [{"confidence": "desc"}, "doc_id", "sentence_start"])

    def scan(self, table: str) -> Iterator[Row]:
        return self._search(table, {"match_all": {}})

    def documents_with(self, phrases: Iterable[tuple[str, int]], limit: int) -> list[Row]:
        """The best rows of `documents` by BM25 that have any of the phrases, each within so many other words."""
        any_phrase = [{"match_phrase": {"text": {"query": _encodable(text), "slop": gap}}} for text, gap in phrases]
        hits = self._search("documents", _any(any_phrase[:_MOST_PHRASES]), ["_score"]) if any_phrase else iter(())
        return list(islice(hits, limit))

    def _search(self, table: str, query: Query, order: Sequence[Any] = ()) -> Iterator[Row]:
        """Every hit, a page at a time."""
        size, after = _SHORT_PAGE if order or table == "documents" else _PAGE, None
        while True:
            with explained(self._address):
                page = self._client.search(
                    index=self.generation.index(table),
                    query=query,
                    sort=[*order, "row"],
                    search_after=after,
                    size=size,
                    track_total_hits=False,
                    allow_partial_search_results=False,
                )["hits"]["hits"]
            self.searches += 1
            for hit in page:
                del hit["_source"]["row"]
                hit["_source"].pop("sentence_words", None)
                yield hit["_source"]
            if len(page) < size:
                return
            after = page[-1]["sort"]


class ServerTables:
    def __init__(self, address: Address) -> None:
        self._client, self._address = connect(address), address
        self._state = ServerState(self._client, address)

    def read(self, use: Callable[[ServerState], T]) -> T:
        """A publish deletes the indexes that it replaces, so a search succeeds only on the latest state."""
        while True:
            state = self._state
            searches = state.searches
            try:
                result = use(state)
            except KbpError as error:
                if isinstance(error, UnreachableError) or not self._is_replaced(state):
                    raise
            else:
                if state.searches > searches or not self._is_replaced(state):
                    return result

    def _is_replaced(self, state: ServerState) -> bool:
        self._state = ServerState(self._client, self._address)
        return self._state.generation != state.generation
