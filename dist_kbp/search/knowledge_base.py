"""A knowledge base wherever it is: in a folder, or published. Only the second loads the server's client."""

from typing import Unpack

from dist_kbp.errors import KbpError
from dist_kbp.query import knowledge_base
from dist_kbp.query.tables import Tables
from dist_kbp.search.address import Credentials, address_of, is_web
from dist_kbp.storage import Location


class KnowledgeBase(knowledge_base.KnowledgeBase):
    """A knowledge base at a path, at an fsspec URL, or published at URL/NAME. Each call reads its latest state."""

    def __init__(self, location: Location, **credentials: Unpack[Credentials]) -> None:
        self._credentials = credentials
        super().__init__(location)

    def _open(self, location: Location) -> Tables:
        if not is_web(location):
            return super()._open(location)
        from dist_kbp.search.client import NoSearchServerError
        from dist_kbp.search.tables import ServerTables

        address = address_of(str(location), None, self._credentials)
        try:
            return ServerTables(address)
        except NoSearchServerError as error:
            try:
                return super()._open(str(address))  # A plain web server may hold the folder.
            except KbpError as other:
                raise NoSearchServerError(f"{error} As a folder: {other}") from other
