"""What browsing needs of a store, beyond what queries do."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol

from dist_kbp.query.answers import Entity
from dist_kbp.query.outlines import Ids, Outlines
from dist_kbp.query.tables import Row, State, T

Where = Mapping[str, Collection[Any]]
"""For each column, the values of which a row must have one. Evidence is always asked for with its `subject_id`."""
SUREST = ("-confidence", "-independent")
"""The order of a fact's evidence."""


class Shelf(Protocol):
    """One published state of a knowledge base."""

    @property
    def state(self) -> State: ...

    def page(
        self,
        table: str,
        where: Where,
        order: Sequence[str] = (),
        offset: int = 0,
        limit: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> tuple[list[Row], int]:
        """Some of the rows, and the number of all. `order` has numeric columns, with "-" for the greatest first.

        Ties keep the table's order.
        """

    def counts(self, table: str, column: str, where: Where) -> dict[Any, int]:
        """The number of rows with each value, other than null."""

    def surest(self, facts: Sequence[Row]) -> list[Row]:
        """For each fact, the first of its evidence that agrees with it on whether it has ended."""

    def outlines(self, where: Mapping[str, Collection[Any] | Ids]) -> Outlines:
        """Of the facts. Ids may be given as numbers."""

    def alike(self, words: Sequence[str], offset: int, limit: int) -> tuple[list[tuple[Entity, float]], int]:
        """A page of what `naming.alike` gives, and the number of all."""


class Shelves(Protocol):
    def read(self, use: Callable[[Shelf], T]) -> T:
        """As `Tables.read`."""
