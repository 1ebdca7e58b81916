"""What the query layer needs of a store. The layer orders and filters the rows, so all stores answer alike."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from dist_kbp.schema.slots import Slots

Row = dict[str, Any]
T = TypeVar("T")


class State(Protocol):
    """One published state of a knowledge base. Rows have the columns of `schemas/tables.toml`."""

    @property
    def slots(self) -> Slots: ...

    def rows(
        self, table: str, column: str, values: Collection[str], slot: str | None = None, *, only: Sequence[str] = ()
    ) -> list[Row]:
        """Every row that has one of the values in the column, and the slot if one is given, in any order.

        With `only`, the store may leave out the other columns.
        """

    def names_with(self, words: Sequence[tuple[str, int]]) -> list[Row]:
        """The rows of `names` in which each word begins a word, or is within so many edits of one with its initial.

        There may be more.
        """

    def evidence_with(self, words: Sequence[str]) -> Iterator[Row]:
        """The evidence whose sentence has all the words, whatever their case and accents, and possibly more.

        It comes surest first, then by `doc_id` and `sentence_start`.
        """

    def scan(self, table: str) -> Iterator[Row]:
        """A whole table, in little memory."""


class Tables(Protocol):
    def read(self, use: Callable[[State], T]) -> T:
        """Call `use` on the latest state, and again if that state is replaced under it."""
