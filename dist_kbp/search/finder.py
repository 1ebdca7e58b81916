"""A published knowledge base as the full-text index of a corpus."""

from dataclasses import fields

from dist_kbp.corpus.documents import Document
from dist_kbp.corpus.index import Search
from dist_kbp.query.tables import Row
from dist_kbp.search.address import address_of
from dist_kbp.search.tables import ServerState, ServerTables


class ServerFinder:
    def __init__(self, location: str) -> None:
        self._tables = ServerTables(address_of(location, None, {}))

    def find(self, search: Search, limit: int) -> list[Document]:
        def read(state: ServerState) -> list[Row]:
            own = state.rows("documents", "id", [search.doc_id] if search.doc_id else [])
            return own + state.documents_with(((" ".join(pieces), gap) for pieces, gap in search.phrases), limit)

        rows = {row["id"]: row for row in self._tables.read(read)}
        return [Document(**{field.name: row[field.name] for field in fields(Document)}) for row in rows.values()][
            :limit
        ]
